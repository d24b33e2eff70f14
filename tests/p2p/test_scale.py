"""Large counts and sizes work, in bounded memory. scale.c checks the data."""

import pytest

MEGABYTE = 1_000_000


@pytest.mark.parametrize(
    ("ranks", "case", "amount", "memory_limit"),
    [
        (2, "communicators", 100_000, 200 * MEGABYTE),
        (2, "requests", 1_000_000, 300 * MEGABYTE),
        (2, "flood", 2_000_000, 300 * MEGABYTE),
        (2, "message", 3 << 30, 3300 * MEGABYTE),
        (2, "replace", (1 << 28) + 3, 4400 * MEGABYTE),
        (256, "neighbours", 100_000, 8 * MEGABYTE),
        (256, "alltoall", 300, 32 * MEGABYTE),
    ],
)
def test_scale(mpiexec, prefix, ranks, case, amount, memory_limit):
    result = mpiexec("-n", ranks, prefix / "tests/p2p/scale", case, amount, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    peaks = [int(line.split()[1]) for line in result.stdout.splitlines()]
    assert len(peaks) == ranks
    # Where ranks share cores, rank 0 talks to all the others in MPI_Init.
    assert sorted(peaks)[-2 if case == "neighbours" else -1] < memory_limit
