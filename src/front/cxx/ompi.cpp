// What only Open MPI's C++ library has.
#include "front/cxx/callbacks.h"

#include <new>
#include <vector>

namespace MPI
{
// The program's own copy of the class reads this, and deletes `text` from its copies of it.
struct Exception {
    int code;
    char *text = new char[MPI_MAX_ERROR_STRING]();
    int error_class = MPI_ERR_UNKNOWN;

    explicit Exception(int error_code) : code(error_code)
    {
        int length;
        PMPI_Error_class(code, &error_class);
        PMPI_Error_string(code, text, &length);
    }
    ~Exception()
    {
        delete[] text;
    }
};

static void throw_exception(MPI_Comm *, int *code, ...)
{
    throw Exception(*code);
}

__attribute__((constructor)) static void set_thrower()
{
    tern_set_thrower(throw_exception);
}

// MPI::Init calls this, but the constructor above has done the work.
void InitializeIntercepts()
{
}

Comm_Null COMM_NULL(MPI_COMM_NULL);

// Comm's constructors. Only a derived class's constructor calls them, and that sets the virtual table.
#define CONSTRUCTOR(function, mangled_parameters, ...)                                                       \
    extern "C" void _ZN3MPI4CommC1E##mangled_parameters(__VA_ARGS__) __attribute__((alias(#function)));      \
    extern "C" void _ZN3MPI4CommC2E##mangled_parameters(__VA_ARGS__) __attribute__((alias(#function)))

extern "C" {
void tern_construct_null_comm(void *place)
{
    new (place) Comm_Null(MPI_COMM_NULL);
}

void tern_construct_copy_comm(void *place, const Comm_Null &original)
{
    new (place) Comm_Null(original.handle);
}
}

CONSTRUCTOR(tern_construct_null_comm, v, void *);
CONSTRUCTOR(tern_construct_copy_comm, RKNS_9Comm_NullE, void *, const Comm_Null &);

#define CREATE_KEYVAL(Class, c_create)                                                                       \
    int Class::do_create_keyval(KEYVAL_PARAMETERS(Class))                                                    \
    {                                                                                                        \
        return Keyval<Class>{c_copy, c_destroy, copy, destroy, extra}.create(c_create, keyval);              \
    }

CREATE_KEYVAL(Comm, MPI_Comm_create_keyval)
CREATE_KEYVAL(Datatype, MPI_Type_create_keyval)
CREATE_KEYVAL(Win, MPI_Win_create_keyval)

Intercomm Intracomm::Spawn_multiple(int count, const char **commands, const char ***arguments,
                                    const int *maxprocs, const Info *infos, int root, int *errcodes)
{
    std::vector<MPI_Info> handles;
    for (int i = 0, used = Get_rank() == root ? count : 0; i < used; i++)
        handles.push_back(infos[i].handle);
    Intercomm result;
    MPI_Comm_spawn_multiple(count, const_cast<char **>(commands), const_cast<char ***>(arguments), maxprocs,
                            handles.data(), root, handle, &result.handle, errcodes);
    return result;
}

Intercomm Intracomm::Spawn_multiple(int count, const char **commands, const char ***arguments,
                                    const int *maxprocs, const Info *infos, int root)
{
    return Spawn_multiple(count, commands, arguments, maxprocs, infos, root, MPI_ERRCODES_IGNORE);
}
} // namespace MPI

extern "C" {
// Stands in an operation only until ompi_op_set_cxx_callback replaces it.
void ompi_mpi_cxx_op_intercept()
{
}

int ompi_mpi_cxx_grequest_query_fn_intercept(void *state, MPI_Status *status)
{
    return MPI::RequestState::call_query(state, status);
}

int ompi_mpi_cxx_grequest_free_fn_intercept(void *state)
{
    return MPI::RequestState::call_free(state);
}

int ompi_mpi_cxx_grequest_cancel_fn_intercept(void *state, int complete)
{
    return MPI::RequestState::call_cancel(state, complete);
}
}
