// C functions that call users' C++ callbacks with objects in place of handles.
#pragma once

#include "front/cxx/classes.h"

#include <array>
#include <atomic>
#include <stdexcept>
#include <utility>

namespace MPI
{
namespace
{
// Comm is abstract, so a callback gets the subclass that suits the communicator.
template <class Class, class Action> auto with_object(typename Class::CHandle handle, Action action)
{
    if constexpr (std::is_same_v<Class, Comm>) {
        int is_inter = false, topology = MPI_UNDEFINED;
        PMPI_Comm_test_inter(handle, &is_inter);
        PMPI_Topo_test(handle, &topology);
        if (is_inter)
            return with_object<Intercomm>(handle, action);
        if (topology == MPI_CART)
            return with_object<Cartcomm>(handle, action);
        if (topology == MPI_GRAPH)
            return with_object<Graphcomm>(handle, action);
        return with_object<Intracomm>(handle, action);
    } else {
        Class object(handle);
        return action(object);
    }
}

// Reductions and error handlers have no extra state, so each C++ function gets a C function of its own.
template <class Function> struct Adapters {
    static constexpr int limit = 64;
    static inline std::atomic<Function *> functions[limit];

    template <int slot> static void reduce(void *in, void *inout, int *count, MPI_Datatype *type)
    {
        functions[slot].load()(in, inout, *count, Datatype(*type));
    }

    template <int slot, class Class> static void handle_error(typename Class::CHandle *handle, int *code, ...)
    {
        call_handler<Class>(functions[slot], *handle, code);
    }

    template <class Class>
    __attribute__((noinline)) static void call_handler(Function *function, typename Class::CHandle handle,
                                                       int *code)
    {
        with_object<Class>(handle, [&](Class &object) { function(object, code); });
    }

    static int slot_of(Function *function)
    {
        for (int slot = 0; slot < limit; slot++) {
            Function *present = nullptr;
            if (functions[slot].compare_exchange_strong(present, function) || present == function)
                return slot;
        }
        throw std::length_error(
            "Tern's C++ bindings take 64 different reductions, or error handlers of a kind");
    }
};

template <int... slots>
MPI_User_function *reduction_for(User_function *function, std::integer_sequence<int, slots...>)
{
    using Table = Adapters<User_function>;
    return std::array{&Table::reduce<slots>...}[Table::slot_of(function)];
}

template <class Class, int... slots>
auto handler_for(Handler_function<Class> *function, std::integer_sequence<int, slots...>)
{
    using Table = Adapters<Handler_function<Class>>;
    return std::array{&Table::template handle_error<slots, Class>...}[Table::slot_of(function)];
}

constexpr auto all_slots = std::make_integer_sequence<int, Adapters<User_function>::limit>();

// A keyval's extra state. It is never freed, because attributes may outlive the keyval.
template <class Class> struct Keyval {
    CCopy_function<Class> *c_copy;
    CDelete_function<Class> *c_destroy;
    Copy_function<Class> *copy;
    Delete_function<Class> *destroy;
    void *extra;

    static int call_copy(typename Class::CHandle handle, int keyval, void *state, void *in, void *out,
                         int *flag)
    {
        auto *self = static_cast<Keyval *>(state);
        if (self->c_copy)
            return self->c_copy(handle, keyval, self->extra, in, out, flag);
        bool copied = false;
        int code = with_object<Class>(handle, [&](Class &object) {
            return self->copy ? self->copy(object, keyval, self->extra, in, out, copied) : MPI_SUCCESS;
        });
        *flag = copied;
        return code;
    }

    static int call_destroy(typename Class::CHandle handle, int keyval, void *value, void *state)
    {
        auto *self = static_cast<Keyval *>(state);
        if (self->c_destroy)
            return self->c_destroy(handle, keyval, value, self->extra);
        return with_object<Class>(handle, [&](Class &object) {
            return self->destroy ? self->destroy(object, keyval, value, self->extra) : MPI_SUCCESS;
        });
    }

    template <class Create> int create(Create c_create, int &keyval) const
    {
        return c_create(call_copy, call_destroy, &keyval, new Keyval(*this));
    }
};

// A generalized request's extra state, laid out as Open MPI's header makes it.
struct RequestState {
    void *extra;
    Query_function *query;
    int (*free)(void *);
    int (*cancel)(void *, bool);

    static int call_query(void *state, MPI_Status *status)
    {
        auto *self = static_cast<RequestState *>(state);
        Status object(*status);
        int code = self->query(self->extra, object);
        *status = object.handle;
        return code;
    }

    static int call_free(void *state)
    {
        auto *self = static_cast<RequestState *>(state);
        int code = self->free(self->extra);
        delete self;
        return code;
    }

    static int call_cancel(void *state, int complete)
    {
        auto *self = static_cast<RequestState *>(state);
        return self->cancel(self->extra, complete);
    }
};
} // namespace
} // namespace MPI
