/* Makes a job's ranks run one at a time, in rank order, so that counts do not depend on the kernel's
 * scheduler and a change to shared memory has one possible author. A rank hands on where the library would
 * yield, so the job needs TERN_WAIT=spin and TERN_HELPER=off. All ranks must be on one machine. */
#pragma once

#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static struct {
    struct {
        _Atomic int arrivals; /* at meetings, ever */
        sem_t turns[];
    } * shared;
    int rank, size, meetings;
    bool is_passed;
    void (*before_passing)(void);
} baton;

static void baton_take(void)
{
    CHECK(TEMP_FAILURE_RETRY(sem_wait(&baton.shared->turns[baton.rank])) == 0);
}

static void baton_give(void)
{
    baton.before_passing();
    sem_post(&baton.shared->turns[(baton.rank + 1) % baton.size]);
}

/* The MPI library calls this one instead of libc's. */
__attribute__((visibility("default"))) int sched_yield(void)
{
    if (!baton.is_passed)
        return (int)syscall(SYS_sched_yield);
    baton_give();
    baton_take();
    return 0;
}

static void baton_open(const char *path, int rank, int size, void (*before_passing)(void))
{
    size_t bytes = sizeof *baton.shared + size * sizeof(sem_t);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, (off_t)bytes) == 0);
    baton.shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(baton.shared != MAP_FAILED && sem_init(&baton.shared->turns[rank], true, rank == 0) == 0);
    close(file);
    baton.rank = rank;
    baton.size = size;
    baton.before_passing = before_passing;
}

/* A barrier that sends nothing. Probing lets the library finish sends that it has buffered; the baton stays
 * meanwhile, because after the last meeting nobody would bring it back. */
static void baton_meet(void)
{
    baton.shared->arrivals++;
    baton.meetings++;
    while (baton.shared->arrivals < baton.meetings * baton.size) {
        int found;
        bool was_passed = baton.is_passed;
        baton.is_passed = false;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        baton.is_passed = was_passed;
        sched_yield();
    }
}

/* A rank that waits for the baton sends nothing more, so all must first have left MPI_Init. */
static void baton_start(void)
{
    baton_meet();
    baton.is_passed = true;
    baton_take();
}

static void baton_stop(void)
{
    baton_meet();
    baton_give();
    baton.is_passed = false;
}
