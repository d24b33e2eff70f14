/* The one table that chooses algorithms. The first row that fits wins, and the last of each list always fits.
 * Nothing here may depend on what only some ranks know. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "coll/algorithms.h"

#include <pthread.h>
#include <string.h>

#define KIB INT64_C(1024)
#define ANY INT64_MAX

enum {
    BOARD = FITS_BOARD | OUTERMOST,
    KERNEL_BOARD = BOARD | HAS_KERNEL,
    ONCE_IN_PAIR = COPIES_ONCE | PAIR,
    EARNED = BOARD_EARNED_BYTES
};

/* A reduction that stands in for a board's does so in the same order, so that results do not change when a
 * communicator earns its board. */
/* clang-format off */
/*   name        step                     needs                       suits           from bytes    to bytes */
static const struct algorithm barrier[] = {
    {"shared",   barrier_shared,          BOARD,                      WATCHABLE,      0,            ANY},
    {"hosts",    allreduce_hosts,         CLUSTERED,                  0,              0,            ANY},
    {"doubling", barrier_doubling,        0,                          PAIR,           0,            ANY},
    {"root",     allreduce_root,          0,                          CROWDED,        0,            ANY},
    {"doubling", barrier_doubling,        0,                          0,              0,            ANY},
    {0}};
static const struct algorithm broadcast[] = {
    {"direct",   broadcast_direct,        0,                          PAIR,           0,            ANY},
    {"shared",   broadcast_shared,        BOARD,                      0,              64 * KIB + 1, ANY},
    {"shared",   broadcast_shared,        BOARD,                      CROWDED | MANY, 16 * KIB + 1, ANY},
    {"hosts",    broadcast_hosts,         CLUSTERED,                  0,              0,            ANY},
    {"direct",   broadcast_direct,        0,                          CROWDED,        0,            16 * KIB},
    {"tree",     broadcast_tree,          0,                          CROWDED,        0,            ANY},
    {"split",    broadcast_split,         0,                          0,              128 * KIB,    ANY},
    {"tree",     broadcast_tree,          0,                          0,              0,            ANY},
    {0}};
static const struct algorithm gather[] = {
    {"direct",   gather_direct,           0,                          CROWDED,        0,            ANY},
    {"tree",     gather_tree,             0,                          MANY,           0,            2 * KIB},
    {"direct",   gather_direct,           0,                          0,              0,            ANY},
    {0}};
static const struct algorithm gatherv[] = {
    {"direct",   gather_direct,           0,                          0,              0,            ANY},
    {0}};
static const struct algorithm scatter[] = {
    {"direct",   scatter_direct,          0,                          CROWDED,        0,            ANY},
    {"tree",     scatter_tree,            0,                          MANY,           0,            2 * KIB},
    {"direct",   scatter_direct,          0,                          0,              0,            ANY},
    {0}};
static const struct algorithm scatterv[] = {
    {"direct",   scatter_direct,          0,                          0,              0,            ANY},
    {0}};
static const struct algorithm allgather[] = {
    {"direct",   allgather_direct,        0,                          ONCE_IN_PAIR,   64 * KIB + 1, ANY},
    {"shared",   allgather_shared,        BOARD,                      WATCHABLE,      0,            ANY},
    {"shared",   allgather_shared,        BOARD,                      0,              16 * KIB,     ANY},
    {"direct",   allgather_direct,        0,                          PAIR,           0,            ANY},
    {"hosts",    allgather_hosts,         CLUSTERED,                  0,              0,            ANY},
    {"root",     allgather_root,          0,                          CROWDED | MANY, 0,            32 * KIB},
    {"direct",   allgather_direct,        0,                          CROWDED,        0,            ANY},
    {"ring",     allgather_ring,          0,                          0,              1024 * KIB,   ANY},
    {"doubling", allgather_doubling,      0,                          0,              0,            ANY},
    {0}};
static const struct algorithm alltoall[] = {
    {"direct",   alltoall_direct,         0,                          ONCE_IN_PAIR,   32 * KIB + 1, ANY},
    {"direct",   alltoall_direct,         0,                          COPIES_ONCE,    1024 * KIB,   ANY},
    {"shared",   alltoall_shared,         BOARD,                      0,              0,            ANY},
    {"doubling", alltoall_doubling,       0,                          THRONGED,       0,            256},
    {"direct",   alltoall_direct,         0,                          CROWDED,        0,            ANY},
    {"doubling", alltoall_doubling,       0,                          MANY,           0,            256},
    {"ordered",  alltoall_ordered,        0,                          NETWORK,        0,            ANY},
    {"direct",   alltoall_direct,         0,                          0,              0,            ANY},
    {0}};
static const struct algorithm alltoallv[] = {
    {"shared",   alltoallv_shared,        BOARD,                      WATCHABLE,      0,            ANY},
    {"ordered",  alltoall_ordered,        0,                          NETWORK,        0,            ANY},
    {"direct",   alltoall_direct,         0,                          0,              0,            ANY},
    {0}};
static const struct algorithm reduce[] = {
    {"direct",   reduce_direct,           COMMUTATIVE,                PAIR,           0,            ANY},
    {"shared",   reduce_shared,           KERNEL_BOARD,               0,              EARNED,       ANY},
    {"shared",   reduce_shared,           KERNEL_BOARD,               CROWDED,        64 * KIB + 1, ANY},
    {"direct",   reduce_direct,           COMMUTATIVE,                STANDING_IN,    0,            EARNED - 1},
    {"hosts",    reduce_hosts,            CLUSTERED | HOSTS_IN_ORDER, 0,              0,            ANY},
    {"direct",   reduce_direct,           COMMUTATIVE,                CROWDED,        0,            4 * KIB},
    {"tree",     reduce_tree,             0,                          CROWDED,        0,            ANY},
    {"split",    reduce_split,            COMMUTATIVE,                0,              128 * KIB,    ANY},
    {"tree",     reduce_tree,             0,                          0,              0,            ANY},
    {0}};
static const struct algorithm allreduce[] = {
    {"shared",   reduce_shared,           KERNEL_BOARD,               WATCHABLE,      0,            ANY},
    {"shared",   reduce_shared,           KERNEL_BOARD,               0,              16 * KIB,     ANY},
    {"doubling", allreduce_doubling,      0,                          PAIR,           0,            16 * KIB},
    {"hosts",    allreduce_hosts,         CLUSTERED | HOSTS_IN_ORDER, 0,              0,            ANY},
    {"split",    allreduce_split,         COMMUTATIVE,                PAIR,           0,            ANY},
    {"root",     allreduce_root,          0,                          STANDING_IN,    0,            EARNED - 1},
    {"root",     allreduce_root,          0,                          CROWDED,        0,            256 * KIB},
    {"split",    allreduce_split,         COMMUTATIVE,                0,              16 * KIB,     ANY},
    {"doubling", allreduce_doubling,      0,                          0,              0,            ANY},
    {0}};
static const struct algorithm reduce_scatter[] = {
    {"shared",   reduce_scatter_shared,   KERNEL_BOARD,               0,              0,            ANY},
    {"direct",   reduce_scatter_direct,   COMMUTATIVE,                PAIR,           0,            ANY},
    {"root",     reduce_scatter_root,     0,                          STANDING_IN,    0,            EARNED - 1},
    {"root",     reduce_scatter_root,     0,                          CROWDED,        0,            64 * KIB},
    {"direct",   reduce_scatter_direct,   COMMUTATIVE,                ONE_HOST,       1024 * KIB,   ANY},
    {"doubling", reduce_scatter_doubling, COMMUTATIVE,                0,              0,            ANY},
    {"root",     reduce_scatter_root,     0,                          0,              0,            ANY},
    {0}};
static const struct algorithm scan[] = {
    {"chain",    scan_chain,              0,                          PAIR,           0,            ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               0,              EARNED,       ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               CROWDED,        64 * KIB + 1, ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               THRONGED,       0,            ANY},
    {"chain",    scan_chain,              0,                          STANDING_IN,    0,            EARNED - 1},
    {"chain",    scan_chain,              0,                          CROWDED,        0,            ANY},
    {"doubling", scan_doubling,           0,                          0,              0,            ANY},
    {0}};
static const struct algorithm exscan[] = {
    {"chain",    exscan_chain,            0,                          PAIR,           0,            ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               0,              EARNED,       ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               CROWDED,        64 * KIB + 1, ANY},
    {"shared",   scan_shared,             KERNEL_BOARD,               THRONGED,       0,            ANY},
    {"chain",    exscan_chain,            0,                          STANDING_IN,    0,            EARNED - 1},
    {"chain",    exscan_chain,            0,                          CROWDED,        0,            ANY},
    {"doubling", exscan_doubling,         0,                          0,              0,            ANY},
    {0}};
static const struct algorithm neighbours[] = {
    {"direct",   neighbours_direct,       0,                          0,              0,            ANY},
    {0}};
/* clang-format on */

static const struct {
    const char *name;
    const struct algorithm *algorithms;
} kinds[] = {
#define KIND(constant, name, algorithms, rooted) {name, algorithms},
#include "coll/kinds_table.h"
#undef KIND
};

static const struct algorithm across_groups[COLLECTIVE_KIND_COUNT] = {
    [COLLECTIVE_BARRIER].step = allreduce_across,
    [COLLECTIVE_BROADCAST].step = broadcast_across,
    [COLLECTIVE_GATHER].step = gather_direct,
    [COLLECTIVE_GATHERV].step = gather_direct,
    [COLLECTIVE_SCATTER].step = scatter_direct,
    [COLLECTIVE_SCATTERV].step = scatter_direct,
    [COLLECTIVE_ALLGATHER].step = allgather_across,
    [COLLECTIVE_ALLGATHERV].step = allgather_direct,
    [COLLECTIVE_ALLTOALL].step = alltoall_direct,
    [COLLECTIVE_ALLTOALLV].step = alltoall_direct,
    [COLLECTIVE_ALLTOALLW].step = alltoall_direct,
    [COLLECTIVE_REDUCE].step = reduce_across,
    [COLLECTIVE_ALLREDUCE].step = allreduce_across,
    [COLLECTIVE_REDUCE_SCATTER].step = reduce_scatter_across,
    [COLLECTIVE_REDUCE_SCATTER_BLOCK].step = reduce_scatter_across,
};

/* An item of TERN_ALGORITHMS: [COLLECTIVE=]ALGORITHM[:FROM-TO][@RANKS]. */
struct preference {
    const struct algorithm *algorithm;
    int64_t from_bytes, to_bytes;
    int64_t ranks; /* if not 0, it is only for teams of this size on one host */
    const struct preference *earlier;
};

/* The last item for each collective, which goes before earlier ones. */
static const struct preference *preferences[COLLECTIVE_KIND_COUNT];

/* With no `collective`, all that have an algorithm of this name prefer it. False if none has. */
static bool prefer(const char *collective, const char *name, struct preference preference)
{
    bool found = false;
    for (int kind = 0; kind < COLLECTIVE_KIND_COUNT; kind++) {
        if (collective && strcasecmp(collective, kinds[kind].name) != 0)
            continue;
        for (const struct algorithm *row = kinds[kind].algorithms; row->name; row++) {
            if (strcasecmp(name, row->name) == 0) {
                preference.algorithm = row;
                preference.earlier = preferences[kind];
                preferences[kind] = copy_of(&preference, sizeof preference);
                found = true;
                break;
            }
        }
    }
    return found;
}

/* Cuts the limits off the item. */
static struct preference take_limits(char *item)
{
    struct preference preference = {.to_bytes = ANY};
    char *ranks = item;
    char *sizes = strsep(&ranks, "@");
    strsep(&sizes, ":");
    if (ranks)
        preference.ranks = setting_parse_number(ranks, false);
    if (sizes) {
        preference.from_bytes = setting_parse_number(strsep(&sizes, "-"), true);
        preference.to_bytes = sizes ? setting_parse_number(sizes, true) : -1;
    }
    if (preference.ranks < 0 || preference.from_bytes < 0 || preference.to_bytes < preference.from_bytes)
        die("TERN_ALGORITHMS is \"%s\", but the limits of %s are not valid; write sizes and ranks as in "
            "allreduce=split:4K-1M@8",
            settings.algorithms, item);
    return preference;
}

static void read_setting(void)
{
    char *text = copy_of_text(settings.algorithms), *rest = NULL;
    for (char *item = strtok_r(text, ", \t\r\n", &rest); item; item = strtok_r(NULL, ", \t\r\n", &rest)) {
        struct preference limits = take_limits(item);
        char *name = strchr(item, '=');
        if (name)
            *name++ = '\0';
        if (name ? !prefer(item, name, limits) : strcasecmp(item, "auto") != 0 && !prefer(NULL, item, limits))
            die("TERN_ALGORITHMS is \"%s\", but %s has no algorithm \"%s\"; write a list such as "
                "\"allreduce=doubling,bcast=tree\" with the names in docs/collectives.md",
                settings.algorithms, name ? item : "Tern", name ? name : item);
    }
    free(text);
}

static bool is_within_limits(const struct preference *preference, const struct team *team, int64_t bytes)
{
    return bytes >= preference->from_bytes && bytes <= preference->to_bytes &&
           (!preference->ranks || (preference->ranks == team->size && team->traits & ONE_HOST));
}

void algorithm_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setting);
}

bool algorithm_is_left_to_table(enum collective_kind kind)
{
    return !preferences[kind];
}

static enum step copy_alone(struct stage *stage)
{
    stage_copy(stage, data_block(stage->goal->out, 0), data_block(stage->goal->in, 0));
    return STEP_LAST;
}

const struct algorithm *algorithm_select(const struct team *team, const struct goal *goal,
                                         const struct op *op, unsigned traits)
{
    static const struct algorithm alone = {.step = copy_alone};
    const struct algorithm *row = kinds[goal->kind].algorithms;
    if (unlikely(comm_is_inter(team->comm)))
        return &across_groups[goal->kind];
    if (unlikely(team->size == 1) && row != neighbours)
        return &alone;
    unsigned lacking = ~(traits | team->traits | (!op || op->commutative ? COMMUTATIVE | HOSTS_IN_ORDER : 0));
    for (const struct preference *each = preferences[goal->kind]; unlikely(each); each = each->earlier)
        if (!(each->algorithm->needs & lacking) && is_within_limits(each, team, goal->bytes))
            return each->algorithm;
    while ((row->needs | row->suits) & lacking || goal->bytes < row->from_bytes ||
           goal->bytes > row->to_bytes)
        row++;
    return row;
}
