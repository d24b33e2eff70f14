/* Transports are opened once and stay open, because a session may start MPI again after it has ended. */
#include "core/runtime.h"

#include "base/clock.h"
#include "base/memory.h"
#include "core/fast.h"
#include "core/helper.h"
#include "core/network.h"
#include "core/progress.h"
#include "core/wait.h"
#include "datatype/op.h"
#include "transport/shm/one_copy.h"

#include <link.h>
#include <stdio.h>

enum {
    /* On a host with this few ranks, every pair is likely to talk, so all rings are made ready at the start.
     */
    FEW_RANKS = 8
};

_Atomic int runtime_users;
static pthread_mutex_t runtime_lock = PTHREAD_MUTEX_INITIALIZER;
static bool opened;

static void init_lane(struct lane *lane, int index)
{
    lock_init(&lane->lock, index);
    match_init(&lane->posted);
    match_init(&lane->unexpected);
    list_init(&lane->busy_channels);
    list_init(&lane->pressing_channels);
    list_init(&lane->transfers);
    list_init(&lane->reading_channels);
    list_init(&lane->tasks);
    list_init(&lane->user_steps);
    shm_port_init(&lane->port, index);
}

/* Maps all of the library's code. */
static int populate_own_image(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *unused)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (uintptr_t)populate_own_image - start < part->p_filesz)
            populate_pages((void *)start, (int64_t)part->p_filesz, false);
    }
    return 0;
}

/* A page fault takes longer than a whole small collective. */
static void prepare_first_calls(void)
{
    if (!job.oversubscribed) {
        dl_iterate_phdr(populate_own_image, NULL);
        populate_pages(op_known_kernels, sizeof op_known_kernels, true);
    }
    lane_lock(lanes);
    request_grow_pool(lanes);
    for (int index = 0; index < job.local_count && job.local_count <= FEW_RANKS; index++) {
        int process = job.local_ranks[index];
        if (process != job.rank && process_is_local(process))
            shm_link_prepare(&channel_to(lanes, process)->link);
    }
    if (lanes->port.cells)
        shm_prepare_cells(&lanes->port);
    lane_unlock(lanes);
}

static void introduce_job(void)
{
    segment.own->rank = job.rank;
    if (job.local_index != 0)
        return;
    struct shm_header *header = segment.header;
    header->local_count = job.local_count;
    header->first_rank = job.rank;
    header->job_size = job.size;
    header->job_id = job.id;
    header->started = time(NULL);
    snprintf(header->first_host, sizeof header->first_host, "%s", boot_host_name(0));
    header->version = SHM_VERSION;
}

static int open_transports(void)
{
    bool allows_shared_memory = true;
    int error = boot_start();
    if (!error)
        error = network_read_setting(&allows_shared_memory);
    if (!error)
        error = segment_open(job.segment, job.local_count, job.local_index, job.id);
    if (error)
        return error;
    one_copy_open();
    introduce_job();
    spin_configure();
    direct_configure();
    /* Checks are made on the general path. */
    single_packet_limit = settings.check ? -1 : smaller(settings.eager_limit, CELL_BYTES);
    for (int index = 0; index < LANE_COUNT; index++)
        init_lane(&lanes[index], index);
    bool needs_network = process_find_locals(allows_shared_memory);
    prepare_first_calls();
    return needs_network ? network_open() : 0;
}

static void set_active(bool active)
{
    if (network_is_open()) {
        lane_lock(lanes);
        network_set_finished(!active);
        lane_unlock(lanes);
    }
    boot_set_active(active);
}

int runtime_acquire(void)
{
    pthread_mutex_lock(&runtime_lock);
    int error = opened ? 0 : open_transports();
    opened = !error;
    if (!error && runtime_users++ == 0) {
        set_active(true);
        helper_start();
    }
    pthread_mutex_unlock(&runtime_lock);
    return error;
}

struct drain {
    struct wait wait;
    struct comm comm; /* only to name the lane */
    bool sends_too;
};

static bool is_drained(struct wait *wait)
{
    struct drain *drain = (struct drain *)wait;
    struct lane *lane = drain->comm.lane;
    return !lane_has_data_to_move(lane) && !(drain->sends_too && lane->unfinished_sends) &&
           (lane != lanes || network_is_drained());
}

static void drain_lanes(bool sends_too)
{
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        struct drain drain = {.comm.lane = lane, .sends_too = sends_too};
        drain.wait = (struct wait){.is_over = is_drained, .comm = &drain.comm};
        wait_until(&drain.wait);
    }
}

void runtime_drain(void)
{
    drain_lanes(true);
}

void runtime_release(void)
{
    pthread_mutex_lock(&runtime_lock);
    if (runtime_users == 1) {
        drain_lanes(false);
        helper_stop();
        set_active(false);
    }
    runtime_users--;
    pthread_mutex_unlock(&runtime_lock);
}
