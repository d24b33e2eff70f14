/* MPI_Scan and MPI_Exscan. An exclusive scan moves every operand up one rank, then is an inclusive one of the
 * ranks from 1 on. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"

/* One round of an inclusive scan of the ranks from `first` on, whose operands are at `in`. */
typedef enum step scan_round(struct stage *stage, int round, int first, struct data in);

static enum step doubling_round(struct stage *stage, int round, int first, struct data in)
{
    int rank = stage->team->rank, distance = 1 << round;
    struct data partial = round == 0 ? in : stage->goal->out;
    if (distance < stage->team->size - rank)
        stage_send(stage, rank + distance, partial);
    if (rank - distance >= first)
        stage_receive_reduce(stage, rank - distance, stage->goal->out, partial, THEIRS_FIRST);
    else
        stage_copy(stage, stage->goal->out, partial);
    return step_again_if(distance < stage->team->size - first - distance);
}

static enum step chain_round(struct stage *stage, int round, int first, struct data in)
{
    int rank = stage->team->rank;
    bool has_next = rank + 1 < stage->team->size;
    if (round == 0 && rank > first) {
        stage_receive_reduce(stage, rank - 1, stage->goal->out, in, THEIRS_FIRST);
        return step_again_if(has_next);
    }
    struct data partial = round == 0 ? in : stage->goal->out;
    if (has_next)
        stage_send(stage, rank + 1, partial);
    stage_copy(stage, stage->goal->out, partial);
    return STEP_LAST;
}

static enum step shift_and_scan(struct stage *stage, scan_round *scan)
{
    if (stage->round > 0)
        return scan(stage, stage->round - 1, 1, stage->goal->out);
    int rank = stage->team->rank;
    struct data operand = stage->goal->in;
    if (rank + 1 < stage->team->size) {
        if (rank > 0 && stage->collective->call->in_place) {
            operand = stage_buffer_like(stage, operand);
            stage_copy(stage, operand, stage->goal->in);
        }
        stage_send(stage, rank + 1, operand);
    }
    if (rank > 0)
        stage_receive(stage, rank - 1, stage->goal->out);
    return step_again_if(rank > 0);
}

enum step scan_doubling(struct stage *stage)
{
    return doubling_round(stage, stage->round, 0, stage->goal->in);
}

enum step scan_chain(struct stage *stage)
{
    return chain_round(stage, stage->round, 0, stage->goal->in);
}

enum step exscan_doubling(struct stage *stage)
{
    return shift_and_scan(stage, doubling_round);
}

enum step exscan_chain(struct stage *stage)
{
    return shift_and_scan(stage, chain_round);
}

static int scan(enum collective_kind kind, const void *in, void *out, int64_t count, struct datatype *type,
                struct op *op, struct comm *comm, enum collective_mode mode, struct request **request)
{
    if (comm_is_inter(comm))
        return fail(TN_ERR_COMM, "a scan is not defined on an inter-communicator");
    struct call call = call_of(kind, comm, 0, mode);
    /* The first rank of an exclusive scan has no result, so its receive buffer may be anything. */
    bool no_result = kind == COLLECTIVE_EXSCAN && comm->rank == 0 && in != TN_IN_PLACE && in != out;
    int error = no_result ? call_take_reduction(&call, TN_IN_PLACE, (void *)in, count, type, op)
                          : call_take_reduction(&call, in, out, count, type, op);
    return error ? error : collective_launch(&call, request);
}

int coll_scan(struct comm *comm, const void *in, void *out, int64_t count, int type, int op,
              struct request **request)
{
    return scan(COLLECTIVE_SCAN, in, out, count, datatype_predefined(type), op_predefined(op), comm, INTERNAL,
                request);
}

int api_scan(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
             struct comm *comm)
{
    return scan(COLLECTIVE_SCAN, in, out, count, type, op, comm, BLOCKING, NULL);
}

int api_iscan(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
              struct comm *comm, struct request **request)
{
    return scan(COLLECTIVE_SCAN, in, out, count, type, op, comm, NONBLOCKING, request);
}

int api_scan_init(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                  struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return scan(COLLECTIVE_SCAN, in, out, count, type, op, comm, PERSISTENT, request);
}

int api_exscan(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
               struct comm *comm)
{
    return scan(COLLECTIVE_EXSCAN, in, out, count, type, op, comm, BLOCKING, NULL);
}

int api_iexscan(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                struct comm *comm, struct request **request)
{
    return scan(COLLECTIVE_EXSCAN, in, out, count, type, op, comm, NONBLOCKING, request);
}

int api_exscan_init(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                    struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return scan(COLLECTIVE_EXSCAN, in, out, count, type, op, comm, PERSISTENT, request);
}
