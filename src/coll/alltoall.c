/* MPI_Alltoall and its v and w forms. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"

enum {
    WINDOW_PEERS = 256,
    /* What a rank has in flight on a network, unless one block is larger. */
    ORDERED_WINDOW = 32 << 10,
    /* TCP sends larger blocks under leases, which pace them better if they can see the turns to come. */
    UNLEASED_BLOCK = 4 << 10,
    LEASED_WINDOW = 256 << 10,
    /* With MPI_IN_PLACE, how much is copied aside at a time. */
    IN_PLACE_WINDOW = 1 << 20
};

/* Ranks meet in turns. Each turn is a permutation, so every rank has one sender at a time; and since all take
 * the turns in the same order, each may group them into windows as it likes. */
struct turn {
    int to, from; /* -1 if there is no such peer */
};

static inline struct turn turn_at(const struct stage *stage, int turn, int turn_count, bool in_place)
{
    int rank = stage->team->rank, peer_count = stage_peer_count(stage);
    /* A block that is overwritten must leave in the same turn, so then ranks meet in pairs. */
    int to = in_place ? turn - rank : rank + turn - turn_count, from = in_place ? to : rank - turn;
    to += to < 0 ? turn_count : 0;
    from += from < 0 ? turn_count : 0;
    if (to == rank && !comm_is_inter(stage->team->comm))
        return (struct turn){-1, -1};
    return (struct turn){to < peer_count ? to : -1, from < peer_count ? from : -1};
}

/* The v and w forms skip blocks of up to the goal's size: the empty ones, so that a sparse exchange touches
 * few peers, or those that a board has carried. */
static inline bool is_skipped(const struct stage *stage, struct data block)
{
    return stage->goal->in.spread && data_bytes(block) <= stage->goal->bytes;
}

static struct data room_for_copies(struct stage *stage, int64_t window_bytes)
{
    int64_t largest = 0, total = 0;
    for (int peer = 0; peer < stage->team->size; peer++) {
        int64_t bytes = data_bytes(data_block(stage->goal->in, peer));
        largest = larger(largest, bytes);
        total += bytes;
    }
    return stage_bytes(stage, larger(largest, smaller(total, window_bytes)));
}

/* Sends from the cursor on until the window is full, and returns the turn after the last. */
ALWAYS_INLINE int send_window(struct stage *stage, int turn_count, bool same_for_all, bool in_place,
                              int64_t window_bytes)
{
    const struct data in = stage->goal->in;
    int turn = (int)stage->cursor, limit = (int)smaller(turn_count, turn + WINDOW_PEERS);
    for (int64_t sent = 0; turn < limit; turn++) {
        int to = turn_at(stage, turn, turn_count, in_place).to;
        if (to < 0)
            continue;
        struct data block = same_for_all ? in : data_block(in, to);
        if (is_skipped(stage, block))
            continue;
        if (sent > 0 && data_bytes(block) > window_bytes - sent)
            break;
        if (in_place) {
            struct data copy = data_slice(stage->work, sent, data_bytes(block));
            stage_copy(stage, copy, block);
            block = copy;
        }
        stage_send(stage, to, block);
        sent += data_bytes(block);
    }
    return turn;
}

enum step exchange_window(struct stage *stage, bool same_for_all, int64_t window_bytes)
{
    const struct goal *goal = stage->goal;
    int rank = stage->team->rank, turn_count = (int)larger(stage->team->size, stage_peer_count(stage));
    bool in_place = !same_for_all && stage->collective->call->in_place;
    if (in_place)
        window_bytes = smaller(window_bytes, IN_PLACE_WINDOW);
    if (stage->round == 0) {
        stage->cursor = 0;
        if (in_place)
            stage->work = room_for_copies(stage, window_bytes);
    }
    int end = send_window(stage, turn_count, same_for_all, in_place, window_bytes);
    if (stage->round == 0 && !comm_is_inter(stage->team->comm))
        stage_copy(stage, data_block(goal->out, rank), same_for_all ? goal->in : data_block(goal->in, rank));
    for (int turn = (int)stage->cursor; turn < end; turn++) {
        int from = turn_at(stage, turn, turn_count, in_place).from;
        if (from >= 0 && !is_skipped(stage, data_block(goal->out, from)))
            stage_receive(stage, from, data_block(goal->out, from));
    }
    stage->cursor = end;
    return step_again_if(end < turn_count);
}

enum step alltoall_direct(struct stage *stage)
{
    return exchange_window(stage, false, INT64_MAX);
}

/* Keeps a switch's queues short: a rank goes on to further peers only as its own data arrives. */
enum step alltoall_ordered(struct stage *stage)
{
    return exchange_window(stage, false,
                           stage->goal->bytes > UNLEASED_BLOCK ? LEASED_WINDOW : ORDERED_WINDOW);
}

/* Moves the blocks whose index has this bit into the parcel, or out of it. Returns the part that they fill.
 */
static struct data move_parcel(struct stage *stage, struct data parcel, int bit, bool inwards)
{
    int count = 0;
    for (int first = bit; first < stage->team->size; first += 2 * bit) {
        int length = (int)smaller(bit, stage->team->size - first);
        struct data blocks = data_blocks(stage->work, first, first + length);
        struct data part = data_blocks(parcel, count, count + length);
        stage_copy(stage, inwards ? part : blocks, inwards ? blocks : part);
        count += length;
    }
    return data_blocks(parcel, 0, count);
}

/* Bruck's algorithm: block i of `work` has i places to go, and makes one hop for each bit of i. */
enum step alltoall_doubling(struct stage *stage)
{
    const struct team *team = stage->team;
    const struct goal *goal = stage->goal;
    if (stage->round == 0) {
        stage->work = stage_blocks(stage, team->size, goal->bytes);
        stage->spare = stage_blocks(stage, team->size, goal->bytes);
        for (int i = 0; i < team->size; i++)
            stage_copy(stage, data_block(stage->work, i),
                       data_block(goal->in, team_shift(team, team->rank, i)));
    }
    struct data incoming = data_block(stage->spare, team->size / 2);
    if (stage->round > 0)
        move_parcel(stage, incoming, 1 << (stage->round - 1), false);
    if (stage->round == doublings_to(team->size)) {
        for (int i = 0; i < team->size; i++)
            stage_copy(stage, data_block(goal->out, team_shift(team, team->rank, -i)),
                       data_block(stage->work, i));
        return STEP_LAST;
    }
    int distance = 1 << stage->round;
    struct data parcel = move_parcel(stage, stage->spare, distance, true);
    stage_send(stage, team_shift(team, team->rank, distance), parcel);
    stage_receive(stage, team_shift(team, team->rank, -distance), data_slice(incoming, 0, parcel.count));
    return STEP_AGAIN;
}

static int alltoall(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                    struct datatype *out_type, struct comm *comm, enum collective_mode mode,
                    struct request **request)
{
    struct call call = call_of(COLLECTIVE_ALLTOALL, comm, 0, mode);
    int error = data_take(&call.goal.out, "receive", out, out_count, out_type);
    if (!error)
        error = data_take_own(&call, &call.goal.in, "send", in, in_count, in_type, call.goal.out);
    if (error)
        return error;
    call.goal.bytes = comm_is_inter(comm) ? 0 : data_bytes(call.goal.out);
    return collective_launch(&call, request);
}

/* Programs do pass one buffer twice with blocks that do not overlap, so only a plain collision is refused. */
static int refuse_collision(const struct call *call)
{
    for (int peer = 0; peer < call->comm->peer_count; peer++) {
        struct data in = data_block(call->goal.in, peer), out = data_block(call->goal.out, peer);
        if (data_collide(in, out))
            return fail_for_collision("send");
    }
    return TN_SUCCESS;
}

static int launch_spread(struct call call, struct spread_argument in, struct spread_argument out,
                         struct request **request)
{
    in.spread.length = out.spread.length = call.comm->peer_count;
    int error = data_take_spread(&call.goal.out, "receive", out.buffer, &out.spread, out.type);
    call.in_place = in.buffer == TN_IN_PLACE && !comm_is_inter(call.comm);
    call.goal.in = call.goal.out;
    if (!error && !call.in_place)
        error = data_take_spread(&call.goal.in, "send", in.buffer, &in.spread, in.type);
    if (!error && in.buffer == out.buffer)
        error = refuse_collision(&call);
    return error ? error : collective_launch(&call, request);
}

static int alltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                     struct datatype *in_type, void *out, struct counts out_counts,
                     struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                     enum collective_mode mode, struct request **request)
{
    struct spread_argument sent = {in, {in_counts, in_displacements, NULL, 0}, in_type};
    struct spread_argument received = {out, {out_counts, out_displacements, NULL, 0}, out_type};
    return launch_spread(call_of(COLLECTIVE_ALLTOALLV, comm, 0, mode), sent, received, request);
}

static int alltoallw(const void *in, struct counts in_counts, struct counts in_displacements,
                     struct datatype *in_types[], void *out, struct counts out_counts,
                     struct counts out_displacements, struct datatype *out_types[], struct comm *comm,
                     enum collective_mode mode, struct request **request)
{
    struct spread_argument sent = {in, {in_counts, in_displacements, in_types, 0}, NULL};
    struct spread_argument received = {out, {out_counts, out_displacements, out_types, 0}, NULL};
    return launch_spread(call_of(COLLECTIVE_ALLTOALLW, comm, 0, mode), sent, received, request);
}

int coll_alltoall(struct comm *comm, const void *out, void *in, int64_t bytes_each, struct request **request)
{
    struct datatype *byte = datatype_predefined(TN_BYTE);
    return alltoall(out, bytes_each, byte, in, bytes_each, byte, comm, INTERNAL, request);
}

int api_alltoall(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                 struct datatype *out_type, struct comm *comm)
{
    return alltoall(in, in_count, in_type, out, out_count, out_type, comm, BLOCKING, NULL);
}

int api_ialltoall(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                  struct datatype *out_type, struct comm *comm, struct request **request)
{
    return alltoall(in, in_count, in_type, out, out_count, out_type, comm, NONBLOCKING, request);
}

int api_alltoall_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                      int64_t out_count, struct datatype *out_type, struct comm *comm,
                      UNUSED struct info *info, struct request **request)
{
    return alltoall(in, in_count, in_type, out, out_count, out_type, comm, PERSISTENT, request);
}

int api_alltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                  struct datatype *in_type, void *out, struct counts out_counts,
                  struct counts out_displacements, struct datatype *out_type, struct comm *comm)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, BLOCKING, NULL);
}

int api_ialltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                   struct datatype *in_type, void *out, struct counts out_counts,
                   struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                   struct request **request)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, NONBLOCKING, request);
}

int api_alltoallv_init(const void *in, struct counts in_counts, struct counts in_displacements,
                       struct datatype *in_type, void *out, struct counts out_counts,
                       struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                       UNUSED struct info *info, struct request **request)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, PERSISTENT, request);
}

int api_alltoallw(const void *in, struct counts in_counts, struct counts in_displacements,
                  struct datatype *in_types[], void *out, struct counts out_counts,
                  struct counts out_displacements, struct datatype *out_types[], struct comm *comm)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, BLOCKING, NULL);
}

int api_ialltoallw(const void *in, struct counts in_counts, struct counts in_displacements,
                   struct datatype *in_types[], void *out, struct counts out_counts,
                   struct counts out_displacements, struct datatype *out_types[], struct comm *comm,
                   struct request **request)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, NONBLOCKING, request);
}

int api_alltoallw_init(const void *in, struct counts in_counts, struct counts in_displacements,
                       struct datatype *in_types[], void *out, struct counts out_counts,
                       struct counts out_displacements, struct datatype *out_types[], struct comm *comm,
                       UNUSED struct info *info, struct request **request)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, PERSISTENT, request);
}
