/* process_vm_readv and process_vm_writev, in pieces that the kernel takes. */
#include "transport/shm/one_copy.h"

#include "base/memory.h"
#include "base/settings.h"
#include "transport/shm/segment.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

enum reach {
    REACH_UNKNOWN,
    REACH_YES,
    REACH_NO
};

enum {
    PIECES_PER_CALL = 256
};

static uint64_t own_cookie;
static _Atomic uint8_t *reaches;

void one_copy_open(void)
{
    reaches = allocate_zeroed(segment.rank_count, sizeof *reaches);
    if (getrandom(&own_cookie, sizeof own_cookie, GRND_NONBLOCK) != sizeof own_cookie)
        own_cookie = segment.job_id + (uint64_t)getpid();
    /* Under Yama, this admits the launcher's descendants, and so the other ranks. */
    if (settings.one_copy && segment.rank_count > 1)
        prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    segment.own->pid = getpid();
    segment.own->cookie = own_cookie;
    segment.own->cookie_address = (uintptr_t)&own_cookie;
}

bool one_copy_reaches(int index)
{
    if (unlikely(atomic_load_explicit(&reaches[index], memory_order_relaxed) == REACH_UNKNOWN)) {
        const struct shm_rank *peer = &segment.ranks[index];
        uint64_t cookie = 0;
        struct iovec local = {&cookie, sizeof cookie};
        struct iovec remote = {(void *)(uintptr_t)peer->cookie_address, sizeof cookie};
        bool works = settings.one_copy && one_copy_move(index, false, &local, 1, &remote, 1);
        atomic_store(&reaches[index], works && cookie == peer->cookie ? REACH_YES : REACH_NO);
    }
    return atomic_load_explicit(&reaches[index], memory_order_relaxed) == REACH_YES;
}

/* What is left of a list of blocks. */
struct remainder {
    const struct iovec *blocks;
    int count;
    size_t done; /* of the first block */
};

static void skip(struct remainder *rest, size_t bytes)
{
    rest->done += bytes;
    while (rest->count && rest->done >= rest->blocks->iov_len) {
        rest->done -= rest->blocks->iov_len;
        rest->blocks++;
        rest->count--;
    }
}

static int next_pieces(const struct remainder *rest, struct iovec pieces[PIECES_PER_CALL])
{
    int count = (int)smaller(rest->count, PIECES_PER_CALL);
    for (int i = 0; i < count; i++) {
        size_t done = i == 0 ? rest->done : 0;
        pieces[i] = (struct iovec){(char *)rest->blocks[i].iov_base + done, rest->blocks[i].iov_len - done};
    }
    return count;
}

bool one_copy_move(int index, bool write, const struct iovec *local, int local_count,
                   const struct iovec *remote, int remote_count)
{
    struct remainder here = {local, local_count, 0};
    struct remainder there = {remote, remote_count, 0};
    for (ssize_t moved = 0;;) {
        skip(&here, moved);
        skip(&there, moved);
        if (here.count == 0)
            return true;
        struct iovec here_pieces[PIECES_PER_CALL];
        struct iovec there_pieces[PIECES_PER_CALL];
        int here_count = next_pieces(&here, here_pieces);
        int there_count = next_pieces(&there, there_pieces);
        moved = (write ? process_vm_writev : process_vm_readv)(segment.ranks[index].pid, here_pieces,
                                                               here_count, there_pieces, there_count, 0);
        if (moved <= 0)
            return false;
    }
}
