/* One table holds the flags, under the names that Open MPI, MPICH and Intel MPI give them, and makes the
 * help. One dash and two are the same, and a value may follow "=". */
#include "mpiexec/options.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "mpiexec/topology.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_BYTES = 64
};

struct parser {
    struct options *options;
    struct application *application;
    const char *flag; /* as it was typed */
    const char *values[2];
    char **next;
};

struct flag {
    const char *names;
    const char *values; /* a word for each */
    int (*apply)(struct parser *parser);
    const char *meaning; /* NULL keeps it out of the help */
};

static int take_count(const struct parser *parser, const char *text, int *count)
{
    *count = positive_number(text);
    return *count ? 0 : fail(TN_ERR_ARG, "%s needs a whole number above 0, not \"%s\"", parser->flag, text);
}

static int set_ranks(struct parser *parser)
{
    return take_count(parser, parser->values[0], &parser->application->count);
}

static int set_ranks_per_host(struct parser *parser)
{
    return take_count(parser, parser->values[0], &parser->options->request.ranks_per_host);
}

static int set_one_per_host(struct parser *parser)
{
    parser->options->request.ranks_per_host = 1;
    return 0;
}

static int set_timeout(struct parser *parser)
{
    parser->options->timeout_seconds = 0;
    return strcmp(parser->values[0], "0") == 0
               ? 0
               : take_count(parser, parser->values[0], &parser->options->timeout_seconds);
}

static int set_universe_size(struct parser *parser)
{
    return take_count(parser, parser->values[0], &parser->options->request.universe_size);
}

static int set_cores_per_rank(struct parser *parser)
{
    return take_count(parser, parser->values[0], &parser->options->request.placement.cores_per_rank);
}

static int add_own_hosts(struct parser *parser)
{
    return hosts_parse_list(&parser->application->hosts, parser->values[0]);
}

static int add_job_hosts(struct parser *parser)
{
    return hosts_parse_list(&parser->options->hosts, parser->values[0]);
}

static int add_hostfile(struct parser *parser)
{
    return hosts_read_file(&parser->options->hosts, parser->values[0]);
}

static int set_directory(struct parser *parser)
{
    parser->application->directory = parser->values[0];
    return 0;
}

static int set_path(struct parser *parser)
{
    parser->application->path = parser->values[0];
    return 0;
}

/* NAME=VALUE, or NAME and then VALUE. */
static int take_variable(struct parser *parser, struct texts *variables)
{
    const char *name = parser->values[0];
    if (!*name || *name == '=')
        return fail(TN_ERR_ARG, "%s needs the name of a variable", parser->flag);
    if (strchr(name, '='))
        texts_add(variables, name);
    else if (*parser->next)
        texts_adopt(variables, format_text("%s=%s", name, *parser->next++));
    else
        return fail(TN_ERR_ARG, "%s %s needs a value", parser->flag, name);
    return 0;
}

static int set_own_variable(struct parser *parser)
{
    return take_variable(parser, &parser->application->environment);
}

static int set_job_variable(struct parser *parser)
{
    static struct texts variables;
    int error = take_variable(parser, &variables);
    texts_export(&variables);
    return error;
}

/* A name alone asks for what happens anyway. Before the first program, the flag is for all of them. */
static int export_variable(struct parser *parser)
{
    if (!strchr(parser->values[0], '='))
        return 0;
    return parser->options->request.application_count == 1 ? set_job_variable(parser)
                                                           : set_own_variable(parser);
}

/* The binding that the first `length` letters name, or BINDING_KINDS. */
static enum binding binding_named(const char *word, size_t length)
{
    static const struct {
        const char *name;
        enum binding binding;
    } units[] = {{"share", BIND_SHARE},    {"none", BIND_NONE},    {"hwthread", BIND_THREAD},
                 {"core", BIND_CORE},      {"l1cache", BIND_CORE}, {"l2cache", BIND_CORE},
                 {"l3cache", BIND_CACHE},  {"numa", BIND_NUMA},    {"socket", BIND_PACKAGE},
                 {"package", BIND_PACKAGE}};
    for (int i = 0; i < LENGTH_OF(units); i++) {
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, word, length) == 0)
            return units[i].binding;
    }
    return BINDING_KINDS;
}

static int set_binding(struct parser *parser)
{
    struct placement *placement = &parser->options->request.placement;
    const char *value = parser->values[0];
    size_t length = strcspn(value, ":");
    placement->binding = binding_named(value, length);
    if (placement->binding == BINDING_KINDS)
        return fail(TN_ERR_ARG, "%s takes share, none, hwthread, core, l3cache, numa or package, not \"%s\"",
                    parser->flag, value);
    if (value[length] && placement->binding <= BIND_CORE && positive_number(value + length + 1))
        placement->cores_per_rank = positive_number(value + length + 1);
    return 0;
}

/* Other hosts are taken to have as many of the unit as this one. */
static int take_ranks_per_unit(struct parser *parser, const char *count, const char *unit)
{
    struct request *request = &parser->options->request;
    enum binding binding = unit ? binding_named(unit, strlen(unit)) : BIND_NONE;
    if (binding < BIND_THREAD || (binding == BINDING_KINDS && strcasecmp(unit, "node") != 0))
        return fail(TN_ERR_ARG, "%s takes ppr:COUNT:UNIT, with node, package, numa or core", parser->flag);
    int error = take_count(parser, count, &request->ranks_per_host);
    if (error || binding == BINDING_KINDS)
        return error;
    struct processors allowed = processors_allowed();
    struct groups units = topology_groups(&allowed, binding);
    request->ranks_per_host = (int)smaller((int64_t)request->ranks_per_host * units.count, RANK_LIMIT);
    groups_free(&units);
    return 0;
}

static int take_mapping_word(struct parser *parser, const char *word, char **rest)
{
    struct request *request = &parser->options->request;
    if (strcasecmp(word, "node") == 0) {
        request->by_host = true;
    } else if (strncasecmp(word, "pe=", 3) == 0) {
        return take_count(parser, word + 3, &request->placement.cores_per_rank);
    } else if (strcasecmp(word, "ppr") == 0) {
        const char *count = strsep(rest, ":");
        return take_ranks_per_unit(parser, count, strsep(rest, ":"));
    } else if (*word && binding_named(word, strlen(word)) == BINDING_KINDS && strcasecmp(word, "slot") != 0 &&
               strcasecmp(word, "span") != 0 && !strcasestr(word, "oversubscribe")) {
        return fail(TN_ERR_ARG,
                    "%s takes slot, node, core, numa, package, ppr:COUNT:UNIT and PE=COUNT, not \"%s\"",
                    parser->flag, word);
    }
    return 0;
}

static int set_mapping(struct parser *parser)
{
    char *words = copy_of_text(parser->values[0]);
    int error = 0;
    for (char *rest = words; rest && !error;) {
        const char *word = strsep(&rest, ":,");
        error = take_mapping_word(parser, word, &rest);
    }
    free(words);
    return error;
}

static int set_by_host(struct parser *parser)
{
    parser->options->request.by_host = true;
    return 0;
}

static int report_bindings(struct parser *parser)
{
    parser->options->request.placement.report = true;
    return 0;
}

static int label_fully(struct parser *parser)
{
    parser->options->label = LABEL_FULL;
    return 0;
}

static int label_with_rank(struct parser *parser)
{
    parser->options->label = LABEL_RANK;
    return 0;
}

static int set_ssh(struct parser *parser)
{
    return setenv("TERN_SSH", parser->values[0], true);
}

static int set_interfaces(struct parser *parser)
{
    return setenv("TERN_INTERFACES", parser->values[0], true);
}

static int turn_on_profile(UNUSED struct parser *parser)
{
    return setenv("TERN_PROFILE", "on", true);
}

static int turn_on_trace(struct parser *parser)
{
    return setenv("TERN_TRACE", parser->values[0], true);
}

static int turn_on_check(UNUSED struct parser *parser)
{
    return setenv("TERN_CHECK", "on", true);
}

static int ignore(UNUSED struct parser *parser)
{
    return 0;
}

static int print_version(UNUSED struct parser *parser)
{
    puts("mpiexec (Tern MPI) " TERN_VERSION);
    exit(0);
}

static int print_help(struct parser *parser);

static const struct flag flags[] = {
    {"-n -np -c", "COUNT", set_ranks, "Run this many ranks (default: one a slot, or here one a processor)"},
    {"-host -H", "A,B:4", add_own_hosts, "Run this program on these hosts, with optional slots"},
    {"-hosts", "A,B:4", add_job_hosts, "Run all programs on these hosts"},
    {"-hostfile -machinefile -f", "FILE", add_hostfile,
     "Take hosts from lines of NAME, NAME:4 or NAME slots=4"},
    {"-ppn -N -npernode -perhost", "COUNT", set_ranks_per_host,
     "Put this many consecutive ranks on each host"},
    {"--map-by", "RULE", set_mapping, "node deals ranks to hosts in turn; also slot, ppr:2:node, slot:PE=4"},
    {"--bind-to", "UNIT", set_binding, "share (default), none, hwthread, core, l3cache, numa or package"},
    {"--cpus-per-rank --cpus-per-proc", "COUNT", set_cores_per_rank, "Bind each rank to this many cores"},
    {"--report-bindings", "", report_bindings, "Print each rank's host and processors"},
    {"-x", "NAME=VALUE", export_variable, "Set a variable; ranks get all of mpiexec's in any case"},
    {"-genv", "NAME [VALUE]", set_job_variable, "Set a variable for all programs"},
    {"-env", "NAME [VALUE]", set_own_variable, "Set a variable for this program"},
    {"-wdir -wd", "FOLDER", set_directory, "Run this program in this folder"},
    {"-path", "FOLDERS", set_path, "Look for this program here before PATH"},
    {"-l -prepend-rank", "", label_with_rank, "Start each line of output with [RANK]"},
    {"--tag-output", "", label_fully, "Start each line of output with [JOB,RANK]<STREAM>:"},
    {"--timeout", "SECONDS", set_timeout, "End the job after this long, with status 124"},
    {"-usize", "COUNT", set_universe_size, "Set MPI_UNIVERSE_SIZE"},
    {"--check", "", turn_on_check, "Check the program's use of MPI, at some cost in speed"},
    {"--profile", "", turn_on_profile, "Report where the time in MPI went"},
    {"--trace", "FOLDER", turn_on_trace, "Record every call in this folder"},
    {"--version -V", "", print_version, "Print the version"},
    {"--help -h", "", print_help, "Print this"},
    {"-pernode", "", set_one_per_host, NULL},
    {"-iface", "NAME", set_interfaces, NULL},
    {"-display-map -print-rank-map", "", report_bindings, NULL},
    {"-bynode -rr", "", set_by_host, NULL},
    {"-launcher-exec -bootstrap-exec", "PROGRAM", set_ssh, NULL},
    /* These ask for what Tern does anyway, or tune parts that only other MPIs have. */
    {"-oversubscribe -allow-run-as-root -use-hwthread-cpus -genvall -envall -byslot -q -quiet", "", ignore,
     NULL},
    {"-launcher -bootstrap -prefix -genvlist -envlist", "VALUE", ignore, NULL},
    {"-mca -gmca -prtemca -pmixmca", "NAME VALUE", ignore, NULL},
};

static int print_help(UNUSED struct parser *parser)
{
    puts("usage: mpiexec [FLAG...] PROGRAM [ARGUMENT...] [: [FLAG...] PROGRAM [ARGUMENT...]]...\n"
         "Runs an MPI job on Tern. Programs built for MPICH, Intel MPI or Open MPI run unchanged.\n");
    for (const struct flag *flag = flags; flag->meaning; flag++) {
        int width = printf("  %s %s", flag->names, flag->values);
        printf("%s%*s%s\n", width < 26 ? "" : "\n", width < 26 ? 26 - width : 26, "", flag->meaning);
    }
    puts("\n--oversubscribe, --allow-run-as-root and --mca are accepted, and never needed.\n"
         "\"tern info\" lists the TERN_* settings, and docs/running.md says more.");
    exit(0);
}

/* The flag of this name; or NULL, and then the spelling that is most like it. */
static const struct flag *find_flag(const char *name, char nearest[NAME_BYTES])
{
    int least = INT_MAX;
    for (const struct flag *flag = flags; flag < flags + LENGTH_OF(flags); flag++) {
        for (const char *next = flag->names; *next; next += strspn(next, " ")) {
            char spelling[NAME_BYTES];
            next += snprintf(spelling, sizeof spelling, "%.*s", (int)strcspn(next, " "), next);
            const char *known = spelling + strspn(spelling, "-");
            if (strcmp(known, name) == 0)
                return flag;
            int distance = spelling_distance(name, known);
            if (distance < least)
                memcpy(nearest, spelling, NAME_BYTES);
            least = (int)smaller(least, distance);
        }
    }
    return NULL;
}

static int parse_flag(struct parser *parser)
{
    parser->flag = *parser->next++;
    const char *name = parser->flag + (parser->flag[1] == '-' ? 2 : 1);
    size_t length = strcspn(name, "=");
    char bare[NAME_BYTES];
    char nearest[NAME_BYTES];
    snprintf(bare, sizeof bare, "%.*s", (int)length, name);
    const struct flag *flag = find_flag(bare, nearest);
    if (!flag)
        return fail(TN_ERR_ARG, "unknown flag %s; did you mean %s? \"mpiexec --help\" lists them",
                    parser->flag, nearest);
    int needed = !*flag->values ? 0 : strchr(flag->values, ' ') && !strchr(flag->values, '[') ? 2 : 1;
    int count = 0;
    if (name[length])
        parser->values[count++] = name + length + 1;
    while (count < needed && *parser->next)
        parser->values[count++] = *parser->next++;
    if (count != needed)
        return fail(TN_ERR_ARG, "%s takes %s", parser->flag, needed ? flag->values : "no value");
    return flag->apply(parser);
}

static int parse_application(struct parser *parser)
{
    parser->application = request_add_application(&parser->options->request);
    while (*parser->next && **parser->next == '-') {
        if (strcmp(*parser->next, "--") == 0) {
            parser->next++;
            break;
        }
        int error = parse_flag(parser);
        if (error)
            return error;
    }
    while (*parser->next && strcmp(*parser->next, ":") != 0)
        texts_add(&parser->application->arguments, *parser->next++);
    if (parser->application->arguments.count == 0)
        return fail(TN_ERR_ARG, "no program to run; try \"mpiexec -n 4 ./program\" or \"mpiexec --help\"");
    return 0;
}

/* -host before the first program is for the whole job, unless later programs have hosts of their own. */
static int settle_hosts(struct options *options)
{
    struct application *applications = options->request.applications;
    bool others_have_hosts = false;
    for (int i = 1; i < options->request.application_count; i++)
        others_have_hosts |= applications[i].hosts.count > 0;
    if (options->hosts.count == 0 && !others_have_hosts) {
        options->hosts = applications[0].hosts;
        applications[0].hosts = (struct hosts){0};
    }
    return options->hosts.count == 0 && inside_slurm_allocation() ? hosts_from_slurm(&options->hosts) : 0;
}

/* MPICH's variable. Job scripts also write -1 for no limit. */
static int read_timeout_variable(struct options *options)
{
    struct parser parser = {.options = options, .flag = "MPIEXEC_TIMEOUT"};
    const char *value = getenv(parser.flag);
    struct texts words = {0};
    texts_add_words(&words, value ? value : "");
    parser.values[0] = words.count == 1 ? words.items[0] : value;
    int error = words.count == 0 || strcmp(parser.values[0], "-1") == 0 ? 0 : set_timeout(&parser);
    texts_free(&words);
    return error;
}

int options_parse(struct options *options, char **arguments)
{
    struct parser parser = {.options = options, .next = arguments};
    options->request.origin = getcwd(NULL, 0);
    int error = read_timeout_variable(options);
    if (error)
        return error;
    do {
        error = parse_application(&parser);
    } while (!error && *parser.next++);
    return error ? error : settle_hosts(options);
}
