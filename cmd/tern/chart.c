/* A curve is dots between its samples, each of which is the curve's letter. */
#include "chart.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 72,
    HEIGHT = 20,
    MARGIN = 11
};

/* The logarithms of the first and the last place. */
struct axis {
    double low, high;
    int places;
};

struct chart {
    struct axis across, up;
    char cells[HEIGHT][WIDTH];
};

struct size_text size_as_text(int bytes)
{
    int power = 0;
    for (; bytes > 0 && bytes % 1024 == 0; power++)
        bytes /= 1024;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%d%.*s", bytes, power > 0, &" KMG"[power]);
    return size;
}

static void include(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, log(value));
    axis->high = fmax(axis->high, log(value));
}

static int place_of(const struct axis *axis, double value)
{
    double span = axis->high - axis->low;
    return span > 0 ? (int)lround((log(value) - axis->low) / span * (axis->places - 1)) : 0;
}

/* Whether sample `i` and the one before it are joined. */
static bool continues_curve(const struct samples *samples, int i)
{
    if (i < 1 || i >= samples->count)
        return false;
    const struct sample *to = &samples->items[i];
    const struct sample *from = to - 1;
    return strcmp(from->row, to->row) == 0 && from->bytes > 0 && to->bytes > 0 && from->median > 0 &&
           to->median > 0;
}

static bool is_on_curve(const struct samples *samples, int i)
{
    return continues_curve(samples, i) || continues_curve(samples, i + 1);
}

static char *cell_at(struct chart *chart, double bytes, double time)
{
    return &chart->cells[place_of(&chart->up, time)][place_of(&chart->across, bytes)];
}

static void join(struct chart *chart, const struct sample *from, const struct sample *to)
{
    for (int step = 1; step < WIDTH; step++) {
        double part = (double)step / WIDTH;
        char *cell = cell_at(chart, from->bytes * pow((double)to->bytes / from->bytes, part),
                             from->median * pow(to->median / from->median, part));
        if (*cell == ' ')
            *cell = '.';
    }
}

static void draw_curves(struct chart *chart, const struct samples *samples)
{
    memset(chart->cells, ' ', sizeof chart->cells);
    int curves = 0;
    printf("\nMedian time in microseconds, by size:");
    for (int i = 0; i < samples->count; i++) {
        const struct sample *sample = &samples->items[i];
        if (!is_on_curve(samples, i))
            continue;
        if (continues_curve(samples, i))
            join(chart, sample - 1, sample);
        else
            printf("  %c %s", 'a' + curves++ % 26, sample->row);
        char *cell = cell_at(chart, sample->bytes, sample->median);
        *cell = (char)(*cell == ' ' || *cell == '.' ? 'a' + (curves - 1) % 26 : '*');
    }
    puts("  * several");
}

static void print_size_axis(const struct chart *chart, const struct samples *samples, int mark_bytes)
{
    char rule[WIDTH];
    memset(rule, '-', sizeof rule);
    if (mark_bytes > 0 && log(mark_bytes) >= chart->across.low && log(mark_bytes) <= chart->across.high)
        rule[place_of(&chart->across, mark_bytes)] = '^';
    printf("%*s+%.*s\n%*s", MARGIN - 1, "", WIDTH, rule, MARGIN, "");
    int column = 0;
    for (int i = 0; i < samples->count; i++) {
        int place = is_on_curve(samples, i) ? place_of(&chart->across, samples->items[i].bytes) : -1;
        if (place >= column)
            column += printf("%*s%s ", place - column, "", size_as_text(samples->items[i].bytes).text);
    }
    putchar('\n');
}

void print_chart(const struct samples *samples, int mark_bytes)
{
    struct chart chart = {.across = {INFINITY, -INFINITY, WIDTH}, .up = {INFINITY, -INFINITY, HEIGHT}};
    for (int i = 0; i < samples->count; i++) {
        if (is_on_curve(samples, i)) {
            include(&chart.across, samples->items[i].bytes);
            include(&chart.up, samples->items[i].median);
        }
    }
    if (chart.across.low >= chart.across.high)
        return;
    draw_curves(&chart, samples);
    for (int line = HEIGHT - 1; line >= 0; line--) {
        double time = exp(chart.up.low + (chart.up.high - chart.up.low) * line / (HEIGHT - 1));
        if (line % 4 == 3 || line == 0)
            printf("%*.*f |", MARGIN - 2, time < 100 ? 2 : 0, time);
        else
            printf("%*s|", MARGIN - 1, "");
        printf("%.*s\n", WIDTH, chart.cells[line]);
    }
    print_size_axis(&chart, samples, mark_bytes);
}
