/* File views. A view is an array of its filetype, so the pack cursor serves files too: a position counts the
 * bytes that the view shows, and an offset counts those of the file. */
#pragma once

#include "io/representation.h"

struct view {
    int64_t displacement;
    struct datatype *etype, *filetype; /* as given */
    const struct representation *representation;
    struct datatype *layout; /* the filetype in that representation */
    int64_t etype_bytes;     /* also in it */
};

/* The view that a file is opened with. */
struct view view_of_bytes(void);
void view_clear(struct view *view);

/* Finds the position of `bytes` bytes at an offset in etypes, or fails if they lie outside any file. */
int view_locate(const struct view *view, int64_t etypes, int64_t bytes, int64_t *position);

/* The offset of the byte at a position that `view_locate` accepts. */
int64_t view_offset(const struct view *view, int64_t position);

/* Whether offsets only grow up to position `end`. If so, `view_position` is the inverse of `view_offset`. */
bool view_ascends(const struct view *view, int64_t end);

/* How many bytes before `end` lie before `offset`. */
int64_t view_position(const struct view *view, int64_t offset, int64_t end);

/* How many etypes start within a file of this size. */
int64_t view_etypes_within(const struct view *view, int64_t size);
