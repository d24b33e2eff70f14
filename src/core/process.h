/* Processes and the way to each. A process is (job, rank); inside the library it has a number, which for
 * this job's ranks is the rank. Ranks of jobs that join later get numbers from `job.size` on. */
#pragma once

#include "boot/boot.h"
#include "transport/network.h"

struct process_name {
    uint64_t job;
    int32_t rank, job_size;
};

struct process_name process_name_of(int process);

/* The number of this process. A job that is not known yet gets a block of numbers. */
int process_from_name(struct process_name name);

/* Whether shared memory reaches this process. True of the caller itself. */
bool process_is_local(int process);

/* A local process's place among this host's ranks. */
int process_local_index(int process);

/* Reads from the settings which ranks are local. Returns whether some of this job's are not. */
bool process_find_locals(bool allows_shared_memory);

/* A number that this job's ranks share if they are local to each other; every other process has its own. */
int process_host(int process);

/* Wakes a local process if it is asleep in a wait: call it after writing shared memory that it may poll. */
void process_wake(int process);

/* Whether a local process is in a wait, awake or not. Only a hint. */
bool process_is_waiting(int process);

/* Whether a local process is awake in a wait, and so would answer a packet at once. Only a hint. */
bool process_is_polling(int process);

/* Whether the kernel lets us read and write this process's memory; found out on first use. */
bool process_is_reachable(int process);

/* process_vm_readv and process_vm_writev for a reachable process: true if every byte moved. Both lists
 * hold the same number of bytes. */
bool process_read(int process, const struct iovec *local, int local_count, const struct iovec *remote,
                  int remote_count);
bool process_write(int process, const struct iovec *local, int local_count, const struct iovec *remote,
                   int remote_count);

/* Names the network that reaches other jobs. It may be the one that this job's ranks use. */
void process_use_network_between_jobs(const struct network *network);

/* The callbacks that such a network is opened with. */
const struct network_user *process_network_user(void);
