"""Two cores cannot time many ranks, so these pin how counts grow with them. docs/scaling.md has the method.

Messages, rounds and bytes are exact. So are a board's shared lines. Other lines, and memory,
depend a little on how long ranks spin and on libc, so they have bounds.
"""

from dataclasses import astuple
from functools import cache
from statistics import mean

import pytest
from counts import RANKS_PER_HOST, measure

SIZES = [2, 4, 8, 16, 32, 64, 256]
KIB, LINE, LARGE = 1024, 64, 256 << 10
SMALL_CALLS = "barrier", "bcast", "reduce", "allreduce", "gather", "scan"


@pytest.fixture(scope="module")
def counts(prefix):
    return cache(lambda layout, ranks: measure(prefix, layout, ranks))


def between(least, most):
    return pytest.mark.parametrize("n", [n for n in SIZES if least <= n <= most])


def log2(n):
    return (n - 1).bit_length()


def traffic(cost):
    """Messages in all, then the most messages, bytes and rounds of one rank."""
    return astuple(cost)[:4]


def sharing(cost):
    return cost.shared_lines, cost.most_writers


def check_trees(calls, n):
    log = log2(n)
    assert traffic(calls["bcast"]) == (n - 1, log, 8 * log, min(log, 2))
    assert traffic(calls["reduce"]) == (n - 1, 1, 8, log + (n > 2))
    assert traffic(calls["gather"]) == ((n - 1, 1, 8 * n // 2, 2) if n >= 8 else (n - 1, 1, 8, 1))
    assert traffic(calls["scan"]) == (n * log - n + 1, log, 8 * log, log)


def check_doubling(calls, n):
    log = log2(n)
    assert traffic(calls["barrier"]) == (n * log, log, 0, log)
    assert traffic(calls["allreduce"]) == (n * log, log, 8 * log, log)
    assert traffic(calls["allgather"])[1:] == (2 * log - 1, 8 * (n - 1), log + (n > 2))


def check_doubling_alltoall(cost, n):
    log = log2(n)
    assert traffic(cost) == (n * log, log, 8 * log * n // 2, log + 1)


def check_splitting(calls, n):
    log, least_possible = log2(n), 2 * LARGE * (n - 1) // n
    assert traffic(calls["large_bcast"])[1:] == (2 * log, least_possible, log + 3)
    assert traffic(calls["large_allreduce"])[1:] == (3 * log - 1, least_possible, 2 * log + 3)


def check_notes(calls, n):
    """Two ranks' notes share a line, and nothing else is shared."""
    for name in "barrier", "allreduce", "allgather":
        assert calls[name].messages == 0
        assert calls[name].most_rounds <= 2
        assert sharing(calls[name]) == (n // 2, 2)


def check_desks_and_holes(calls, n):
    """A hole is written by its two ranks in turn, and a desk by one rank."""
    notes, other_ranks = n // 2, n - 1
    assert traffic(calls["alltoall"]) == (0, 0, 0, 2)
    assert sharing(calls["alltoall"]) == (notes + n * other_ranks, 2)
    assert traffic(calls["large_bcast"]) == traffic(calls["large_allreduce"]) == (0, 0, 0, 3)
    assert sharing(calls["large_bcast"]) == (notes, 2)
    assert sharing(calls["large_allreduce"]) == (notes + other_ranks * LARGE // LINE, 2)
    # The data is written once, however many read it. Waiting ranks also write a few lines of their own.
    assert LARGE < calls["large_bcast"].lines * LINE < 1.5 * LARGE


@between(2, 256)
def test_on_a_network_costs_grow_with_the_logarithm(counts, n):
    calls = counts("network", n).calls
    check_trees(calls, n)
    check_doubling(calls, n)
    if n >= 8:
        check_doubling_alltoall(calls["alltoall"], n)
        check_splitting(calls, n)
    assert not any(cost.shared_lines for cost in calls.values())


@pytest.mark.parametrize("n", [12, 23])
def test_other_numbers_of_ranks_cost_little_more_than_the_next_power_of_two(counts, n):
    whole = counts("network", 1 << log2(n)).calls
    for name, cost in counts("network", n).calls.items():
        assert cost.messages <= whole[name].messages, name
        assert cost.most_rounds <= whole[name].most_rounds + 2, name
        assert cost.most_bytes <= 2 * whole[name].most_bytes, name


@between(16, 256)
def test_only_leaders_talk_between_hosts(counts, n):
    calls, hosts = counts("hosts", n).calls, n // RANKS_PER_HOST
    log = log2(n)
    up_across_and_down = 2 * (n - hosts) + hosts * log2(hosts)
    assert traffic(calls["barrier"]) == (up_across_and_down, log, 0, log + 5)
    assert traffic(calls["allreduce"]) == (up_across_and_down, log, 8 * log, log + 5)
    assert traffic(calls["bcast"])[:3] == (n - 1, log, 8 * log)
    assert traffic(calls["reduce"]) == (n - 1, 1, 8, log + 5 - (hosts == 2))
    check_doubling_alltoall(calls["alltoall"], n)
    assert calls["allgather"].most_bytes < 4 * 8 * n
    assert calls["large_bcast"].most_bytes < 4 * LARGE
    assert calls["large_allreduce"].most_bytes < 5 * LARGE
    for name in SMALL_CALLS:
        assert calls[name].shared_lines <= RANKS_PER_HOST * hosts, name


@between(2, 256)
def test_ranks_with_cores_of_their_own(counts, n):
    calls = counts("cores", n).calls
    check_trees(calls, n)
    if n <= 16:
        check_notes(calls, n)
    else:
        check_doubling(calls, n)
    if 4 <= n <= 64:
        check_desks_and_holes(calls, n)
    elif n > 64:
        check_doubling_alltoall(calls["alltoall"], n)
        check_splitting(calls, n)
    # No line is a meeting point for many ranks.
    for name in SMALL_CALLS:
        assert calls[name].most_writers <= 2, name
        assert calls[name].lines >= calls[name].messages, name


@between(2, 256)
def test_ranks_that_share_cores(counts, n):
    """Each turn on a core is dear, so they use one round where others use log n."""
    calls = counts("crowded", n).calls
    check_notes(calls, n)
    assert traffic(calls["bcast"]) == (n - 1, n - 1, 8 * (n - 1), 1)
    assert traffic(calls["reduce"]) == (n - 1, 1, 8, n - 1)
    assert traffic(calls["gather"]) == (n - 1, 1, 8, 1)
    assert traffic(calls["scan"]) == ((n - 1, 1, 8, min(n - 1, 2)) if n < 16 else (0, 0, 0, 2))
    if n < 16:
        assert traffic(calls["first_alltoall"]) == (n * (n - 1), n - 1, 8 * (n - 1), 1)
    else:
        check_doubling_alltoall(calls["first_alltoall"], n)
    if n >= 4:
        check_desks_and_holes(calls, n)
        assert traffic(calls["first_allreduce"]) == (2 * (n - 1), n - 1, 8 * (n - 1), n + 2)
    if n > 16:
        # The root polls 16 rings. The other senders ring its doorbell, which it clears.
        assert calls["gather"].shared_lines == 1
        assert calls["gather"].most_writers >= n - 16


# KiB for the average rank: after small calls, then what an alltoall adds, then what large calls add.
MEMORY_LIMITS = {
    "cores": lambda n: (1200 if n <= 8 else 80 + 25 * log2(n), 80, 1000),
    "crowded": lambda n: (1200 if n <= 8 else 160, 40 + 10 * n, 400 + 7 * n),
    "hosts": lambda n: (1250, 60, 400),
    "network": lambda n: (110 + 8 * log2(n), 40, 300),
}


@pytest.mark.parametrize("layout", MEMORY_LIMITS)
@between(2, 256)
def test_memory_for_each_rank(counts, layout, n):
    memory = {stage: mean(ranks) / KIB for stage, ranks in counts(layout, n).memory.items()}
    base, for_alltoall, for_large = MEMORY_LIMITS[layout](n)
    assert 0 < memory["init"] < base
    assert memory["small"] < base
    assert memory["alltoall"] - memory["small"] < for_alltoall
    assert 0 < memory["large"] - memory["alltoall"] < for_large
