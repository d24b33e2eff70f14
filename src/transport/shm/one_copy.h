/* Reading and writing another rank's memory through the kernel. That may be forbidden (containers, Yama) or
 * reach the wrong process (pid namespaces), so a pair uses it only after reading back a cookie. */
#pragma once

#include "base/compiler.h"

#include <sys/uio.h>

/* Publishes this rank's pid and cookie. */
void one_copy_open(void);

bool one_copy_reaches(int index);

/* True if every byte moved. The lists hold the same number of bytes. */
bool one_copy_move(int index, bool write, const struct iovec *local, int local_count,
                   const struct iovec *remote, int remote_count);
