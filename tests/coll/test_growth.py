"""Two cores cannot time many ranks, so these pin how messages, bytes and rounds grow with them."""

from collections import namedtuple

import pytest

RANKS = 64
LARGE = 256 << 10
Cost = namedtuple("Cost", "messages most_messages most_bytes most_rounds")


@pytest.fixture
def measure(mpiexec, prefix):
    def costs(**env):
        result = mpiexec("-n", RANKS, prefix / "tests/coll/growth", env=env, check=True)
        rows = [line.split() for line in result.stdout.splitlines()]
        return {(name, int(ranks)): Cost(*map(int, rest)) for name, ranks, *rest in rows}

    return costs


def test_on_a_network_costs_grow_with_the_logarithm(measure):
    cost = measure(TERN_TRANSPORTS="tcp")
    for log in range(3, 7):
        n = 1 << log
        assert cost["barrier", n] == (n * log, log, 0, log)
        assert cost["bcast", n] == (n - 1, log, 8 * log, 2)
        assert cost["reduce", n] == (n - 1, 1, 8, log + 1)
        assert cost["allreduce", n] == (n * log, log, 8 * log, log)
        assert cost["gather", n] == (n - 1, 1, 8 * n // 2, 2)
        assert cost["allgather", n][1:] == (2 * log - 1, 8 * (n - 1), log + 1)
        assert cost["alltoall", n] == (n * log, log, 8 * log * n // 2, log + 1)
        assert cost["scan", n] == (n * log - n + 1, log, 8 * log, log)
        least_possible = 2 * LARGE * (n - 1) // n
        assert cost["large_bcast", n][2:] == (least_possible, log + 3)
        assert cost["large_allreduce", n][2:] == (least_possible, 2 * log + 3)


def test_only_leaders_talk_between_hosts(measure):
    cost = measure(TERN_TRANSPORTS="auto", TERN_FAKE_HOSTS=str(RANKS // 4))
    for log in range(1, 5):
        hosts = 1 << log
        n = 4 * hosts
        for name in "barrier", "allreduce":
            assert cost[name, n].messages == 2 * (n - hosts) + hosts * log
        assert cost["bcast", n].messages == cost["reduce", n].messages == n - 1
        assert cost["large_allreduce", n].most_bytes < 5 * LARGE


def test_a_board_needs_no_messages(measure):
    cost = measure(TERN_TRANSPORTS="auto", TERN_FAKE_HOSTS="1")
    for n in 2, 4, 8, 16:
        assert cost["later_allreduce", n] == (0, 0, 0, 2)
    for n in 4, 8, 16, 32, 64:
        assert cost["large_allreduce", n] == (0, 0, 0, 3)
