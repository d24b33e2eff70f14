/* Teams: the ranks that an algorithm runs on. A team is a whole communicator, its ranks on this host, or one
 * leader from each of its hosts. */
#pragma once

#include "coll/board.h"
#include "core/comm.h"

/* What the choice of an algorithm may depend on. All members of a team see the same. */
enum trait {
    PAIR = 1 << 0,
    MANY = 1 << 1, /* enough ranks for the logarithm of their number to be much smaller than it */
    ONE_HOST = 1 << 2,
    CROWDED = 1 << 3, /* one host, with more ranks than cores */
    NETWORK = 1 << 4,
    CLUSTERED = 1 << 5,   /* a network, on which some ranks share a host */
    FITS_BOARD = 1 << 6,  /* one host, and few enough ranks for each to watch all the others */
    WATCHABLE = 1 << 7,   /* the same, even when a turn carries almost nothing */
    THRONGED = 1 << 8,    /* crowded, and too many for a chain through all ranks, or a ring for each pair */
    COPIES_ONCE = 1 << 9, /* one host, on which long messages are direct: see core/direct.h */

    /* These are of a call. */
    COMMUTATIVE = 1 << 10,
    HOSTS_IN_ORDER = 1 << 11, /* reducing host by host gives the right result */
    HAS_KERNEL = 1 << 12,     /* a predefined operation on contiguous data */
    OUTERMOST = 1 << 13,      /* not a part of another algorithm */
    STANDING_IN = 1 << 14     /* for an algorithm whose board is not there */
};

struct team {
    struct comm *comm;
    int size, rank;
    const int *members; /* their ranks in `comm`; NULL if it is all of `comm` */
    unsigned traits;
};

/* How a clustered communicator lies on its hosts, which are numbered in order of their leaders. A host's
 * leader is its lowest rank. */
struct hosts {
    struct team neighbours; /* the ranks on this host */
    struct team leaders;    /* its `rank` is this host's number, whether or not the caller leads it */
    int *host_of;           /* by rank */
    int *order;             /* all ranks, host by host */
    int *first;             /* where each host starts in `order`, then where the last one ends */
};

enum {
    RECENT_CHECKS = 8,
    SERIES_COUNT = 3
};

/* Blocking, nonblocking and persistent calls are numbered and matched apart. The standard asks that only of
 * persistent ones, but other libraries let ranks order a blocking and a nonblocking call differently. */
struct series {
    uint32_t next_number;
    int running;                           /* collectives that have begun and not ended */
    uint32_t recent_checks[RECENT_CHECKS]; /* by number, to explain leftover messages */
    struct board board;
};

/* The tag of the next collective's messages. */
static inline int series_next_tag(const struct series *series)
{
    return (int)(series->next_number & INT32_MAX);
}

/* Numbers a collective that has this check, and returns its tag. */
static inline int series_take_number(struct series *series, uint32_t check)
{
    int tag = series_next_tag(series);
    series->recent_checks[series->next_number++ % RECENT_CHECKS] = check;
    return tag;
}

static inline enum traffic traffic_of_series(int index)
{
    return TRAFFIC_COLLECTIVE + index * LANE_COUNT;
}

/* What a communicator keeps between collectives. It is changed under the lane's lock. */
struct collective_state {
    struct team everyone;
    struct hosts *hosts; /* NULL unless it is clustered */
    bool has_failed;
    struct scratch_block *orphans; /* memory that abandoned sends may still read */
    struct series series[SERIES_COUNT];
};

struct collective_state *collective_state_create(struct comm *comm);

static inline struct collective_state *collective_state_of(struct comm *comm)
{
    return likely(comm->collectives) ? comm->collectives : collective_state_create(comm);
}

static inline int team_member(const struct team *team, int rank)
{
    return team->members ? team->members[rank] : rank;
}

static inline int team_rank_of(const struct team *team, int member)
{
    int rank = 0;
    while (team_member(team, rank) != member)
        rank++;
    return rank;
}

/* The rank that is `distance` places on from `rank`, around the ring. The distance is at most one turn. */
static inline int team_shift(const struct team *team, int rank, int distance)
{
    int shifted = rank + distance;
    return shifted < 0 ? shifted + team->size : shifted >= team->size ? shifted - team->size : shifted;
}

/* How many doublings reach `count`. */
static inline int doublings_to(int count)
{
    return count <= 1 ? 0 : 32 - __builtin_clz((unsigned)count - 1);
}

/* A rank's place in the binomial tree. Its subtree is itself and the `extent - 1` ranks that follow it around
 * the ring, and its children are those at a distance that is a power of two. */
struct tree {
    int parent; /* -1 at the root */
    int extent;
};

static inline struct tree team_tree(const struct team *team, int root)
{
    int place = team_shift(team, team->rank, -root);
    if (place == 0)
        return (struct tree){-1, team->size};
    int reach = place & -place;
    return (struct tree){team_shift(team, team->rank, -reach), (int)smaller(reach, team->size - place)};
}

/* Zero for a leaf. */
static inline int tree_farthest_child(struct tree tree)
{
    return (1 << doublings_to(tree.extent)) / 2;
}

/* The size of the subtree of the child at this distance. */
static inline int tree_child_extent(struct tree tree, int distance)
{
    return (int)smaller(distance, tree.extent - distance);
}
