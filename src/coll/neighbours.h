/* A communicator's topology as the neighbourhood collectives see it. src/comm builds it. */
#pragma once

enum topology_kind {
    TOPOLOGY_CARTESIAN, /* neighbours 2d and 2d + 1 are those below and above in dimension d */
    TOPOLOGY_GRAPH,
    TOPOLOGY_DISTRIBUTED_GRAPH
};

struct topology {
    enum topology_kind kind;
    int source_count, destination_count;
    int *sources, *destinations; /* ranks, or TN_PROC_NULL */
};
