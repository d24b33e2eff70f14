/* The one error path. Code that finds a fault returns `fail(class, text)`; its callers pass the class up,
 * and the entry layer gives it to the error handler, which adds the call and the rank. */
#pragma once

#include "api/constants.h"
#include "base/compiler.h"

struct object;

/* Records the text, which names the bad value and the remedy, for this thread. Returns `error_class`. */
COLD PRINTF_LIKE(2) int fail(int error_class, const char *format, ...);

/* The text of this thread's last failure if it had this class, or else NULL. */
const char *failure_text(int error_class);

/* After `fail`: raise the error on this communicator, window, file or session, not on the call's own. */
void failure_blame(struct object *scope);

/* The object given to `failure_blame` since the last `fail`, or NULL. Forgets it. */
struct object *failure_take_blamed(void);

/* Prints "tern: rank R: warning: TEXT" on standard error. */
COLD PRINTF_LIKE(1) void warn(const char *format, ...);

/* Prints "tern: rank R: TEXT" and ends the job: for faults that no call can return. */
COLD PRINTF_LIKE(1) _Noreturn void die(const char *format, ...);

/* Writes what the program has printed, unless another thread is printing. fflush(NULL) could wait for ever
 * for a thread that reads standard input. */
void flush_output(void);

/* Tells `warn` and `die` who is speaking, and how the whole job is ended. */
void error_set_process(int rank, void (*end_job)(int status));
