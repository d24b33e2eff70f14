"""Pins the instructions in a small send and receive, which unlike times are the same on every run."""

import platform
import re

import pytest

CALLS = 2000
PROGRAM = r"""
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    double value = 1;
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    for (int i = atoi(argv[1]); i > 0; i--) {
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return MPI_Finalize();
}
"""
LIMITS = {"MPI_Send": 205, "MPI_Recv": 255, "MPI_Isend": 245, "MPI_Irecv": 150}


def test_instructions(run, prefix, compile_c, tmp_path):
    cache = (prefix / "CMakeCache.txt").read_text()
    if "CMAKE_BUILD_TYPE:STRING=Release" not in cache or platform.machine() != "x86_64":
        pytest.skip("the counts are those of an optimised build for x86-64")
    program = compile_c(PROGRAM, "-O2")
    counts = {}
    for call in LIMITS:
        options = ["--tool=callgrind", f"--toggle-collect=*{call}", f"--callgrind-out-file={tmp_path}/out"]
        report = run("valgrind", *options, program, CALLS, check=True).stderr
        counts[call] = int(re.search(r"Collected : (\d+)", report)[1]) // CALLS
    assert all(20 < counts[call] <= limit for call, limit in LIMITS.items()), counts
