/* Sessions and their process sets. Each session holds the runtime, which starts again if it had stopped. */
#include "comm/session.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "comm/communicator.h"
#include "core/errhandler.h"
#include "core/process.h"
#include "core/runtime.h"
#include "p2p/buffered.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct session_record {
    struct session session;
    struct info *report; /* for MPI_Session_get_info */
};

static const struct {
    int level;
    const char *name;
} thread_levels[] = {
    {TN_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {TN_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {TN_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {TN_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
};

const char *thread_level_name(int level)
{
    for (int i = 0; i < LENGTH_OF(thread_levels); i++)
        if (thread_levels[i].level == level)
            return thread_levels[i].name;
    return NULL;
}

static int read_thread_level(const char *name, int *level)
{
    for (int i = 0; i < LENGTH_OF(thread_levels); i++) {
        if (strcasecmp(thread_levels[i].name, name) == 0) {
            *level = thread_levels[i].level;
            return 0;
        }
    }
    return fail(TN_ERR_INFO_VALUE, "thread_level is \"%s\", not a name such as MPI_THREAD_MULTIPLE", name);
}

int api_session_init(struct info *info, struct errhandler *errhandler, struct session **session)
{
    const char *asked = info_get(info, "thread_level");
    int level = TN_THREAD_MULTIPLE;
    int error = errhandler_check(errhandler, OBJECT_SESSION);
    if (!error && asked)
        error = read_thread_level(asked, &level);
    if (!error)
        error = runtime_acquire();
    if (error)
        return error;
    if (asked && level == TN_THREAD_MULTIPLE)
        comm_expect_threads();
    struct session_record *record = NEW(struct session_record);
    record->session.scope.errhandler = errhandler_retain(errhandler);
    record->report = info_create();
    info_set(record->report, "thread_level", thread_level_name(level));
    info_report_memory_kinds(record->report, info);
    object_register(&record->session.scope.object, OBJECT_SESSION);
    *session = &record->session;
    return 0;
}

int api_session_finalize(struct session **session)
{
    struct session_record *record = (struct session_record *)*session;
    struct scope *scope = &record->session.scope;
    int error = send_buffer_close(&record->session.send_buffer);
    if (error)
        return error;
    info_free(record->report);
    errhandler_release(scope->errhandler);
    object_unregister(&scope->object);
    /* Groups that the user has not freed keep the memory. */
    if (object_release(&scope->object))
        free(record);
    *session = NULL;
    runtime_release();
    return 0;
}

int api_session_get_info(struct session *session, struct info **info_used)
{
    *info_used = info_copy(((struct session_record *)session)->report);
    return 0;
}

static bool is_in_job(int process)
{
    return process < job.size;
}

static bool is_self(int process)
{
    return process == job.rank;
}

bool process_shares_memory(int process)
{
    return process_host(process) == process_host(job.rank);
}

static const struct {
    const char *name;
    process_test *contains;
} process_sets[] = {
    {"mpi://WORLD", is_in_job},
    {"mpi://SELF", is_self},
    {"mpix://SHARED", process_shares_memory},
};

process_test *process_set_test(const char *name)
{
    for (int i = 0; i < LENGTH_OF(process_sets); i++)
        if (strcasecmp(process_sets[i].name, name) == 0)
            return process_sets[i].contains;
    return NULL;
}

int api_session_get_num_psets(UNUSED struct session *session, UNUSED struct info *info, int *npset_names)
{
    *npset_names = LENGTH_OF(process_sets);
    return 0;
}

int api_session_get_nth_pset(UNUSED struct session *session, UNUSED struct info *info, int n, int *pset_len,
                             char *pset_name)
{
    if (n < 0 || n >= LENGTH_OF(process_sets))
        return fail(TN_ERR_ARG, "there is no process set %d; they go from 0 to %d", n,
                    LENGTH_OF(process_sets) - 1);
    return info_give_text(process_sets[n].name, pset_name, pset_len);
}

int api_group_from_session_pset(struct session *session, const char *pset_name, struct group **newgroup)
{
    process_test *contains = process_set_test(pset_name);
    if (!contains)
        return fail(TN_ERR_ARG, "there is no process set \"%s\"; MPI_Session_get_nth_pset lists them",
                    pset_name);
    int *processes = NEW_ARRAY(int, job.size);
    int size = 0;
    for (int process = 0; process < job.size; process++)
        if (contains(process))
            processes[size++] = process;
    *newgroup = group_in_session(group_from_list(size, processes), &session->scope);
    free(processes);
    return 0;
}

int api_session_get_pset_info(struct session *session, const char *pset_name, struct info **info)
{
    struct group *group = NULL;
    int error = api_group_from_session_pset(session, pset_name, &group);
    if (!group)
        return error;
    char size[16];
    snprintf(size, sizeof size, "%d", group->size);
    group_release(group);
    *info = info_create();
    info_set(*info, "mpi_size", size);
    return 0;
}
