"""What users see when ranks disagree in a collective, by messages and on a board."""

import re

import pytest

# What the report must hold, whichever of the two sides makes it.
REPORTS = {
    "call": ["disagree on the call", "MPI_Barrier", "MPI_Allreduce"],
    "rooted-call": ["disagree", "MPI_Barrier", "MPI_Bcast with root 2"],
    "root": ["disagree", "MPI_Bcast with root 0", "MPI_Bcast with root 2"],
    "operation": ["disagree on the operation in MPI_Allreduce", "MPI_SUM", "MPI_MAX"],
    "short": ["rank 0 sent 40 bytes where rank 2 expected 4", "MPI_ERR_TRUNCATE"],
    "long": ["rank 0 sent 0 bytes where rank 2 expected 40"],
    "size": ["disagree on the size in MPI_Allreduce", "rank 2", r"\b4\b", r"\b8\b"],
    "algorithm": ["disagree on the size in MPI_Allreduce", "80000"],
    "large": ["disagree on the size in MPI_Allreduce", "40000[04]"],
    "own": ["rank 2 sends 8 bytes to itself but expects 4|rank 2 sent 8 bytes where rank . expected 4"],
    "edge": ["MPI_Alltoallv: rank 2 sent 8 bytes where rank 0 expected 4"],
    "nonblocking": ["disagree on the size in MPI_Iallreduce"],
}
TEMPERATURES = pytest.mark.parametrize("temperature", ["cold", "warm"])


@pytest.fixture
def disagree(mpiexec, prefix):
    return lambda ranks, *words, **options: mpiexec(
        "-n", ranks, prefix / "tests/coll/disagree", *words, **options
    )


@TEMPERATURES
@pytest.mark.parametrize("case", REPORTS)
def test_the_job_ends_and_both_sides_are_named(disagree, case, temperature):
    result = disagree(3, case, temperature)
    assert result.returncode != 0
    for pattern in REPORTS[case]:
        assert re.search(pattern, result.stderr), result.stderr


@TEMPERATURES
def test_the_same_signature_in_other_types_is_silent(disagree, temperature):
    result = disagree(3, "agree", temperature)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@TEMPERATURES
@pytest.mark.parametrize("case", ["size", "operation", "own", "large"])
def test_every_rank_gets_the_error_and_can_go_on(disagree, case, temperature):
    result = disagree(4, case, temperature, "return", "again")
    assert result.returncode == 0, result.stderr
    assert sorted(re.findall(r"^rank (\d): ", result.stdout, re.M)) == ["0", "1", "2", "3"]


def test_across_hosts(disagree):
    result = disagree(4, "operation", env={"TERN_FAKE_HOSTS": "2"})
    assert "disagree on the operation" in result.stderr


def test_an_unknown_algorithm_is_named(disagree):
    result = disagree(2, "agree", env={"TERN_ALGORITHMS": "bcast=quick"})
    assert result.returncode != 0
    assert 'bcast has no algorithm "quick"' in result.stderr
