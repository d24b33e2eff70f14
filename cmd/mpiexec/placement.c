/* By default the allowed cores are cut into one share a rank. The shares cover all cores, so threads have
 * room, and the kernel can keep two jobs apart. Where a user binds ranks to less than their share, each
 * claims its unit with an abstract socket, and another job passes over the units that are claimed. */
#include "mpiexec/placement.h"

#include "base/memory.h"
#include "boot/local_socket.h"
#include "mpiexec/messages.h"
#include "mpiexec/topology.h"
#include "mpiexec/tree.h"

#include <errno.h>
#include <unistd.h>

enum {
    FEW_PROCESSORS = 4
};

static void add_groups(struct processors *mask, const struct groups *groups, int first, int end)
{
    for (int i = groups->starts[first]; i < groups->starts[end]; i++)
        processors_add(mask, groups->processors[i]);
}

/* With more ranks than groups, neighbouring ranks share one. */
static void share_out(struct processors masks[], int count, const struct groups *groups)
{
    for (int64_t rank = 0; rank < count; rank++) {
        int first = (int)(rank * groups->count / count);
        int end = (int)((rank + 1) * groups->count / count);
        add_groups(&masks[rank], groups, first, (int)larger(end, first + 1));
    }
}

/* The claim lasts as long as this process. */
static bool claim(const struct groups *groups, int group)
{
    char name[32];
    snprintf(name, sizeof name, "tern-processor-%d", groups->processors[groups->starts[group]]);
    return local_listen(name, 0) >= 0 || errno != EADDRINUSE;
}

/* Gives each rank `width` groups: free ones, and only when those run out, ones that other jobs have. */
static void pack(struct processors masks[], int count, const struct groups *groups, int width)
{
    int wanted = count * width;
    bool *chosen = NEW_ARRAY(bool, groups->count);
    for (int pass = 0; pass < 2; pass++) {
        for (int group = 0; group < groups->count && wanted > 0; group++) {
            if (!chosen[group] && (pass == 1 || claim(groups, group))) {
                chosen[group] = true;
                wanted--;
            }
        }
    }
    for (int group = 0, given = 0; group < groups->count; group++) {
        if (chosen[group])
            add_groups(&masks[given++ / width], groups, group, group + 1);
    }
    free(chosen);
}

static struct groups groups_for_shares(const struct processors *allowed, int count)
{
    /* With a rank on each of so few processors, the topology could change only their order. */
    if (count >= processors_count(allowed) && processors_count(allowed) <= FEW_PROCESSORS)
        return topology_flat(allowed);
    struct groups cores = topology_groups(allowed, BIND_CORE);
    if (count > cores.count) {
        cores.count = cores.starts[cores.count];
        for (int thread = 0; thread <= cores.count; thread++)
            cores.starts[thread] = thread;
    }
    return cores;
}

struct processors *placement_make(const struct placement *placement, const struct processors *allowed,
                                  int count)
{
    enum binding binding = placement->binding;
    if (placement->cores_per_rank && binding != BIND_NONE && binding != BIND_THREAD)
        binding = BIND_CORE;
    if (binding == BIND_NONE || (binding == BIND_SHARE && count == 1))
        return NULL;
    struct groups groups =
        binding == BIND_SHARE ? groups_for_shares(allowed, count) : topology_groups(allowed, binding);
    struct processors *masks = NEW_ARRAY(struct processors, count);
    int width = (int)larger(placement->cores_per_rank, 1);
    if (binding != BIND_SHARE && (int64_t)count * width <= groups.count)
        pack(masks, count, &groups, width);
    else
        share_out(masks, count, &groups);
    groups_free(&groups);
    return masks;
}

bool placement_is_loose(const struct placement *placement, const struct processors *allowed, int count)
{
    return placement->binding == BIND_SHARE && !placement->cores_per_rank &&
           count > processors_count(allowed);
}

void placement_report(int rank, const struct processors *processors)
{
    char *text = NULL;
    size_t length = 0;
    FILE *line = open_memstream(&text, &length);
    if (!line)
        return;
    fprintf(line, "mpiexec: rank %d on %s runs on processors", rank, own_host);
    char separator = ' ';
    for (int first = 0; first < PROCESSOR_LIMIT; first++) {
        if (!processors_contain(processors, first))
            continue;
        int last = first;
        while (processors_contain(processors, last + 1))
            last++;
        fprintf(line, last > first ? "%c%d-%d" : "%c%d", separator, first, last);
        separator = ',';
        first = last;
    }
    fputc('\n', line);
    fclose(line);
    struct frame frame = FRAME(HEAD_OUTPUT, 0, NO_RANK, STDERR_FILENO, true);
    frame_put_bytes(&frame, text, (int64_t)length);
    tree_send(TO_HEAD, frame);
    free(text);
}
