"""Fixtures for the tests of the networks."""

import pytest


@pytest.fixture(scope="session")
def steps(prefix):
    return prefix / "tests/net/steps"


@pytest.fixture(scope="session")
def traffic(prefix):
    return prefix / "tests/net/traffic"


@pytest.fixture(scope="session")
def launch(prefix):
    """launch(hosts, ranks) is the start of a command that spreads a job over a cluster's hosts."""
    return lambda hosts, ranks: [prefix / "bin/mpiexec", "-f", hosts.hostfile, "-n", ranks]
