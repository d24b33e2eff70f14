/* Communicators that the library makes for itself. */
#pragma once

#include "core/comm.h"

/* A duplicate with its own context and no attributes, for a window or a file. Every member calls it in its
 * turn among the collectives, but it does not communicate. Free it with `comm_release`. */
struct comm *comm_dup_private(struct comm *parent);
