/* A folder of the test's own, which must be empty again at the end: so no test leaves a lock or side file. */
#pragma once

#include <mpi.h>

#include "check.h"

static int rank, ranks;
static char scratch_folder[256], scratch_path[300];

static inline void scratch_begin(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *parent = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/tern-io-XXXXXX", parent ? parent : "/tmp");
    CHECK(rank || mkdtemp(scratch_folder));
    MPI_Bcast(scratch_folder, sizeof scratch_folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    snprintf(scratch_path, sizeof scratch_path, "%s/data", scratch_folder);
}

/* A new file, on which errors end the job. */
static inline MPI_File scratch_open(MPI_Info info)
{
    MPI_File file;
    CHECK_EQUAL(MPI_File_open(MPI_COMM_WORLD, scratch_path,
                              MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                              info, &file),
                MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline int scratch_end(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(rank || rmdir(scratch_folder) == 0);
    return MPI_Finalize();
}
