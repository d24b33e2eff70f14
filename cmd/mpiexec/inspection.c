/* Runs `tern inspect` as a child of the agent. */
#include "mpiexec/inspection.h"

#include "base/memory.h"
#include "boot/boot.h"
#include "mpiexec/lines.h"
#include "mpiexec/messages.h"
#include "mpiexec/prefix.h"
#include "mpiexec/process.h"
#include "mpiexec/tree.h"

#include <fcntl.h>
#include <unistd.h>

static struct line_source output;

static void ended(UNUSED struct process *process, UNUSED int status)
{
    line_source_close(&output);
    tree_send(TO_HEAD, FRAME(HEAD_INSPECTED, 0));
}

void inspection_start(uint64_t job_id)
{
    static struct process process = {.exited = ended};
    int pipe = line_source_open(&output, 0, NO_RANK, STDERR_FILENO);
    pid_t id = pipe < 0 ? -1 : process_fork(&process);
    if (id == 0) {
        /* A job that never started MPI has nothing to show, and that is no news. */
        dup2(pipe, STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        execl(format_text("%s/bin/tern", own_prefix()), "tern", "inspect",
              format_text(JOB_NAME_FORMAT, job_name_of(job_id)), NULL);
        _exit(1);
    }
    if (pipe >= 0)
        close(pipe);
    if (id < 0)
        ended(&process, 0);
}
