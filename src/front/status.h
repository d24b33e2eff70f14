/* Converts statuses. */
#pragma once

#include "abi.h"

#include <string.h>

ALWAYS_INLINE bool is_ignored(const MPI_Status *status)
{
    return !status || status == MPI_STATUS_IGNORE;
}

/* For a status that the call reads. */
int check_status(const MPI_Status *status);

CONVERSION struct status status_in(const MPI_Status *from)
{
    struct status to = {rank_in(from->MPI_SOURCE), tag_in(from->MPI_TAG), STATUS_ERROR_UNTOUCHED, false, 0};
#ifdef STATUS_STARTS_WITH_COUNT
    to.cancelled = from->count_hi_and_cancelled & 1;
    to.bytes = (int64_t)((unsigned)from->count_hi_and_cancelled >> 1) << 32 | (unsigned)from->count_lo;
#else
    to.cancelled = from->MPI_internal[0];
    memcpy(&to.bytes, &from->MPI_internal[1], sizeof to.bytes);
#endif
    return to;
}

/* Takes what a generalized request's query function wrote. Its error is what it returns. */
static inline void status_update(struct status *to, const MPI_Status *from)
{
    int error = to->error;
    *to = status_in(from);
    to->error = error;
}

CONVERSION void status_out(MPI_Status *to, const struct status *from)
{
    to->MPI_SOURCE = rank_out(from->source);
    to->MPI_TAG = tag_out(from->tag);
    if (unlikely(from->error != STATUS_ERROR_UNTOUCHED))
        to->MPI_ERROR = error_out(from->error);
#ifdef STATUS_STARTS_WITH_COUNT
    to->count_lo = (int)from->bytes;
    to->count_hi_and_cancelled = (int)((uint64_t)from->bytes >> 32 << 1 | from->cancelled);
#else
    to->MPI_internal[0] = from->cancelled;
    memcpy(&to->MPI_internal[1], &from->bytes, sizeof from->bytes);
#endif
}

/* Returns `room`, filled with empty statuses, or NULL if the user ignores them. */
CONVERSION struct status *statuses_clear(const MPI_Status *users, struct status room[], int64_t count)
{
    if (is_ignored(users))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        room[i] = (struct status){TN_ANY_SOURCE, TN_ANY_TAG, STATUS_ERROR_UNTOUCHED, false, 0};
    return room;
}

CONVERSION void statuses_out(MPI_Status to[], const struct status from[], int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        status_out(&to[i], &from[i]);
}
