/* The files of a trace, which docs/trace-format.md describes for other readers. Numbers are in the byte order
 * of the host. Released versions must stay readable: tests/trace/version-1 is one to try.
 *
 * Each rank writes one stream of notes, and one of records for each thread that calls MPI. */
#pragma once

#include <stdint.h>

#define TRACE_MAGIC "TernTrc\n"
#define TRACE_FILE_NAME "rank%d-%d.trace" /* the rank and the stream */

enum {
    TRACE_VERSION = 1,
    TRACE_NOTES_STREAM = 0,
    TRACE_TEXT_LIMIT = 8192,
    TRACE_SITE_LIMIT = 1 << 16,
    TRACE_OTHER_SITES = 0, /* stands for those past the limit */
    TRACE_NO_COMM = 0,
    TRACE_NO_PEER = -1
};

enum trace_kind {
    TRACE_UNWRITTEN, /* ends the stream */
    TRACE_CALL,
    TRACE_PART /* one more thing that was done by the call that follows */
};

/* What a record's `comm`, `peer`, `tag` and `bytes` tell of. A peer is a rank in MPI_COMM_WORLD, or, from the
 * job's size on, a process of another job. */
enum trace_role {
    TRACE_PLAIN,
    TRACE_SEND_EAGER,
    TRACE_SEND_RENDEZVOUS,
    TRACE_SEND_SYNCHRONOUS,
    TRACE_PUT,
    TRACE_GET,
    TRACE_RECEIVE,
    TRACE_COLLECTIVE, /* the peer is the root, and the bytes are this rank's share */
    TRACE_DATA,       /* bytes with no one peer: files and persistent collectives */
    /* A nonblocking operation, which began at `start`, has completed. */
    TRACE_SEND_END,
    TRACE_COLLECTIVE_END,
    TRACE_POLLS, /* stands for `bytes` calls in a row that found nothing */
    TRACE_IDLE,  /* `start` and `end` are the nanoseconds spent waiting awake and asleep */
    TRACE_ROLE_COUNT
};

/* By role, up to TRACE_GET. */
#define TRACE_PROTOCOL_NAMES "", "eager", "rendezvous", "synchronous", "put", "get"

struct trace_record {
    uint8_t kind, role;
    uint16_t site;
    uint32_t comm;
    int64_t start, end; /* in ticks; a part's `start` is when its operation was posted */
    int32_t peer, tag;
    int64_t bytes;
};

struct trace_header {
    char magic[8];
    uint32_t version;
    int32_t rank, size, stream;
    uint64_t job;
    uint64_t reserved;
    struct trace_record open; /* the call that the thread is in, if its kind is TRACE_CALL */
};

_Static_assert(sizeof(struct trace_record) == 40, "the layout is stored");
_Static_assert(sizeof(struct trace_header) == 2 * sizeof(struct trace_record), "the layout is stored");

/* Each with the meaning of its values, and after a semicolon that of its text. */
enum trace_note_kind {
    NOTE_RANK = 1,  /* host, machine, eager limit, real time less monotonic time; host name */
    NOTE_PROGRAM,   /* ; the program's name */
    NOTE_CLOCK,     /* the host's monotonic time at these ticks */
    NOTE_OFFSET,    /* a monotonic time of this host, and that of rank 0's host at the same moment */
    NOTE_SITE,      /* site, address in the module; the function, a space, and the module's path */
    NOTE_PLACE,     /* site; file and line */
    NOTE_COMM,      /* comm, context, lowest first member of its groups, size, rank, is inter; name */
    NOTE_CORES,     /* first processor allowed, how many are, time spent waiting for one */
    NOTE_CONNECTED, /* peer, time waited */
    NOTE_RESENT,    /* peer, segments, time stalled */
    NOTE_QUEUE,     /* peer, unexpected messages, their bytes, whether the pool is full */
    NOTE_CUT,       /* records were lost from here on; why */
    NOTE_END
};

struct trace_note {
    uint32_t kind, text_bytes; /* the text follows, with no terminator */
    int64_t ticks;
    int64_t values[6];
};

enum {
    SIZE_CLASSES = 64
};

/* For histograms: class c holds the sizes above 2^(c-1) and up to 2^c, so an eager limit ends a class. */
static inline int size_class_of(int64_t bytes)
{
    return bytes <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)bytes - 1);
}
