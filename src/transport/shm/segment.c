/* Sizes and maps the host's segment. Ranks do this on their own, in any order. */
#include "transport/shm/segment.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include <sys/mman.h>
#include <sys/resource.h>

struct shm_segment segment;

static int64_t front_bytes(void)
{
    return (int64_t)sizeof(struct shm_header) + segment.rank_count * (int64_t)sizeof(struct shm_rank);
}

static int64_t cell_bytes_per_lane(void)
{
    return (int64_t)segment.rank_count * CELLS_PER_RANK * CELL_BYTES + PAGE_BYTES;
}

static int64_t bytes_per_lane(void)
{
    int64_t pairs = (int64_t)segment.rank_count * segment.rank_count;
    return cell_bytes_per_lane() + pairs * (int64_t)sizeof(struct shm_ring);
}

int segment_extend(int64_t bytes)
{
    /* Going past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return fail(TN_ERR_NO_MEM,
                    "shared memory needs a file size limit of %" PRId64 " bytes; raise `ulimit -f`", bytes);
    /* Unlike ftruncate this never shrinks the file, so ranks need not take turns. */
    while (fallocate(segment.descriptor, 0, bytes - 1, 1) != 0)
        if (errno != EINTR)
            return fail(TN_ERR_NO_MEM, "cannot extend shared memory to %" PRId64 " bytes: %s", bytes,
                        strerror(errno));
    return 0;
}

void *segment_map(int64_t offset, int64_t bytes)
{
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment.descriptor, offset);
    return address == MAP_FAILED ? NULL : address;
}

static char *map_or_die(int64_t offset, int64_t bytes)
{
    char *address = segment_map(offset, bytes);
    if (!address)
        die("cannot map %" PRId64 " bytes of shared memory for %d ranks: %s; see `ulimit -v`", bytes,
            segment.rank_count, strerror(errno));
    /* A core dump would read, and so allocate, every page. */
    madvise(address, bytes, MADV_DONTDUMP);
    return address;
}

int segment_open(int descriptor, int rank_count, int own_index, uint64_t job_id)
{
    if (rank_count > SHM_RANK_LIMIT)
        return fail(TN_ERR_OTHER, "%d ranks on one host are more than the limit of %d; use more hosts",
                    rank_count, SHM_RANK_LIMIT);
    segment = (struct shm_segment){descriptor, rank_count, own_index, job_id, NULL, NULL, NULL, 0};
    segment.blocks_start = front_bytes() + SHM_LANES * bytes_per_lane();
    int error = segment_extend(segment.blocks_start);
    if (error)
        return error;
    segment.header = (struct shm_header *)map_or_die(0, front_bytes());
    segment.ranks = (struct shm_rank *)(segment.header + 1);
    segment.own = &segment.ranks[own_index];
    return 0;
}

void segment_map_lane(int lane, char **cells, struct shm_ring **rings)
{
    char *start = map_or_die(front_bytes() + lane * bytes_per_lane(), bytes_per_lane());
    /* Large buffers start near a page's start, and copying is slow between nearly equal places in two pages.
     */
    *cells = start + PAGE_BYTES / 2;
    *rings = (struct shm_ring *)(start + cell_bytes_per_lane());
}
