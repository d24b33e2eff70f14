/* Data representations: native (also "internal"), external32, and those that users register. */
#pragma once

#include "datatype/datatype.h"

struct representation;

extern const struct representation native_representation;

/* Fails with MPI_ERR_UNSUPPORTED_DATAREP for an unknown name. */
int representation_find(const char *name, const struct representation **result);
const char *representation_name(const struct representation *representation);

/* The type as it lies in a file; release it. The functions from here on may run user code. */
int representation_layout(const struct representation *representation, struct datatype *type,
                          struct datatype **layout);

/* Whether data must be converted, or goes between memory and the file as it is. */
bool representation_converts(const struct representation *representation, bool writing);

/* How many bytes of a file `count` elements take. */
int representation_bytes(const struct representation *representation, struct datatype *type, int64_t count,
                         int64_t *bytes);

int representation_encode(const struct representation *representation, const void *buffer, int64_t count,
                          struct datatype *type, void *stored);

/* Decodes the whole numbers in `stored_bytes`, and tells how many packed bytes they made. */
int representation_decode(const struct representation *representation, const void *stored,
                          int64_t stored_bytes, void *buffer, struct datatype *type, int64_t *bytes);
