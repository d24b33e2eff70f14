"""What `mpiexec --check` says of each fault, and that it is silent on each correct twin."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("faults.c")
PLACE = r"at faults\.c:\d+"
FINDINGS = {
    "signature": rf"rank 0 sent 12 bytes of MPI_INT with tag 4, and MPI_Recv {PLACE} takes them as MPI_FLOAT",
    "changed": rf"MPI_Wait: the buffer of MPI_Isend {PLACE} was changed",
    "overlap": rf"the buffer of MPI_Irecv {PLACE} overlaps that of MPI_Isend {PLACE}",
    "leak": rf"1 object from MPI_Recv_init {PLACE} was never freed\n.*3 objects from MPI_Comm_dup {PLACE}",
    "pending": rf"1 request from MPI_Irecv {PLACE} was never completed",
    "unreceived": r"rank 1: MPI_Finalize: a message of 8 bytes from rank 0 with tag 9 was never received",
    "epoch": r"MPI_Put: .*MPI_ERR_RMA_SYNC",
    "unsafe": rf"deadlock(.|\n)*rank 0: in MPI_Send {PLACE}, to send 4 bytes to rank 1",
}


@pytest.mark.parametrize("fault", FINDINGS)
def test_fault_is_named(mpiexec, program, fault):
    result = mpiexec("--check", "-n", 2, program, fault)
    assert re.search(FINDINGS[fault], result.stderr), result.stderr
    assert (result.returncode == 0) == (fault == "leak")


@pytest.mark.parametrize("fault", FINDINGS)
def test_correct_twin_is_silent(mpiexec, program, fault):
    result = mpiexec("--check", "-n", 2, program, fault, "correct")
    assert (result.returncode, result.stderr) == (0, "")
