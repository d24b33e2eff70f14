/* `tern tune`: tries other switch points than the defaults, and stores those that clearly win.
 * Each candidate is a duel: benchmark jobs with and without it, in turn. */
#include "chart.h"
#include "command.h"
#include "measure.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/tuning.h"
#include "boot/cores.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROUNDS = 3,
    SMALLEST_TRIED = 8,
    SIZE_STEP = 8,
    MOST_SIZES = 7,
    LARGEST_BUFFER = 16 << 20
};

/* A candidate must take at most this share of the time in every round. */
static const double clear_win = 0.93;

static const struct threshold {
    const char *setting, *row;
    int least, most;
} thresholds[] = {
    /* Never lower: programs rely on sends of 64 KiB being buffered. */
    {"TERN_EAGER_LIMIT", "touched", 64 << 10, 1 << 20},
    {"TERN_STREAMING_COPY", "touched", 2 << 20, 64 << 20},
};

static const struct collective {
    const char *name;        /* of the benchmark's row too */
    bool is_per_rank;        /* its buffers hold the row's size for each rank */
    bool is_chosen_by_total; /* and its algorithm depends on their sum */
    const char *algorithms[5];
} collectives[] = {
    {"allreduce", false, false, {"doubling", "split", "root"}},
    {"bcast", false, false, {"direct", "tree", "split"}},
    {"reduce", false, false, {"direct", "tree", "split"}},
    {"allgather", true, true, {"direct", "doubling", "ring", "root"}},
    {"alltoall", true, false, {"direct", "doubling"}},
};

static struct {
    int ranks;
    int64_t deadline;
    bool cut_short;
    char *values; /* NAME=VALUE lines */
} tuner;

PRINTF_LIKE(2) static void append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *addition;
    if (vasprintf(&addition, format, arguments) < 0)
        command_fail("out of memory");
    va_end(arguments);
    char *longer = format_text("%s%s", *text ? *text : "", addition);
    free(addition);
    free(*text);
    *text = longer;
}

struct duel {
    const char *setting, *holder, *challenger;
    int ranks;
    char *row; /* with its sizes */
};

static struct samples run_with(const struct duel *duel, const char *value)
{
    char ranks[16];
    snprintf(ranks, sizeof ranks, "%d", duel->ranks);
    setenv(duel->setting, value, true);
    struct samples samples =
        measure((char *[]){"-n", ranks, NULL}, (char *[]){"--seconds", "0.01", duel->row, NULL}, false);
    unsetenv(duel->setting);
    return samples;
}

static bool at_one_distance(const struct sample *a, const struct sample *b)
{
    double nearest =
        fmin(fmin(a->distance_before, a->distance_after), fmin(b->distance_before, b->distance_after));
    double farthest =
        fmax(fmax(a->distance_before, a->distance_after), fmax(b->distance_before, b->distance_after));
    return farthest <= 2 * nearest;
}

/* For each size, the challenger's share of the holder's time in its worst round, or 1 if the cores moved in
 * too many rounds to tell. */
static void fight(const struct duel *duel, double shares[MOST_SIZES])
{
    int fair_rounds[MOST_SIZES] = {0};
    double worst[MOST_SIZES] = {0};
    for (int round = 0; round < ROUNDS && !(tuner.cut_short = clock_now() > tuner.deadline); round++) {
        struct samples holder = run_with(duel, duel->holder);
        struct samples challenger = run_with(duel, duel->challenger);
        bool may_win = false;
        for (int i = 0; i < holder.count; i++) {
            if (at_one_distance(&holder.items[i], &challenger.items[i])) {
                fair_rounds[i]++;
                worst[i] = fmax(worst[i], challenger.items[i].median / holder.items[i].median);
            }
            may_win |= worst[i] <= clear_win;
        }
        free(holder.items);
        free(challenger.items);
        if (!may_win)
            break;
    }
    for (int i = 0; i < MOST_SIZES; i++)
        shares[i] = fair_rounds[i] >= ROUNDS - 1 ? worst[i] : 1;
}

/* The two values differ only for messages between them, so one of those decides. */
static bool is_better_threshold(const struct threshold *threshold, int holder, int challenger)
{
    if (challenger < threshold->least || challenger > threshold->most)
        return false;
    char row[64];
    snprintf(row, sizeof row, "%s:%d", threshold->row, (holder + challenger) / 2);
    double shares[MOST_SIZES];
    fight(
        &(struct duel){threshold->setting, size_as_text(holder).text, size_as_text(challenger).text, 2, row},
        shares);
    return shares[0] <= clear_win;
}

static void tune_threshold(const struct threshold *threshold)
{
    struct setting *setting = setting_find(threshold->setting);
    setting_assign(setting, setting->initial, "default");
    const int initial = (int)*(int64_t *)setting->value;
    int best = initial;
    while (is_better_threshold(threshold, best, best * 2))
        best *= 2;
    while (best <= initial && is_better_threshold(threshold, best, best / 2))
        best /= 2;
    if (best != initial)
        append(&tuner.values, "%s=%s\n", setting->name, size_as_text(best).text);
}

/* The winner at a size gets the sizes from a quarter of it to twice it, so that the bands meet. */
static void append_bands(char **list, const struct collective *collective, const char *const winners[],
                         int count)
{
    int smallest = SMALLEST_TRIED * (collective->is_chosen_by_total ? tuner.ranks : 1);
    for (int i = 0, size = smallest, from = 0; i < count; i++, size *= SIZE_STEP) {
        if (i + 1 < count && winners[i + 1] == winners[i])
            continue;
        if (winners[i])
            append(list, "%s%s=%s:%d-%d@%d", *list ? "," : "", collective->name, winners[i], from, 2 * size,
                   tuner.ranks);
        from = 2 * size + 1;
    }
}

static void tune_collective(const struct collective *collective, char **list)
{
    char *row = copy_of_text(collective->name);
    int count = 0;
    int largest = LARGEST_BUFFER / (collective->is_per_rank ? tuner.ranks : 1);
    for (int size = SMALLEST_TRIED; count < MOST_SIZES && size <= largest; size *= SIZE_STEP)
        append(&row, "%c%d", count++ ? ',' : ':', size);

    const char *winners[MOST_SIZES] = {0};
    double best[MOST_SIZES];
    for (const char *const *algorithm = collective->algorithms; *algorithm; algorithm++) {
        char *choice = format_text("%s=%s", collective->name, *algorithm);
        double shares[MOST_SIZES];
        fight(&(struct duel){"TERN_ALGORITHMS", "auto", choice, tuner.ranks, row}, shares);
        free(choice);
        for (int i = 0; i < count; i++) {
            if (shares[i] <= (winners[i] ? best[i] : clear_win)) {
                winners[i] = *algorithm;
                best[i] = shares[i];
            }
        }
    }
    append_bands(list, collective, winners, count);
    free(row);
}

static void tune_all(void)
{
    setenv("TERN_TUNING", "off", true);
    unsetenv("TERN_ALGORITHMS");
    for (int i = 0; i < LENGTH_OF(thresholds); i++)
        unsetenv(thresholds[i].setting);
    const int steps = LENGTH_OF(thresholds) + LENGTH_OF(collectives);
    for (int i = 0; i < LENGTH_OF(thresholds); i++) {
        draw_progress(i, steps, thresholds[i].setting);
        tune_threshold(&thresholds[i]);
    }
    char *list = NULL;
    for (int i = 0; i < LENGTH_OF(collectives); i++) {
        draw_progress(LENGTH_OF(thresholds) + i, steps, collectives[i].name);
        tune_collective(&collectives[i], &list);
    }
    draw_progress(steps, steps, "");
    if (list)
        append(&tuner.values, "TERN_ALGORITHMS=%s\n", list);
    free(list);
}

static void make_folders_for(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = format_text("%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
        free(folder);
    }
}

/* By renaming, so that a job that starts meanwhile reads the old file or the new one. */
static void write_file(const char *path, const char *text)
{
    char *draft = format_text("%s.%d", path, (int)getpid());
    FILE *file = fopen(draft, "wx");
    bool written = file && fputs(text, file) >= 0;
    if (!file || fclose(file) != 0 || !written || rename(draft, path) != 0) {
        int error = errno;
        unlink(draft);
        command_fail("cannot write %s: %s", path, strerror(error));
    }
    free(draft);
}

/* Before the measurements, so that none is wasted. TERN_TUNING may name someone's file by mistake. */
static void check_writable(const char *path)
{
    make_folders_for(path);
    char *copy = copy_of_text(path);
    if (access(dirname(copy), W_OK | X_OK) != 0)
        command_fail("cannot write %s: %s", path, strerror(errno));
    free(copy);
    FILE *old = strcasecmp(settings.tuning, "auto") == 0 ? NULL : fopen(path, "r");
    char word[8];
    if (old && !(fscanf(old, "tern %7s", word) == 1 && strcmp(word, "tuning") == 0))
        command_fail("%s exists and is not a tuning file; remove it, or name another in TERN_TUNING", path);
    if (old)
        fclose(old);
}

static int parse_count(const char *option, int least)
{
    char *end;
    long value = strtol(optarg, &end, 10);
    if (end == optarg || *end || value < least || value > 100000)
        command_misused("%s takes a whole number from %d to 100000, not \"%s\"", option, least, optarg);
    return (int)value;
}

static void parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"seconds", required_argument, NULL, 's'}, {0}};
    struct processors allowed = processors_allowed();
    tuner.ranks = (int)larger(processors_usable(&allowed), 2);
    int64_t seconds = 50;
    for (int option; (option = command_option(argc, argv, "n:", options)) != -1;) {
        if (option == 'n')
            tuner.ranks = parse_count("-n", 2);
        else
            seconds = parse_count("--seconds", 0);
    }
    if (optind < argc)
        command_misused("it takes no argument, and was given \"%s\"", argv[optind]);
    tuner.deadline = clock_now() + seconds * SECOND;
}

static int tune_main(int argc, char **argv)
{
    parse_options(argc, argv);
    /* The old file is about to be replaced, so it is not read. */
    setenv(TUNING_VARIABLE, "", true);
    int error = settings_load(false);
    if (error)
        command_fail("%s", failure_text(error));
    char *path = tuning_path();
    if (!path)
        command_fail("there is no place for the file: set HOME, or set TERN_TUNING to auto or a path");
    check_writable(path);

    tuner.values = copy_of_text("");
    tune_all();
    char *text = tuning_file_text(tuner.values);
    write_file(path, text);
    printf("%s", *tuner.values ? tuner.values : "No value was clearly better than its default.\n");
    if (tuner.cut_short)
        puts("The time ran out before everything was tried; --seconds allows more.");
    printf("Stored in %s. Remove it, or set TERN_TUNING=off, to go back to the defaults.\n", path);
    free(text);
    free(path);
    return 0;
}

const struct command tune_command = {
    .name = "tune",
    .summary = "measure this machine's switch points, and store them for later jobs",
    .usage =
        "usage: tern tune [-n RANKS] [--seconds S]\n"
        "Measures where protocols, copies and collective algorithms should switch on this host, and stores\n"
        "the values that clearly beat the defaults in ~/.config/tern/, or in the file that TERN_TUNING "
        "names.\n"
        "Later jobs on the same hardware use them. Run it when the machine is otherwise idle.\n"
        "\n"
        "  -n RANKS      tune collectives for this many ranks on a host (default: one for each CPU)\n"
        "  --seconds S   start no measurement after this long (default 50)\n",
    .main = tune_main,
};
