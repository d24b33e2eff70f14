"""Jobs that were started apart, on test hosts."""

import time
from subprocess import PIPE

import pytest
from jobs import lines


@pytest.fixture(scope="session")
def service(prefix):
    return prefix / "tests/dynamic/service"


def start_server(hosts, *command):
    server = hosts.start(*command, host="h1", stdout=PIPE, stderr=PIPE)
    return server, server.stdout.readline().strip()


@pytest.mark.parametrize("network", [{"docker": True}, {"ipv6": True}], ids=["docker0", "ipv6"])
def test_jobs_on_different_hosts_meet(cluster, prefix, service, network):
    hosts = cluster(3, **network)
    mpiexec = prefix / "bin/mpiexec"
    server, port = start_server(hosts, mpiexec, "-n", 2, service, "serve", 1)
    assert lines(hosts.run(mpiexec, "-hosts", "h1,h2,h3", "-n", 3, service, "visit", port)) == ["5"]
    assert (*server.communicate(timeout=60), server.returncode) == ("5\n", "", 0)

    late = hosts.run(service, "visit", port, host="h2")
    assert late.returncode != 0
    assert "the port is closed, or its process is out of reach" in late.stderr
    assert "MPI_ERR_PORT" in late.stderr


def test_no_interface_is_needed_on_one_host(cluster, prefix, service):
    hosts = cluster(1)
    assert lines(hosts.run("sh", "-c", "ip link delete eth0 && ip link set lo down", host="h1")) == []
    server, port = start_server(hosts, service, "serve", 1)
    assert lines(hosts.run(prefix / "bin/mpiexec", "-n", 2, service, "visit", port, host="h1")) == ["3"]
    assert (*server.communicate(timeout=60), server.returncode) == ("3\n", "", 0)
    assert lines(hosts.run(prefix / "tests/dynamic/families", host="h1")) == []


def test_spawning_across_hosts(cluster, prefix):
    hosts = cluster(3)
    command = [prefix / "bin/mpiexec", "-hosts", "h1:1,h2:1,h3:1", "-n", 2, prefix / "tests/dynamic/families"]
    assert lines(hosts.run(*command)) == []


def test_a_death_matters_only_while_connected(cluster, service):
    hosts = cluster(2)
    server, port = start_server(hosts, service, "serve", 3)
    assert hosts.run(service, "visit", port, "late", host="h2").returncode == 3
    time.sleep(3.5)  # A death is reported after 3 s.
    assert hosts.run(service, "visit", port, "early", host="h2").returncode == 3
    output, errors = server.communicate(timeout=60)
    assert output.startswith("2\n")
    assert server.returncode == 1
    assert "lost rank 0 of a connected job: it ended without calling MPI_Finalize" in errors
