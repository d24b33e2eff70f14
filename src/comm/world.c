/* The world model: MPI_Init, MPI_Finalize, MPI_Abort and the two predefined communicators. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "comm/dynamic/dynamic.h"
#include "comm/session.h"
#include "core/checker.h"
#include "core/errhandler.h"
#include "core/runtime.h"
#include "p2p/buffered.h"

#include <stdio.h>
#include <unistd.h>

static atomic_bool started, initialized, finalized;
static int thread_level = TN_THREAD_MULTIPLE;
static pthread_t main_thread;
static struct comm *world, *self;

static struct comm *predefine(struct group *group, uint64_t context, int handle, const char *name)
{
    struct comm *comm = comm_create(group, NULL, context, false);
    comm->scope.errhandler = errhandler_predefined(TN_ERRORS_ARE_FATAL);
    comm->name = copy_of_text(name);
    object_predefine(&comm->scope.object, OBJECT_COMM, handle);
    return comm;
}

static void describe_job(void)
{
    char size[16];
    snprintf(size, sizeof size, "%d", job.size);
    info_set(&info_environment, "maxprocs", size);
    info_set(&info_environment, "thread_level", thread_level_name(thread_level));
}

static int start_world(int level)
{
    if (atomic_exchange(&started, true))
        return fail(TN_ERR_OTHER, atomic_load(&finalized)
                                      ? "MPI cannot be initialized again after MPI_Finalize; sessions can"
                                      : "MPI is already initialized; MPI_Initialized tells whether it is");
    int error = runtime_acquire();
    if (error) {
        atomic_store(&started, false);
        return error;
    }
    thread_level = level;
    main_thread = pthread_self();
    world = predefine(group_from_stride(job.size, 0, 1), context_hash(job.id, 0), TN_COMM_WORLD,
                      "MPI_COMM_WORLD");
    self = predefine(group_from_stride(1, job.rank, 1), context_fresh(), TN_COMM_SELF, "MPI_COMM_SELF");
    describe_job();

    /* This is also the barrier of MPI_Init. */
    int threaded = level == TN_THREAD_MULTIPLE;
    error = coll_allreduce(world, TN_IN_PLACE, &threaded, 1, TN_INT, TN_MAX, NULL);
    communicator_of(world)->threaded = threaded;
    communicator_of(self)->threaded = threaded;
    if (threaded)
        comm_expect_threads();
    if (!error)
        error = dynamic_meet_parents(world);
    atomic_store(&initialized, true);
    return error;
}

int api_init(UNUSED int *argc, UNUSED char ***argv)
{
    return start_world(TN_THREAD_SINGLE);
}

int api_init_thread(UNUSED int *argc, UNUSED char ***argv, int required, int *provided)
{
    if (!thread_level_name(required))
        return fail(TN_ERR_ARG, "%d is not one of the MPI_THREAD_ levels", required);
    *provided = required;
    return start_world(required);
}

static int require_world(void)
{
    if (atomic_load(&finalized))
        return fail(TN_ERR_OTHER, "MPI_Finalize was already called");
    return atomic_load(&initialized) ? 0 : fail(TN_ERR_OTHER, "MPI_Init was not called");
}

int api_finalize(void)
{
    int error = require_world();
    /* Callbacks on MPI_COMM_SELF come first, and may use all of MPI. */
    if (!error)
        error = comm_close(self);
    if (!error)
        error = comm_close(world);
    if (!error && settings.check)
        error = coll_barrier(world, NULL);
    if (!error && settings.check)
        error = checker.finalize();
    if (!error)
        error = send_buffer_close(NULL);
    if (error)
        return error;
    runtime_drain();
    error = coll_barrier(world, NULL);
    if (!error)
        error = coll_check_leftovers(world);
    if (error)
        return error;
    OBSERVE(world_ends, world);
    /* Their memory stays, because the handle table still points to it. */
    world->scope.object.kind = OBJECT_NONE;
    self->scope.object.kind = OBJECT_NONE;
    runtime_release();
    atomic_store(&finalized, true);
    return 0;
}

int api_initialized(int *flag)
{
    *flag = atomic_load(&initialized);
    return 0;
}

int api_finalized(int *flag)
{
    *flag = atomic_load(&finalized);
    return 0;
}

int api_query_thread(int *provided)
{
    *provided = thread_level;
    return 0;
}

int api_is_thread_main(int *flag)
{
    *flag =
        atomic_load(&initialized) ? pthread_equal(main_thread, pthread_self()) != 0 : gettid() == getpid();
    return 0;
}

int api_abort(UNUSED struct comm *comm, int errorcode)
{
    flush_output();
    if (!runtime_is_active()) {
        dprintf(STDERR_FILENO, "tern: MPI_Abort was called with error code %d\n", errorcode);
        _exit(boot_exit_status(errorcode));
    }
    dprintf(STDERR_FILENO, "tern: rank %d: MPI_Abort was called with error code %d\n", job.rank, errorcode);
    boot_abort(errorcode);
}

int api_get_processor_name(char *name, int *resultlen)
{
    if (gethostname(name, TN_MAX_PROCESSOR_NAME) != 0)
        return fail(TN_ERR_OTHER, "cannot read the host's name: %m");
    *resultlen = (int)strlen(name);
    return 0;
}
