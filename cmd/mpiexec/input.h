/* Standard input, which goes to rank 0 of the first job. Where it can, that rank simply inherits it. From a
 * terminal, or to another host, it is forwarded one piece at a time, so mpiexec reads little ahead. */
#pragma once

#include "boot/frame.h"

/* On the head. Starts forwarding to rank 0 on this node, if that is needed, and says whether it is. */
bool input_forward_to(int node);
void input_was_taken(void);

/* On rank 0's agent. Returns the descriptor for the rank to read, or -1. */
int input_open_pipe(void);
void input_take(struct frame *frame);
