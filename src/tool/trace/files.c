/* Notes are rare and go out by write(). Records go into mapped windows, whose pages cost more to make than to
 * fill, so the scribe makes them on another core if there is one. */
#include "tool/trace/files.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/signals.h"
#include "boot/boot.h"
#include "boot/cores.h"
#include "tool/trace/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    WINDOW_RECORDS = 16384,
    WINDOW_BYTES = WINDOW_RECORDS * sizeof(struct trace_record), /* whole pages, even of 64 KiB */
    HEADER_RECORDS = sizeof(struct trace_header) / sizeof(struct trace_record),
    FIRST_SAMPLE = 20 * MILLISECOND,
    LONGEST_BETWEEN_SAMPLES = SECOND
};

static int folder = -1, notes = -1;
static _Atomic int stream_count;
static struct stream *_Atomic newest_stream;

static struct {
    pthread_t thread;
    sem_t work;
    atomic_bool is_running;
    pid_t watched; /* the thread that started MPI */
    int64_t delay_before;
} scribe;

static int create_file(int stream)
{
    char name[64];
    snprintf(name, sizeof name, TRACE_FILE_NAME, job.rank, stream);
    int file = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct trace_header header = {
        .version = TRACE_VERSION, .rank = job.rank, .size = job.size, .stream = stream, .job = job.id};
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    if (file < 0 || write(file, &header, sizeof header) == sizeof header)
        return file;
    int error = errno;
    close(file);
    unlinkat(folder, name, 0);
    errno = error;
    return -1;
}

/* A failure shows when the folder is opened. */
static void make_folders(const char *path)
{
    char *copy = copy_of_text(path);
    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
    mkdir(copy, 0777);
    free(copy);
}

/* Every trace has a rank 0, so this also stops the ranks that an earlier, smaller job did not have. */
static bool holds_another_trace(void)
{
    char name[64];
    snprintf(name, sizeof name, TRACE_FILE_NAME, 0, TRACE_NOTES_STREAM);
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct trace_header header;
    bool is_another = read(file, &header, sizeof header) == sizeof header && header.job != job.id;
    close(file);
    return is_another;
}

int files_open(const char *path)
{
    make_folders(path);
    folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool is_taken = folder >= 0 && holds_another_trace();
    if (folder >= 0 && !is_taken)
        notes = create_file(TRACE_NOTES_STREAM);
    if (is_taken || (notes < 0 && errno == EEXIST))
        return fail(TN_ERR_OTHER, "%s already holds a trace; remove it, or give --trace another folder",
                    path);
    if (notes < 0)
        return fail(TN_ERR_OTHER, "cannot write a trace in %s: %m; give --trace another folder", path);
    sem_init(&scribe.work, 0, 0);
    return 0;
}

static void warn_of_loss(const char *reason)
{
    static atomic_bool warned;
    if (atomic_exchange(&warned, true))
        return;
    warn("the trace ends here, but the program goes on: %s", reason);
}

void files_write_note(struct trace_note note, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_torn;
    if (notes < 0)
        return;
    note.text_bytes = text ? (uint32_t)strnlen(text, TRACE_TEXT_LIMIT) : 0;
    note.ticks = note.ticks ? note.ticks : ticks_now();
    struct iovec pieces[] = {{&note, sizeof note}, {(void *)text, note.text_bytes}};
    pthread_mutex_lock(&lock);
    ssize_t written = is_torn ? 0 : writev(notes, pieces, LENGTH_OF(pieces));
    is_torn = written != (ssize_t)(sizeof note + note.text_bytes);
    if (is_torn && (written <= 0 || ftruncate(notes, lseek(notes, 0, SEEK_CUR) - written) == 0))
        warn_of_loss("its disk is full");
    pthread_mutex_unlock(&lock);
}

/* Blocks are reserved first, because a store to a mapping on a full disk would be a SIGBUS. */
static struct trace_record *map_window(struct stream *stream, int64_t start)
{
    off_t offset = start * (off_t)sizeof(struct trace_record);
    errno = posix_fallocate(stream->file, offset, WINDOW_BYTES);
    if (errno)
        return NULL;
    void *window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, stream->file, offset);
    if (window == MAP_FAILED)
        return NULL;
    /* Before Linux 5.14 this fails, and pages are made as they are touched. */
    populate_pages(window, WINDOW_BYTES, true);
    return window;
}

static void unmap_window(struct trace_record **window)
{
    if (*window)
        munmap(*window, WINDOW_BYTES);
    *window = NULL;
}

static void lose_stream(struct stream *stream)
{
    const char *reason = strerror(errno);
    NOTE(NOTE_CUT, reason, 0);
    warn_of_loss(reason);
    stream->is_lost = true;
    stream->window = allocate(WINDOW_BYTES);
}

void stream_open(struct stream *stream)
{
    pthread_mutex_init(&stream->lock, NULL);
    stream->file = create_file(++stream_count);
    stream->window_start = HEADER_RECORDS;
    stream->header = stream->file < 0 ? MAP_FAILED
                                      : mmap(NULL, sizeof *stream->header, PROT_READ | PROT_WRITE, MAP_SHARED,
                                             stream->file, 0);
    if (stream->header == MAP_FAILED) {
        lose_stream(stream);
        stream->header = NEW(struct trace_header);
    }
    stream_advance(stream);
    stream->older = newest_stream;
    while (!atomic_compare_exchange_weak(&newest_stream, &stream->older, stream))
        continue;
}

/* With no window, `window_start` is the place of the next record. */
void stream_advance(struct stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    int64_t position = stream->window_start + (stream->window ? WINDOW_RECORDS : 0);
    stream->window_start = position - position % WINDOW_RECORDS;
    if (!stream->is_lost) {
        unmap_window(&stream->spent);
        stream->spent = stream->window;
        stream->window = stream->spare ? stream->spare : map_window(stream, stream->window_start);
        stream->spare = NULL;
        if (!stream->window)
            lose_stream(stream);
    }
    stream->next = stream->window + position % WINDOW_RECORDS;
    stream->limit = stream->window + WINDOW_RECORDS;
    pthread_mutex_unlock(&stream->lock);
    if (position % WINDOW_RECORDS == 0)
        sem_post(&scribe.work);
}

void stream_trim(struct stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    if (stream->window && !stream->is_lost) {
        stream->window_start += stream->next - stream->window;
        stream->next = stream->limit = NULL;
        unmap_window(&stream->window);
        unmap_window(&stream->spare);
        unmap_window(&stream->spent);
        if (ftruncate(stream->file, stream->window_start * (off_t)sizeof(struct trace_record)) != 0)
            warn("cannot trim the trace, which is whole all the same: %s", strerror(errno));
    }
    pthread_mutex_unlock(&stream->lock);
}

/* Short streams, which never fill a window, get no spare. */
static void tend(struct stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    struct trace_record *spent = stream->spent;
    stream->spent = NULL;
    if (spent && !stream->spare && !stream->is_lost)
        stream->spare = map_window(stream, stream->window_start + WINDOW_RECORDS);
    pthread_mutex_unlock(&stream->lock);
    unmap_window(&spent);
}

/* The kernel's count of how long the thread was ready to run but had no processor. */
static int64_t time_without_processor(pid_t thread)
{
    char text[80];
    snprintf(text, sizeof text, "/proc/self/task/%d/schedstat", thread);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoll(second, NULL, 10) : 0;
}

static void take_sample(void)
{
    struct instant now = ticks_instant();
    files_write_note((struct trace_note){NOTE_CLOCK, .ticks = now.ticks, .values = {now.nanoseconds}}, NULL);
    struct processors allowed;
    if (sched_getaffinity(scribe.watched, sizeof allowed, allowed.sets) == 0)
        NOTE(NOTE_CORES, NULL, processors_first(&allowed), processors_count(&allowed),
             larger(time_without_processor(scribe.watched) - scribe.delay_before, 0));
}

static void *scribe_run(UNUSED void *argument)
{
    /* The search for deadlocks knows by this name that the thread never calls MPI. */
    pthread_setname_np(pthread_self(), "tern-scribe");
    struct processors all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.sets);
    int64_t pause = FIRST_SAMPLE;
    int64_t sample_at = clock_now() + pause;
    while (scribe.is_running) {
        struct timespec deadline = clock_span(sample_at);
        sem_clockwait(&scribe.work, CLOCK_MONOTONIC, &deadline);
        for (struct stream *stream = newest_stream; stream; stream = stream->older)
            tend(stream);
        if (clock_now() >= sample_at) {
            take_sample();
            pause = smaller(2 * pause, LONGEST_BETWEEN_SAMPLES);
            sample_at = clock_now() + pause;
        }
    }
    return NULL;
}

/* Without the thread, streams map their own windows. */
void files_start_scribe(void)
{
    scribe.watched = gettid();
    scribe.delay_before = time_without_processor(scribe.watched);
    take_sample();
    sigset_t before = signals_block_all();
    scribe.is_running = true;
    if (pthread_create(&scribe.thread, NULL, scribe_run, NULL) != 0)
        scribe.is_running = false;
    signals_restore(&before);
}

void files_stop_scribe(void)
{
    if (atomic_exchange(&scribe.is_running, false)) {
        sem_post(&scribe.work);
        pthread_join(scribe.thread, NULL);
    }
    take_sample();
}
