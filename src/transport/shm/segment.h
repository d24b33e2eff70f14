/* The layout of the one memory segment that a host's ranks share. It holds offsets and no pointers, starts
 * zeroed, and takes memory only where it is touched:
 *
 *     header | a page a rank | for each lane: each rank's cells, then a ring for each ordered pair | blocks
 *
 * Ranks are named here by their local index. */
#pragma once

#include "base/thread.h"
#include "transport/packet.h"

/* Processors fetch lines in pairs, so what different ranks write is kept two lines apart. */
#define APART _Alignas(2 * CACHE_LINE)

enum {
    SHM_LANES = BIASED_LOCK_COUNT,
    SHM_VERSION = 1,
    SHM_RANK_LIMIT = 2048,
    CELL_BYTES = 2 * PACKET_PAYLOAD_LIMIT,
    CELLS_PER_RANK = 64,
    /* A packet that starts in the ring's last line runs on into the slack, so that none wraps. */
    RING_LINES = 104,
    RING_SLACK = 16,
    SHM_INLINE_LIMIT = RING_SLACK * CACHE_LINE - sizeof(struct packet)
};

/* What the two ranks settle about a message that is copied once. The core gives these meaning. */
struct shm_direct {
    _Alignas(CACHE_LINE) _Atomic uint64_t loan;
    _Atomic uint64_t ticket;
    _Atomic int64_t bytes_written; /* ever */
    _Atomic bool has_failed;
};

struct shm_ring {
    /* The receiver writes `consumed` and `polled`, and the sender writes the lines. */
    APART _Atomic uint32_t consumed; /* lines, ever */
    struct shm_direct direct;
    APART _Atomic bool polled;      /* if false, the sender must ring the doorbell */
    APART _Atomic uint32_t probe;   /* the sender steps it, and the receiver times reading it */
    APART char mailbox[CACHE_LINE]; /* used in one ring of each pair; see shm.h */
    APART char lines[RING_LINES + RING_SLACK][CACHE_LINE];
};

_Static_assert(sizeof(struct shm_ring) % PAGE_BYTES == 0, "a quiet ring touches one page");

enum shm_sleeper {
    SLEEPER_APPLICATION,
    SLEEPER_HELPER,
    SLEEPER_KINDS
};

/* A futex word: flags that say who must be woken, below a count of the times it was rung. */
enum {
    BELL_ON_FUTEX = 1,
    BELL_ON_SOCKET = 2,
    BELL_FOR_HELPER = 4, /* on the application's bell: ring the helper's too */
    BELL_FLAGS = 7
};

struct shm_rank {
    /* Every sender reads this line after every packet, so it is seldom written. */
    APART _Atomic uint32_t bell;
    _Atomic bool congested; /* it buffers no more unexpected data */

    APART _Atomic uint32_t helper_bell;
    int pid, rank;
    uint64_t cookie, cookie_address;
    _Atomic int64_t awaited_bytes; /* if not 0, wake it when the ledger has settled this much */

    _Atomic int64_t awake_at; /* see core/home.c */

    struct shm_rank_lane {
        /* What the rank is doing, for peers that have waited a while. The core gives these meaning. */
        APART _Atomic uint8_t needs;
        _Atomic uint32_t waiters;
        APART _Atomic uint64_t doorbell[SHM_RANK_LIMIT / 64]; /* a bit for each sender */
        APART _Atomic bool returned[CELLS_PER_RANK];
    } lanes[SHM_LANES];
} __attribute__((aligned(PAGE_BYTES)));

/* A host's share of a network: see tcp/ledger.h. */
struct shm_ledger {
    APART _Atomic int64_t claimed;
    _Atomic int64_t settled;
    _Atomic int64_t horizon;         /* claims before this place were written off */
    _Atomic int64_t window, ceiling; /* 0 at first */
    _Atomic int64_t moved_at, adjusted_at;
    _Atomic int connections;
};

struct shm_header {
    _Atomic int64_t block_bytes; /* handed out so far */

    /* For `tern ps` and `tern inspect`, which map this page from outside. The first rank fills it in. */
    _Atomic uint32_t version;
    int local_count, first_rank, job_size;
    uint64_t job_id;
    int64_t started;     /* seconds since the epoch */
    char first_host[64]; /* where rank 0 runs */
    /* An outsider steps `asked`. Rank 0 then puts its answer in a block, and makes `answered` equal. */
    _Atomic uint32_t asked, answered;
    int64_t answer_offset, answer_bytes;

    struct shm_ledger ledger;
} __attribute__((aligned(PAGE_BYTES)));

extern struct shm_segment {
    int descriptor;
    int rank_count, own_index;
    uint64_t job_id;
    struct shm_header *header;
    struct shm_rank *ranks, *own;
    int64_t blocks_start;
} segment;

/* Errors come through `fail`. */
int segment_open(int descriptor, int rank_count, int own_index, uint64_t job_id);

/* Makes the segment at least this long. */
int segment_extend(int64_t bytes);

/* NULL, with errno, if it cannot be mapped. */
void *segment_map(int64_t offset, int64_t bytes);

/* Maps a lane's cells and rings. */
void segment_map_lane(int lane, char **cells, struct shm_ring **rings);
