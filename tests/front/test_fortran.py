"""The three Fortran bindings, built by Tern's compiler wrapper and by each peer's."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
SOURCES = ["fixed_form.f", "use_mpi.f90", "use_mpi_f08.f90"]

COUNTING_TOOL = r"""
#include <mpi.h>
#include <stdio.h>
static int reductions, keyvals;
int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    reductions++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}
int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *destroy,
                           int *keyval, void *extra)
{
    int *limit, flag;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &limit, &flag);
    keyvals += *limit > 0;
    return PMPI_Comm_create_keyval(copy, destroy, keyval, extra);
}
int MPI_Finalize(void)
{
    printf("%d %d\n", reductions, keyvals);
    return PMPI_Finalize();
}
"""


@pytest.fixture
def build(run, tmp_path):
    def build_program(compiler, source, *flags):
        flags += (
            ("-cpp", "-ffree-line-length-none") if source.endswith("f90") else ("-fallow-argument-mismatch",)
        )
        run(compiler, PROGRAMS / source, *flags, "-w", "-o", "program", cwd=tmp_path, check=True)
        return tmp_path / "program"

    return build_program


@pytest.fixture
def mpifort(prefix):
    if not (prefix / "include/mpi_f08.mod").exists():
        pytest.skip("this build has no Fortran bindings")
    return prefix / "bin/mpifort"


@pytest.mark.parametrize(("source", "counts"), zip(SOURCES, ["1 0", "1 1", "1 0"], strict=True))
def test_own_bindings_pass_through_a_c_tool_once(mpifort, source, counts, build, compile_c, mpiexec):
    program = build(
        mpifort, source, "-DSECTIONS", "-Wl,--no-as-needed", compile_c(COUNTING_TOOL, "-shared", "-fPIC")
    )
    assert mpiexec("-n", 2, program, check=True).stdout.splitlines() == [counts] * 2


@pytest.mark.parametrize("source", SOURCES)
def test_programs_built_for_a_peer(peer, source, prefix, build, mpiexec):
    if not list(prefix.glob(f"lib/{peer.abi}/libmpi*f*.so.*")):
        pytest.skip("this build has no Fortran libraries")
    program = build(peer.compiler("mpifort"), source, *(["-DSECTIONS"] if peer.abi == "mpich" else []))
    mpiexec("-n", 2, program, check=True)
