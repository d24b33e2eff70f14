"""The TCP transport on test hosts."""

import re
import sys
import time
from subprocess import PIPE

import pytest
from jobs import lines

TCP = {"TERN_TRANSPORTS": "tcp"}


@pytest.mark.parametrize("network", [{"docker": True}, {"ipv6": True}], ids=["docker0", "ipv6"])
def test_traffic_between_hosts(cluster, launch, traffic, network):
    hosts = cluster(3, **network)
    assert lines(hosts.run(*launch(hosts, 5), traffic)) == []


def test_the_address_that_works_is_found(cluster, launch, steps):
    """Each host's first choice is on a subnet that all share in name only."""
    hosts = cluster(3)
    for number, host in enumerate(hosts.hosts, 1):
        script = f"ip link add dead up type bridge && ip address add 192.168.5.{number}/24 dev dead"
        assert lines(hosts.run("sh", "-c", script, host=host)) == []
    result = hosts.run(*launch(hosts, 3), steps, "greet", "count", env={"TERN_INTERFACES": "dead, eth*"})
    assert lines(result) == ["2"]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("10.77.0.0/16", None),
        ("nothing*", r"TERN_INTERFACES=nothing\* matches no interface that is up; .* eth0 10.77.0.[12]/24"),
        ("10.77.0.0/33", r'"10.77.0.0/33", which is not a subnet'),
        ("docker0", r"lost rank [01] on host h[12]: it has no address that leads to it from here"),
    ],
)
def test_choosing_interfaces(cluster, launch, steps, setting, complaint):
    hosts = cluster(2, docker=True)
    result = hosts.run(*launch(hosts, 2), steps, "greet", env={"TERN_INTERFACES": setting})
    assert (result.returncode != 0) == bool(complaint), result
    assert re.search(complaint or "^$", result.stderr), result.stderr


@pytest.mark.parametrize(
    ("environment", "complaint"),
    [
        ({"TERN_TRANSPORTS": "shm,tpc"}, 'TERN_TRANSPORTS holds "tpc"'),
        ({"TERN_TRANSPORTS": "shm", "TERN_FAKE_HOSTS": "2"}, "allows no network, but the job is on 2 hosts"),
    ],
)
def test_wrong_transports(mpiexec, steps, environment, complaint):
    result = mpiexec("-n", 2, steps, env=environment)
    assert result.returncode != 0
    assert complaint in result.stderr


def test_only_the_job_gets_in(cluster, prefix, root, steps):
    hosts = cluster(1)
    go = hosts.folder / "go"
    command = [prefix / "bin/mpiexec", "-n", 6, steps, "ready", f"last-waits={go}", "greet"]
    job = hosts.start(*command, host="h1", env={**TCP, "TERN_PRECONNECT": "none"}, stdout=PIPE, stderr=PIPE)
    assert job.stdout.readline() == "ready\n"
    listening = [line.split()[3] for line in lines(hosts.run("ss", "-Hltn", host="h1"))]
    assert [address.rsplit(":", 1)[0] for address in listening] == ["127.0.0.1"] * 6

    script = ["prlimit", "--nofile=4096", sys.executable, root / "tests/net/strangers.py"]
    strangers = hosts.start(*script, host="h1", stdin=PIPE, stdout=PIPE)
    assert strangers.stdout.readline() == "6\n"
    held = [line for line in lines(hosts.run("ss", "-Htnp", host="h1")) if '"steps"' in line]
    assert len(held) <= 6 * (5 + 32)
    go.touch()
    assert (*job.communicate(timeout=60), job.returncode) == ("", "", 0)
    strangers.communicate()


@pytest.mark.parametrize(("preconnect", "least", "most"), [("tree", 1, 7), ("all", 15, 15)])
def test_connections_are_made_as_needed(mpiexec, steps, preconnect, least, most):
    greeting = ["greet"] if preconnect == "all" else []
    environment = {**TCP, "TERN_PRECONNECT": preconnect, "TERN_ALGORITHMS": "doubling"}
    (count,) = lines(mpiexec("-n", 16, steps, *greeting, "ready", "count", env=environment))[:1]
    assert least <= int(count) <= most


def test_a_large_job_holds_few_connections(cluster, launch, compile_c, root):
    hosts = cluster(128)
    (line,) = lines(hosts.run(*launch(hosts, 128), compile_c(root / "bench/network/scale.c"), timeout=120))
    assert int(line.split()[0]) <= 2 * 7


def test_running_out_of_descriptors_is_explained(mpiexec, steps):
    command = ["prlimit", "--nofile=200", steps, "ready", "use-up-descriptors", "greet"]
    result = mpiexec("-n", 12, *command, env={**TCP, "TERN_ALGORITHMS": "doubling"})
    assert result.returncode != 0
    assert re.search(r"out of file descriptors: the limit is 200.*ulimit -Hn", result.stderr)


def test_leases_spare_a_small_queue(cluster, launch, compile_c, root):
    """Seven hosts send to one at once, as they would under a kernel that cannot make loss cheap."""
    program = [compile_c(root / "bench/network/switch.c"), "gather", 65536, 4, "old-kernel"]
    drops = {}
    for leases in ["on", "off"]:
        hosts = cluster(8, rate="100mbit", queue="32kb")
        lines(hosts.run(*launch(hosts, 8), *program, env={"TERN_LEASES": leases}))
        drops[leases] = hosts.dropped()
    assert drops["on"] * 5 < drops["off"], drops


def test_outages(cluster, launch, steps):
    """The cases run side by side, because a host counts as lost only after 20 s."""

    def start(step, first="ready", **environment):
        hosts = cluster(2)
        words = [*launch(hosts, 2), steps, first, f"{step}={hosts.folder / 'go'}"]
        job = hosts.start(*words, env=environment, stdout=PIPE, stderr=PIPE)
        assert job.stdout.readline() == "ready\n"
        return hosts, job

    surviving = [start("flood", TERN_HELPER="off"), start("last-waits"), start("chat")]
    losing = [
        start("chat"),
        start("last-waits"),
        start("last-waits", TERN_TRANSPORTS="ofi", FI_PROVIDER="tcp"),
        # The connection that keeps watch beside libfabric is cut in the middle of its handshake.
        start("last-waits", "ready-alone", TERN_TRANSPORTS="ofi", FI_PROVIDER="tcp", TERN_HELPER="off"),
    ]
    interrupted, interrupted_job = surviving[-1]
    for hosts, _ in [*losing, surviving[-1]]:
        hosts.set_link("h2", up=False)
    time.sleep(6)
    interrupted.set_link("h2", up=True)

    for _, job in losing:
        errors = job.communicate(timeout=90)[1]
        assert job.returncode != 0
        assert re.search(r"lost (rank [01] on )?host h[12]", errors), errors
    assert interrupted_job.poll() is None
    time.sleep(3)
    for hosts, job in surviving:
        (hosts.folder / "go").touch()
        assert (*job.communicate(timeout=60), job.returncode) == ("", "", 0)
