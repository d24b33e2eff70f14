/* An event as a tool's callback gets it. */
#pragma once

#include "base/events.h"
#include "tool/interface.h"

enum {
    EVENT_SOURCE = 0
};

struct event_instance {
    struct object object;
    struct event event;
    int64_t time;
};
