/* The checks of `mpiexec --check`: transfers.c watches users' sends and receives, and leaks.c what is left.
 */
#pragma once

#include "core/checker.h"

void check_transfer_begin(struct request *request);
int check_transfer_judge(struct request *request);
void check_transfer_forget(struct request *request);

/* Calls `visit` with the call that began each send or receive that the program has not completed. */
void check_visit_transfers(void (*visit)(struct call_site call));
