/* Where the library tells of events. While no tool listens, telling costs one test. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct lane;

enum event_type {
#define EVENT(name, elements, meaning) EVENT_##name,
#include "base/events_table.h"
#undef EVENT
    EVENT_TYPE_COUNT
};

enum {
    EVENT_ELEMENT_LIMIT = 4
};

struct event {
    enum event_type type;
    int64_t elements[EVENT_ELEMENT_LIMIT];
};

/* `locked` is the lane whose lock the caller holds. With NULL, callbacks run before the call returns. */
typedef void event_listener(struct lane *locked, const struct event *event);

extern event_listener *_Atomic event_listeners[EVENT_TYPE_COUNT];

ALWAYS_INLINE void event_tell(struct lane *locked, enum event_type type, int64_t first, int64_t second,
                              int64_t third, int64_t fourth)
{
    event_listener *listener = atomic_load_explicit(&event_listeners[type], memory_order_relaxed);
    if (unlikely(listener))
        listener(locked, &(struct event){type, {first, second, third, fourth}});
}
