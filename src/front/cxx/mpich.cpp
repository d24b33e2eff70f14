// What only MPICH's C++ library has.
#include "front/cxx/callbacks.h"

namespace MPI
{
struct Exception {
    int code;
    char text[MPI_MAX_ERROR_STRING] = "";

    explicit Exception(int error_code) : code(error_code)
    {
    }
    virtual ~Exception() = default;
};

static void throw_exception(MPI_Comm *, int *code, ...)
{
    throw Exception(*code);
}

__attribute__((constructor)) static void set_thrower()
{
    tern_set_thrower(throw_exception);
}

struct Nullcomm : Comm {
    using Comm::Comm;
    Comm &Clone() const override;
};

Comm &Nullcomm::Clone() const
{
    return *new Nullcomm(MPI_COMM_NULL);
}

Nullcomm COMM_NULL(MPI_COMM_NULL);
extern const MPI_Offset DISPLACEMENT_CURRENT = MPI_DISPLACEMENT_CURRENT;
extern const int COMBINER_HVECTOR_INTEGER = MPI_COMBINER_HVECTOR + 1;
extern const int COMBINER_HINDEXED_INTEGER = MPI_COMBINER_HINDEXED + 1;
extern const int COMBINER_STRUCT_INTEGER = MPI_COMBINER_STRUCT + 1;

void Init()
{
    MPI_Init(nullptr, nullptr);
}

int Init_thread(int required)
{
    int provided = MPI_THREAD_SINGLE;
    MPI_Init_thread(nullptr, nullptr, required, &provided);
    return provided;
}

double Wtime()
{
    return MPI_Wtime();
}

double Wtick()
{
    return MPI_Wtick();
}

void Pcontrol(int level, ...)
{
    MPI_Pcontrol(level);
}

// The header's inline methods call this after a failure, which the C function has already raised.
void MPIR_Call_world_errhand(int)
{
}

#define CREATE_KEYVAL(Class, c_create)                                                                       \
    int Class::Create_keyval(Copy_function<Class> *copy, Delete_function<Class> *destroy, void *extra)       \
    {                                                                                                        \
        int keyval = MPI_KEYVAL_INVALID;                                                                     \
        Keyval<Class>{nullptr, nullptr, copy, destroy, extra}.create(c_create, keyval);                      \
        return keyval;                                                                                       \
    }

CREATE_KEYVAL(Comm, MPI_Comm_create_keyval)
CREATE_KEYVAL(Datatype, MPI_Type_create_keyval)
CREATE_KEYVAL(Win, MPI_Win_create_keyval)

Grequest Grequest::Start(Query_function *query, int (*free)(void *), int (*cancel)(void *, bool), void *extra)
{
    MPI_Grequest_start(RequestState::call_query, RequestState::call_free, RequestState::call_cancel,
                       new RequestState{extra, query, free, cancel}, &handle);
    return *this;
}
} // namespace MPI
