/* What the named types hold, as reductions and conversions need to know it. */
#pragma once

#include "datatype/datatype.h"

#if defined(__SIZEOF_FLOAT128__)
typedef __float128 quad;
#else
typedef long double quad;
#endif

enum number {
    NUMBER_NONE, /* no operation but replacing applies */
    NUMBER_BYTE,
    NUMBER_SIGNED,
    NUMBER_UNSIGNED,
    NUMBER_LOGICAL,
    NUMBER_HALF,
    NUMBER_FLOAT,
    NUMBER_DOUBLE,
    NUMBER_LONG_DOUBLE,
    NUMBER_QUAD,
    NUMBER_COMPLEX_HALF,
    NUMBER_COMPLEX_FLOAT,
    NUMBER_COMPLEX_DOUBLE,
    NUMBER_COMPLEX_LONG_DOUBLE,
    NUMBER_COMPLEX_QUAD,
    NUMBER_SHORT_INT,
    NUMBER_INT_INT,
    NUMBER_LONG_INT,
    NUMBER_FLOAT_INT,
    NUMBER_DOUBLE_INT,
    NUMBER_LONG_DOUBLE_INT,
    NUMBER_FLOAT_FLOAT,
    NUMBER_DOUBLE_DOUBLE,
    NUMBER_COUNT
};

static inline bool number_is_complex(enum number number)
{
    return number >= NUMBER_COMPLEX_HALF && number <= NUMBER_COMPLEX_QUAD;
}
