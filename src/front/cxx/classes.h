// The classes of the C++ bindings, with the layouts and virtual tables that MPICH's or Open MPI's header
// gives them. An object is a pointer to its virtual table and one C handle.
#pragma once

#define TERN_FRONT
#include "mpi.h"

extern "C" {
#include "front/peers/cxx_hooks.h"
}

#include <type_traits>

#define HOLDS(Class, Handle)                                                                                 \
    using CHandle = Handle;                                                                                  \
    Handle handle{};                                                                                         \
    Class() = default;                                                                                       \
    Class(Handle value) : handle(value)                                                                      \
    {                                                                                                        \
    }                                                                                                        \
    virtual ~Class() = default;

#define KEYVAL_PARAMETERS(Class)                                                                             \
    CCopy_function<Class> *c_copy, CDelete_function<Class> *c_destroy, Copy_function<Class> *copy,           \
        Delete_function<Class> *destroy, void *extra, int &keyval

namespace MPI
{
struct Cartcomm;
struct Comm;
struct Datatype;
struct Graphcomm;
struct Intercomm;
struct Intracomm;
struct Status;

using User_function = void(const void *, void *, int, const Datatype &);
using Query_function = int(void *, Status &);
template <class Class> using Handler_function = void(Class &, int *, ...);
#ifdef DATATYPE_COPIES_CONST
template <class Class>
using Original = std::conditional_t<std::is_same_v<Class, Datatype>, const void *, void *>;
#else
template <class Class> using Original = void *;
#endif
template <class Class> using Copy_function = int(const Class &, int, void *, Original<Class>, void *, bool &);
template <class Class> using Delete_function = int(Class &, int, void *, void *);
template <class Class>
using CCopy_function = int(typename Class::CHandle, int, void *, void *, void *, int *);
template <class Class> using CDelete_function = int(typename Class::CHandle, int, void *, void *);

// Open MPI's base of Comm.
struct Comm_Null {
    HOLDS(Comm_Null, MPI_Comm)
};

#include "classes.inc"
} // namespace MPI
