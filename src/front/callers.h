/* Converts callbacks and attribute values, which depend on the caller's language as well as on the ABI. */
#pragma once

#include "front/front.h"

extern const struct callers c_callers, c_large_callers;
extern const struct callers fortran_callers, fortran_large_callers, old_fortran_callers;

const struct callers *callers_for(uintptr_t first_callback, bool large);
struct callback callback_in(user_function function, const struct callers *callers);

struct attribute_value attribute_in(void *value, int keyval);
void *attribute_out(const struct attribute_value *value, int keyval);

/* What MPI_COMM_DUP_FN does, and its twins. */
int duplicate_attribute(MPI_Comm owner, int keyval, void *extra, void *value, void *copy, int *copied);

/* Calls `reduce_piece` on as many elements at a time as an int can count. */
void reduce_in_pieces(user_function function, const void *in, void *inout, int64_t count,
                      struct datatype *type,
                      void (*reduce_piece)(user_function function, void *in, void *inout, int count,
                                           struct datatype *type));

/* Fails if the count is too large for a conversion function that takes an int. */
int check_conversion_count(int64_t count);
