/* The attribute calls of communicators and datatypes, the predefined attributes, and the calls on datatypes
 * that run attribute callbacks. */
#include "api/bodies.h"
#include "base/error.h"
#include "boot/boot.h"
#include "comm/attribute.h"
#include "comm/communicator.h"
#include "core/error_codes.h"
#include "datatype/datatype.h"

#include <limits.h>

static struct attribute_value predefined[TN_UNIVERSE_SIZE - TN_TAG_UB + 1];

static void predefine(int keyval, int value)
{
    predefined[keyval - TN_TAG_UB] = (struct attribute_value){ATTRIBUTE_INT, value, value};
}

static void predefine_all(void)
{
    predefine(TN_TAG_UB, INT_MAX);
    predefine(TN_IO, TN_ANY_SOURCE);
    predefine(TN_HOST, TN_PROC_NULL);
    predefine(TN_WTIME_IS_GLOBAL, job.host_count == 1);
    predefine(TN_APPNUM, job.application);
    predefine(TN_UNIVERSE_SIZE, job.universe_size);
}

/* Every communicator answers for the predefined keys, because a session has no MPI_COMM_WORLD to ask. */
int api_comm_get_attr(struct comm *comm, int comm_keyval, const struct attribute_value **attribute_val,
                      int *flag)
{
    if (comm_keyval < TN_TAG_UB || comm_keyval > TN_UNIVERSE_SIZE)
        return attribute_get(&comm->scope.object, &communicator_of(comm)->attributes, comm_keyval,
                             attribute_val, flag);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, predefine_all);
    *attribute_val =
        comm_keyval == TN_LASTUSEDCODE ? &error_code_last_used : &predefined[comm_keyval - TN_TAG_UB];
    *flag = true;
    return 0;
}

int api_comm_set_attr(struct comm *comm, int comm_keyval, struct attribute_value attribute_val)
{
    return attribute_set(&comm->scope.object, &communicator_of(comm)->attributes, comm_keyval, attribute_val);
}

int api_comm_delete_attr(struct comm *comm, int comm_keyval)
{
    return attribute_delete(&comm->scope.object, &communicator_of(comm)->attributes, comm_keyval);
}

int api_type_get_attr(struct datatype *datatype, int type_keyval,
                      const struct attribute_value **attribute_val, int *flag)
{
    return attribute_get(&datatype->object, &datatype->attributes, type_keyval, attribute_val, flag);
}

int api_type_set_attr(struct datatype *datatype, int type_keyval, struct attribute_value attribute_val)
{
    return attribute_set(&datatype->object, &datatype->attributes, type_keyval, attribute_val);
}

int api_type_delete_attr(struct datatype *datatype, int type_keyval)
{
    return attribute_delete(&datatype->object, &datatype->attributes, type_keyval);
}

int api_type_free(struct datatype **datatype)
{
    struct datatype *type = *datatype;
    if (datatype_is_predefined(type))
        return fail(TN_ERR_TYPE, "%s cannot be freed",
                    *datatype_name(type) ? datatype_name(type) : "a predefined datatype");
    int error = attribute_delete_all(&type->object, &type->attributes);
    if (error)
        return error;
    datatype_release(type);
    *datatype = NULL;
    return 0;
}

int api_type_dup(struct datatype *oldtype, struct datatype **newtype)
{
    int error = datatype_dup(oldtype, newtype);
    if (error)
        return error;
    error = attribute_copy_all(&oldtype->object, &oldtype->attributes, &(*newtype)->attributes);
    if (error)
        api_type_free(newtype);
    return error;
}
