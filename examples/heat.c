/* Heat spreading through a plate from a hot bar and a cold one, solved by Jacobi iteration.
 * Each rank owns a band of rows and swaps its edge rows with its neighbours while it updates the interior.
 *
 *     mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum {
    ROWS = 96,
    COLUMNS = 144,
    ROWS_PER_LINE = 6,
    COLUMNS_PER_LETTER = 2
};

static const double tolerance = 1e-4;

typedef double row[COLUMNS];

struct band {
    int first, count; /* its rows of the plate */
    int above, below; /* the neighbouring ranks, or MPI_PROC_NULL */
    row *now, *next;  /* rows 1 to `count`; rows 0 and `count` + 1 mirror the neighbours' */
};

static int first_row_of(int rank, int ranks)
{
    return ROWS * rank / ranks;
}

/* The temperature that a point is held at, or NAN if it is free. */
static double held_at(int y, int x)
{
    if (y == 0 || y == ROWS - 1 || x == 0 || x == COLUMNS - 1)
        return 20;
    if (y >= 18 && y < 78 && x >= 40 && x < 46)
        return 100;
    return y >= 42 && y < 54 && x >= 84 && x < 124 ? 0 : NAN;
}

/* Returns the largest change. */
static double update_row(const struct band *band, int i)
{
    row *now = band->now;
    double change = 0;
    for (int x = 0; x < COLUMNS; x++) {
        double value = held_at(band->first + i - 1, x);
        if (isnan(value))
            value = (now[i - 1][x] + now[i + 1][x] + now[i][x - 1] + now[i][x + 1]) / 4;
        band->next[i][x] = value;
        change = fmax(change, fabs(value - now[i][x]));
    }
    return change;
}

/* One iteration. Returns the largest change on the whole plate. */
static double step(struct band *band)
{
    row *now = band->now;
    MPI_Request edges[4];
    MPI_Irecv(now[0], COLUMNS, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &edges[0]);
    MPI_Irecv(now[band->count + 1], COLUMNS, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD, &edges[1]);
    MPI_Isend(now[1], COLUMNS, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &edges[2]);
    MPI_Isend(now[band->count], COLUMNS, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD, &edges[3]);

    double change = 0;
    for (int i = 2; i < band->count; i++)
        change = fmax(change, update_row(band, i));
    MPI_Waitall(4, edges, MPI_STATUSES_IGNORE);
    change = fmax(change, fmax(update_row(band, 1), update_row(band, band->count)));

    band->now = band->next;
    band->next = now;
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return change;
}

static void draw(row plate[ROWS])
{
    static const char shades[] = " .:-=+*#%@@";
    double sum = 0;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            sum += plate[y][x];
    for (int y = ROWS_PER_LINE / 2; y < ROWS; y += ROWS_PER_LINE) {
        for (int x = 0; x < COLUMNS; x += COLUMNS_PER_LETTER)
            putchar(shades[(int)(plate[y][x] / 10)]);
        putchar('\n');
    }
    printf("Mean temperature: %.4f\n", sum / (ROWS * COLUMNS));
}

static void gather_and_draw(const struct band *band, int rank, int ranks)
{
    static row plate[ROWS];
    int counts[ROWS];
    int starts[ROWS];
    for (int i = 0; i < ranks; i++) {
        starts[i] = first_row_of(i, ranks) * COLUMNS;
        counts[i] = first_row_of(i + 1, ranks) * COLUMNS - starts[i];
    }
    MPI_Gatherv(band->now + 1, band->count * COLUMNS, MPI_DOUBLE, plate, counts, starts, MPI_DOUBLE, 0,
                MPI_COMM_WORLD);
    if (rank == 0)
        draw(plate);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > ROWS) {
        if (rank == 0)
            fprintf(stderr, "heat: the plate has %d rows, too few for %d ranks\n", ROWS, ranks);
        MPI_Finalize();
        return rank == 0;
    }

    static row planes[2][ROWS + 2];
    struct band band = {
        .first = first_row_of(rank, ranks),
        .count = first_row_of(rank + 1, ranks) - first_row_of(rank, ranks),
        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL,
        .now = planes[0],
        .next = planes[1],
    };
    double start = MPI_Wtime();
    int iterations = 1;
    while (step(&band) > tolerance)
        iterations++;
    double seconds = MPI_Wtime() - start;

    gather_and_draw(&band, rank, ranks);
    if (rank == 0) {
        char library[MPI_MAX_LIBRARY_VERSION_STRING];
        int length;
        MPI_Get_library_version(library, &length);
        printf("%d iterations on %d ranks in %.2f s, with %.*s\n", iterations, ranks, seconds,
               (int)strcspn(library, ",\n"), library);
    }
    MPI_Finalize();
    return 0;
}
