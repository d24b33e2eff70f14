/* Calls users' C functions. Communicators, datatypes, windows and sessions have handles of one size in each
 * ABI, so one function type serves the callbacks of them all. */
#include "base/error.h"
#include "front/entry.h"

#include <inttypes.h>

int duplicate_attribute(UNUSED MPI_Comm owner, UNUSED int keyval, UNUSED void *extra, void *value, void *copy,
                        int *copied)
{
    *(void **)copy = value;
    *copied = true;
    return MPI_SUCCESS;
}

void reduce_in_pieces(user_function function, const void *in, void *inout, int64_t count,
                      struct datatype *type,
                      void (*reduce_piece)(user_function function, void *in, void *inout, int count,
                                           struct datatype *type))
{
    for (int64_t done = 0; done < count; done += INT_MAX)
        reduce_piece(function, address_at(in, done * type->extent), address_at(inout, done * type->extent),
                     (int)smaller(count - done, INT_MAX), type);
}

static void reduce_piece(user_function function, void *in, void *inout, int count, struct datatype *type)
{
    MPI_Datatype handle = datatype_out(type);
    ((MPI_User_function *)function)(in, inout, &count, &handle);
}

static void reduce(user_function function, const void *in, void *inout, int64_t count, struct datatype *type)
{
    reduce_in_pieces(function, in, inout, count, type, reduce_piece);
}

static void reduce_large(user_function function, const void *in, void *inout, int64_t count,
                         struct datatype *type)
{
    MPI_Datatype handle = datatype_out(type);
    ((MPI_User_function_c *)function)((void *)in, inout, &count, &handle);
}

static MPI_Comm handle_of(const struct object *object)
{
    return (MPI_Comm)handle_of_index(object->handle);
}

static int handle_error(user_function function, struct object *scope, int code)
{
    code = error_out(code);
    /* Open MPI's handlers may read two more arguments, which are strings. */
    if (scope->kind == OBJECT_FILE) {
        MPI_File file = (MPI_File)handle_of_index(scope->handle);
        ((MPI_File_errhandler_function *)function)(&file, &code, current_call.name, NULL);
    } else {
        MPI_Comm comm = handle_of(scope);
        ((MPI_Comm_errhandler_function *)function)(&comm, &code, current_call.name, NULL);
    }
    return error_in(code);
}

static int copy_attribute(user_function function, struct object *owner, int keyval, void *extra,
                          const struct attribute_value *value, struct attribute_value *copy, bool *copied)
{
    void *old = attribute_out(value, keyval), *new = NULL;
    int flag = false;
    int code = ((MPI_Comm_copy_attr_function *)function)(handle_of(owner), keyval, extra, old, &new, &flag);
    /* The pointer to a value that Fortran set dies with the old attribute, so the value itself is copied. */
    *copy = new == old ? *value : (struct attribute_value){ATTRIBUTE_POINTER, 0, (intptr_t) new};
    *copied = flag;
    return error_in(code);
}

static int delete_attribute(user_function function, struct object *owner, int keyval, void *extra,
                            const struct attribute_value *value)
{
    void *old = attribute_out(value, keyval);
    return error_in(((MPI_Comm_delete_attr_function *)function)(handle_of(owner), keyval, old, extra));
}

static int query_request(user_function function, void *extra, struct status *status)
{
    MPI_Status users = {0};
    status_out(&users, status);
    int code = ((MPI_Grequest_query_function *)function)(extra, &users);
    status_update(status, &users);
    return error_in(code);
}

static int free_request(user_function function, void *extra)
{
    return error_in(((MPI_Grequest_free_function *)function)(extra));
}

static int cancel_request(user_function function, void *extra, bool complete)
{
    return error_in(((MPI_Grequest_cancel_function *)function)(extra, complete));
}

int check_conversion_count(int64_t count)
{
    if (count > INT_MAX)
        return fail(TN_ERR_VALUE_TOO_LARGE,
                    "%" PRId64 " items are too many for the conversion function: "
                    "register it with MPI_Register_datarep_c",
                    count);
    return 0;
}

static int convert_data(user_function function, void *user_buffer, struct datatype *type, int64_t count,
                        void *file_buffer, int64_t position, void *extra)
{
    MPI_Datarep_conversion_function *convert = (MPI_Datarep_conversion_function *)function;
    return check_conversion_count(count)
               ?: error_in(
                      convert(user_buffer, datatype_out(type), (int)count, file_buffer, position, extra));
}

static int convert_data_large(user_function function, void *user_buffer, struct datatype *type, int64_t count,
                              void *file_buffer, int64_t position, void *extra)
{
    MPI_Datarep_conversion_function_c *convert = (MPI_Datarep_conversion_function_c *)function;
    return error_in(convert(user_buffer, datatype_out(type), count, file_buffer, position, extra));
}

static int file_extent(user_function function, struct datatype *type, int64_t *extent, void *extra)
{
    return error_in(((MPI_Datarep_extent_function *)function)(datatype_out(type), extent, extra));
}

static MPI_T_event_registration registration_out(const struct object *registration)
{
    return event_registration_out((const struct event_registration *)registration);
}

static void report_event(user_function function, struct object *instance, struct object *registration,
                         int safety, void *extra)
{
    ((MPI_T_event_cb_function *)function)(event_instance_out((struct event_instance *)instance),
                                          registration_out(registration), cb_safety_out(safety), extra);
}

static void report_dropped(user_function function, int64_t count, struct object *registration, int source,
                           int safety, void *extra)
{
    ((MPI_T_event_dropped_cb_function *)function)(count, registration_out(registration), source,
                                                  cb_safety_out(safety), extra);
}

static void free_registration(user_function function, struct object *registration, int safety, void *extra)
{
    ((MPI_T_event_free_cb_function *)function)(registration_out(registration), cb_safety_out(safety), extra);
}

const struct callers c_callers = {
    .reduce = reduce,
    .handle_error = handle_error,
    .copy_attribute = copy_attribute,
    .delete_attribute = delete_attribute,
    .query_request = query_request,
    .free_request = free_request,
    .cancel_request = cancel_request,
    .convert_data = convert_data,
    .file_extent = file_extent,
    .report_event = report_event,
    .report_dropped = report_dropped,
    .free_registration = free_registration,
};

const struct callers c_large_callers = {
    .reduce = reduce_large,
    .convert_data = convert_data_large,
    .file_extent = file_extent,
};
