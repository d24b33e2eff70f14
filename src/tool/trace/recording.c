/* Turns recording on as MPI starts and off as it ends, and hears what the lower layers observe. */
#include "tool/trace/recording.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/observer.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/runtime.h"
#include "tool/source_line.h"
#include "tool/trace/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    /* Shorter queues of unexpected messages are ordinary. */
    LONG_QUEUE = 1024
};

struct recording recording;

static pthread_mutex_t recording_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_prepared, was_printed;
static THREAD_LOCAL struct instant starting;

static struct route own_route(struct comm *world, int rank)
{
    return (struct route){.comm = world, .traffic = TRAFFIC_SETUP, .rank = rank};
}

int recording_send(struct comm *world, int rank, const void *data, int64_t bytes)
{
    struct route route = own_route(world, rank);
    return send_and_wait(&route, data, datatype_predefined(TN_BYTE), bytes, SEND_STANDARD);
}

int recording_receive(struct comm *world, int rank, void *data, int64_t bytes)
{
    struct route route = own_route(world, rank);
    return receive_and_wait(&route, data, datatype_predefined(TN_BYTE), bytes, NULL);
}

static void on_idled(int64_t awake, int64_t asleep)
{
    struct tracer *tracer = this_tracer;
    if (tracer && tracer->depth) {
        tracer->waiting += awake;
        tracer->asleep += asleep;
    }
}

static void on_connected(int process, int64_t waited)
{
    NOTE(NOTE_CONNECTED, NULL, process, waited);
}

static void on_resent(int process, int64_t segments, int64_t stalled)
{
    NOTE(NOTE_RESENT, NULL, process, segments, stalled);
}

/* Notes each new record by a quarter, so a flood of any size takes few notes. */
static void on_queued(int process, int64_t messages, int64_t bytes, bool is_full)
{
    static _Atomic int64_t next_length = LONG_QUEUE;
    static atomic_bool was_full;
    if (messages < next_length && (!is_full || atomic_exchange(&was_full, true)))
        return;
    next_length = larger(next_length, messages + messages / 4);
    NOTE(NOTE_QUEUE, NULL, process, messages, bytes, is_full);
}

static void on_world_end(struct comm *world)
{
    int error = recording.profiles ? profile_print(world) : 0;
    was_printed = true;
    if (!error && recording.writes)
        error = clocks_compare(world);
    if (error)
        warn("the profile or the trace is not complete: %s", failure_text(error));
}

static const struct observer tracing = {on_idled, on_connected, on_resent, on_queued, on_world_end};

/* Hosts that are containers on one machine have the same number here. */
static int64_t machine_number(void)
{
    char text[16] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file)
        return boot_host_of(job.rank);
    int64_t number = fgets(text, sizeof text, file) ? strtoll(text, NULL, 16) : boot_host_of(job.rank);
    fclose(file);
    return number;
}

static int open_trace(void)
{
    /* A spawned job inherits the setting. */
    char *folder = job.parent_port ? format_text("%s/spawned-%016" PRIx64, settings.trace, job.id)
                                   : copy_of_text(settings.trace);
    int error = files_open(folder);
    free(folder);
    if (error)
        return error;
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    int64_t since_epoch = real.tv_sec * SECOND + real.tv_nsec - clock_now();
    int host = boot_host_of(job.rank);
    NOTE(NOTE_RANK, boot_host_name(host), host, machine_number(), settings.eager_limit, since_epoch);
    NOTE(NOTE_PROGRAM, program_invocation_short_name, 0);
    files_write_note(
        (struct trace_note){NOTE_CLOCK, .ticks = starting.ticks, .values = {starting.nanoseconds}}, NULL);
    return 0;
}

static int prepare(void)
{
    recording.profiles = settings.profile;
    recording.writes = settings.trace[0];
    int error = recording.writes ? open_trace() : 0;
    is_prepared = !error;
    return error;
}

static int begin(const char *function, struct comm *world)
{
    int error = is_prepared ? 0 : prepare();
    if (error)
        return error;
    struct tracer *tracer = trace_enter(function);
    if (tracer->depth == 1) {
        tracer->open->start = starting.ticks;
        tracer->site->starts_mpi = true;
    }
    if (world && recording.writes)
        error = clocks_compare(world);
    /* Or the ranks that took longer over this would seem late for the program's first call. */
    if (world && !error)
        error = coll_barrier(world, NULL);
    if (recording.writes && !is_observed())
        files_start_scribe();
    trace_leave(tracer);
    if (!recording.began.ticks)
        recording.began = ticks_instant();
    observer = &tracing;
    return error;
}

void trace_before_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ticks_choose);
    starting = ticks_instant();
}

int trace_after_start(const char *function, bool has_world)
{
    if (!settings.profile && !settings.trace[0])
        return 0;
    pthread_mutex_lock(&recording_lock);
    int error = begin(function, has_world ? object_find(TN_COMM_WORLD, OBJECT_COMM) : NULL);
    pthread_mutex_unlock(&recording_lock);
    return error;
}

static void note_place(struct site *site, UNUSED void *context)
{
    char place[256];
    source_describe(site->caller, place, sizeof place);
    if (site->number != TRACE_OTHER_SITES)
        NOTE(NOTE_PLACE, place, site->number);
}

/* Another thread may still be in a call that needs no MPI, such as MPI_Finalized. */
static void trim(struct tracer *tracer, UNUSED void *context)
{
    if (tracer == this_tracer || tracer->is_free)
        stream_trim(&tracer->stream);
}

static void end(void)
{
    observer = NULL;
    /* Ending a session is not collective over the job. */
    if (recording.profiles && !was_printed && job.rank == 0)
        profile_print(NULL);
    if (!recording.writes)
        return;
    files_stop_scribe();
    tracers_visit(trim, NULL);
    sites_visit(note_place, NULL);
    NOTE(NOTE_END, NULL, 0);
}

void trace_after_end(void)
{
    pthread_mutex_lock(&recording_lock);
    if (is_observed() && !runtime_is_active())
        end();
    pthread_mutex_unlock(&recording_lock);
}
