/* Buffering for programs that rely on it. Once a deadlock has been proved in which a standard send waits,
 * a rank that is about to sleep takes in the messages that it has only been offered, up to a larger cap. */
#pragma once

#include "core/protocol.h"

/* Starts doing so. `warning`, if there is one, is printed when the program first receives such a message:
 * only that shows that buffering was what it lacked. No lock may be held. */
void rescue_begin(const char *warning);

/* True if it started to take in a message. No lock may be held. */
bool rescue_buffer_offers(void);

/* A receive has matched a message that was, or is being, taken in. */
void rescue_deliver(struct request *request, struct arrival *arrival);
