/* Turns a rank's RANK_SPAWN frame into a request. */
#pragma once

#include "mpiexec/request.h"

/* The request points into the frame. Fails through `fail`; free the request either way. */
int spawn_read(struct request *request, struct frame *frame);
