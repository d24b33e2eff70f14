// The methods and constants that MPICH's and Open MPI's C++ libraries share: the generated ones, and those
// that convert arrays or callbacks.
#include "front/cxx/callbacks.h"

#include <algorithm>
#include <vector>

// The C library's macros, which are also the names of constants here.
#undef SEEK_CUR
#undef SEEK_END
#undef SEEK_SET

namespace MPI
{
namespace
{
template <class Type> using Same = Type;

template <class Type> auto value_of(const Type &value)
{
    if constexpr (std::is_class_v<Type>)
        return value.handle;
    else
        return value;
}

// Converts to any pointer, since the C++ and C bindings differ in what they make const.
struct Address {
    const void *address;

    template <class Type> operator Type *() const
    {
        return static_cast<Type *>(const_cast<void *>(address));
    }
};

template <class Type> Address address_of(Type &value)
{
    if constexpr (std::is_polymorphic_v<Type>)
        return {&value.handle};
    else
        return {&value};
}

template <class Class> std::vector<typename Class::CHandle> handles_of(const Class *objects, int count)
{
    std::vector<typename Class::CHandle> handles(std::max(count, 0));
    std::transform(objects, objects + handles.size(), handles.begin(), value_of<Class>);
    return handles;
}

std::vector<int> ints_of(const bool *flags, int count)
{
    return {flags, flags + std::max(count, 0)};
}

template <class Class> Comm &clone(const Class &original)
{
    auto *copy = new Class;
    MPI_Comm_dup(original.handle, &copy->handle);
    return *copy;
}
} // namespace

#include "definitions.inc"

Intracomm COMM_WORLD(MPI_COMM_WORLD), COMM_SELF(MPI_COMM_SELF);
extern void *const BOTTOM = MPI_BOTTOM, *const IN_PLACE = MPI_IN_PLACE;
const char **ARGV_NULL, ***ARGVS_NULL;

Comm &Intercomm::Clone() const
{
    return clone(*this);
}

Comm &Intracomm::Clone() const
{
    return clone(*this);
}

Comm &Cartcomm::Clone() const
{
    return clone(*this);
}

Comm &Graphcomm::Clone() const
{
    return clone(*this);
}

void Comm::Alltoallw(const void *sendbuf, const int *sendcounts, const int *sdispls, const Datatype *sendtypes,
                     void *recvbuf, const int *recvcounts, const int *rdispls, const Datatype *recvtypes) const
{
    int peers = Is_inter() ? Intercomm(handle).Get_remote_size() : Get_size();
    MPI_Alltoallw(sendbuf, sendcounts, sdispls, handles_of(sendtypes, sendbuf == MPI_IN_PLACE ? 0 : peers).data(),
                  recvbuf, recvcounts, rdispls, handles_of(recvtypes, peers).data(), handle);
}

Cartcomm Intracomm::Create_cart(int ndims, const int *dims, const bool *periods, bool reorder) const
{
    Cartcomm result;
    MPI_Cart_create(handle, ndims, dims, ints_of(periods, ndims).data(), reorder, &result.handle);
    return result;
}

void Cartcomm::Get_topo(int maxdims, int *dims, bool *periods, int *coords) const
{
    std::vector<int> flags(std::max(maxdims, 0));
    MPI_Cart_get(handle, maxdims, dims, flags.data(), coords);
    std::copy(flags.begin(), flags.end(), periods);
}

int Cartcomm::Map(int ndims, const int *dims, const bool *periods) const
{
    int rank = MPI_UNDEFINED;
    MPI_Cart_map(handle, ndims, dims, ints_of(periods, ndims).data(), &rank);
    return rank;
}

Cartcomm Cartcomm::Sub(const bool *remain_dims) const
{
    Cartcomm result;
    MPI_Cart_sub(handle, ints_of(remain_dims, Get_dim()).data(), &result.handle);
    return result;
}

void Datatype::Get_contents(int max_integers, int max_addresses, int max_datatypes, int *integers, long *addresses,
                            Datatype *datatypes) const
{
    auto handles = handles_of(datatypes, max_datatypes);
    MPI_Type_get_contents(handle, max_integers, max_addresses, max_datatypes, integers, addresses, handles.data());
    std::copy(handles.begin(), handles.end(), datatypes);
}

void Datatype::Unpack(const void *inbuf, int insize, void *outbuf, int outcount, int &position, const Comm &comm) const
{
    MPI_Unpack(inbuf, insize, &position, outbuf, outcount, handle, comm.handle);
}

void Op::Init(User_function *function, bool commute)
{
    MPI_Op_create(reduction_for(function, all_slots), commute, &handle);
}

extern "C" void ompi_op_set_cxx_callback(MPI_Op op, User_function *function)
{
    tern_set_reduction(op, reduction_for(function, all_slots));
}

#define CREATE_ERRHANDLER(Class)                                                                             \
    Errhandler Class::Create_errhandler(Handler_function<Class> *function)                                   \
    {                                                                                                        \
        Errhandler result;                                                                                   \
        MPI_##Class##_create_errhandler(handler_for<Class>(function, all_slots), &result.handle);            \
        return result;                                                                                       \
    }

CREATE_ERRHANDLER(Comm)
CREATE_ERRHANDLER(Win)
CREATE_ERRHANDLER(File)
} // namespace MPI
