/* Cancelling, for the tests of requests. */
#pragma once

#include <mpi.h>

/* Whether the request was cancelled. */
static inline int cancel_and_wait(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}
