/* What a window says about itself: attributes, hints, its name, its group and the addresses of its parts. */
#include "api/bodies.h"
#include "comm/attribute.h"
#include "rma/window.h"

#include <stdio.h>

/* The standard's hints and their defaults. Windows keep every guarantee whatever these say. */
static const struct {
    const char *key, *initial;
} standard_hints[] = {
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"mpi_accumulate_granularity", "0"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
    {"mpi_minimum_memory_alignment", NULL},
    {"mpi_assert_memory_alloc_kinds", NULL},
};

int api_win_set_info(struct win *win, struct info *info)
{
    lane_lock(win->lane);
    for (int i = 0; info && i < LENGTH_OF(standard_hints); i++) {
        const char *value = info_get(info, standard_hints[i].key);
        if (value && !win->hints)
            win->hints = info_create();
        if (value)
            info_set(win->hints, standard_hints[i].key, value);
    }
    lane_unlock(win->lane);
    return 0;
}

int api_win_get_info(struct win *win, struct info **info_used)
{
    *info_used = info_create();
    lane_lock(win->lane);
    for (int i = 0; i < LENGTH_OF(standard_hints); i++) {
        const char *value = info_get(win->hints, standard_hints[i].key);
        if (value || standard_hints[i].initial)
            info_set(*info_used, standard_hints[i].key, value ? value : standard_hints[i].initial);
    }
    info_report_memory_kinds(*info_used, win->hints);
    lane_unlock(win->lane);
    return 0;
}

static struct attribute_value *predefined_attribute(struct win *win, int keyval)
{
    return keyval >= TN_WIN_BASE && keyval <= TN_WIN_MODEL ? &win->predefined[keyval - TN_WIN_BASE] : NULL;
}

static struct attribute_value int_attribute(int value)
{
    return (struct attribute_value){ATTRIBUTE_INT, value, value};
}

void window_describe(struct win *win, const struct info *info)
{
    const struct card *card = &win->cards[win->rank];
    *predefined_attribute(win, TN_WIN_BASE) =
        (struct attribute_value){ATTRIBUTE_POINTER, 0, (intptr_t)win->base};
    *predefined_attribute(win, TN_WIN_SIZE) = (struct attribute_value){ATTRIBUTE_AINT, 0, card->size};
    *predefined_attribute(win, TN_WIN_DISP_UNIT) = int_attribute((int)card->unit);
    *predefined_attribute(win, TN_WIN_CREATE_FLAVOR) = int_attribute(win->flavor);
    *predefined_attribute(win, TN_WIN_MODEL) = int_attribute(TN_WIN_UNIFIED);
    api_win_set_info(win, (struct info *)info);
}

int api_win_set_attr(struct win *win, int win_keyval, struct attribute_value attribute_val)
{
    return attribute_set(&win->scope.object, &win->attributes, win_keyval, attribute_val);
}

int api_win_get_attr(struct win *win, int win_keyval, const struct attribute_value **attribute_val, int *flag)
{
    const struct attribute_value *predefined = predefined_attribute(win, win_keyval);
    if (!predefined)
        return attribute_get(&win->scope.object, &win->attributes, win_keyval, attribute_val, flag);
    *attribute_val = predefined;
    *flag = true;
    return 0;
}

int api_win_delete_attr(struct win *win, int win_keyval)
{
    return attribute_delete(&win->scope.object, &win->attributes, win_keyval);
}

int api_win_set_name(struct win *win, const char *win_name)
{
    lane_lock(win->lane);
    object_rename(&win->name, win_name);
    lane_unlock(win->lane);
    return 0;
}

int api_win_get_name(struct win *win, char *win_name, int *resultlen)
{
    if (!win) {
        *resultlen = snprintf(win_name, TN_MAX_OBJECT_NAME, "MPI_WIN_NULL");
        return 0;
    }
    lane_lock(win->lane);
    *resultlen = snprintf(win_name, TN_MAX_OBJECT_NAME, "%s", win->name ? win->name : "");
    lane_unlock(win->lane);
    return 0;
}

int api_win_get_group(struct win *win, struct group **group)
{
    *group = group_retain(win->comm->group);
    return 0;
}

/* The lowest rank with memory that can be loaded and stored here, or else 0. */
static int first_shared_part(struct win *win)
{
    for (int rank = 0; rank < win->size; rank++)
        if (win->cards[rank].size > 0 && window_target(win, rank)->mapped)
            return rank;
    return 0;
}

int api_win_shared_query(struct win *win, int rank, int64_t *size, int64_t *disp_unit, void *baseptr)
{
    if (win->flavor == TN_WIN_FLAVOR_DYNAMIC)
        return fail(TN_ERR_RMA_FLAVOR, "a dynamic window has no memory of its own to query");
    if (rank == TN_PROC_NULL)
        rank = first_shared_part(win);
    if (!window_has_rank(win, rank))
        return window_fail_rank(win, rank);
    const struct target *target = window_target(win, rank);
    if (!target->mapped && win->flavor == TN_WIN_FLAVOR_SHARED)
        return fail(TN_ERR_NO_MEM, "cannot map rank %d's part of the window", rank);
    win->lends_addresses = true;
    *size = target->mapped ? target->size : 0;
    *disp_unit = target->unit;
    *(void **)baseptr = target->base;
    return 0;
}
