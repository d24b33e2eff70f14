/* What error codes mean. The library's own codes are plain classes; users add theirs above MPI_ERR_LASTCODE.
 */
#pragma once

#include "base/arguments.h"

/* A class's name, such as "MPI_ERR_RANK", or NULL for any other code. */
const char *error_code_name(int code);

/* Writes up to TN_MAX_ERROR_STRING bytes: the code's meaning, and the cause if this thread just failed with
 * it. Returns false if there is no such code. */
bool error_code_describe(int code, char *text);

/* The attribute MPI_LASTUSEDCODE. */
extern struct attribute_value error_code_last_used;
