/* Unwinds stacks with libdw. Frames inside MPI are left out, so that ranks in the same call merge. */
#include "stacks.h"

#include "base/memory.h"
#include "base/ranges.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <string.h>

enum {
    DEPTH_LIMIT = 128
};

struct node {
    char *label;
    struct node *children, *sibling;
    int *ranks;
    int rank_count;
};

struct unwinding {
    struct node *root;
    Dwfl *process;
    int rank, depth, threads;
    char *labels[DEPTH_LIMIT]; /* innermost first */
    bool is_helper;
};

static char *label_of(Dwfl_Module *module, const char *function, Dwarf_Addr address)
{
    Dwfl_Line *line = module ? dwfl_module_getsrc(module, address) : NULL;
    int number = 0;
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    if (function && file)
        return format_text("%s at %s:%d", function, basename(file), number);
    const char *library = module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : "?";
    return format_text("%s in %s", function ? function : "?", basename(library));
}

static void forget_frames(struct unwinding *unwinding)
{
    while (unwinding->depth)
        free(unwinding->labels[--unwinding->depth]);
}

static int take_frame(Dwfl_Frame *frame, void *argument)
{
    struct unwinding *unwinding = argument;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    address -= !is_exact;
    Dwfl_Module *module = dwfl_addrmodule(unwinding->process, address);
    const char *function = module ? dwfl_module_addrname(module, address) : NULL;
    unwinding->is_helper |= function && strncmp(function, "helper_run", strlen("helper_run")) == 0;
    const char *call = function && function[0] == 'P' ? function + 1 : function;
    bool enters_mpi = call && strncmp(call, "MPI_", strlen("MPI_")) == 0;
    if (enters_mpi)
        forget_frames(unwinding);
    unwinding->labels[unwinding->depth++] =
        enters_mpi ? copy_of_text(call) : label_of(module, function, address);
    bool is_outermost = function && strcmp(function, "main") == 0;
    return is_outermost || unwinding->depth == DEPTH_LIMIT ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static struct node *enter(struct node *parent, const char *label, int rank)
{
    struct node **place = &parent->children;
    while (*place && strcmp((*place)->label, label) != 0)
        place = &(*place)->sibling;
    if (!*place) {
        *place = NEW(struct node);
        (*place)->label = copy_of_text(label);
    }
    struct node *node = *place;
    if (!node->rank_count || node->ranks[node->rank_count - 1] != rank) {
        node->ranks = reallocate(node->ranks, (node->rank_count + 1) * (int64_t)sizeof rank);
        node->ranks[node->rank_count++] = rank;
    }
    return node;
}

static int take_thread(Dwfl_Thread *thread, void *argument)
{
    struct unwinding *unwinding = argument;
    unwinding->is_helper = false;
    dwfl_thread_getframes(thread, take_frame, unwinding);
    struct node *node = unwinding->root;
    for (int i = unwinding->depth - 1; i >= 0 && !unwinding->is_helper; i--)
        node = enter(node, unwinding->labels[i], unwinding->rank);
    unwinding->threads += unwinding->depth > 0;
    forget_frames(unwinding);
    return DWARF_CB_OK;
}

static void take_process(struct node *root, int rank, int pid)
{
    /* The standard search for debug files may ask a server on the network. */
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    unsetenv("DEBUGINFOD_URLS");
    struct unwinding unwinding = {.root = root, .process = dwfl_begin(&callbacks), .rank = rank};
    if (dwfl_linux_proc_report(unwinding.process, pid) == 0 &&
        dwfl_report_end(unwinding.process, NULL, NULL) == 0 &&
        dwfl_linux_proc_attach(unwinding.process, pid, false) == 0)
        dwfl_getthreads(unwinding.process, take_thread, &unwinding);
    if (!unwinding.threads)
        enter(root, "(no trace: it has ended, is being debugged, or ptrace is restricted)", rank);
    dwfl_end(unwinding.process);
}

static void print_and_free(struct node *node, int depth, int parent_ranks)
{
    while (node) {
        printf("  %*s%s", 2 * depth, "", node->label);
        if (node->rank_count != parent_ranks) {
            fputs("  [", stdout);
            ranges_print_ranks(stdout, node->ranks, node->rank_count);
            fputs("]", stdout);
        }
        putchar('\n');
        print_and_free(node->children, depth + 1, node->rank_count);
        struct node *next = node->sibling;
        free(node->label);
        free(node->ranks);
        free(node);
        node = next;
    }
}

void stacks_print(const struct shm_rank ranks[], int count)
{
    struct node root = {0};
    for (int i = 0; i < count; i++)
        if (ranks[i].pid)
            take_process(&root, ranks[i].rank, ranks[i].pid);
    print_and_free(root.children, 0, 0);
}
