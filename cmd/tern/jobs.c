/* Looks through /proc for open segments. */
#include "jobs.h"

#include "base/memory.h"
#include "boot/boot.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_own_segment(const char *path, struct stat *status)
{
    static const char name[] = "/memfd:" SEGMENT_NAME;
    char target[sizeof name];
    return readlink(path, target, sizeof name - 1) == sizeof name - 1 &&
           !memcmp(target, name, sizeof name - 1) && stat(path, status) == 0 && status->st_uid == geteuid() &&
           status->st_size >= (off_t)sizeof(struct shm_header);
}

static void read_process(struct running_job *found)
{
    char *path = format_text("/proc/%d/cmdline", found->pid);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(found->command, 1, sizeof found->command - 1, file) : 0;
    for (size_t i = 0; i + 1 < length; i++)
        found->command[i] = (unsigned char)found->command[i] < ' ' ? ' ' : found->command[i];
    if (file)
        fclose(file);
    free(path);
}

static bool map_job(const char *path, struct running_job *found)
{
    *found = (struct running_job){.segment = open(path, O_RDWR | O_CLOEXEC)};
    struct shm_header header;
    if (pread(found->segment, &header, sizeof header, 0) != sizeof header || header.version != SHM_VERSION) {
        close(found->segment);
        return false;
    }
    size_t bytes = sizeof header + header.local_count * sizeof *found->ranks;
    found->header = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, found->segment, 0);
    if (found->header == MAP_FAILED) {
        close(found->segment);
        return false;
    }
    found->ranks = (struct shm_rank *)(found->header + 1);
    found->pid = found->ranks[0].pid;
    found->started = header.started;
    snprintf(found->name, sizeof found->name, JOB_NAME_FORMAT, job_name_of(header.job_id));
    read_process(found);
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    const struct running_job *a = left;
    const struct running_job *b = right;
    return a->started != b->started ? (a->started > b->started ? 1 : -1) : a->pid - b->pid;
}

struct running_job *jobs_find(int *count)
{
    glob_t descriptors = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);
    struct running_job *jobs = allocate(0);
    ino_t *seen = NEW_ARRAY(ino_t, (int64_t)descriptors.gl_pathc);
    int seen_count = 0;
    *count = 0;
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        struct stat status;
        if (!is_own_segment(descriptors.gl_pathv[i], &status))
            continue;
        int place = 0;
        while (place < seen_count && seen[place] != status.st_ino)
            place++;
        if (place < seen_count)
            continue;
        seen[seen_count++] = status.st_ino;
        jobs = reallocate(jobs, (*count + 1) * (int64_t)sizeof *jobs);
        *count += map_job(descriptors.gl_pathv[i], &jobs[*count]);
    }
    free(seen);
    globfree(&descriptors);
    qsort(jobs, *count, sizeof *jobs, oldest_first);
    return jobs;
}
