"""Tern with a real sshd, a real Slurm, and the launchers of MPICH and Open MPI."""

import shutil
import subprocess
import time

import pytest
from daemons import start_slurm, start_sshd
from jobs import DESCRIBE, described, eventually, lines, require, states_of

PEER_LAUNCHERS = {
    "hydra": ["mpiexec.mpich"],
    "openmpi": ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe"],
}


@pytest.fixture(params=PEER_LAUNCHERS)
def peer_launcher(request):
    command = PEER_LAUNCHERS[request.param]
    require(shutil.which(command[0]), f"this needs {command[0]}")
    return command


def test_under_a_peers_launcher(run, peer_launcher, scenario):
    child = f"1:run={scenario} init describe finalize"
    result = run(*peer_launcher, "-n", 3, scenario, "init", "describe", child, "fork", "finalize")
    assert lines(result) == sorted(described(3, 3, 3) + described(1))
    assert run(*peer_launcher, "-n", 2, scenario, "init", "1:abort=42", "sleep=100000").returncode == 42


def test_a_launcher_that_cannot_be_reached_is_an_error(run, scenario):
    result = run(scenario, *DESCRIBE, env={"PMI_FD": 77, "PMI_RANK": 1, "PMI_SIZE": 2})
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert "PMI_FD" in result.stderr


def test_slurm(cluster, launcher, scenario, prefix, tern, tmp_path):
    hosts = cluster(2)
    env = start_slurm(hosts)
    for protocol in ["pmi2", "pmix"]:
        result = hosts.run(
            "srun", "--quiet", f"--mpi={protocol}", "-n", 4, "-m", "cyclic", scenario, *DESCRIBE, env=env
        )
        assert lines(result) == described(2, 2, 2, 2)

    silent = hosts.run("srun", "--mpi=none", "-n", 2, scenario, *DESCRIBE, env=env)
    assert (silent.returncode != 0, silent.stdout) == (True, "")
    assert "--mpi=pmi2" in silent.stderr

    early = hosts.run("srun", "--mpi=pmi2", "-n", 4, scenario, "init", "3:exit=0", "sleep=100000", env=env)
    assert early.returncode != 0
    assert "rank 3: exited without calling MPI_Finalize" in early.stderr

    for victim in [0, 1]:
        steps = ["init", "barrier", f"{victim}:raise=9", "barrier"]
        crash = hosts.run("srun", "--mpi=pmi2", "-N", 1, "-n", 2, scenario, *steps, env=env)
        assert crash.returncode != 0
        assert f"rank {victim}, on the same host, ended" in crash.stderr

    stuck = hosts.run("srun", "--mpi=pmi2", "-n", 4, prefix / "tests/watch/stalls", "ring", env=env)
    assert stuck.returncode != 0
    assert "tern: deadlock: 4 of 4 ranks" in stuck.stderr

    observe = {**env, "TERN_PROFILE": "on", "TERN_TRACE": str(tmp_path / "trace")}
    observed = hosts.run("srun", "--mpi=pmi2", "-n", 4, scenario, "init", "barrier", "finalize", env=observe)
    assert observed.returncode == 0
    assert "MPI_Barrier" in observed.stderr
    assert "on 4 ranks" in tern("report", tmp_path / "trace", check=True).stdout

    allocate = ["salloc", "--quiet", "-N", 2, "-n", 4, launcher]
    assert lines(hosts.run(*allocate, scenario, *DESCRIBE, env=env)) == described(2, 2, 2, 2)
    steps = hosts.run(*allocate, "-ppn", 1, "sh", "-c", "echo $(hostname) $SLURMD_NODENAME", env=env)
    assert lines(steps) == ["h1 h1", "h2 h2"]


def test_ssh_outlasts_an_outage_and_names_a_lost_host(cluster, launcher, scenario, mark):
    hosts = cluster(2)
    env = {**start_sshd(hosts), "TEST_MARK": mark}
    both = [launcher, "-ppn", 2, "-hosts", "h1,h2"]
    assert lines(hosts.run(*both, scenario, *DESCRIBE, env=env)) == described(2, 2, 2, 2)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": env}
    steps = ["init", "barrier", "3:say=ready", "sleep=1000", "barrier", "3:say=survived", "sleep=100000"]
    job = hosts.start(*both, scenario, *steps, **pipes)
    assert job.stdout.readline() == "ready\n"
    hosts.set_link("h2", up=False)
    time.sleep(3)
    hosts.set_link("h2", up=True)
    assert job.stdout.readline() == "survived\n"

    hosts.set_link("h2", up=False)
    errors = job.communicate(timeout=60)[1]
    assert job.returncode == 1
    assert "h2" in errors.splitlines()[0]
    assert eventually(lambda: states_of(mark) == [])
