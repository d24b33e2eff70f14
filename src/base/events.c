/* The listeners live here, below every layer that tells of events. tool/event_delivery.c sets them. */
#include "base/events.h"

event_listener *_Atomic event_listeners[EVENT_TYPE_COUNT];
