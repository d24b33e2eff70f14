/* A rank that another launcher started: Slurm, Hydra, Flux or Open MPI's. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/tuning.h"
#include "boot/method.h"
#include "boot/neighbours.h"
#include "boot/protocol.h"
#include "boot/store.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IDENTITY_KEY "tern-identity"
#define CARD_KEY "tern-card"

static const struct store *store;
static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t rank_process;

static int exchange(const void *card, int bytes)
{
    int error = store->put(CARD_KEY, card, bytes);
    return error ? error : store->fence();
}

static int card_of(int rank, void *card)
{
    struct bytes value = {0};
    pthread_mutex_lock(&store_lock);
    int error = store->get(rank, CARD_KEY, &value);
    pthread_mutex_unlock(&store_lock);
    int length = error || value.length > BOOT_CARD_BYTES ? -1 : (int)value.length;
    if (length > 0)
        memcpy(card, value.data, length);
    bytes_free(&value);
    return length;
}

static void abort_job(int status)
{
    store->abort(status);
}

/* At exit and not in MPI_Finalize, because a session may start MPI again. Slurm would leave the other ranks
 * waiting for one that exits too soon. */
static void leave(void)
{
    if (getpid() != rank_process)
        return;
    if (boot_active && job.size > 1)
        die("exited without calling MPI_Finalize");
    neighbours_stop();
    pthread_mutex_lock(&store_lock);
    store->finish();
    pthread_mutex_unlock(&store_lock);
}

/* A rank that used MPI_T first has read its own file by now. An invalid setting is `boot_start`'s to report.
 */
static void follow_tuning(const char *tuning)
{
    setenv(TUNING_VARIABLE, tuning, true);
    if (settings_load(false) == 0)
        tuning_adopt(tuning);
}

/* Rank 0 draws it for all, and adds its tuning. */
static int share_identity(void)
{
    struct frame identity = FRAME(0);
    int error = job.rank == 0 ? boot_draw_identity() : 0;
    if (!error && job.rank == 0) {
        frame_put_bytes(&identity, &job.id, sizeof job.id);
        frame_put_bytes(&identity, job.secret, sizeof job.secret);
        frame_put_text(&identity, settings_load(true) == 0 ? tuning_current() : "");
        error = store->put(IDENTITY_KEY, identity.bytes.data, (int)identity.bytes.length);
    }
    identity.bytes.length = 0;
    if (!error)
        error = store->fence();
    if (!error)
        error = store->get(0, IDENTITY_KEY, &identity.bytes);
    frame_get_exactly(&identity, &job.id, sizeof job.id);
    frame_get_exactly(&identity, job.secret, sizeof job.secret);
    const char *tuning = frame_get_text(&identity);
    if (!error && identity.damaged)
        error = fail(TN_ERR_OTHER, "the launcher returned a damaged record of the job");
    if (!error)
        follow_tuning(tuning);
    frame_free(&identity);
    return error;
}

static const char *variable_or_empty(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* Tells one launch from another. Free the result. */
static char *describe_launch(void)
{
    return format_text("%s/%s/%s", variable_or_empty("PMI_FD"), variable_or_empty("PMIX_NAMESPACE"),
                       variable_or_empty("SLURM_STEP_ID"));
}

/* A rank's children inherit its variables, but are jobs of their own. */
static void mark_children(void)
{
    char *launch = describe_launch();
    setenv(VARIABLE_TAKEN, launch, true);
    free(launch);
}

static bool is_child_of_rank(void)
{
    char *launch = describe_launch();
    bool same = strcmp(launch, variable_or_empty(VARIABLE_TAKEN)) == 0;
    free(launch);
    return same;
}

/* Tern's mpiexec sets PMI_FD to its door and clears PMIx's variables, so any others are of a launcher that
 * runs inside it. */
static const struct store *choose_store(void)
{
    int descriptor = number_in_environment("PMI_FD");
    struct stat status;
    if (descriptor != launcher_door_number() && fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
        return &pmi_store;
    return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK") && !is_child_of_rank() ? &pmix_store : NULL;
}

/* Running on would make each process rank 0 of a job of its own. */
static int refuse_silent_launcher(void)
{
    if (getenv(VARIABLE_SOCKET) || is_child_of_rank())
        return 0;
    if (number_in_environment("PMI_SIZE") > 1 || getenv("PMI_PORT") ||
        number_in_environment("OMPI_COMM_WORLD_SIZE") > 1)
        return fail(TN_ERR_OTHER,
                    "the launcher started several processes, but this one has neither an open PMI_FD nor "
                    "PMIx to find the others; keep wrappers from closing descriptors, or use Tern's mpiexec");
    int tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
    if (tasks > 1)
        return fail(TN_ERR_OTHER,
                    "srun started %d tasks with no way to find each other; use srun --mpi=pmi2, "
                    "srun --mpi=pmix or Tern's mpiexec",
                    tasks);
    return 0;
}

int join_foreign_launcher(const struct boot_method **method)
{
    static const struct boot_method foreign = {.exchange = exchange, .card_of = card_of, .abort = abort_job};
    store = choose_store();
    if (!store)
        return refuse_silent_launcher();
    int error = store->start();
    if (error)
        return error;
    job.universe_size = (int)larger(job.universe_size, job.size);
    error = share_identity();
    if (!error)
        error = find_hosts(store);
    if (!error)
        error = neighbours_start();
    if (error)
        return error;
    mark_children();
    rank_process = getpid();
    atexit(leave);
    *method = &foreign;
    return 0;
}
