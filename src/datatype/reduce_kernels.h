/* The arithmetic of the predefined operations. */
#pragma once

#include "datatype/op.h"
#include "datatype/predefined.h"

enum operation {
    OPERATION_SUM,
    OPERATION_PROD,
    OPERATION_MIN,
    OPERATION_MAX,
    OPERATION_BAND,
    OPERATION_BOR,
    OPERATION_BXOR,
    OPERATION_LAND,
    OPERATION_LOR,
    OPERATION_LXOR,
    OPERATION_MINLOC,
    OPERATION_MAXLOC,
    OPERATION_REPLACE,
    OPERATION_NO_OP,
    OPERATION_COUNT
};

/* NULL if the operation is not defined on the type. */
reduce_kernel *reduce_kernel_for(enum operation operation, const struct datatype *basic);
