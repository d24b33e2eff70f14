/* The row of parallel I/O. Its file is in $TMPDIR, which all ranks must share. */
#include "benchmark.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STRIPE = 256
};

static void open_scratch_file(struct trial *trial)
{
    char path[PATH_MAX] = "";
    if (trial->rank == 0) {
        const char *folder = getenv("TMPDIR");
        snprintf(path, sizeof path, "%s/tern-benchmark-XXXXXX", folder ? folder : P_tmpdir);
        int descriptor = mkstemp(path);
        require(descriptor >= 0, "cannot create a file in $TMPDIR");
        close(descriptor);
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    int mode = MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    require(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &trial->file) == MPI_SUCCESS,
            "cannot open the file; set TMPDIR to a folder that all ranks share");
    MPI_File_set_errhandler(trial->file, MPI_ERRORS_ARE_FATAL);
}

static void prepare_write_all(struct trial *trial)
{
    prepare_bytes(trial);
    for (int i = 0; i < trial->bytes; i++)
        trial->out[i] = (char)(i / STRIPE + trial->rank);
    open_scratch_file(trial);
    MPI_Datatype stripe;
    MPI_Type_contiguous(STRIPE, MPI_BYTE, &stripe);
    MPI_Type_create_resized(stripe, 0, (MPI_Aint)STRIPE * trial->ranks, &trial->type);
    MPI_Type_free(&stripe);
    MPI_Type_commit(&trial->type);
    MPI_File_set_view(trial->file, (MPI_Offset)STRIPE * trial->rank, MPI_BYTE, trial->type, "native",
                      MPI_INFO_NULL);
}

static void repeat_write_all(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_File_write_at_all(trial->file, 0, trial->out, trial->bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void finish_write_all(struct trial *trial)
{
    MPI_File_read_at_all(trial->file, 0, trial->in, trial->bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    require(memcmp(trial->in, trial->out, (size_t)trial->bytes) == 0,
            "the file does not hold what was written");
    MPI_File_close(&trial->file);
    MPI_Type_free(&trial->type);
}

const struct row file_rows[] = {
    {"write_all", 8 << 20, 1, 0, prepare_write_all, repeat_write_all, finish_write_all,
     "a collective write, ranks interleaved by 256 bytes; the size is per rank"},
    {0},
};
