/* Finds which language made a call, and reads and writes attribute values in that language's way. */
#include "front/language.h"

#include "front/callers.h"

static THREAD_LOCAL struct {
    enum language language;
    uintptr_t key;
} announced;

void tern_announce_language(enum language language, uintptr_t key)
{
    announced.language = language;
    announced.key = key;
}

/* Forgets the announcement, because the call may run callbacks that make calls from C. */
static enum language take_language(uintptr_t key)
{
    enum language language = announced.key == key ? announced.language : LANGUAGE_C;
    if (language != LANGUAGE_C)
        announced.language = LANGUAGE_C;
    return language;
}

const struct callers *callers_for(uintptr_t first_callback, bool large)
{
    switch (take_language(first_callback)) {
    case LANGUAGE_FORTRAN:
        return large ? &fortran_large_callers : &fortran_callers;
    case LANGUAGE_OLD_FORTRAN:
        return &old_fortran_callers;
    default:
        return large ? &c_large_callers : &c_callers;
    }
}

struct callback callback_in(user_function function, const struct callers *callers)
{
#ifdef MPI_COMM_DUP_FN
    if (function == (user_function)MPI_COMM_DUP_FN)
        function = (user_function)duplicate_attribute;
#endif
    return (struct callback){function, callers};
}

struct attribute_value attribute_in(void *value, int keyval)
{
    intptr_t wide = (intptr_t)value;
    switch (take_language(keyval)) {
    case LANGUAGE_FORTRAN:
        return (struct attribute_value){ATTRIBUTE_AINT, 0, wide};
    case LANGUAGE_OLD_FORTRAN:
        return (struct attribute_value){ATTRIBUTE_INT, (int)wide, wide};
    default:
        return (struct attribute_value){ATTRIBUTE_POINTER, 0, wide};
    }
}

/* The ABI's value of a predefined attribute that is one of its constants, or NULL for any other attribute.
 * C keeps the pointer, so each value that an attribute can have at one time has a place of its own. */
static _Atomic int *translated_attribute(int keyval, int value)
{
    static _Atomic int host, io, last_code, flavors[4], models[2];
    _Atomic int *place;
    if (keyval == MPI_HOST || keyval == MPI_IO) {
        place = keyval == MPI_HOST ? &host : &io;
        *place = rank_out(value);
    } else if (keyval == MPI_LASTUSEDCODE) {
        place = &last_code;
        *place = error_out(value);
    } else if (keyval == MPI_WIN_CREATE_FLAVOR) {
        place = &flavors[value - TN_WIN_FLAVOR_CREATE];
        *place = flavor_out(value);
    } else if (keyval == MPI_WIN_MODEL) {
        place = &models[value - TN_WIN_UNIFIED];
        *place = model_out(value);
    } else {
        return NULL;
    }
    return place;
}

void *attribute_out(const struct attribute_value *value, int keyval)
{
    _Atomic int *translated = translated_attribute(keyval, value->narrow);
    if (take_language(keyval) != LANGUAGE_C)
        return (void *)(translated ? *translated : value->wide);
    if (translated)
        return (void *)translated;
    if (value->form == ATTRIBUTE_POINTER)
        return (void *)value->wide;
    return value->form == ATTRIBUTE_INT ? (void *)&value->narrow : (void *)&value->wide;
}
