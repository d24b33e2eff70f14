/* Converts and checks handles of every kind. A null or invalid handle converts to NULL. */
#pragma once

#include "abi.h"
#include "base/settings.h"
#include "core/checker.h"

#define HANDLE_KINDS(X)                                                                                      \
    X(comm, Comm, MPI_Comm, COMM, TN_ERR_COMM)                                                               \
    X(datatype, Type, MPI_Datatype, DATATYPE, TN_ERR_TYPE)                                                   \
    X(errhandler, Errhandler, MPI_Errhandler, ERRHANDLER, TN_ERR_ERRHANDLER)                                 \
    X(file, File, MPI_File, FILE, TN_ERR_FILE)                                                               \
    X(group, Group, MPI_Group, GROUP, TN_ERR_GROUP)                                                          \
    X(info, Info, MPI_Info, INFO, TN_ERR_INFO)                                                               \
    X(message, Message, MPI_Message, MESSAGE, TN_ERR_REQUEST)                                                \
    X(op, Op, MPI_Op, OP, TN_ERR_OP)                                                                         \
    X(request, Request, MPI_Request, REQUEST, TN_ERR_REQUEST)                                                \
    X(session, Session, MPI_Session, SESSION, TN_ERR_SESSION)                                                \
    X(win, Win, MPI_Win, WIN, TN_ERR_WIN)

/* Records why a handle is refused. `position` is its place in the array `name`, or -1. */
COLD void reject_handle(enum object_kind kind, uintptr_t handle, const char *name, int64_t position);

#define HANDLE_CONVERSIONS(kind, Stem, Handle, KIND, error_class)                                            \
    CONVERSION struct kind *kind##_in(Handle handle)                                                         \
    {                                                                                                        \
        struct kind *common = common_object((uintptr_t)handle, OBJECT_##KIND);                               \
        return likely(common)                                                                                \
                   ? common                                                                                  \
                   : object_find(index_of_handle((uintptr_t)handle, OBJECT_##KIND), OBJECT_##KIND);          \
    }                                                                                                        \
    CONVERSION Handle kind##_out(const struct kind *object)                                                  \
    {                                                                                                        \
        return object ? (Handle)handle_of_index(((const struct object *)object)->handle)                     \
                      : MPI_##KIND##_NULL;                                                                   \
    }                                                                                                        \
    CONVERSION int check_##kind(const struct kind *object, Handle handle, const char *name)                  \
    {                                                                                                        \
        if (likely(object))                                                                                  \
            return 0;                                                                                        \
        reject_handle(OBJECT_##KIND, (uintptr_t)handle, name, -1);                                           \
        return error_class;                                                                                  \
    }                                                                                                        \
    CONVERSION int check_##kind##_or_null(const struct kind *object, Handle handle, const char *name)        \
    {                                                                                                        \
        return likely(object) || handle == MPI_##KIND##_NULL ? 0 : check_##kind(object, handle, name);       \
    }                                                                                                        \
    CONVERSION int kind##_array_in(struct kind *objects[], const Handle handles[], int64_t count,            \
                                   bool null_is_valid, const char *name)                                     \
    {                                                                                                        \
        for (int64_t i = 0; i < count; i++) {                                                                \
            objects[i] = kind##_in(handles[i]);                                                              \
            if (unlikely(!objects[i]) && !(null_is_valid && handles[i] == MPI_##KIND##_NULL)) {              \
                reject_handle(OBJECT_##KIND, (uintptr_t)handles[i], name, i);                                \
                return error_class;                                                                          \
            }                                                                                                \
        }                                                                                                    \
        return 0;                                                                                            \
    }                                                                                                        \
    /* Writes the handles of the objects that a body stored. */                                              \
    CONVERSION void kind##_array_out(Handle handles[], struct kind *const objects[], int64_t count)          \
    {                                                                                                        \
        for (int64_t i = 0; i < count && objects[i]; i++)                                                    \
            handles[i] = kind##_out(objects[i]);                                                             \
    }                                                                                                        \
    /* Nulls the handles of the objects that a body freed. */                                                \
    CONVERSION void kind##_array_forget(Handle handles[], struct kind *const objects[], int64_t count)       \
    {                                                                                                        \
        for (int64_t i = 0; i < count; i++)                                                                  \
            if (!objects[i])                                                                                 \
                handles[i] = MPI_##KIND##_NULL;                                                              \
    }

HANDLE_KINDS(HANDLE_CONVERSIONS)

/* In every ABI a handle of the tool interface is its object's index, or zero. */
#define TOOL_HANDLE_CONVERSIONS(kind, Handle)                                                                \
    CONVERSION struct kind *kind##_in(Handle handle)                                                         \
    {                                                                                                        \
        if (_Generic(handle, MPI_T_pvar_handle : (void *)handle == MPI_T_PVAR_ALL_HANDLES, default : false)) \
            return (struct kind *)TN_T_PVAR_ALL_HANDLES;                                                     \
        return object_find((uintptr_t)handle, OBJECT_TOOL);                                                  \
    }                                                                                                        \
    CONVERSION Handle kind##_out(const struct kind *object)                                                  \
    {                                                                                                        \
        return (Handle)(uintptr_t)(object ? ((const struct object *)object)->handle : 0);                    \
    }

TOOL_HANDLE_CONVERSIONS(tool_enum, MPI_T_enum)
TOOL_HANDLE_CONVERSIONS(cvar_handle, MPI_T_cvar_handle)
TOOL_HANDLE_CONVERSIONS(pvar_handle, MPI_T_pvar_handle)
TOOL_HANDLE_CONVERSIONS(pvar_session, MPI_T_pvar_session)
TOOL_HANDLE_CONVERSIONS(event_registration, MPI_T_event_registration)
TOOL_HANDLE_CONVERSIONS(event_instance, MPI_T_event_instance)

/* For `struct bound_object`: `handle` is the address of a user's handle. */
struct object *find_bound_object(const void *handle, int kind);

/* Programs written for MPICH describe no data with MPI_DATATYPE_NULL. */
CONVERSION struct datatype *data_type_in(MPI_Datatype handle, int64_t count)
{
    struct datatype *type = datatype_in(handle);
    return unlikely(!type) && count == 0 && handle == MPI_DATATYPE_NULL ? object_find(TN_INT, OBJECT_DATATYPE)
                                                                        : type;
}

CONVERSION void handle_given(const struct object *object)
{
    if (unlikely(settings.check) && object)
        checker.count_handle(object->handle, 1);
}

CONVERSION void handle_freed(uintptr_t handle)
{
    if (unlikely(settings.check))
        checker.count_handle((int)index_of_handle(handle, OBJECT_NONE), -1);
}
