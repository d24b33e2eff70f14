"""What a user sees when an error or MPI_Abort ends the job."""

import pytest

PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm comm;
    MPI_Group group;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && strcmp(argv[1], "split") == 0)
        MPI_Comm_split(MPI_COMM_WORLD, -7, 0, &comm);
    if (rank == 1 && strcmp(argv[1], "abort") == 0) {
        printf("last words");
        MPI_Abort(MPI_COMM_WORLD, atoi(argv[2]));
    }
    if (strcmp(argv[1], "loose") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        if (argc > 2)
            MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
        MPI_Group_incl(MPI_GROUP_EMPTY, 1, &rank, &group);
    }
    MPI_Finalize();
    if (strcmp(argv[1], "again") == 0)
        MPI_Init(&argc, &argv);
    return 0;
}
"""


@pytest.fixture(scope="module")
def program(compile_c):
    return compile_c(PROGRAM)


def test_a_fatal_error_names_the_rank_the_call_and_the_value(mpiexec, program):
    result = mpiexec("-n", 2, program, "split")
    assert result.returncode != 0
    assert "tern: rank 1: MPI_Comm_split: color -7 is negative" in result.stderr
    assert "(MPI_ERR_ARG)" in result.stderr


@pytest.mark.parametrize(("code", "status"), [(7, 7), (-1, 255), (256, 1)])
def test_abort_gives_its_code_and_keeps_output(mpiexec, program, code, status):
    result = mpiexec("-n", 2, program, "abort", code)
    assert result.returncode == status
    assert f"rank 1: MPI_Abort was called with error code {code}" in result.stderr
    assert "last words" in result.stdout


def test_errors_with_no_object_go_to_the_world_until_self_has_a_handler(mpiexec, program):
    assert mpiexec("-n", 1, program, "loose").returncode == 0
    result = mpiexec("-n", 1, program, "loose", "self")
    assert result.returncode != 0
    assert "MPI_Group_incl: rank 0 is not in a group of 0" in result.stderr


def test_init_after_finalize_is_refused(mpiexec, program):
    result = mpiexec("-n", 1, program, "again")
    assert result.returncode != 0
    assert "cannot be initialized again" in result.stderr
