/* What a step function may do. Peers are ranks of the stage's team. Within a round, sends come before
 * receives, because a blocking call may spin in a receive; and two ranks post their messages to each other
 * in the same order. */
#pragma once

#include "coll/collective.h"

void transfer_send(struct stage *stage, int peer, const void *address, struct datatype *type, int64_t bytes);
void transfer_receive(struct stage *stage, int peer, void *address, struct datatype *type, int64_t bytes);

static inline void stage_send(struct stage *stage, int peer, struct data data)
{
    transfer_send(stage, peer, data.address, data.type, data_bytes(data));
}

static inline void stage_receive(struct stage *stage, int peer, struct data data)
{
    transfer_receive(stage, peer, data.address, data.type, data_bytes(data));
}

enum operand {
    THEIRS_FIRST,
    MINE_FIRST
};

void transfer_reduce(struct stage *stage, int peer, void *out, const void *mine, int64_t count,
                     enum operand first);

/* Receives a peer's operand, and by the end of the round has reduced it with `mine` into `out`. Those two may
 * be the same, and `out` may be exactly what this round sends. */
static inline void stage_receive_reduce(struct stage *stage, int peer, struct data out, struct data mine,
                                        enum operand first)
{
    transfer_reduce(stage, peer, out.address, mine.address, out.count, first);
}

/* Copies at once, unless the data is there already. Sizes that differ are an error. */
void transfer_copy(struct stage *stage, void *to, struct datatype *to_type, int64_t to_bytes,
                   const void *from, struct datatype *from_type, int64_t from_bytes);

static inline void stage_copy(struct stage *stage, struct data to, struct data from)
{
    transfer_copy(stage, to.address, to.type, data_bytes(to), from.address, from.type, data_bytes(from));
}

/* A run of adjacent blocks around the ring of ranks. One that wraps takes two messages. */
struct run {
    int first, count;
};

void stage_send_run(struct stage *stage, int peer, struct data blocks, struct run run);
void stage_receive_run(struct stage *stage, int peer, struct data blocks, struct run run);

/* The run as one or two that do not wrap. Returns how many. */
int run_unwrap(const struct team *team, struct run run, struct run parts[2]);

static inline struct data data_run(struct data blocks, struct run run)
{
    return data_blocks(blocks, run.first, run.first + run.count);
}

/* Working memory for `count` elements of a type, laid out as a user's would be. It lasts until the collective
 * ends. If there is none, the collective fails, and so never touches it. */
struct data stage_buffer(struct stage *stage, struct datatype *type, int64_t count);

static inline struct data stage_buffer_like(struct stage *stage, struct data model)
{
    return stage_buffer(stage, model.type, model.count);
}

static inline struct data stage_bytes(struct stage *stage, int64_t bytes)
{
    return stage_buffer(stage, datatype_predefined(TN_BYTE), bytes);
}

static inline struct data stage_blocks(struct stage *stage, int count, int64_t bytes_each)
{
    return data_slice(stage_bytes(stage, count * bytes_each), 0, bytes_each);
}

/* Working memory for the library's own bookkeeping, which never fails. */
void *stage_allocate(struct stage *stage, int64_t bytes);

/* A spread of adjacent blocks. The caller fills in `*counts`, then calls `spread_settle`. */
struct spread *stage_spread(struct stage *stage, int length, int64_t **counts);
void spread_settle(struct spread *spread);

/* The data as one block for each rank, as evenly as cache lines allow. */
struct data stage_split(struct stage *stage, struct data data);

static inline struct data data_with_spread(struct data data, const struct spread *spread)
{
    data.spread = spread;
    return data;
}

/* Begins a stage that runs before this one's next round, at most one a round. With no `step`, the table
 * chooses the algorithm. */
struct stage *stage_begin(struct stage *stage, const struct team *team, step_function *step,
                          struct goal goal);

static inline void stage_broadcast(struct stage *stage, const struct team *team, struct data data, int root)
{
    stage_begin(stage, team, NULL, (struct goal){COLLECTIVE_BROADCAST, root, data_bytes(data), data, data});
}

static inline void stage_reduce(struct stage *stage, const struct team *team, struct data in, struct data out,
                                int root)
{
    stage_begin(stage, team, NULL, (struct goal){COLLECTIVE_REDUCE, root, data_bytes(in), in, out});
}

/* For blocks that hold this rank's own already. */
static inline void stage_allgather(struct stage *stage, const struct team *team, struct data blocks)
{
    struct data mine = data_block(blocks, team->rank);
    int64_t bytes = data_total_bytes(blocks, team->size);
    stage_begin(stage, team, NULL, (struct goal){COLLECTIVE_ALLGATHERV, 0, bytes, mine, blocks});
}

static inline const struct hosts *stage_hosts(const struct stage *stage)
{
    return stage->team->comm->collectives->hosts;
}

/* On an inter-communicator, the stage's peers are the remote group's ranks, and this is the local group. */
static inline const struct team *stage_local_group(const struct stage *stage)
{
    return &collective_state_of(stage->team->comm->local)->everyone;
}

static inline int stage_peer_count(const struct stage *stage)
{
    return stage->team->members ? stage->team->size : stage->team->comm->peer_count;
}

static inline bool stage_is_root(const struct stage *stage)
{
    return stage->goal->root == (comm_is_inter(stage->team->comm) ? TN_ROOT : stage->team->rank);
}

static inline enum step step_again_if(bool condition)
{
    return condition ? STEP_AGAIN : STEP_LAST;
}
