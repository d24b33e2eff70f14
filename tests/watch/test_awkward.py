"""Tern works in silence where the kernel refuses things, and names the cause where it cannot work."""

import pytest

FORKS = r"""
#include <mpi.h>
#include <sys/wait.h>
#include "check.h"

int main(void)
{
    static int out[100000], in[100000];
    int rank, status;
    MPI_Request requests[2];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 5; round++) {
        out[99999] = round + rank;
        MPI_Irecv(in, 100000, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 100000, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[1]);
        if (fork() == 0) {
            memset(out, 0xff, sizeof out);
            exit(3);
        }
        wait(&status);
        CHECK_EQUAL(WEXITSTATUS(status), 3);
        /* The one that is inherited is mpiexec's, which scripts must pass on. */
        CHECK_EQUAL(system("test $(ls -l /proc/self/fd/ | grep -c -e memfd -e socket) -le 1"), 0);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQUAL(in[99999], round + !rank);
    }
    return MPI_Finalize();
}
"""


@pytest.mark.parametrize("test", ["p2p/modes", "p2p/threads", "p2p/progress", "rma/cases"])
def test_without_one_copy_or_membarrier(mpiexec, prefix, test):
    result = mpiexec("-n", 2, prefix / "tests/watch/confined", prefix / "tests" / test)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("transports", ["auto", "tcp"])
def test_ranks_that_fork(mpiexec, compile_c, transports):
    result = mpiexec("-n", 2, compile_c(FORKS), env={"TERN_TRANSPORTS": transports})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("limit", "words"), [("-v 200000", "out of memory: could not allocate"), ("-f 100", "raise `ulimit -f`")]
)
def test_running_out(mpiexec, prefix, limit, words):
    script = f'ulimit {limit}; exec "$0" flood 4000000'
    result = mpiexec("-n", 2, "sh", "-c", script, prefix / "tests/p2p/scale")
    assert result.returncode != 0
    assert words in result.stderr
