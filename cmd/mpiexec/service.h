/* The agent's side of its conversations with ranks (boot/protocol.h). */
#pragma once

#include "mpiexec/agent.h"

/* Opens the door and the socket, once. False with errno set. */
bool service_start(void);

/* In a rank's process before exec: passes on the door, and says in the environment how to find mpiexec. */
void service_export(void);

/* The NAME=VALUE that marks this agent's ranks and their descendants, or NULL if it has had none. */
const char *service_mark(void);

void service_adopt(struct rank *rank, int connection);

/* Handles what the rank has sent and the agent has not read yet. */
void service_catch_up(struct rank *rank);

void service_forget(struct local_job *local);

/* AGENT_CARDS and AGENT_ANSWER. */
void service_pass_cards(struct frame *frame);
void service_pass_answer(struct frame *frame);
