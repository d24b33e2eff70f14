/* Who am I, and who are the others: the one interface to Tern's launcher, PMI, PMIx and a lone process.
 * Functions that return int return an error class through `fail`. */
#pragma once

#include "base/compiler.h"

/* Of the memfd of a host's segment. `tern ps` finds jobs by it. */
#define SEGMENT_NAME "tern-segment"

enum {
    JOB_SECRET_BYTES = 32,
    BOOT_CARD_BYTES = 512
};

struct job {
    int rank, size;
    int application; /* MPI_APPNUM */
    int universe_size;
    uint64_t id; /* random, and the same on all ranks */
    uint8_t secret[JOB_SECRET_BYTES];

    /* A host is a set of ranks that share `segment`. Hosts are numbered in order of their lowest rank. */
    int host_count;
    int local_count, local_index;
    const int *local_ranks; /* ascending */
    int segment;            /* a close-on-exec memfd, empty at first, which the transport sizes */
    bool oversubscribed;    /* this host's ranks outnumber the cores that their masks and quota allow */

    int home_processor; /* where this rank starts without being bound, or -1 */

    const char *parent_port; /* in a spawned job, the port at which its parents wait; else NULL */
};

/* Valid after `boot_start`. */
extern struct job job;

/* Joins the job. Later calls do nothing. Under Tern's launcher it waits for no other rank. */
int boot_start(void);

/* What users call a job. */
#define JOB_NAME_FORMAT "%08x"

static inline unsigned job_name_of(uint64_t id)
{
    return (unsigned)(id >> 32);
}

int boot_host_of(int rank);
const char *boot_host_name(int host);

/* Collective over the job, at most once: publishes this rank's card of up to BOOT_CARD_BYTES. */
int boot_exchange(const void *card, int bytes);

/* After the exchange, from any thread: copies a rank's card, and returns its length or -1. */
int boot_card_of(int rank, void *card);

/* Tells the launcher whether MPI is in use. Leaving while it is, is a failure of the job. Sessions may
 * turn it on again after it was off. */
void boot_set_active(bool active);

/* Only the low byte of a code survives as an exit status, and a failure must not look like success. */
int boot_exit_status(int code);

/* Ends the whole job with the exit status of this code. The caller has printed why. */
_Noreturn void boot_abort(int code);

struct spawn_command {
    const char *program;
    char *const *arguments; /* without the program; ends with NULL; may be NULL */
    int count;
    const char *directory, *path, *hosts, *hostfile; /* from the info keys; each may be NULL */
    char *const *environment;                        /* NAME=VALUE; ends with NULL; may be NULL */
};

/* Starts a new job whose ranks find `parent_port`. Returns once its programs have been executed. */
int boot_spawn(int command_count, const struct spawn_command commands[], const char *parent_port);

/* The name service, which a user's jobs share. Free the port that a look-up gives. */
int boot_publish_name(const char *service, const char *port);
int boot_unpublish_name(const char *service, const char *port);
int boot_lookup_name(const char *service, char **port);
