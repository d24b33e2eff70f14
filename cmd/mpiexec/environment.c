/* A rank gets mpiexec's environment on top of its agent's, then its application's variables, then those that
 * say who it is. */
#include "mpiexec/environment.h"

#include "base/memory.h"
#include "mpiexec/service.h"
#include "mpiexec/tree.h"

#include <string.h>

static bool starts_with_any(const char *text, const char *const starts[])
{
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

/* What describes the host or the session that mpiexec runs in would be wrong on another host. */
static bool belongs_to_host(const char *variable)
{
    static const char *const starts[] = {
        "HOSTNAME=",        "HOST=",        "DISPLAY=",    "XAUTHORITY=", "SSH_",
        "XDG_RUNTIME_DIR=", "XDG_SESSION_", "KRB5CCNAME=", NULL};
    /* Under srun, Slurm has set its own, and chosen this host's devices. */
    static const char *const slurm_starts[] = {"SLURM",
                                               "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", NULL};
    if (starts_with_any(variable, starts))
        return true;
    char *name = format_text("%.*s", (int)strcspn(variable, "="), variable);
    bool set_by_slurm = starts_with_any(variable, slurm_starts) && getenv("SLURM_STEP_ID") && getenv(name);
    free(name);
    return set_by_slurm;
}

/* mpiexec may itself be a rank of another launcher, to which its own ranks must not speak. */
static void forget_outer_launcher(void)
{
    unsetenv(VARIABLE_TAKEN);
    unsetenv("PMI_PORT");
    unsetenv("PMIX_NAMESPACE");
    unsetenv("PMIX_RANK");
}

static void set_number(const char *const names[], int value)
{
    for (; *names; names++)
        putenv(format_text("%s=%d", *names, value));
}

/* Wrapper scripts read the names that they know from other launchers. */
static void set_identity(const struct rank *rank)
{
    const struct local_job *local = rank->job;
    int local_rank = 0;
    int local_size = 0;
    for (const struct rank *other = local->ranks; other < local->ranks + local->count; other++) {
        bool same_host = local->plan.host_of[other->number] == local->plan.host_of[rank->number];
        local_size += same_host;
        local_rank += same_host && other < rank;
    }
    set_number((const char *[]){VARIABLE_NUMBER, NULL}, local->plan.number);
    set_number((const char *[]){VARIABLE_RANK, "PMI_RANK", "OMPI_COMM_WORLD_RANK", NULL}, rank->number);
    set_number((const char *[]){"TERN_JOB_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", NULL}, local->plan.size);
    set_number((const char *[]){"TERN_JOB_LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", NULL},
               local_rank);
    set_number((const char *[]){"TERN_JOB_LOCAL_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", NULL},
               local_size);
}

void environment_set_up(const struct rank *rank, const struct application *application)
{
    const struct texts *given = &rank->job->plan.environment;
    for (int i = 0; own_node != 0 && i < given->count; i++) {
        if (!belongs_to_host(given->items[i]))
            putenv(given->items[i]);
    }
    texts_export(&application->environment);
    forget_outer_launcher();
    set_identity(rank);
    service_export();
}
