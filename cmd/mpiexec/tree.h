/* The tree of agents: starts them on other hosts, routes frames, and notices a lost host. */
#pragma once

#include "boot/frame.h"

/* This agent's node and its host's name. */
extern int own_node;
extern const char *own_host;

void tree_start_as_root(void);

/* For an agent whose parent is on standard input and output. */
void tree_start_as_agent(void);

/* Frees the frame. It is delivered later, from the loop, even to this process. Frames keep their order. */
void tree_send(int destination, struct frame frame);

/* Has the head end the job with this message. */
PRINTF_LIKE(1) void tree_report_failure(const char *format, ...);

/* On the root: the node of a host. The first use of a host starts its agent. */
int tree_node_of(const char *host);
const char *tree_host_of(int node);

/* While the job is stopped, the root's silence means nothing. */
void tree_set_stopped(bool stopped);

/* From now on children are expected to leave. */
void tree_finish(void);

/* Whether all children have left and every frame has been passed on. */
bool tree_is_done(void);

/* False while too much waits on its way to the user. Fits `struct watch`. */
struct watch;
bool tree_has_room(struct watch *watch);
