/* What the parts of mpiexec say to each other.
 *
 * Every host has an agent, which starts and serves its ranks. The agents are the nodes of a tree. Node 0 is
 * the mpiexec that the user ran; it also holds the head, which makes all decisions. Agents talk only to the
 * head, on node 0 too, so one host and a thousand run the same code. */
#pragma once

#include "boot/protocol.h"

#define AGENT_ARGUMENT "--agent"

/* A frame goes to one node's agent, or to one of these. */
enum {
    TO_ALL_AGENTS = -1,
    TO_HEAD = -2
};

enum {
    ALL_JOBS = -1,
    NO_RANK = -1 /* the source of output that is not a rank's */
};

enum message {
    /* Between neighbours. */
    LINK_BEAT = RANK_FRAME_END,
    LINK_IDENTITY,  /* node, host name */
    LINK_ADD_CHILD, /* node, host name, PATH, command */

    /* From the head. */
    AGENT_LAUNCH,  /* a plan */
    AGENT_CARDS,   /* job, table */
    AGENT_ANSWER,  /* job, rank, then as RANK_ANSWER */
    AGENT_INPUT,   /* bytes for rank 0; none means the end */
    AGENT_SIGNAL,  /* job or ALL_JOBS, signal */
    AGENT_INSPECT, /* job */
    AGENT_FINISH,  /* signal, milliseconds until SIGKILL: end all ranks, then exit */

    /* To the head. */
    HEAD_STARTED,     /* job, exit status or 0, text: this node's ranks were executed, or why not */
    HEAD_JOINED,      /* job, round: a rank has called MPI_Init */
    HEAD_LEFT,        /* job, rank, enum departure, detail, rounds that it joined, whether MPI was in use */
    HEAD_REQUEST,     /* job, rank, then a rank's frame from its type on */
    HEAD_OUTPUT,      /* job, rank, descriptor, whether it is the stream's last, bytes */
    HEAD_INPUT_TAKEN, /* nothing */
    HEAD_INSPECTED,   /* job */
    HEAD_FAILURE      /* text */
};

enum departure {
    DEPARTURE_EXIT,   /* with this status */
    DEPARTURE_SIGNAL, /* by this signal */
    DEPARTURE_ABORT,  /* with this status */
    DEPARTURE_UNSEEN, /* the MPI program has gone, but is not mpiexec's child */
    DEPARTURE_KINDS
};
