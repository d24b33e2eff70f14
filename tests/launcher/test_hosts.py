"""mpiexec across hosts."""

import random
import signal
import sys

import pytest
from jobs import DESCRIBE, described, eventually, lines, states_of

# Runs the command here, as a talkative login shell with a fresh environment would.
LOCAL_SSH = """#!/bin/sh
echo "Welcome to $1"
host=$1
shift
cd / && exec env -i PATH="$PATH" TEST_HOST="$host" TEST_MARK="$TEST_MARK" STARTED_BY="$TEST_HOST" sh -c "$*"
"""
SHOW_HOST = ["sh", "-c", "echo $PMI_RANK $TEST_HOST"]


@pytest.fixture
def ssh(tmp_path):
    """The environment in which any name is a host."""
    (tmp_path / "ssh").write_text(LOCAL_SSH)
    (tmp_path / "ssh").chmod(0o755)
    return {"TERN_SSH": str(tmp_path / "ssh")}


def hosts_by_rank(result):
    return "".join(line.split()[1] for line in lines(result))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-hosts a,b,c", "abc"),
        ("-hosts a,b,c -n 7", "aaabbcc"),
        ("-hosts a,b,c -n 2", "ab"),
        ("-host a,b:3", "abbb"),
        ("-host a:2,b:1 -n 7", "aabaaba"),
        ("-H a,a,b -n 2", "aa"),
        ("-hosts a,b -ppn 2", "aabb"),
        ("-hosts a:4,b:4 -N 1 -n 3", "aba"),
        ("-hosts a,b -n 5 --map-by node", "ababa"),
        ("-hosts a:1,b:3 --map-by node", "abbb"),
    ],
)
def test_mapping(mpiexec, ssh, flags, expected):
    assert hosts_by_rank(mpiexec(*flags.split(), *SHOW_HOST, env=ssh)) == expected


def test_hosts_for_each_program(mpiexec, ssh):
    own = mpiexec("-host", "b", "-n", 2, *SHOW_HOST, ":", "-host", "a", *SHOW_HOST, env=ssh)
    assert hosts_by_rank(own) == "bba"
    shared = mpiexec("-host", "a,b", "-n", 1, *SHOW_HOST, ":", "-n", 3, *SHOW_HOST, env=ssh)
    assert hosts_by_rank(shared) == "aabb"


@pytest.mark.parametrize(
    "text",
    [
        "a slots=2\nb slots=1 max_slots=8\n",
        "# nodes\na:2 # fast\n\nb:1 ifhn=b0",
        "a\na\nb\n",
        "\ufeff  a\tSLOTS = 2 \r\n\r\nb : 1\r\n",
        "a:2\rb\r",
    ],
)
def test_hostfile_forms(mpiexec, ssh, tmp_path, text):
    (tmp_path / "hosts").write_bytes(text.encode())
    assert hosts_by_rank(mpiexec("-hostfile", tmp_path / "hosts", *SHOW_HOST, env=ssh)) == "aab"


@pytest.mark.parametrize("line", ["b slots=many", "b:0", "b:-1", "b 4", "b slot=2", "b;reboot", "-b", "b\0"])
def test_a_wrong_line_is_named(mpiexec, ssh, tmp_path, line):
    (tmp_path / "hosts").write_text(f"a\r\n\r\n{line}\n")
    result = mpiexec("-f", tmp_path / "hosts", "true", env=ssh)
    assert result.returncode == 2
    assert f"{tmp_path}/hosts, line 3" in result.stderr


def test_an_empty_ssh_setting_leaves_slurm_to_srun(mpiexec, tmp_path):
    for name in "srun", "ssh":
        (tmp_path / name).symlink_to("/bin/false")
    slurm = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n1"}
    result = mpiexec("-n", 1, "true", env={"PATH": tmp_path, "TERN_SSH": "", **slurm})
    assert "cannot start on host n1: srun must reach it" in result.stderr


def test_slurms_list_of_hosts(mpiexec, ssh):
    slurm = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n[08-10,3],m", "SLURM_TASKS_PER_NODE": "1(x4),2"}
    assert hosts_by_rank(mpiexec(*SHOW_HOST, env={**ssh, **slurm})) == "n08n09n10n3mm"


def test_arguments_and_environment_arrive_exactly(mpiexec, ssh, tmp_path):
    words = ["", "a b", "it's", '"$HOME"', "`id`", "new\nline", "\\", "*", "é;&|"]
    script = "import os, sys; print(ascii([sys.argv[1:], os.environ['AWKWARD'], os.getcwd()]))"
    env = {**ssh, "AWKWARD": "=".join(words)}
    result = mpiexec("-hosts", "a,b", sys.executable, "-c", script, *words, env=env, cwd=tmp_path)
    assert lines(result) == [ascii([words, "=".join(words), str(tmp_path)])] * 2


def test_input_crosses_to_another_host(mpiexec, ssh):
    data = random.Random(2).randbytes(650_000)
    assert mpiexec("-hosts", "a,b", "cat", input=data, text=False, env=ssh).stdout == data


def test_many_hosts_start_as_a_tree(mpiexec, ssh):
    hosts = ",".join(f"n{number}" for number in range(40))
    result = mpiexec("-hosts", hosts, "sh", "-c", "echo by:$STARTED_BY", env=ssh)
    assert lines(result) == ["by:"] * 16 + ["by:n0"] * 16 + ["by:n1"] * 8


def test_signals_reach_every_host(start, launcher, ssh, mark):
    script = "trap 'echo got; exit' INT; echo; sleep 100"
    job = start(launcher, "-hosts", "a,b", "sh", "-c", script, env=ssh)
    assert job.stdout.read(2) == "\n\n"
    assert eventually(lambda: states_of(mark).count("S") >= 7)
    job.send_signal(signal.SIGTSTP)
    assert eventually(lambda: states_of(mark).count("T") == 5)
    job.send_signal(signal.SIGCONT)
    assert eventually(lambda: "T" not in states_of(mark))
    job.send_signal(signal.SIGINT)
    assert job.communicate(timeout=30)[0] == "got\ngot\n"
    assert eventually(lambda: states_of(mark) == [])


def test_kill_9_clears_every_host(start, launcher, ssh, mark):
    job = start(launcher, "-hosts", "a,b", "sh", "-c", "echo; sleep 100; true", env=ssh)
    assert job.stdout.read(2) == "\n\n"
    job.kill()
    assert eventually(lambda: states_of(mark) == [])


def test_a_job_on_test_hosts(cluster, launcher, scenario, spawner, tmp_path):
    hosts = cluster(3)
    assert lines(hosts.run(launcher, "-host", "h1:2,head,h2", scenario, *DESCRIBE)) == described(2, 2, 1, 1)

    crash = hosts.run(launcher, "-f", hosts.hostfile, scenario, "init", "barrier", "2:raise=9", "barrier")
    assert crash.returncode == 137
    assert "rank 2 on h3 was killed" in crash.stderr.splitlines()[0]

    unknown = hosts.run(launcher, "-hosts", "h1,h9", "sleep", 100)
    assert unknown.returncode == 1
    assert "cannot start on host h9" in unknown.stderr

    spawn = [spawner, "spawn", 2, spawner, "child"]
    children = [f"child 0 on h2 in {tmp_path}", f"child 1 on h3 in {tmp_path}"]
    assert lines(hosts.run(launcher, "-n", 1, "-f", hosts.hostfile, *spawn, cwd=tmp_path)) == children
    assert lines(hosts.run(*spawn, "host", "h2,h3", cwd=tmp_path)) == children
