"""The libfabric transport, on its providers over sockets."""

import pytest
from jobs import lines

OFI = {"TERN_TRANSPORTS": "ofi"}


@pytest.mark.parametrize("provider", ["tcp", "tcp;ofi_rxm"])
def test_traffic_between_hosts(cluster, launch, traffic, provider):
    hosts = cluster(2, docker=True)
    assert lines(hosts.run(*launch(hosts, 3), traffic, env={**OFI, "FI_PROVIDER": provider})) == []


def test_ranks_without_a_common_provider_use_tcp(mpiexec, traffic):
    with_fabric = ["-n", 2, "-env", "TERN_TRANSPORTS", "ofi", traffic]
    assert lines(mpiexec(*with_fabric, ":", "-n", 1, "-env", "TERN_TRANSPORTS", "tcp", traffic)) == []


def test_it_is_loaded_only_when_used_and_leaves_signals_alone(mpiexec, steps):
    by_default = {"TERN_FAKE_HOSTS": "2", "TERN_TRANSPORTS": "shm,tcp"}
    assert lines(mpiexec("-n", 2, steps, "greet", "libfabric", env=by_default)) == ["not loaded"]
    assert lines(mpiexec("-n", 2, steps, "greet", "libfabric", env=OFI)) == ["loaded"]


def test_a_missing_provider_is_named(mpiexec, steps):
    result = mpiexec("-n", 2, steps, env={**OFI, "FI_PROVIDER": "nonesuch"})
    assert result.returncode != 0
    assert "libfabric has no provider here" in result.stderr
    assert "FI_PROVIDER=nonesuch" in result.stderr


@pytest.mark.parametrize("has_device", [False, True])
def test_only_an_rdma_device_makes_it_the_default(cluster, launch, steps, has_device):
    """The device here is an empty folder in the test hosts' own /dev, so the job falls back to TCP."""
    hosts = cluster(2)
    script = "mount -t tmpfs none /dev && cd /dev && mkdir shm && mknod -m 666 null c 1 3"
    assert lines(hosts.run("sh", "-c", script + " && mkdir infiniband" * has_device)) == []
    result = hosts.run(*launch(hosts, 2), steps, "greet", "libfabric", env={"FI_PROVIDER": "tcp"})
    assert (result.returncode, result.stdout) == (0, "loaded\n" if has_device else "not loaded\n")
    assert ("this host has an RDMA device, but the job uses TCP" in result.stderr) == has_device
