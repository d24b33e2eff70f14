/* Topologies. One never changes, so a communicator shares it with its duplicates. Ranks are never reordered.
 */
#pragma once

#include "coll/neighbours.h"
#include "core/comm.h"

struct arrangement {
    struct topology topology;
    _Atomic int references;
    /* Cartesian: the dimensions. Graph: the nodes. */
    int count;
    union {
        struct {
            int *extents, *periodic;
        };
        struct {
            int *ends, *edges; /* the standard's `index` and `edges` */
        };
        struct {
            int *source_weights, *destination_weights; /* NULL if it is unweighted */
        };
    };
};

/* These two accept NULL. */
struct topology *topology_retain(struct topology *topology);
void topology_release(struct topology *topology);

/* Gives a new communicator a topology with room for its neighbours. */
struct arrangement *topology_attach(struct comm *comm, enum topology_kind kind, int source_count,
                                    int destination_count);

/* The communicator's topology, or NULL after failing with MPI_ERR_TOPOLOGY if it has none of this kind. */
const struct arrangement *topology_of(const struct comm *comm, enum topology_kind kind);

/* Collective: a child of the first `size` ranks, or NULL on the others. */
struct comm *topology_leading_ranks(struct comm *comm, int size);

/* Copies as many values as the user's array has room for. */
int topology_copy_out(int to[], int capacity, const int from[], int count);
