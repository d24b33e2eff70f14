/* The agent: this host's ranks, from their start to their end. */
#pragma once

#include "mpiexec/lines.h"
#include "mpiexec/messages.h"
#include "mpiexec/plan.h"
#include "mpiexec/process.h"

struct rank {
    struct local_job *job;
    int number;
    struct process process;
    int lifeline; /* closing it kills the rank's process group */
    struct line_source outputs[2];
    int home_processor; /* where it moves in MPI_Init without being bound, or -1 */

    struct client *client; /* the MPI program that is this rank now, or NULL */
    int rounds;            /* how many MPI programs it has been */
    bool active, reported;
    struct timer unseen_timer;
};

/* The ranks of one job that are on this host. */
struct local_job {
    struct link link;
    struct frame frame; /* holds the plan's texts */
    struct plan plan;
    struct rank *ranks;
    int count;
    bool oversubscribed;
    struct link rounds; /* those that some ranks have yet to join */
};

void agent_receive(struct frame *frame);

/* Makes the process that started mpiexec job 0, on this connection. */
void agent_adopt_parent(int connection);

/* NULL if it is not on this host. */
struct local_job *agent_find_job(int number);
struct rank *agent_find_rank(int number_of_job, int number);

/* Tells the head that the rank has gone, after its output. Only the first report counts. */
void agent_report_departure(struct rank *rank, enum departure departure, int detail);

/* The rank's MPI program has closed its connection. */
void agent_lost_client(struct rank *rank);

/* Whether the job is over, and all its processes and output on this host are gone. */
bool agent_is_done(void);

/* Kills whatever is left on this host, and exits: now, or if that has not happened after the delay. */
_Noreturn void agent_exit(int status);
void agent_exit_within(int64_t delay, int status);
