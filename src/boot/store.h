/* What Tern needs of another launcher: a store of values by rank and key. Private to this folder. */
#pragma once

#include "boot/frame.h"

struct store {
    /* Sets the rank, size, application and universe size in `job`. */
    int (*start)(void);
    int (*put)(const char *key, const void *value, int bytes);
    /* Collective. Afterwards all that was put can be read. */
    int (*fence)(void);
    /* Appends to `value`. */
    int (*get)(int rank, const char *key, struct bytes *value);
    void (*abort)(int status);
    void (*finish)(void);
};

extern const struct store pmi_store, pmix_store;

/* Collective: finds out which ranks can share memory, and fills in the hosts and the segment of `job`. */
int find_hosts(const struct store *store);

/* The value of a field in a PMI-1 reply, which ends at a space or the line's end; or NULL. */
const char *pmi_field(const char *line, const char *name);

/* Appends the bytes of a piece of a value. Returns whether more pieces follow, or -1 if it is malformed. */
int pmi_decode_piece(const char *piece, struct bytes *value);
