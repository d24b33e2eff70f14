/* Collectives for the library's own use: making communicators, windows and files. They work on
 * inter-communicators as MPI's do, and take their turn in the communicator's sequence.
 * With `request` NULL they block. Otherwise they start, and the caller watches or waits for the request,
 * then releases it; that form may be called under the lane's lock. A send buffer may be TN_IN_PLACE. */
#pragma once

#include "core/request.h"

int coll_barrier(struct comm *comm, struct request **request);
int coll_broadcast(struct comm *comm, void *buffer, int64_t bytes, int root, struct request **request);
int coll_allgather(struct comm *comm, const void *mine, void *all, int64_t bytes_each,
                   struct request **request);
int coll_alltoall(struct comm *comm, const void *out, void *in, int64_t bytes_each, struct request **request);

/* `type` and `op` are predefined handles, such as TN_INT64_T and TN_MAX. */
int coll_allreduce(struct comm *comm, const void *in, void *out, int64_t count, int type, int op,
                   struct request **request);
int coll_scan(struct comm *comm, const void *in, void *out, int64_t count, int type, int op,
              struct request **request);

/* Fails if a message has arrived for a collective that has ended here, which proves that ranks disagreed on
 * it. For MPI_Comm_free and MPI_Finalize. It does not communicate. */
int coll_check_leftovers(struct comm *comm);

/* Frees `comm->collectives`, from the communicator's `destroy`. It does not communicate. */
void coll_forget(struct comm *comm);
