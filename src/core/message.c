/* The locked forms of sending and receiving that the layers above call. */
#include "core/message.h"

#include "core/fast.h"
#include "core/network.h"
#include "core/wait.h"

struct request *send_start(const struct route *route, const void *buffer, struct datatype *type,
                           int64_t bytes, enum send_mode mode)
{
    struct lane *lane = route->comm->lane;
    lane_lock(lane);
    struct request *request = send_post(route, buffer, type, bytes, mode);
    lane_unlock(lane);
    return request;
}

struct request *receive_start(const struct route *route, void *buffer, struct datatype *type, int64_t bytes)
{
    struct lane *lane = route->comm->lane;
    lane_lock(lane);
    struct request *request = receive_post(route, buffer, type, bytes);
    lane_unlock(lane);
    return request;
}

struct request *receive_start_consumer(const struct route *route, struct consumer *consumer, int64_t bytes)
{
    return receive_start(route, consumer, NULL, bytes);
}

int send_and_wait(const struct route *route, const void *buffer, struct datatype *type, int64_t bytes,
                  enum send_mode mode)
{
    network_attend();
    return wait_and_release(send_start(route, buffer, type, bytes, mode), NULL);
}

int receive_and_wait(const struct route *route, void *buffer, struct datatype *type, int64_t bytes,
                     struct status *status)
{
    network_attend();
    return wait_and_release(receive_start(route, buffer, type, bytes), status);
}
