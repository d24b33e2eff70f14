/* The external32 representation: big-endian IEEE numbers of sizes that the standard fixes. */
#pragma once

#include "datatype/datatype.h"

/* These convert the packed bytes from `position` to `end` of the elements at `buffer`. Neither bound may cut
 * a number. A value that external32 cannot hold fails with MPI_ERR_CONVERSION. */
int external32_pack(const struct datatype *type, const void *buffer, int64_t position, int64_t end,
                    void *external);
void external32_unpack(const struct datatype *type, void *buffer, int64_t position, int64_t end,
                       const void *external);
