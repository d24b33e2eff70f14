"""Ranks that outnumber the processors are not bound, but return to their own."""

import os

from jobs import require

# Each pair of ranks swaps processors, which leaves the load even, so the kernel has no reason to undo it.
STRAYS = r"""
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **processors)
{
    int rank, size, at_home = 0;
    MPI_Init(&count, &processors);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int half = rank >= size / 2;
    cpu_set_t allowed, away;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&away);
    CPU_SET(atoi(processors[2 - half]), &away);
    sched_setaffinity(0, sizeof away, &away);
    MPI_Barrier(MPI_COMM_WORLD);
    sched_setaffinity(0, sizeof allowed, &allowed);
    while (at_home < size) {
        at_home = sched_getcpu() == atoi(processors[1 + half]);
        MPI_Allreduce(MPI_IN_PLACE, &at_home, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    sched_getaffinity(0, sizeof allowed, &allowed);
    printf("%d\n", CPU_COUNT(&allowed));
    return MPI_Finalize();
}
"""


def test_strays_go_home_and_stay_unbound(run, prefix, compile_c):
    processors = sorted(os.sched_getaffinity(0))[:2]
    require(len(processors) == 2, "this needs two processors")
    confined = ["taskset", "-c", ",".join(map(str, processors))]
    result = run(*confined, prefix / "bin/mpiexec", "-n", 16, compile_c(STRAYS), *processors, check=True)
    assert result.stdout.split() == ["2"] * 16
