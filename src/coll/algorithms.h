/* The step functions that select.c chooses among. Those that end in `across` are for inter-communicators. */
#pragma once

#include "coll/stage.h"

step_function barrier_doubling;
step_function broadcast_tree, broadcast_direct, broadcast_split, broadcast_hosts, broadcast_across;
step_function gather_tree, gather_direct;
step_function scatter_tree, scatter_direct;
step_function allgather_doubling, allgather_ring, allgather_direct, allgather_root, allgather_hosts,
    allgather_across;
step_function alltoall_direct, alltoall_ordered, alltoall_doubling;
step_function reduce_tree, reduce_direct, reduce_split, reduce_hosts, reduce_across;
step_function allreduce_doubling, allreduce_root, allreduce_split, allreduce_hosts, allreduce_across;
step_function reduce_scatter_doubling, reduce_scatter_direct, reduce_scatter_root, reduce_scatter_across;
step_function scan_doubling, scan_chain, exscan_doubling, exscan_chain;
step_function neighbours_direct;
step_function barrier_shared, broadcast_shared, allgather_shared, alltoall_shared, alltoallv_shared,
    reduce_shared, reduce_scatter_shared, scan_shared;

/* Parts that several collectives share. */

/* Reduces the adjacent blocks `in` so that each rank's own is in `out`, for a commutative operation. `work`
 * has the shape of `in`, and may be it. */
void stage_reduce_scatter(struct stage *stage, struct data in, struct data work, struct data out);

/* On an inter-communicator: reduces the local group's operands into `stage->work` of its rank 0. */
void stage_reduce_locally(struct stage *stage, struct data in);

/* One round of an allgather of adjacent blocks, in which each rank holds the `distance` blocks from its own
 * on. Rank `has_all`, unless it is -1, is sent nothing. */
void double_blocks(struct stage *stage, struct data blocks, int distance, int has_all);

/* One window of an all-to-all. Each peer gets its block of `in`, or all of `in` if `same_for_all`. */
enum step exchange_window(struct stage *stage, bool same_for_all, int64_t window_bytes);
