/* What the rest of src/comm calls so that communicators can span jobs. The rule that makes it work: any two
 * processes in one communicator hold each other's contact, and so can connect. */
#pragma once

#include "comm/bridge.h"

/* The last step of `bridge_groups`, and collective like it: if the new communicator spans jobs, every member
 * learns the contacts of the other group. */
int dynamic_introduce(struct comm *local, int leader, struct bridge *bridge, struct comm *inter);

/* Every communicator passes through these two. While one holds a process of another job, that process's
 * death ends this job. */
void dynamic_note_comm(struct comm *comm);
void dynamic_forget_comm(struct comm *comm);

/* In a spawned job, connects MPI_COMM_WORLD to its parents. */
int dynamic_meet_parents(struct comm *world);
