/* What a rank and mpiexec say to each other. The rank always speaks first.
 *
 * A rank reaches mpiexec through the door, an inherited socket that all local ranks share, by sending one
 * end of a new socket pair through it. If a wrapper has closed the door, it connects to the abstract socket.
 * The environment holds only these addresses; the secret comes in the welcome. */
#pragma once

#include <stdint.h>

#define VARIABLE_DOOR "TERN_JOB_DOOR" /* DESCRIPTOR:INODE */
#define VARIABLE_SOCKET "TERN_JOB_SOCKET"
#define VARIABLE_NUMBER "TERN_JOB_NUMBER" /* 0 for the first job, then one for each spawn */
#define VARIABLE_RANK "TERN_JOB_RANK"
#define VARIABLE_TAKEN "TERN_JOB_TAKEN" /* under another launcher, what a rank sets for its children */

/* A process that mpiexec did not start runs it with this argument, to spawn and to publish names. */
#define SERVE_ARGUMENT "--serve-parent"

enum {
    PROTOCOL_VERSION = 1,
    SERVE_DESCRIPTOR = 3
};

enum rank_frame {
    RANK_HELLO = 1, /* version, job number, rank */
    RANK_WELCOME,   /* reply, with the segment: see `read_welcome` */
    RANK_TAKEN,     /* reply: another process is that rank, so this one is its child and a job of its own */
    RANK_ACTIVE,    /* whether MPI is in use */
    RANK_ABORT,     /* status */
    RANK_CARD,      /* bytes */
    RANK_CARDS,     /* reply, with a memfd that holds a `card_table` */
    RANK_SPAWN,     /* see `boot_spawn` */
    RANK_PUBLISH,   /* service, port */
    RANK_UNPUBLISH, /* service, port */
    RANK_LOOKUP,    /* service, port (NULL) */
    RANK_ANSWER,    /* reply: error class, then the error's text or the result */
    RANK_FRAME_END
};

/* The cards of a job, which the ranks of a host share. Rank r's is from offset r to offset r + 1, counted
 * from the start of the table. */
typedef int32_t card_table;
