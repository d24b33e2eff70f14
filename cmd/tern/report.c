/* `tern report`: reads a trace's folder, prints the findings, and writes the page and the exports. */
#include "command.h"
#include "report/outputs.h"

#include "base/clock.h"
#include "base/error.h"
#include "tool/source_line.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINE_WIDTH = 100
};

/* The rank that a file's name gives, or -1 if it is not a trace's. */
static int rank_named(const char *name)
{
    if (fnmatch("rank[0-9]*-[0-9]*.trace", name, 0) != 0)
        return -1;
    return (int)smaller(strtoll(name + strlen("rank"), NULL, 10), INT32_MAX);
}

static int is_trace_file(const struct dirent *entry)
{
    return rank_named(entry->d_name) >= 0;
}

static struct file_contents map_file(const char *folder, const char *name)
{
    char *path = format_text("%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        command_fail("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        command_fail("%s is not a regular file", path);
    const void *data = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, file, 0) : NULL;
    if (data == MAP_FAILED)
        command_fail("cannot read %s: %s", path, strerror(errno));
    close(file);
    return (struct file_contents){path, data, status.st_size};
}

static void read_rank(struct trace *trace, const char *folder, struct dirent *const entries[], int count)
{
    struct file_contents *files = NEW_ARRAY(struct file_contents, count);
    /* Notes come last, so that in a running job they name all that the records do. */
    for (int i = count - 1; i >= 0; i--)
        files[i] = map_file(folder, entries[i]->d_name);
    int error = trace_add_rank(trace, files, count);
    if (error)
        command_fail("%s", failure_text(error));
    for (int i = 0; i < count; i++) {
        if (files[i].data)
            munmap((void *)files[i].data, files[i].bytes);
        free((void *)files[i].name);
    }
    free(files);
}

static bool find_line(const char *module, uintptr_t address, char *text, int capacity)
{
    struct stat status;
    return stat(module, &status) == 0 && S_ISREG(status.st_mode) &&
           source_find_line(module, address, text, capacity);
}

static void read_folder(struct trace *trace, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_trace_file, versionsort);
    if (count < 0)
        command_fail("cannot read the folder %s: %s", folder, strerror(errno));
    if (count == 0)
        command_fail("%s holds no trace; `mpiexec --trace %s ...` makes one", folder, folder);
    trace->find_line = find_line;
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && rank_named(entries[end]->d_name) == rank_named(entries[first]->d_name))
            end++;
        read_rank(trace, folder, entries + first, end - first);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
    trace_link(trace);
}

static void print_wrapped(const char *lead, const char *text)
{
    int column = printf("   %s", lead);
    for (bool is_first = true; *text; is_first = false) {
        int length = (int)strcspn(text, " ");
        if (!is_first)
            column = column + 1 + length > LINE_WIDTH ? printf("\n   ") - 1 : column + printf(" ");
        column += printf("%.*s", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_findings(const struct findings *findings)
{
    const struct trace *trace = findings->trace;
    int64_t calls = 0;
    int64_t messages = 0;
    EACH(site, trace->sites)
        calls += site->calls;
    for (int rank = 0; rank < trace->size; rank++)
        messages += trace->ranks[rank].sends.count;
    printf("%s on %d rank%s ran for %s after MPI_Init, with %" PRId64 " calls and %" PRId64 " message%s.\n",
           trace->program ? trace->program : "The program", trace->size, trace->size == 1 ? "" : "s",
           units_time((double)(trace->run_end - trace->run_start)).text, calls, messages,
           messages == 1 ? "" : "s");
    EACH(finding, findings->list) {
        printf("\n%d. %s\n", (int)(finding - findings->list.items) + 1, finding->title);
        print_wrapped("", finding->text);
        print_wrapped("Remedy: ", finding->remedy);
    }
    if (findings->list.count)
        putchar('\n');
    else
        printf("No findings: nothing that Tern looks for cost a rank %d%% of the run.\n", NOTABLE_PERCENT);
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        command_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

static void finish(FILE *file, const char *path)
{
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        command_fail("cannot write %s: %s", path, strerror(errno));
    printf("Wrote %s\n", path);
}

static int64_t parse_time(const char *text)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"", SECOND}, {"s", SECOND}, {"ms", MILLISECOND}, {"us", MICROSECOND}, {"ns", 1}};
    char *unit;
    double value = strtod(text, &unit);
    for (int i = 0; i < LENGTH_OF(units) && unit != text && value >= 0; i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 &&
            value * (double)units[i].nanoseconds < 1e18)
            return (int64_t)(value * (double)units[i].nanoseconds);
    command_misused("\"%s\" is not a time such as 1.5s or 200ms", text);
}

struct choices {
    const char *folder, *page, *perfetto, *otf2;
    struct span span;
};

static struct choices parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"html", required_argument, NULL, 'H'}, {"perfetto", required_argument, NULL, 'p'},
        {"otf2", required_argument, NULL, 'o'}, {"from", required_argument, NULL, 'f'},
        {"to", required_argument, NULL, 't'},   {0}};
    struct choices choices = {.span = {0, INT64_MAX}};
    for (int option; (option = command_option(argc, argv, "", options)) != -1;) {
        if (option == 'f' || option == 't')
            *(option == 'f' ? &choices.span.from : &choices.span.to) = parse_time(optarg);
        else
            *(option == 'H' ? &choices.page : option == 'p' ? &choices.perfetto : &choices.otf2) = optarg;
    }
    if (argc == optind)
        command_misused("name the folder that was given to `mpiexec --trace`");
    if (argc > optind + 1)
        command_misused("unexpected argument \"%s\"", argv[optind + 1]);
    if (choices.span.from >= choices.span.to)
        command_misused("--from must be before --to");
    choices.folder = argv[optind];
    return choices;
}

static void refuse_earlier_archive(const char *folder)
{
    char *anchor = format_text("%s/traces.otf2", folder);
    if (access(anchor, F_OK) == 0)
        command_fail("%s already holds an OTF2 archive; remove it, or give --otf2 another folder", folder);
    free(anchor);
}

static void write_outputs(const struct choices *choices, const struct findings *findings)
{
    char *page = choices->page ? copy_of_text(choices->page) : format_text("%s/report.html", choices->folder);
    FILE *file = create(page);
    page_write(file, findings, choices->span);
    finish(file, page);
    free(page);
    if (choices->perfetto) {
        file = create(choices->perfetto);
        perfetto_write(file, findings->trace, choices->span);
        finish(file, choices->perfetto);
    }
    if (choices->otf2) {
        int error = otf2_write(choices->otf2, findings->trace, choices->span);
        if (error)
            command_fail("%s", failure_text(error));
        printf("Wrote %s/traces.otf2\n", choices->otf2);
    }
}

static int report_main(int argc, char **argv)
{
    struct choices choices = parse_arguments(argc, argv);
    if (choices.otf2)
        refuse_earlier_archive(choices.otf2);
    struct trace trace = {0};
    read_folder(&trace, choices.folder);
    if (choices.span.from > trace.end)
        command_fail("--from is past the end of the trace, which lasts %s",
                     units_time((double)trace.end).text);
    choices.span.to = smaller(choices.span.to, trace.end);
    struct findings findings = findings_make(&trace);
    print_findings(&findings);
    fflush(stdout);
    write_outputs(&choices, &findings);
    findings_free(&findings);
    trace_free(&trace);
    return 0;
}

const struct command report_command = {
    .name = "report",
    .summary = "explain where the time went in a trace",
    .usage = "usage: tern report [OPTION...] FOLDER\n"
             "Reads the trace that `mpiexec --trace FOLDER` made, even of a job that crashed or hangs. "
             "Prints what\n"
             "cost time, with its place in the source and a remedy, and writes FOLDER/report.html, one page "
             "with a\n"
             "timeline and charts that needs no network.\n"
             "\n"
             "  --html FILE       write the page there instead\n"
             "  --perfetto FILE   also write trace-event JSON, for Perfetto\n"
             "  --otf2 FOLDER     also write an OTF2 archive, for Vampir and ViTE\n"
             "  --from TIME       start the timeline and the exports there, as in 1.5s or 200ms\n"
             "  --to TIME         end them there; a short span shows every call of a long trace\n",
    .main = report_main,
};
