/* The ways into a job, and what they share. Private to this folder. */
#pragma once

#include "boot/boot.h"

struct boot_method {
    int (*exchange)(const void *card, int bytes);
    int (*card_of)(int rank, void *card);
    void (*abort)(int status); /* may be NULL */
};

/* Each of these fills in `job` and sets `*method` if this process was started that way. */
int join_launcher(const struct boot_method **method);
int join_foreign_launcher(const struct boot_method **method);

/* The descriptor at which Tern's launcher put its door, or -1. */
int launcher_door_number(void);

/* The connection to mpiexec, or -1. */
extern int launcher_socket;

/* Whether MPI is in use. */
extern bool boot_active;

/* Takes over each rank's host and the hosts' names, and derives the local ranks. */
void boot_set_hosts(int *host_of_rank, char **names, int count);

/* Draws the job's id and secret. */
int boot_draw_identity(void);

/* Makes `job.segment`. */
int boot_make_segment(void);

/* Free the result. */
char *boot_own_host_name(void);

/* The variable as a number that is not negative, or -1. */
int number_in_environment(const char *name);
