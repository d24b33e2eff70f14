/* The benchmark job as a child process. Its errors go straight to standard error. */
#include "measure.h"

#include "command.h"

#include "base/memory.h"
#include "bench/output.h"
#include "mpiexec/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void draw_progress(int done, int total, const char *label)
{
    static const char full[] = "##############################";
    const int width = (int)strlen(full);
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (done < total)
        fprintf(stderr, "[%-*.*s] %d of %d  %s\r", width, width * done / total, full, done, total, label);
}

static FILE *start_job(char *const launch[], char *const arguments[], pid_t *job)
{
    struct texts command = {0};
    texts_adopt(&command, format_text("%s/bin/mpiexec", own_prefix()));
    texts_add_all(&command, launch);
    texts_adopt(&command, format_text("%s/bin/tern-benchmark", own_prefix()));
    texts_add_all(&command, arguments);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        command_fail("cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawn(job, command.items[0], &actions, NULL, command.items, environ);
    if (error)
        command_fail("cannot run %s: %s", command.items[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    texts_free(&command);
    return fdopen(ends[0], "r");
}

static bool parse_sample(const char *line, struct sample *sample)
{
    return sscanf(line, BENCHMARK_SCAN, sample->row, &sample->bytes, &sample->ranks, &sample->median,
                  &sample->first, &sample->tail, &sample->distance_before, &sample->distance_after) == 8;
}

struct samples measure(char *const launch[], char *const arguments[], bool show_progress)
{
    pid_t job;
    FILE *output = start_job(launch, arguments, &job);
    struct samples samples = {0};
    int total = 0;
    for (char line[256]; fgets(line, sizeof line, output);) {
        struct sample sample;
        if (sscanf(line, BENCHMARK_TRIALS, &total) == 1 || !parse_sample(line, &sample))
            continue;
        samples.items = reallocate(samples.items, (samples.count + 1) * (int64_t)sizeof sample);
        samples.items[samples.count++] = sample;
        if (show_progress)
            draw_progress(samples.count, total, sample.row);
    }
    fclose(output);
    int status;
    if (waitpid(job, &status, 0) != job || status != 0)
        command_fail("the benchmark job failed after %d of %d trials", samples.count, total);
    if (samples.count == 0 || samples.count != total)
        command_fail("cannot read the benchmark's output; leave out mpiexec options that change output");
    return samples;
}
