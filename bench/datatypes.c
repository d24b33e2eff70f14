/* Rows that ping-pong data which is not contiguous. Their size is that of the data sent. */
#include "benchmark.h"

enum {
    GRID = 96,
    GHOSTS = 2,
    INTERIOR = GRID - 2 * GHOSTS,
    FACE_BYTES = INTERIOR * INTERIOR * GHOSTS * (int)sizeof(double)
};

struct particle {
    double position[3], velocity[3];
    int id, cell;
    float charge, mass;
};

static void prepare_vector(struct trial *trial)
{
    allocate_buffers(trial, 2 * (size_t)trial->bytes);
    MPI_Type_vector(trial->bytes / (int)sizeof(double), 1, 2, MPI_DOUBLE, &trial->type);
    MPI_Type_commit(&trial->type);
    trial->count = 1;
}

static void prepare_face(struct trial *trial)
{
    allocate_buffers(trial, sizeof(double) * GRID * GRID * GRID);
    MPI_Type_create_subarray(3, (int[]){GRID, GRID, GRID}, (int[]){INTERIOR, INTERIOR, GHOSTS},
                             (int[]){GHOSTS, GHOSTS, GHOSTS}, MPI_ORDER_C, MPI_DOUBLE, &trial->type);
    MPI_Type_commit(&trial->type);
    trial->count = 1;
}

static void prepare_struct(struct trial *trial)
{
    MPI_Aint offsets[] = {offsetof(struct particle, position), offsetof(struct particle, id),
                          offsetof(struct particle, charge)};
    MPI_Datatype fields;
    MPI_Type_create_struct(3, (int[]){3, 1, 1}, offsets, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_FLOAT},
                           &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct particle), &trial->type);
    MPI_Type_free(&fields);
    MPI_Type_commit(&trial->type);
    int bytes_each;
    MPI_Type_size(trial->type, &bytes_each);
    trial->count = trial->bytes / bytes_each;
    allocate_buffers(trial, (size_t)trial->count * sizeof(struct particle));
}

static void free_type(struct trial *trial)
{
    MPI_Type_free(&trial->type);
}

const struct row datatype_rows[] = {
    {"vector", 65536, 2, ROW_PAIR, prepare_vector, repeat_pingpong, free_type,
     "ping-pong of every second double"},
    {"face", FACE_BYTES, 2, ROW_PAIR | ROW_ONE_SIZE, prepare_face, repeat_pingpong, free_type,
     "ping-pong of a 92x92x2 face of a 96x96x96 grid of doubles"},
    {"struct", 65536, 2, ROW_PAIR, prepare_struct, repeat_pingpong, free_type,
     "ping-pong of 3 doubles, an int and a float from 64-byte records"},
    {0},
};
