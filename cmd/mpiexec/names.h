/* The name service behind MPI_Publish_name and MPI_Lookup_name. */
#pragma once

#include "mpiexec/head.h"

/* Answers RANK_PUBLISH, RANK_UNPUBLISH or RANK_LOOKUP, now or later. */
void names_take_request(struct asker asker, int type, struct frame *frame);
