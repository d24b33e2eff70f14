/* `tern ps`: lists the user's jobs on this host. */
#include "command.h"
#include "jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int ps_main(int argc, char **argv)
{
    while (command_option(argc, argv, "", (const struct option[]){{0}}) != -1)
        continue;
    if (argc > optind)
        command_misused("unexpected argument \"%s\"", argv[optind]);
    int count;
    struct running_job *jobs = jobs_find(&count);
    printf("%-8s  %5s  %5s  %9s  %8s  %s\n", "JOB", "RANKS", "HERE", "TIME", "PID", "COMMAND");
    for (const struct running_job *job = jobs; job < jobs + count; job++) {
        int seconds = (int)(time(NULL) - job->started);
        printf("%-8s  %5d  %5d  %3d:%02d:%02d  %8d  %s\n", job->name, job->header->job_size,
               job->header->local_count, seconds / 3600, seconds / 60 % 60, seconds % 60, job->pid,
               job->command);
    }
    free(jobs);
    return 0;
}

const struct command ps_command = {
    .name = "ps",
    .summary = "list your jobs that have ranks on this host",
    .usage =
        "usage: tern ps\n"
        "Lists your jobs that have ranks on this host, whichever launcher started them: the name that\n"
        "`tern inspect` takes, the ranks in all and here, the time since the start, and the process id and\n"
        "command of the first rank here.\n",
    .main = ps_main,
};
