/* A collective in progress. It is a stack of stages, each of which is one algorithm on one team. The driver
 * calls the top stage's step function once a round, under the lane's lock, and waits for what it posted.
 * Blocking, nonblocking and persistent calls differ only in where this state lives and in who waits.
 *
 * After an error the steps still run, but move no data: their messages tell the other ranks of the error. */
#pragma once

#include "coll/data.h"
#include "coll/scratch.h"
#include "coll/team.h"
#include "core/message.h"
#include "core/task.h"
#include "datatype/op.h"

enum collective_kind {
#define KIND(constant, name, algorithms, rooted) COLLECTIVE_##constant,
#include "coll/kinds_table.h"
#undef KIND
    COLLECTIVE_KIND_COUNT
};

enum collective_mode {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    INTERNAL /* for coll.h: it blocks if it is given no request */
};

/* What a stage is asked to do. MPI_IN_PLACE has been replaced by the place that it stands for. */
struct goal {
    enum collective_kind kind;
    int root;      /* a rank of the team, or MPI's special values on an inter-communicator */
    int64_t bytes; /* the size that algorithms are chosen by, which all ranks must agree on */
    struct data in, out;
};

/* A collective's arguments, once they are checked. */
struct call {
    struct goal goal;
    struct comm *comm;
    struct op *op;         /* NULL unless it is a reduction */
    reduce_kernel *kernel; /* NULL unless the operation is predefined and the type is contiguous */
    enum collective_mode mode;
    bool in_place;
    uint32_t salt; /* a hash of what else all ranks must agree on */
};

ALWAYS_INLINE int call_series(const struct call *call)
{
    return call->mode == INTERNAL ? BLOCKING : call->mode;
}

enum step {
    STEP_AGAIN, /* call the function for the next round once all that this one posted or began is over */
    STEP_LAST   /* the stage ends then */
};

struct stage;
typedef enum step step_function(struct stage *stage);

struct stage {
    step_function *step; /* NULL after its last round */
    struct collective *collective;
    const struct team *team;
    const struct goal *goal;
    int round;

    /* The algorithm's own, from one round to the next. */
    int64_t cursor;
    struct data work, spare;

    struct goal inner_goal; /* that of the stage above this one */
};

enum {
    /* Between groups, then between hosts, then a composed algorithm, then its parts. */
    STAGE_DEPTH = 6
};

struct collective {
    /* Not a copy: a wide load of what was just stored would wait until every earlier store, even one to a
     * line that another core holds, had reached the cache. */
    const struct call *call;
    struct stage *top;
    step_function *algorithm;
    struct board *board; /* NULL unless the algorithm needs one */
    struct link in_queue;
    unsigned inner_traits; /* for choosing the algorithms of its inner stages */

    struct series *series;
    enum traffic traffic;
    int tag, local_tag; /* the second is for the private communicator inside an inter-communicator */
    uint32_t check;

    /* This round's transfers are those before `unused_transfers`. */
    struct transfer *transfers, **unused_transfers;
    int pending;
    enum {
        AWAITS_NOTHING,
        AWAITS_BOARD,
        AWAITS_NOTES
    } awaits;
    bool must_combine; /* some of them hold data that is to be reduced when all are over */
    bool parked;       /* the task waits for `collective_resume` */

    int error;
    char *complaint;
    int64_t give_up_at; /* when sends that nobody receives are abandoned, after an error */

    struct task task;
    struct request *request;
    struct stage stages[STAGE_DEPTH];
    struct scratch scratch;
};

/* driver.c: runs or starts a call, and unlocks the lane. It blocks if there is no `request`. `posted` says
 * that its first round has been done on the communicator's board. */
int collective_launch_locked(const struct call *call, bool posted, struct request **request);

/* A request of this class whose `owner` is NULL has no error to tell of. */
extern const struct request_class nonblocking_class;

static inline int collective_launch(const struct call *call, struct request **request)
{
    lane_lock(call->comm->lane);
    return collective_launch_locked(call, false, request);
}

static inline void collective_resume(struct collective *collective)
{
    if (collective->parked)
        task_resume(&collective->task);
    collective->parked = false;
}

/* How many elements the kernel finds in this many bytes. Their size is a power of two. */
ALWAYS_INLINE int64_t call_element_count(const struct call *call, int64_t bytes)
{
    return bytes >> __builtin_ctzll(call->goal.in.type->basic->size);
}

struct algorithm {
    const char *name;
    step_function *step;
    unsigned needs; /* traits without which it would be wrong */
    unsigned suits; /* traits, and then sizes, for which it is the default */
    int64_t from_bytes, to_bytes;
};

/* select.c. It must be prepared before the first choice. `traits` adds to those of the team and the
 * operation. */
void algorithm_prepare(void);
bool algorithm_is_left_to_table(enum collective_kind kind);
const struct algorithm *algorithm_select(const struct team *team, const struct goal *goal,
                                         const struct op *op, unsigned traits);

/* transfer.c: whether nothing of this round is pending, and the reductions that had to wait for that. */
bool transfers_abandon(struct collective *collective);
void transfers_combine(struct collective *collective);

static inline bool transfers_are_over(struct collective *collective)
{
    return collective->pending == 0 || (unlikely(collective->error) && transfers_abandon(collective));
}
