/* Makes a plan: decides which host each rank runs on. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/cores.h"
#include "mpiexec/plan.h"
#include "mpiexec/tree.h"

#include <search.h>
#include <string.h>
#include <unistd.h>

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(a, b);
}

static void keep_name(UNUSED void *name)
{
}

/* For each entry, whether an earlier one has its name. Free the result. */
static bool *find_repeats(const struct hosts *hosts)
{
    bool *repeats = NEW_ARRAY(bool, hosts->count);
    void *seen = NULL;
    for (int i = 0; i < hosts->count; i++) {
        char **first = tsearch(hosts->items[i].name, &seen, compare_names);
        repeats[i] = first && *first != hosts->items[i].name;
    }
    tdestroy(seen, keep_name);
    return repeats;
}

/* The slots of each entry, when `count` ranks are wanted (0 if that is open). Free the result. */
static int *slots_of(const struct hosts *hosts, const struct request *request, int count)
{
    int *slots = NEW_ARRAY(int, hosts->count);
    bool *repeats = find_repeats(hosts);
    /* Naming a host twice gives it two slots, so that too is a count. */
    bool spread = count > 0;
    for (int i = 0; i < hosts->count; i++)
        spread &= hosts->items[i].slots == 0 && !repeats[i];
    for (int i = 0; i < hosts->count; i++) {
        if (request->ranks_per_host)
            slots[i] = repeats[i] ? 0 : request->ranks_per_host;
        else if (spread)
            slots[i] = count / hosts->count + (i < count % hosts->count);
        else
            slots[i] = (int)larger(hosts->items[i].slots, 1);
    }
    free(repeats);
    return slots;
}

static int total_slots(const struct hosts *hosts, const struct request *request)
{
    if (hosts->count == 0 && request->ranks_per_host)
        return request->ranks_per_host;
    if (hosts->count == 0) {
        struct processors allowed = processors_allowed();
        return (int)larger(processors_usable(&allowed) / larger(request->placement.cores_per_rank, 1), 1);
    }
    int *slots = slots_of(hosts, request, 0);
    int64_t total = 0;
    for (int i = 0; i < hosts->count; i++)
        total += slots[i];
    free(slots);
    return (int)smaller(total, RANK_LIMIT + 1);
}

/* Fills the entries' slots, each entry in full or one slot at a time, and starts again when all are full.
 * Returns the entry of each rank. */
static int *deal(const int slots[], int entry_count, bool one_at_a_time, int count)
{
    int *entries = NEW_ARRAY(int, count);
    int dealt = 0;
    for (int pass = 0; dealt < count;) {
        int before = dealt;
        for (int entry = 0; entry < entry_count; entry++) {
            for (int turns = one_at_a_time ? pass < slots[entry] : slots[entry]; turns > 0 && dealt < count;
                 turns--)
                entries[dealt++] = entry;
        }
        pass = dealt > before ? pass + 1 : 0;
    }
    return entries;
}

/* The nodes of `count` ranks that come after `running` others. With no hosts they are all here. */
static int *choose_nodes(const struct hosts *hosts, const struct request *request, int running, int count)
{
    int *nodes = NEW_ARRAY(int, count);
    if (hosts->count == 0)
        return nodes;
    int *slots = slots_of(hosts, request, running ? 0 : count);
    int *entries = deal(slots, hosts->count, request->by_host, running + count);
    for (int i = 0; i < count; i++) {
        bool same = i > 0 && entries[running + i] == entries[running + i - 1];
        nodes[i] = same ? nodes[i - 1] : tree_node_of(hosts->items[entries[running + i]].name);
    }
    free(slots);
    free(entries);
    return nodes;
}

/* Applications that have no hosts of their own share the pool, as one run of ranks. */
static void map_ranks(struct plan *plan, const struct hosts *pool, int running)
{
    const struct request *request = &plan->request;
    int pooled = 0;
    for (int i = 0; i < request->application_count; i++)
        pooled += request->applications[i].hosts.count ? 0 : request->applications[i].count;
    int *pool_nodes = choose_nodes(pool, request, running, pooled);

    plan->node_of = NEW_ARRAY(int, plan->size);
    for (int i = 0, rank = 0, taken = 0; i < request->application_count; i++) {
        const struct application *application = &request->applications[i];
        int *own_nodes = application->hosts.count
                             ? choose_nodes(&application->hosts, request, 0, application->count)
                             : NULL;
        for (int k = 0; k < application->count; k++)
            plan->node_of[rank++] = own_nodes ? own_nodes[k] : pool_nodes[taken++];
        free(own_nodes);
    }
    free(pool_nodes);
}

/* Which part of its node each rank is in, by TERN_FAKE_HOSTS. Returns NULL for a wrong layout. */
static int *fake_parts(int size, int *part_count)
{
    int *slots = NEW_ARRAY(int, (int64_t)strlen(settings.fake_hosts) + size);
    char *layout = copy_of_text(settings.fake_hosts);
    int count = 0;
    bool valid = true;
    for (char *rest = layout; rest; count++) {
        slots[count] = positive_number(strsep(&rest, ","));
        valid &= slots[count] > 0;
    }
    if (valid && count == 1) {
        count = (int)smaller(slots[0], size);
        for (int part = 0; part < count; part++)
            slots[part] = size / count + (part < size % count);
    }
    int *parts = valid ? deal(slots, count, false, size) : NULL;
    *part_count = count;
    free(layout);
    free(slots);
    return parts;
}

/* Hosts are numbered in order of their lowest rank. */
static int number_hosts(struct plan *plan)
{
    int part_count = 1;
    int *parts = *settings.fake_hosts ? fake_parts(plan->size, &part_count) : NEW_ARRAY(int, plan->size);
    if (!parts)
        return fail(TN_ERR_ARG,
                    "TERN_FAKE_HOSTS is \"%s\"; give a count such as 3, or ranks per host such as 2,1,3",
                    settings.fake_hosts);
    int64_t node_count = 0;
    for (int rank = 0; rank < plan->size; rank++)
        node_count = larger(node_count, plan->node_of[rank] + 1);
    int *numbers = NEW_ARRAY(int, node_count *part_count); /* plus one */
    plan->host_of = NEW_ARRAY(int, plan->size);
    for (int rank = 0; rank < plan->size; rank++) {
        int *number = &numbers[(int64_t)plan->node_of[rank] * part_count + parts[rank]];
        if (!*number) {
            const char *name = tree_host_of(plan->node_of[rank]);
            texts_adopt(&plan->host_names,
                        part_count > 1 ? format_text("%s-%d", name, parts[rank]) : copy_of_text(name));
            *number = plan->host_names.count;
        }
        plan->host_of[rank] = *number - 1;
    }
    free(numbers);
    free(parts);
    return 0;
}

static int count_ranks(struct plan *plan, const struct hosts *pool)
{
    struct request *request = &plan->request;
    int pool_slots = total_slots(pool, request);
    int64_t size = 0;
    for (int i = 0; i < request->application_count; i++) {
        struct application *application = &request->applications[i];
        if (application->count == 0 && !request->parent_port) {
            int fair_share = request->application_count > 1 ? 1 : pool_slots;
            application->count =
                application->hosts.count ? total_slots(&application->hosts, request) : fair_share;
        }
        size += application->count;
    }
    if (size < 1 || size > RANK_LIMIT)
        return fail(TN_ERR_ARG, "a job must have from 1 to %d ranks, and this one has %s", RANK_LIMIT,
                    size ? "more" : "none");
    plan->size = (int)size;
    if (!request->universe_size)
        request->universe_size = (int)larger(pool_slots, size);
    return 0;
}

int plan_make(struct plan *plan, struct request request, const struct hosts *pool, int running)
{
    *plan = (struct plan){.request = request};
    if (getentropy(&plan->id, sizeof plan->id) != 0 || getentropy(plan->secret, sizeof plan->secret) != 0)
        return fail(TN_ERR_OTHER, "cannot draw random bytes for the job's secret: %m");
    int error = count_ranks(plan, pool);
    if (error)
        return error;
    /* A spawned job's universe holds at least its parents and itself. */
    if (request.parent_port)
        plan->request.universe_size = (int)larger(plan->request.universe_size, running + plan->size);
    texts_add_all(&plan->environment, environ);
    map_ranks(plan, pool, running);
    return number_hosts(plan);
}
