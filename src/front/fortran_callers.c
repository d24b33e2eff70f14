/* Calls users' Fortran subroutines, which take everything by address and their error code last. The handle
 * types of mpi_f08 hold one integer, so the same calls serve it, except where it takes a C_PTR by value,
 * which is again an address. */
#include "front/entry.h"

typedef void subroutine_2(void *, void *);
typedef void subroutine_3(void *, void *, void *);
typedef void subroutine_4(void *, void *, void *, void *);
typedef void subroutine_5(void *, void *, void *, void *, void *);
typedef void subroutine_7(void *, void *, void *, void *, void *, void *, void *);

static MPI_Fint integer_of(const struct object *object)
{
    return integer_of_handle(handle_of_index(object->handle));
}

static void reduce_piece(user_function function, void *in, void *inout, int count, struct datatype *type)
{
    MPI_Fint handle = integer_of(&type->object);
    ((subroutine_4 *)function)(in, inout, &count, &handle);
}

static void reduce(user_function function, const void *in, void *inout, int64_t count, struct datatype *type)
{
    reduce_in_pieces(function, in, inout, count, type, reduce_piece);
}

static void reduce_large(user_function function, const void *in, void *inout, int64_t count,
                         struct datatype *type)
{
    MPI_Fint handle = integer_of(&type->object);
    ((subroutine_4 *)function)((void *)in, inout, &count, &handle);
}

static int handle_error(user_function function, struct object *scope, int code)
{
    MPI_Fint handle = integer_of(scope), users_code = error_out(code);
    ((subroutine_2 *)function)(&handle, &users_code);
    return error_in(users_code);
}

static int call_copy(user_function function, struct object *owner, int keyval, void *extra, void *value,
                     void *copy, bool *copied)
{
    MPI_Fint handle = integer_of(owner), flag = false, code = MPI_SUCCESS;
    ((subroutine_7 *)function)(&handle, &keyval, extra, value, copy, &flag, &code);
    *copied = flag;
    return error_in(code);
}

static int copy_attribute(user_function function, struct object *owner, int keyval, void *extra,
                          const struct attribute_value *value, struct attribute_value *copy, bool *copied)
{
    MPI_Aint state = (MPI_Aint)extra, old = value->wide;
    *copy = (struct attribute_value){.form = ATTRIBUTE_AINT};
    return call_copy(function, owner, keyval, &state, &old, &copy->wide, copied);
}

static int copy_old_attribute(user_function function, struct object *owner, int keyval, void *extra,
                              const struct attribute_value *value, struct attribute_value *copy, bool *copied)
{
    MPI_Fint state = (MPI_Fint)(intptr_t)extra, old = (MPI_Fint)value->wide, new = 0;
    int code = call_copy(function, owner, keyval, &state, &old, &new, copied);
    *copy = (struct attribute_value){ATTRIBUTE_INT, new, new};
    return code;
}

static int call_delete(user_function function, struct object *owner, int keyval, void *extra, void *value)
{
    MPI_Fint handle = integer_of(owner), code = MPI_SUCCESS;
    ((subroutine_5 *)function)(&handle, &keyval, value, extra, &code);
    return error_in(code);
}

static int delete_attribute(user_function function, struct object *owner, int keyval, void *extra,
                            const struct attribute_value *value)
{
    return call_delete(function, owner, keyval, &(MPI_Aint){(MPI_Aint)extra}, &(MPI_Aint){value->wide});
}

static int delete_old_attribute(user_function function, struct object *owner, int keyval, void *extra,
                                const struct attribute_value *value)
{
    MPI_Fint state = (MPI_Fint)(intptr_t)extra, old = (MPI_Fint)value->wide;
    return call_delete(function, owner, keyval, &state, &old);
}

/* A generalized request's state is the address of the user's variable, which its callbacks may change. */
static int query_request(user_function function, void *extra, struct status *status)
{
    MPI_Status users = {0};
    MPI_Fint code = MPI_SUCCESS;
    status_out(&users, status);
    ((subroutine_3 *)function)(extra, &users, &code);
    status_update(status, &users);
    return error_in(code);
}

static int free_request(user_function function, void *extra)
{
    MPI_Fint code = MPI_SUCCESS;
    ((subroutine_2 *)function)(extra, &code);
    return error_in(code);
}

static int cancel_request(user_function function, void *extra, bool complete)
{
    MPI_Fint logical = complete, code = MPI_SUCCESS;
    ((subroutine_3 *)function)(extra, &logical, &code);
    return error_in(code);
}

static int call_conversion(user_function function, void *user_buffer, struct datatype *type, void *count,
                           void *file_buffer, int64_t position, void *extra)
{
    MPI_Fint handle = integer_of(&type->object), code = MPI_SUCCESS;
    MPI_Aint state = (MPI_Aint)extra;
    ((subroutine_7 *)function)(user_buffer, &handle, count, file_buffer, &position, &state, &code);
    return error_in(code);
}

static int convert_data(user_function function, void *user_buffer, struct datatype *type, int64_t count,
                        void *file_buffer, int64_t position, void *extra)
{
    MPI_Fint small = (MPI_Fint)count;
    return check_conversion_count(count)
               ?: call_conversion(function, user_buffer, type, &small, file_buffer, position, extra);
}

static int convert_data_large(user_function function, void *user_buffer, struct datatype *type, int64_t count,
                              void *file_buffer, int64_t position, void *extra)
{
    return call_conversion(function, user_buffer, type, &count, file_buffer, position, extra);
}

static int file_extent(user_function function, struct datatype *type, int64_t *extent, void *extra)
{
    MPI_Fint handle = integer_of(&type->object), code = MPI_SUCCESS;
    MPI_Aint state = (MPI_Aint)extra;
    ((subroutine_4 *)function)(&handle, extent, &state, &code);
    return error_in(code);
}

const struct callers fortran_callers = {
    .reduce = reduce,
    .handle_error = handle_error,
    .copy_attribute = copy_attribute,
    .delete_attribute = delete_attribute,
    .query_request = query_request,
    .free_request = free_request,
    .cancel_request = cancel_request,
    .convert_data = convert_data,
    .file_extent = file_extent,
};

const struct callers fortran_large_callers = {
    .reduce = reduce_large,
    .convert_data = convert_data_large,
    .file_extent = file_extent,
};

const struct callers old_fortran_callers = {
    .copy_attribute = copy_old_attribute,
    .delete_attribute = delete_old_attribute,
};
