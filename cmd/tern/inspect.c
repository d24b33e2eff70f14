/* `tern inspect`: shows what a running job is doing, without ending it. */
#include "command.h"
#include "jobs.h"
#include "stacks.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct running_job *choose_job(const struct running_job jobs[], int count, const char *name)
{
    const struct running_job *chosen = NULL;
    for (const struct running_job *job = jobs; job < jobs + count; job++) {
        bool named = !name || strcasecmp(name, job->name) == 0;
        for (int i = 0; !named && i < job->header->local_count; i++)
            named = strtol(name, NULL, 10) == job->ranks[i].pid && name[strspn(name, "0123456789")] == '\0';
        if (named && !name && chosen && chosen->header->job_id != job->header->job_id)
            command_fail("you have several jobs on this host; name one of those that `tern ps` lists");
        if (named && (!chosen || job->header->first_rank == 0))
            chosen = job;
    }
    if (!chosen && name)
        command_fail("you have no job %s on this host; `tern ps` lists them", name);
    if (!chosen)
        command_fail("you have no job that has started MPI on this host");
    return chosen;
}

/* Rank 0 sees the question within a tick of its helper thread, and waits a while for the other ranks. */
static void print_states(const struct running_job *job)
{
    struct shm_header *header = job->header;
    if (header->first_rank != 0) {
        printf("  Only rank 0 can tell: run `tern inspect %s` on %.*s.\n", job->name,
               (int)sizeof header->first_host, header->first_host);
        return;
    }
    uint32_t question = ++header->asked;
    int64_t deadline = clock_now() + 5 * SECOND + header->job_size * 2 * MILLISECOND;
    while ((int32_t)(header->answered - question) < 0 && clock_now() < deadline)
        usleep(5000);
    if ((int32_t)(header->answered - question) < 0) {
        puts("  Rank 0 does not answer: it is stopped, has left MPI, or is computing without a helper "
             "thread.");
        return;
    }
    char *text = allocate(header->answer_bytes);
    ssize_t length = pread(job->segment, text, header->answer_bytes, header->answer_offset);
    fwrite(text, 1, larger(length, 0), stdout);
    free(text);
}

static int inspect_main(int argc, char **argv)
{
    static const struct option options[] = {{"no-stacks", no_argument, NULL, 'n'}, {0}};
    bool with_stacks = true;
    while (command_option(argc, argv, "", options) != -1)
        with_stacks = false;
    if (argc > optind + 1)
        command_misused("unexpected argument \"%s\"", argv[optind + 1]);
    int count;
    struct running_job *jobs = jobs_find(&count);
    const struct running_job *job = choose_job(jobs, count, argv[optind]);
    printf("Job %s, %d ranks: %s\n", job->name, job->header->job_size, job->command);
    print_states(job);
    if (with_stacks) {
        puts(job->header->local_count < job->header->job_size ? "Stacks of the ranks on this host:"
                                                              : "Stacks:");
        stacks_print(job->ranks, job->header->local_count);
    }
    free(jobs);
    return 0;
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "show what the ranks of a running job are doing",
    .usage =
        "usage: tern inspect [--no-stacks] [JOB]\n"
        "Shows what each rank of a running job is doing and for how long, its queues, and the merged stack\n"
        "traces of the ranks on this host. The job goes on. JOB is a name from `tern ps` or the process id\n"
        "of a rank, and may be left out if you have only one. Run it on the host of rank 0.\n"
        "\n"
        "  --no-stacks   leave out the stack traces, which stop each rank for a moment\n",
    .main = inspect_main,
};
