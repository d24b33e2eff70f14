/* Buffered sends. An attached buffer is only an allowance: copies live on the heap, so they need no room
 * for headers and never find the buffer fragmented. */
#include "p2p/buffered.h"

#include "base/memory.h"
#include "p2p/p2p.h"

#include <inttypes.h>

struct send_buffer {
    void *address;
    int64_t size, used;
    struct link entries; /* copies and flushes, oldest first */
};

/* A copy that has not left, or a flush that waits for the copies before it. */
struct entry {
    struct link link;
    struct request *flush;
    struct watcher watcher;
    struct send_buffer *buffer;
    int64_t bytes;
    char data[];
};

/* Guards all buffers. It is taken inside lanes' locks. */
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct send_buffer *process_buffer;

static void copy_has_left(struct watcher *watcher, struct request *request UNUSED)
{
    struct entry *copy = CONTAINER_OF(watcher, struct entry, watcher);
    struct link *entries = &copy->buffer->entries;
    struct link flushes;
    list_init(&flushes);
    pthread_mutex_lock(&buffers_lock);
    copy->buffer->used -= copy->bytes;
    list_remove(&copy->link);
    while (!list_is_empty(entries) && ((struct entry *)entries->next)->flush) {
        struct link *flush = entries->next;
        list_remove(flush);
        list_append(&flushes, flush);
    }
    pthread_mutex_unlock(&buffers_lock);
    free(copy);
    /* This takes lane 0's lock inside another's, which is safe because nothing does the reverse. */
    for (struct link *link = flushes.next; link != &flushes;) {
        struct entry *flush = (struct entry *)link;
        link = link->next;
        request_complete(flush->flush);
        free(flush);
    }
}

static int reserve(struct comm *comm, int64_t bytes, struct entry **copy)
{
    struct send_buffer *buffer = comm->send_buffer;
    if (!buffer)
        buffer = comm->session && comm->session->send_buffer ? comm->session->send_buffer : process_buffer;
    if (!buffer)
        return fail(TN_ERR_BUFFER,
                    "no buffer is attached for this message of %" PRId64 " bytes; see MPI_Buffer_attach",
                    bytes);
    if (buffer->address != TN_BUFFER_AUTOMATIC && bytes > buffer->size - buffer->used)
        return fail(TN_ERR_BUFFER,
                    "a message of %" PRId64 " bytes does not fit the attached buffer, of which %" PRId64
                    " of %" PRId64 " bytes are in use; attach a larger one, or MPI_BUFFER_AUTOMATIC",
                    bytes, buffer->used, buffer->size);
    *copy = try_allocate_buffer((int64_t)sizeof **copy + bytes);
    if (!*copy)
        return fail(TN_ERR_NO_MEM, "no memory to buffer a message of %" PRId64 " bytes", bytes);
    **copy = (struct entry){.watcher = {copy_has_left}, .buffer = buffer, .bytes = bytes};
    buffer->used += bytes;
    list_append(&buffer->entries, &(*copy)->link);
    return 0;
}

/* Earlier messages may have been received although we have not polled since. */
static int reserve_after_polling(struct comm *comm, int64_t bytes, struct entry **copy)
{
    for (int attempt = 0;; attempt++) {
        pthread_mutex_lock(&buffers_lock);
        int error = reserve(comm, bytes, copy);
        pthread_mutex_unlock(&buffers_lock);
        if (!error || attempt == 1)
            return error;
        progress_settle();
    }
}

int send_buffered(const struct route *route, const void *buffer, struct datatype *type, int64_t bytes,
                  struct request **request)
{
    struct lane *lane = route->comm->lane;
    struct entry *copy = NULL;
    int error = route->rank == TN_PROC_NULL ? 0 : reserve_after_polling(route->comm, bytes, &copy);
    if (error)
        return error;
    if (copy)
        datatype_pack(type, buffer, 0, copy->data, bytes);
    lane_lock(lane);
    *request =
        user_send_post(route, copy ? copy->data : NULL, datatype_predefined(TN_PACKED), bytes, SEND_STANDARD);
    if (copy)
        request_watch(*request, &copy->watcher);
    lane_unlock(lane);
    return 0;
}

int api_bsend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag, struct comm *comm)
{
    struct route route = user_route(comm, dest, tag);
    struct request *request;
    int error = send_buffered(&route, buf, datatype, count * datatype->size, &request);
    if (!error)
        request_release(request);
    return error;
}

static int attach(struct send_buffer **place, void *address, int64_t size)
{
    if (!address && size > 0)
        return fail(TN_ERR_BUFFER, "the buffer of %" PRId64 " bytes is NULL", size);
    pthread_mutex_lock(&buffers_lock);
    bool taken = *place;
    if (!taken) {
        *place = NEW(struct send_buffer);
        (*place)->address = address;
        (*place)->size = address == TN_BUFFER_AUTOMATIC ? 0 : size;
        list_init(&(*place)->entries);
    }
    pthread_mutex_unlock(&buffers_lock);
    return taken ? fail(TN_ERR_BUFFER, "a buffer is attached already; detach it first") : 0;
}

static int start_flush(struct send_buffer *buffer, struct request **request)
{
    static const struct request_class flush_class = {.name = "a flush of buffered sends"};
    *request = request_create(&no_comm, &flush_class, NULL);
    pthread_mutex_lock(&buffers_lock);
    bool must_wait = buffer && !list_is_empty(&buffer->entries);
    if (must_wait) {
        struct entry *flush = NEW(struct entry);
        flush->flush = *request;
        list_append(&buffer->entries, &flush->link);
    }
    pthread_mutex_unlock(&buffers_lock);
    if (!must_wait)
        request_complete(*request);
    return 0;
}

static int flush(struct send_buffer *buffer)
{
    if (!buffer)
        return 0;
    struct request *request;
    start_flush(buffer, &request);
    return wait_and_release(request, NULL);
}

static int detach(struct send_buffer **place, void *address, int64_t *size)
{
    pthread_mutex_lock(&buffers_lock);
    struct send_buffer *buffer = *place;
    *place = NULL;
    pthread_mutex_unlock(&buffers_lock);
    int error = flush(buffer);
    *(void **)address = buffer ? buffer->address : NULL;
    *size = buffer ? buffer->size : 0;
    free(buffer);
    return error;
}

int send_buffer_close(struct send_buffer **buffer)
{
    if (buffer && !*buffer)
        return 0;
    void *address;
    int64_t size;
    return detach(buffer ? buffer : &process_buffer, &address, &size);
}

int api_buffer_attach(void *buffer, int64_t size)
{
    return attach(&process_buffer, buffer, size);
}

int api_buffer_detach(void *buffer_addr, int64_t *size)
{
    return detach(&process_buffer, buffer_addr, size);
}

int api_buffer_flush(void)
{
    return flush(process_buffer);
}

int api_buffer_iflush(struct request **request)
{
    return start_flush(process_buffer, request);
}

int api_comm_attach_buffer(struct comm *comm, void *buffer, int64_t size)
{
    return attach(&comm->send_buffer, buffer, size);
}

int api_comm_detach_buffer(struct comm *comm, void *buffer_addr, int64_t *size)
{
    return detach(&comm->send_buffer, buffer_addr, size);
}

int api_comm_flush_buffer(struct comm *comm)
{
    return flush(comm->send_buffer);
}

int api_comm_iflush_buffer(struct comm *comm, struct request **request)
{
    return start_flush(comm->send_buffer, request);
}

int api_session_attach_buffer(struct session *session, void *buffer, int64_t size)
{
    return attach(&session->send_buffer, buffer, size);
}

int api_session_detach_buffer(struct session *session, void *buffer_addr, int64_t *size)
{
    return detach(&session->send_buffer, buffer_addr, size);
}

int api_session_flush_buffer(struct session *session)
{
    return flush(session->send_buffer);
}

int api_session_iflush_buffer(struct session *session, struct request **request)
{
    return start_flush(session->send_buffer, request);
}
