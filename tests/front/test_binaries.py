"""Programs built by the peers' own compilers run unchanged on Tern, and bad input is reported by name."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
TESTS = HERE.parent

PRINT_LIBRARY = r"""
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, rank, sum;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(version, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%.8s %d\n", version, sum);
    return MPI_Finalize();
}
"""

MISTAKES = r"""
#include <mpi.h>
#include <stdlib.h>
int MPIX_Comm_revoke(MPI_Comm) __attribute__((weak));
int main(int argc, char **argv)
{
    int data = 0, which = atoi(argv[argc - 1]);
    if (which == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Init(NULL, NULL);
    if (which == 7)
        MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Send(&data, which == 1 ? -3 : 1, which == 2 ? MPI_DATATYPE_NULL : MPI_INT, which == 3 ? 7 : 0,
             which == 4 ? -9 : 0, which == 5 ? (MPI_Comm)0x12345678 : MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


@pytest.mark.parametrize("source", ["front/conversions.c", "front/bad_input.c", "p2p/matching.c"])
def test_c_programs(peer, source, compile_c, mpiexec, tmp_path):
    program = compile_c(TESTS / source, "-w", compiler=peer.mpicc)
    mpiexec("-n", 2, program, cwd=tmp_path, check=True)


def test_ranks_built_for_different_mpis_share_a_job(peer, compile_c, mpiexec):
    """Without -pie the executable's copies of Open MPI's objects lie at small addresses."""
    theirs = compile_c(PRINT_LIBRARY, "-fno-pie", "-no-pie", "-Wl,-z,now", compiler=peer.mpicc)
    result = mpiexec("-n", 2, theirs, ":", "-n", 1, compile_c(PRINT_LIBRARY), check=True)
    assert result.stdout.splitlines() == ["Tern MPI 3"] * 3


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_cxx_bindings(peer, optimisation, prefix, compile_c, mpiexec):
    if not peer.library("libmpichcxx.so", "libmpi_cxx.so") or not list(prefix.glob(f"lib/{peer.abi}/*cxx*")):
        pytest.skip("no C++ bindings")
    program = compile_c(HERE / "programs/bindings.cpp", optimisation, "-w", compiler=peer.compiler("mpicxx"))
    mpiexec("-n", 2, program, check=True)


@pytest.fixture(scope="module")
def mistakes(compile_c):
    return compile_c(MISTAKES)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        (0, "MPI_Barrier: MPI is not running"),
        (1, "rank 0: MPI_Send: count is -3, but it must not be negative (MPI_ERR_COUNT)"),
        (2, "rank 0: MPI_Send: datatype is MPI_DATATYPE_NULL"),
        (3, "rank 0: MPI_Send: dest is 7, but the communicator has ranks 0 to 0 (MPI_ERR_RANK)"),
        (4, "rank 0: MPI_Send: tag is -9"),
        (5, "rank 0: MPI_Send: comm is 0x12345678, which is not a valid MPI_Comm"),
    ],
)
def test_a_fatal_error_names_the_call_the_rank_and_the_value(mistakes, mpiexec, which, message):
    result = mpiexec("-n", 1, mistakes, which)
    assert result.returncode != 0
    assert message in result.stderr


def test_an_extension_fails_by_name(peer, compile_c, mpiexec):
    result = mpiexec("-n", 1, compile_c(MISTAKES, "-w", compiler=peer.mpicc), 7)
    assert result.returncode != 0
    assert "MPIX_Comm_revoke is an extension of another MPI" in result.stderr
