/* The parts of the C++ bindings that reach into objects. */
#include "datatype/op.h"
#include "front/entry.h"

#include "front/peers/cxx_hooks.h"

static struct errhandler throws;

void tern_set_thrower(MPI_Comm_errhandler_function *thrower)
{
    throws.user = (struct callback){(user_function)thrower, &c_callers};
    object_predefine(&throws.object, OBJECT_ERRHANDLER, TN_ERRORS_THROW_EXCEPTIONS);
}

void tern_set_reduction(MPI_Op op, MPI_User_function *function)
{
    struct op *object = op_in(op);
    if (object)
        object->user.function = (user_function)function;
}
