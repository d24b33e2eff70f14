/* Writes this rank's files. Whatever has been written survives the process, however it ends. */
#pragma once

#include "base/compiler.h"
#include "tool/trace/format.h"

#include <pthread.h>

/* One thread's records. They go into a window on the file, so memory stays bounded. */
struct stream {
    struct trace_record *next, *limit; /* the free part of the window */
    struct trace_header *header;       /* mapped for good */
    struct trace_record *window;
    int64_t window_start; /* in the file, counted in records */

    pthread_mutex_t lock; /* for the rest, which the scribe shares */
    struct trace_record *spare, *spent;
    int file;
    bool is_lost; /* the disk refused more, so the window is only memory */
    struct stream *older;
};

/* Makes the folder and the stream of notes. Fails, through `fail`, if the folder holds another trace. */
int files_open(const char *folder);

/* The scribe is a thread that maps windows ahead of their use and notes the clock and the cores. */
void files_start_scribe(void);
void files_stop_scribe(void);

/* Any thread may write notes. These do nothing unless the files are open. `text` may be NULL. */
void files_write_note(struct trace_note note, const char *text);
#define NOTE(kind_, text, ...)                                                                               \
    files_write_note((struct trace_note){.kind = kind_, .values = {__VA_ARGS__}}, text)

void stream_open(struct stream *stream);

/* Makes room for more records. */
COLD void stream_advance(struct stream *stream);

/* Cuts the file after its last record. The stream may be used again. */
void stream_trim(struct stream *stream);
