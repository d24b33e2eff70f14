/* A connection that carries frames without blocking: what cannot be written yet is queued. */
#pragma once

#include "boot/frame.h"
#include "mpiexec/loop.h"

struct channel {
    /* The frame is freed afterwards. This must not close the channel. */
    void (*received)(struct channel *channel, struct frame *frame);
    /* The other end has gone or sent junk. The channel is closed already, and may be freed. */
    void (*ended)(struct channel *channel);
    /* If set, what comes before this text is not frames but chatter, which is dropped. NULL once seen. */
    const char *greeting;

    int silent_beats; /* counted by the owner, and cleared by any input */
    struct watch reader, writer;
    struct bytes input, output;
};

/* Takes over the descriptors, which may be the same. `wanted` can hold back reading, or is NULL. */
void channel_open(struct channel *channel, int input, int output, bool (*wanted)(struct watch *watch));
void channel_close(struct channel *channel);

static inline bool channel_is_open(const struct channel *channel)
{
    return channel->reader.slot != 0;
}

void channel_send(struct channel *channel, const struct frame *frame);

/* Frees the frame. A descriptor other than -1 needs a Unix socket with nothing queued. */
void channel_reply(struct channel *channel, struct frame frame, int descriptor);

/* Handles all that has arrived, now. That may end the channel. */
void channel_catch_up(struct channel *channel);
