/* Numbers for the processes of other jobs, and what shared memory can do for local ones. */
#include "core/process.h"

#include "base/memory.h"
#include "base/settings.h"
#include "core/progress.h"
#include "transport/shm/bell.h"
#include "transport/shm/one_copy.h"

#include <pthread.h>
#include <string.h>

/* In order of `first`. */
static struct other_job {
    uint64_t id;
    int first, size;
} * other_jobs;
static int other_job_count;
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;

static bool shares_memory;
static int own_host;

struct process_name process_name_of(int process)
{
    if (process < job.size)
        return (struct process_name){job.id, process, job.size};
    pthread_mutex_lock(&jobs_lock);
    const struct other_job *other = &other_jobs[other_job_count - 1];
    while (other->first > process)
        other--;
    struct process_name name = {other->id, process - other->first, other->size};
    pthread_mutex_unlock(&jobs_lock);
    return name;
}

int process_from_name(struct process_name name)
{
    if (name.job == job.id)
        return name.rank;
    pthread_mutex_lock(&jobs_lock);
    int place = other_job_count - 1;
    while (place >= 0 && other_jobs[place].id != name.job)
        place--;
    if (place < 0) {
        place = other_job_count++;
        other_jobs = reallocate(other_jobs, other_job_count * (int64_t)sizeof *other_jobs);
        int first = place ? other_jobs[place - 1].first + other_jobs[place - 1].size : job.size;
        other_jobs[place] = (struct other_job){name.job, first, name.job_size};
    }
    int process = other_jobs[place].first + name.rank;
    pthread_mutex_unlock(&jobs_lock);
    return process;
}

bool process_find_locals(bool allows_shared_memory)
{
    shares_memory = allows_shared_memory;
    own_host = boot_host_of(job.rank);
    return job.size > 1 && (!shares_memory || job.host_count > 1);
}

int process_host(int process)
{
    return shares_memory && process < job.size ? boot_host_of(process) : process;
}

bool process_is_local(int process)
{
    return process == job.rank || (shares_memory && process < job.size && boot_host_of(process) == own_host);
}

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int process_local_index(int process)
{
    if (job.local_count == job.size)
        return process;
    const int *found = bsearch(&process, job.local_ranks, job.local_count, sizeof process, compare_ranks);
    return (int)(found - job.local_ranks);
}

void process_wake(int process)
{
    bell_ring(&segment.ranks[process_local_index(process)]);
}

bool process_is_waiting(int process)
{
    return rank_is_waiting(&segment.ranks[process_local_index(process)]);
}

bool process_is_polling(int process)
{
    struct shm_rank *rank = &segment.ranks[process_local_index(process)];
    return rank_is_waiting(rank) &&
           !(atomic_load_explicit(&rank->bell, memory_order_relaxed) & (BELL_ON_FUTEX | BELL_ON_SOCKET));
}

bool process_is_reachable(int process)
{
    return process_is_local(process) && one_copy_reaches(process_local_index(process));
}

bool process_read(int process, const struct iovec *local, int local_count, const struct iovec *remote,
                  int remote_count)
{
    return one_copy_move(process_local_index(process), false, local, local_count, remote, remote_count);
}

bool process_write(int process, const struct iovec *local, int local_count, const struct iovec *remote,
                   int remote_count)
{
    return one_copy_move(process_local_index(process), true, local, local_count, remote, remote_count);
}
