"""mpiexec on one host: its flags, and what a rank finds when it starts."""

import os
import shutil
import sys

import pytest
from jobs import DESCRIBE, described, lines, require

SHOW_PROCESSORS = ["sh", "-c", "echo $PMI_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)"]


def test_a_program_alone_is_one_rank(run, scenario):
    assert lines(run(scenario, *DESCRIBE)) == described(1)


@pytest.mark.parametrize(
    "flags",
    [
        "-n 3",
        "-np 3 --oversubscribe --allow-run-as-root --bind-to none --map-by :OVERSUBSCRIBE",
        "-c 3 --mca btl self,vader --map-by ppr:3:package",
        "--np=3 -bind-to core -map-by socket -genvall -launcher fork --timeout 50 --",
        "-host localhost:3",
        "-hosts 127.0.0.1 -ppn 3",
        "--map-by ppr:3:node:PE=1",
    ],
)
def test_both_peers_flags(mpiexec, scenario, flags):
    assert lines(mpiexec(*flags.split(), scenario, *DESCRIBE)) == described(3, 3, 3)


def test_mpirun_is_mpiexec(run, prefix):
    assert lines(run(prefix / "bin/mpirun", "-n", 2, "echo", "a")) == ["a", "a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no program to run"),
        ("-n 2 true :", "no program to run"),
        ("-n", "-n takes COUNT"),
        ("-n two true", 'not "two"'),
        ("-n 0 true", 'not "0"'),
        ("-n 99999999999 true", 'not "99999999999"'),
        ("-n 5000000 true", "from 1 to 4194304 ranks"),
        ("-n 9000 true", "more than the 8192 that one host may have"),
        ("--tag-outptu true", "unknown flag --tag-outptu; did you mean --tag-output?"),
        ("--bind-to cores true", 'not "cores"'),
        ("--map-by nodes true", 'not "nodes"'),
        ("-env A", "-env A needs a value"),
        ("-host a,-oProxyCommand true", "is not a host name"),
        ("-f /nowhere true", "cannot read the hostfile /nowhere"),
        ("-wdir /nowhere true", "cannot enter the directory /nowhere"),
    ],
)
def test_mistakes_get_one_line(mpiexec, arguments, message):
    result = mpiexec(*arguments.split())
    assert result.returncode != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("ranks", "env", "message"),
    [
        (1, {"MPIEXEC_TIMEOUT": "60s"}, 'MPIEXEC_TIMEOUT needs a whole number above 0, not "60s"'),
        (1, {"MPIEXEC_TIMEOUT": "1 000"}, 'not "1 000"'),
        (2, {"TERN_FAKE_HOSTS": "1,x"}, 'TERN_FAKE_HOSTS is "1,x"'),
        (2, {"TERN_WAIT": "nap"}, "TERN_WAIT=nap is not valid"),
        (5000000, {}, "from 1 to 4194304 ranks"),
    ],
)
def test_mistakes_give_status_2(mpiexec, ranks, env, message):
    result = mpiexec("-n", ranks, "echo", "ran", env=env)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_programs_that_cannot_run(mpiexec, tmp_path):
    missing = mpiexec("-n", 4, "no-such-program")
    assert missing.returncode == 127
    assert missing.stderr.count("cannot run no-such-program") == 1
    (tmp_path / "data").touch()
    assert mpiexec("-n", 2, tmp_path / "data").returncode == 126


def test_settings_are_checked_once(mpiexec, scenario):
    misspelt = mpiexec("-n", 3, scenario, "init", "finalize", env={"TERN_WIAT": "spin"})
    assert (misspelt.returncode, misspelt.stderr.count("TERN_WAIT")) == (0, 1)
    invalid = mpiexec("-n", 3, "-x", "TERN_WAIT=never", scenario, "init", "finalize")
    assert (invalid.returncode, invalid.stderr.count("never")) == (2, 1)


def test_several_programs_are_one_job(mpiexec, scenario):
    result = mpiexec("-n", 1, scenario, *DESCRIBE, ":", "-n", 2, scenario, *DESCRIBE)
    assert lines(result) == [f"{rank}/3 app={app} local=3 sum=3" for rank, app in enumerate([0, 1, 1])]


def test_variables_and_directories(mpiexec, tmp_path):
    show = ["-n", 1, "sh", "-c", 'echo "$PMI_RANK|$A|$B|$C|$D|$PWD"']
    first = ["-x", "A=a b", "-genv", "B", "b", "-env", "C", "c=1", "-x", "D", "-wdir", tmp_path]
    result = mpiexec(*first, *show, ":", "-env", "C=other", *show, env={"D": "d"}, cwd="/")
    assert lines(result) == [f"0|a b|b|c=1|d|{tmp_path}", "1|a b|b|other|d|/"]


def test_a_program_in_the_current_directory(mpiexec, tmp_path):
    shutil.copy("/bin/echo", tmp_path / "mine")
    assert lines(mpiexec("-n", 1, "mine", "a", cwd=tmp_path)) == ["a"]
    assert lines(mpiexec("-n", 1, "-wdir", "/", "./mine", "b", cwd=tmp_path)) == ["b"]


@pytest.mark.parametrize(("layout", "sizes"), [("2", [3, 3, 3, 2, 2]), ("1,2", [2, 3, 3, 2, 3])])
def test_made_up_hosts(mpiexec, scenario, layout, sizes):
    assert lines(mpiexec("-n", 5, scenario, *DESCRIBE, env={"TERN_FAKE_HOSTS": layout})) == described(*sizes)


def test_a_wrapper_that_closes_descriptors(mpiexec, scenario):
    wrapper = [sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]
    assert lines(mpiexec("-n", 2, *wrapper, scenario, *DESCRIBE)) == described(2, 2)


def test_a_script_that_runs_two_mpi_programs(mpiexec, scenario):
    result = mpiexec("-n", 3, "sh", "-c", '"$@" && "$@"', "sh", scenario, *DESCRIBE)
    assert lines(result) == sorted(described(3, 3, 3) * 2)


def test_children_of_ranks_are_not_ranks(mpiexec, scenario):
    child = f"1:run={scenario} init describe finalize"
    assert lines(mpiexec("-n", 2, scenario, "init", "fork", child, "barrier", "finalize")) == described(1)


def test_mpiexec_inside_a_job(run, launcher, scenario):
    steps = ["init", f"0:run={launcher} -n 3 {scenario} init describe finalize", "finalize"]
    assert lines(run(scenario, *steps)) == described(3, 3, 3)
    assert lines(run(launcher, "-n", 2, scenario, *steps)) == described(3, 3, 3)


def test_ranks_share_out_the_allowed_processors(run, launcher):
    first, second, *_ = [*sorted(os.sched_getaffinity(0)), None]
    require(second is not None, "placement needs two processors")
    on_two = ["taskset", "-c", f"{first},{second}", launcher]
    assert lines(run(*on_two, "-n", 2, *SHOW_PROCESSORS)) == [f"0 {first}", f"1 {second}"]
    assert lines(run(*on_two, "-n", 1, *SHOW_PROCESSORS))[0].replace("-", ",") == f"0 {first},{second}"
    crowded = lines(run(*on_two, "-n", 3, *SHOW_PROCESSORS))
    assert [line.replace("-", ",") for line in crowded] == [f"{rank} {first},{second}" for rank in range(3)]
    report = run("taskset", "-c", second, launcher, "--report-bindings", "true")
    assert report.stderr.endswith(f"runs on processors {second}\n")


def test_too_few_descriptors(run, launcher):
    result = run("prlimit", "--nofile=64", launcher, "-n", 40, "sleep", 60)
    assert result.returncode == 1
    assert "ulimit -n" in result.stderr.splitlines()[0]


def test_a_soft_limit_is_no_obstacle_and_is_passed_on(run, launcher):
    assert lines(run("prlimit", "--nofile=64:", launcher, "-n", 40, "sh", "-c", "ulimit -n")) == ["64"] * 40


def test_an_ordinary_user(run, launcher, scenario):
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    require(run(*as_user, "true").returncode == 0, "this needs the privilege to make namespaces")
    assert lines(run(*as_user, launcher, "-n", 3, scenario, *DESCRIBE)) == described(3, 3, 3)


def test_a_cpu_quota_limits_the_default_count(run, launcher):
    spaces = ["unshare", "--map-root-user", "--mount"]
    require(run(*spaces, "true").returncode == 0, "this needs the privilege to make namespaces")
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu &&
        echo 50000 100000 >cpu.max &&
        echo 50000 >cpu/cpu.cfs_quota_us && echo 100000 >cpu/cpu.cfs_period_us && exec "$0" echo rank"""
    assert lines(run(*spaces, "sh", "-c", script, launcher)) == ["rank"]


def test_an_awkward_place(run, launcher, scenario):
    """No interface, a name that does not resolve, a tiny /dev/shm and an unusable TMPDIR."""
    spaces = ["unshare", "--map-root-user", "--net", "--uts", "--mount"]
    require(run(*spaces, "true").returncode == 0, "this needs the privilege to make namespaces")
    script = 'hostname nowhere.invalid && mount -t tmpfs -o size=1m,ro none /dev/shm && exec "$@"'
    command = ["sh", "-c", script, "sh", launcher, "-n", 4, scenario, *DESCRIBE]
    assert lines(run(*spaces, *command, env={"TMPDIR": "/dev/shm"})) == described(4, 4, 4, 4)
