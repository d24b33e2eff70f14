/* A remote shell sees nothing but the path of mpiexec. The job's arguments and environment travel in frames,
 * so no quoting can change them and no process list shows them. */
#include "mpiexec/remote.h"

#include "base/memory.h"
#include "base/settings.h"
#include "mpiexec/hosts.h"
#include "mpiexec/messages.h"
#include "mpiexec/prefix.h"
#include "mpiexec/texts.h"

#include <stdio.h>
#include <unistd.h>

static void add_srun(struct texts *command, const char *host)
{
    /* The agent takes all that the job has on its host, and passes frames, which are not lines. */
    texts_add_words(command,
                    "srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --overlap --whole --mem=0 --mpi=none "
                    "--unbuffered --quiet --nodelist");
    texts_add(command, host);
    texts_add(command, own_program());
    texts_add(command, AGENT_ARGUMENT);
}

static void add_ssh(struct texts *command, const char *host)
{
    texts_add_words(command, *settings.ssh ? settings.ssh : "ssh");
    texts_add(command, host);
    char *program = quoted_for_shell(own_program());
    texts_add(command, program);
    free(program);
    texts_add(command, AGENT_ARGUMENT);
}

void remote_put_command(struct frame *frame, const char *host)
{
    struct texts command = {0};
    const char *chosen = getenv("TERN_SSH");
    if (inside_slurm_allocation() && !(chosen && *chosen))
        add_srun(&command, host);
    else
        add_ssh(&command, host);
    frame_put_list(frame, command.items);
    texts_free(&command);
}

void remote_execute(char **command, const char *path, int link, int errors)
{
    /* With no terminal, ssh fails where it would prompt, and Ctrl-C reaches mpiexec alone. */
    setsid();
    dup2(link, STDIN_FILENO);
    dup2(link, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    if (path)
        setenv("PATH", path, true);
    /* These would make srun label the frames, or ask for a share of the host that the job may not have. */
    static const char *const srun_options[] = {"SLURM_LABELIO",      "SLURM_CPUS_PER_TASK",
                                               "SRUN_CPUS_PER_TASK", "SLURM_MEM_PER_CPU",
                                               "SLURM_DISTRIBUTION", "SLURM_CPU_BIND"};
    for (int i = 0; i < LENGTH_OF(srun_options); i++)
        unsetenv(srun_options[i]);
    execvp(command[0], command);
    dprintf(STDERR_FILENO, "mpiexec: cannot run %s: %m; TERN_SSH names another program\n", command[0]);
    _exit(127);
}
