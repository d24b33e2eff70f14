/* Error handlers of all four kinds, and raising an error on one. */
#include "core/errhandler.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/events.h"
#include "base/memory.h"
#include "core/error_codes.h"

#include <pthread.h>

static struct errhandler are_fatal, aborts, returns;

struct scope default_file_scope = {.object = {.handle = TN_FILE_NULL, .kind = OBJECT_FILE},
                                   .errhandler = &returns};

/* Keeps a handler from being freed between the reading of a scope and the taking of a reference. */
static pthread_mutex_t change_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool self_handler_chosen;

AT_LOAD static void predefine_handlers(void)
{
    object_predefine(&are_fatal.object, OBJECT_ERRHANDLER, TN_ERRORS_ARE_FATAL);
    object_predefine(&aborts.object, OBJECT_ERRHANDLER, TN_ERRORS_ABORT);
    object_predefine(&returns.object, OBJECT_ERRHANDLER, TN_ERRORS_RETURN);
}

/* Does not read the handler, which another thread may be freeing. */
static bool is_predefined(const struct errhandler *handler)
{
    return handler == &are_fatal || handler == &aborts || handler == &returns;
}

void errhandler_release(struct errhandler *handler)
{
    if (handler && !is_predefined(handler) && object_release(&handler->object)) {
        object_unregister(&handler->object);
        free(handler);
    }
}

struct errhandler *errhandler_of(struct scope *scope)
{
    struct errhandler *handler = __atomic_load_n(&scope->errhandler, __ATOMIC_RELAXED);
    if (!handler)
        return &are_fatal;
    if (is_predefined(handler))
        return handler;
    pthread_mutex_lock(&change_lock);
    handler = errhandler_retain(scope->errhandler);
    pthread_mutex_unlock(&change_lock);
    return handler;
}

static const char *kind_name(enum object_kind kind)
{
    return kind == OBJECT_COMM   ? "communicator"
           : kind == OBJECT_WIN  ? "window"
           : kind == OBJECT_FILE ? "file"
                                 : "session";
}

int errhandler_check(const struct errhandler *handler, enum object_kind kind)
{
    if (handler->serves == OBJECT_NONE || handler->serves == kind)
        return 0;
    return fail(TN_ERR_ERRHANDLER, "the error handler was made for a %s, not for a %s",
                kind_name(handler->serves), kind_name(kind));
}

/* Gives a scope this handler in place of the one that it holds, if any. */
static int errhandler_set(struct scope *scope, struct errhandler *handler)
{
    int error = errhandler_check(handler, scope->object.kind);
    if (error)
        return error;
    pthread_mutex_lock(&change_lock);
    struct errhandler *old =
        __atomic_exchange_n(&scope->errhandler, errhandler_retain(handler), __ATOMIC_RELAXED);
    pthread_mutex_unlock(&change_lock);
    errhandler_release(old);
    return 0;
}

/* MPI 4.0 moved these errors from MPI_COMM_WORLD to MPI_COMM_SELF. A program that never gives the latter a
 * handler was written for the old rule, so it gets that. */
static struct scope *scope_of_loose_errors(void)
{
    return object_find(atomic_load(&self_handler_chosen) ? TN_COMM_SELF : TN_COMM_WORLD, OBJECT_COMM);
}

static _Noreturn void end_job(const char *call, int code)
{
    char text[TN_MAX_ERROR_STRING];
    const char *name = error_code_name(code), *cause = failure_text(code);
    error_code_describe(code, text);
    if (name)
        die("%s: %s (%s)", call, cause ? cause : text, name);
    die("%s: error code %d%s%s", call, code, text[0] ? ": " : "", text);
}

static int invoke(struct scope *scope, const char *call, int code)
{
    event_tell(NULL, EVENT_error_raised, code, 0, 0, 0);
    struct errhandler *handler = scope ? errhandler_of(scope) : &are_fatal;
    if (handler->user.function)
        code = handler->user.callers->handle_error(handler->user.function, &scope->object, code);
    else if (handler != &returns)
        end_job(call, code);
    errhandler_release(handler);
    return code;
}

int raise_error(struct scope *scope, const char *call, int code)
{
    struct object *blamed = failure_take_blamed();
    if (blamed)
        scope = (struct scope *)blamed;
    /* The library's own communicators have no handler. */
    bool has_handler = scope && __atomic_load_n(&scope->errhandler, __ATOMIC_RELAXED);
    return invoke(has_handler ? scope : scope_of_loose_errors(), call, code);
}

static int create_handler(enum object_kind serves, struct callback function, struct errhandler **errhandler)
{
    if (!function.function)
        return fail(TN_ERR_ARG, "the handler's function is NULL");
    struct errhandler *handler = NEW(struct errhandler);
    handler->serves = serves;
    handler->user = function;
    object_register(&handler->object, OBJECT_ERRHANDLER);
    *errhandler = handler;
    return 0;
}

static int get_handler(struct scope *scope, struct errhandler **errhandler)
{
    *errhandler = errhandler_of(scope);
    return 0;
}

static int call_handler(struct scope *scope, const char *call, int code)
{
    invoke(scope, call, fail(code, "the program raised this error itself"));
    return 0;
}

int api_errhandler_free(struct errhandler **errhandler)
{
    errhandler_release(*errhandler);
    *errhandler = NULL;
    return 0;
}

int api_comm_create_errhandler(struct callback comm_errhandler_fn, struct errhandler **errhandler)
{
    return create_handler(OBJECT_COMM, comm_errhandler_fn, errhandler);
}

int api_comm_set_errhandler(struct comm *comm, struct errhandler *errhandler)
{
    struct scope *scope = (struct scope *)comm;
    int error = errhandler_set(scope, errhandler);
    if (!error && scope->object.handle == TN_COMM_SELF)
        atomic_store(&self_handler_chosen, true);
    return error;
}

int api_comm_get_errhandler(struct comm *comm, struct errhandler **errhandler)
{
    return get_handler((struct scope *)comm, errhandler);
}

int api_comm_call_errhandler(struct comm *comm, int errorcode)
{
    return call_handler((struct scope *)comm, "MPI_Comm_call_errhandler", errorcode);
}

int api_win_create_errhandler(struct callback win_errhandler_fn, struct errhandler **errhandler)
{
    return create_handler(OBJECT_WIN, win_errhandler_fn, errhandler);
}

int api_win_set_errhandler(struct win *win, struct errhandler *errhandler)
{
    return errhandler_set((struct scope *)win, errhandler);
}

int api_win_get_errhandler(struct win *win, struct errhandler **errhandler)
{
    return get_handler((struct scope *)win, errhandler);
}

int api_win_call_errhandler(struct win *win, int errorcode)
{
    return call_handler((struct scope *)win, "MPI_Win_call_errhandler", errorcode);
}

static struct scope *scope_of_file(struct file *file)
{
    return file ? (struct scope *)file : &default_file_scope;
}

int api_file_create_errhandler(struct callback file_errhandler_fn, struct errhandler **errhandler)
{
    return create_handler(OBJECT_FILE, file_errhandler_fn, errhandler);
}

int api_file_set_errhandler(struct file *file, struct errhandler *errhandler)
{
    return errhandler_set(scope_of_file(file), errhandler);
}

int api_file_get_errhandler(struct file *file, struct errhandler **errhandler)
{
    return get_handler(scope_of_file(file), errhandler);
}

int api_file_call_errhandler(struct file *fh, int errorcode)
{
    return call_handler(scope_of_file(fh), "MPI_File_call_errhandler", errorcode);
}

int api_session_create_errhandler(struct callback session_errhandler_fn, struct errhandler **errhandler)
{
    return create_handler(OBJECT_SESSION, session_errhandler_fn, errhandler);
}

int api_session_set_errhandler(struct session *session, struct errhandler *errhandler)
{
    return errhandler_set((struct scope *)session, errhandler);
}

int api_session_get_errhandler(struct session *session, struct errhandler **errhandler)
{
    return get_handler((struct scope *)session, errhandler);
}

int api_session_call_errhandler(struct session *session, int errorcode)
{
    return call_handler((struct scope *)session, "MPI_Session_call_errhandler", errorcode);
}
