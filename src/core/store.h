/* Puts data that has arrived where its receive wants it. */
#pragma once

#include "base/long_copy.h"
#include "core/channel.h"
#include "core/message.h"
#include "core/pool.h"

/* With no type, `buffer` is a consumer. */
ALWAYS_INLINE void store_in_parts(const struct datatype *type, void *buffer, int64_t position,
                                  const void *data, int64_t bytes)
{
    if (type)
        datatype_scatter(type, buffer, position, data, bytes);
    else
        ((struct consumer *)buffer)->consume(buffer, position, data, bytes);
}

void store_from_afar(const struct datatype *type, void *buffer, int64_t position, const void *data,
                     int64_t bytes);
void store_in_long_buffer(const struct channel *channel, const struct request *request, int64_t position,
                          const void *data, int64_t bytes);

/* `store_in_parts` for data that came on a channel, or with none from this rank's own memory. */
ALWAYS_INLINE void store_scattered(const struct channel *channel, const struct datatype *type, void *buffer,
                                   int64_t position, const void *data, int64_t bytes)
{
    if (channel && channel->link.distance.is_far && bytes > CACHE_LINE && !cpu_is_intel())
        store_from_afar(type, buffer, position, data, bytes);
    else
        store_in_parts(type, buffer, position, data, bytes);
}

/* Drops any bytes that do not fit. */
ALWAYS_INLINE void store(const struct channel *channel, struct request *request, int64_t position,
                         const void *data, int64_t bytes)
{
    bytes = smaller(bytes, request->bytes - position);
    if (bytes <= 0)
        return;
    if (request_has(request, REQUEST_CONSUMED)) {
        store_scattered(channel, NULL, request->buffer, position, data, bytes);
    } else if (!request->type->contiguous) {
        store_scattered(channel, request->type, request->buffer, position, data, bytes);
    } else {
        void *to = address_at(request->buffer, request->type->true_lower + position);
        if (to == data)
            return;
        if (copy_is_long(request->bytes))
            store_in_long_buffer(channel, request, position, data, bytes);
        else
            copy_bytes(to, data, bytes);
    }
}
