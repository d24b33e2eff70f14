/* With more ranks than processors, mpiexec gives each rank a home processor without binding it. */
#pragma once

#include "base/compiler.h"

/* The calling thread is the one that stays near home. */
void home_settle(void);

/* Called now and then by a waiting thread, with how long it has slept in all. It may move the thread. */
void home_keep(int64_t now, int64_t slept);
