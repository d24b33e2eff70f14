/* How an entry begins and ends, and all that the generated ones call in between. */
#pragma once

#include "api/traced.h"
#include "base/observer.h"
#include "base/thread.h"
#include "core/errhandler.h"
#include "front/callers.h"
#include "front/checks.h"
#include "front/handles.h"
#include "front/scratch.h"
#include "front/status.h"
#include "front/values.h"

#define ENTER(call) (current_call = (struct call_site){call, __builtin_return_address(0)})

/* Calls a body, through its wrapper while the profile or the trace is on. */
#define CALL_BODY(body, ...) (is_observed() ? traced_##body(__VA_ARGS__) : body(__VA_ARGS__))

/* Stands for a body that does not exist, after `refuse_missing` has made it unreachable. */
#define NO_BODY(...) no_body(0, ##__VA_ARGS__)

static inline int no_body(int code, ...)
{
    return code;
}

static inline struct scope *file_scope(struct file *file)
{
    return file ? (struct scope *)file : &default_file_scope;
}

/* For a call that is given the handler of the object that it is to make. */
#define UNBORN_SCOPE(object_kind, null, handler)                                                             \
    ((handler) ? &(struct scope){{.handle = (null), .kind = (object_kind)}, handler} : NULL)

COLD int finish_with_error(struct scope *scope, const char *call, int code);

ALWAYS_INLINE int finish(struct scope *scope, const char *call, int code)
{
    return likely(!code) ? MPI_SUCCESS : finish_with_error(scope, call, code);
}
