/* Reads and reports a file's hints. */
#include "api/bodies.h"
#include "coll/coll.h"
#include "comm/info.h"
#include "core/process.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    /* A window of this size is still in the cache when it is written out. */
    LEAST_DEFAULT_WINDOW = 512 << 10,
    LARGEST_WINDOW = 1 << 30,
    AGGREGATORS_PER_HOST = 4
};

static const char *const aggregation_names[] = {"automatic", "enable", "disable"};

static void read_number(const struct info *info, const char *key, int64_t *value)
{
    int64_t given = info_get_number(info, key, 0);
    if (given > 0)
        *value = smaller(given, LARGEST_WINDOW);
}

static void read_aggregation(const struct info *info, const char *key, enum aggregation *value)
{
    bool buffering = info_get_switch(info, "collective_buffering", true);
    if (!buffering || (*value == AGGREGATE_NEVER && info_get_switch(info, "collective_buffering", false)))
        *value = buffering ? AGGREGATE_AUTOMATICALLY : AGGREGATE_NEVER;
    char word[16];
    const char *text = info_get(info, key);
    if (!text || sscanf(text, "%15s", word) != 1)
        return;
    for (int i = 0; i < LENGTH_OF(aggregation_names); i++)
        if (strcasecmp(word, aggregation_names[i]) == 0)
            *value = i;
}

static int64_t default_aggregators(const struct comm *comm)
{
    int64_t local = 1;
    for (int rank = 1; rank < comm->size; rank++)
        local += process_is_local(group_process(comm->group, rank));
    return AGGREGATORS_PER_HOST * ((comm->size + local - 1) / local);
}

static void derive(struct hints *hints, const struct file *file)
{
    struct stat status;
    int64_t unit = hints->striping_unit ? hints->striping_unit : hints->block_size;
    /* Parallel file systems report their stripe or block here. */
    if (!unit)
        unit = fstat(file->descriptor, &status) == 0 ? larger(status.st_blksize, 1) : PAGE_BYTES;
    int64_t window = hints->buffer_size ? hints->buffer_size : larger(unit, LEAST_DEFAULT_WINDOW);
    hints->window_bytes = window < unit ? window : window / unit * unit;
    int64_t wanted = hints->nodes ? hints->nodes : hints->striping_factor;
    hints->aggregators = (int)smaller(wanted ? wanted : default_aggregators(file->comm), file->comm->size);
}

int hints_apply(struct file *file, const struct info *info)
{
    struct hints *hints = &file->hints;
    int64_t window_bytes = hints->window_bytes;
    if (file->comm->rank == 0) {
        read_number(info, "cb_buffer_size", &hints->buffer_size);
        read_number(info, "cb_block_size", &hints->block_size);
        read_number(info, "cb_nodes", &hints->nodes);
        read_number(info, "striping_unit", &hints->striping_unit);
        read_number(info, "striping_factor", &hints->striping_factor);
        read_aggregation(info, "romio_cb_read", &hints->reads);
        read_aggregation(info, "romio_cb_write", &hints->writes);
        hints->sync_on_close = info_get_switch(info, "tern_sync_on_close", hints->sync_on_close);
        derive(hints, file);
    }
    int error = coll_broadcast(file->comm, hints, sizeof *hints, 0, NULL);
    if (hints->window_bytes != window_bytes) {
        free(file->window);
        file->window = NULL;
    }
    return error;
}

int api_file_set_info(struct file *file, struct info *info)
{
    int error = file_settle(file);
    return error ? error : hints_apply(file, info);
}

static void report_number(struct info *info, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    if (value)
        info_set(info, key, text);
}

int api_file_get_info(struct file *file, struct info **result)
{
    const struct hints *hints = &file->hints;
    struct info *info = *result = info_copy(file->memory_kinds);
    if (strlen(file->name) < TN_MAX_INFO_VAL)
        info_set(info, "filename", file->name);
    info_set(info, "collective_buffering",
             hints->reads == AGGREGATE_NEVER && hints->writes == AGGREGATE_NEVER ? "false" : "true");
    report_number(info, "cb_buffer_size", hints->window_bytes);
    report_number(info, "cb_block_size", hints->block_size);
    report_number(info, "cb_nodes", hints->aggregators);
    report_number(info, "striping_unit", hints->striping_unit);
    report_number(info, "striping_factor", hints->striping_factor);
    info_set(info, "romio_cb_read", aggregation_names[hints->reads]);
    info_set(info, "romio_cb_write", aggregation_names[hints->writes]);
    info_set(info, "tern_sync_on_close", hints->sync_on_close ? "true" : "false");
    return TN_SUCCESS;
}
