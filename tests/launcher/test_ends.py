"""How jobs end: statuses, the first line, signals, and what is left afterwards."""

import signal

import pytest
from jobs import eventually, states_of

STAY = "sleep=100000"


@pytest.mark.parametrize(
    ("steps", "status", "cause"),
    [
        ("init barrier 1:say=last 1:raise=9", 137, "killed by signal 9 (SIGKILL"),
        ("init barrier 1:say=last 1:raise=14", 142, "killed by signal 14 (SIGALRM"),
        ("init barrier 1:say=last 1:abort=42", 42, "42"),
        ("init barrier 1:say=last 1:abort=256", 1, "bort"),
        ("init barrier 1:say=last 1:exit=3", 3, "status 3 without calling MPI_Finalize"),
        ("init barrier 1:say=last 1:exit=0", 1, "without calling MPI_Finalize"),
        ("1:say=last 1:exit=0 init", 1, "before calling MPI_Init"),
        ("1:say=last 1:exit=0 sleep=100 init", 1, "before calling MPI_Init"),
        ("1:say=last 1:exit=5 init", 5, "exited with status 5"),
    ],
)
def test_one_rank_ends_the_job(mpiexec, scenario, mark, steps, status, cause):
    result = mpiexec("-n", 3, scenario, *steps.split(), STAY, env={"TEST_MARK": mark})
    first_line = result.stderr.splitlines()[0]
    assert (result.returncode, result.stdout) == (status, "last\n")
    assert "rank 1" in first_line
    assert cause in first_line
    assert states_of(mark) == []


def test_a_status_after_finalize_lets_the_others_finish(mpiexec, scenario):
    result = mpiexec("-n", 2, scenario, "init", "finalize", "1:exit=7", "sleep=300", "say=results", "exit=8")
    assert (result.returncode, result.stdout) == (7, "results\n")


def test_a_wrapper_cannot_hide_a_death(mpiexec, scenario):
    steps = ["init", "barrier", "1:exit=0", STAY]
    result = mpiexec("-n", 2, "sh", "-c", '"$@"; sleep 100', "sh", scenario, *steps)
    assert result.returncode == 1
    assert "rank 1" in result.stderr
    assert "without calling MPI_Finalize" in result.stderr


def test_timeout_ends_ranks_that_ignore_signals(mpiexec, mark):
    script = "trap '' TERM; sleep 100"
    result = mpiexec("--timeout", 1, "-n", 2, "sh", "-c", script, env={"TEST_MARK": mark})
    assert result.returncode == 124
    assert "timeout of 1 s" in result.stderr
    assert eventually(lambda: states_of(mark) == [])


def test_timeout_variable(mpiexec):
    assert mpiexec("-n", 1, "sleep", 100, env={"MPIEXEC_TIMEOUT": " 1\r"}).returncode == 124
    for no_limit in "", "0", "-1":
        assert mpiexec("-n", 1, "true", env={"MPIEXEC_TIMEOUT": no_limit}).returncode == 0


def test_strays_end_with_the_job(mpiexec, mark):
    script = "exec >&- 2>&-; sleep 100 & setsid sleep 100 & sleep 0.1"
    assert mpiexec("-n", 2, "sh", "-c", script, env={"TEST_MARK": mark}).returncode == 0
    assert eventually(lambda: states_of(mark) == [])


def test_nothing_survives_kill_9(start, launcher, scenario, mark):
    script = 'sleep 100 & setsid timeout 100 "$@"; true'
    job = start(launcher, "-n", 3, "sh", "-c", script, "sh", scenario, "init", "barrier", "0:say=ready", STAY)
    assert job.stdout.readline() == "ready\n"
    job.kill()
    assert eventually(lambda: states_of(mark) == [])


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_signals_reach_every_rank(start, launcher, name):
    job = start(
        launcher,
        "-n",
        3,
        "sh",
        "-c",
        f"trap 'echo {name}; exit' {name}; echo; while :; do sleep 0.05; done 2>&-",
    )
    assert job.stdout.read(3) == "\n\n\n"
    number = signal.Signals[f"SIG{name}"]
    job.send_signal(number)
    assert job.wait(30) == 128 + number
    assert job.stdout.read().split() == [name] * 3


def test_stop_and_continue(start, launcher, mark):
    job = start(launcher, "-n", 2, "sh", "-c", "echo; exec sleep 100")
    assert job.stdout.read(2) == "\n\n"
    job.send_signal(signal.SIGTSTP)
    assert eventually(lambda: states_of(mark) == ["T"] * 3)
    job.send_signal(signal.SIGCONT)
    assert eventually(lambda: states_of(mark) == ["S"] * 3)


def test_a_blocked_reader_does_not_block_the_end(start, launcher, mark):
    job = start(launcher, "-n", 2, "yes")
    assert job.stdout.readline() == "y\n"
    job.terminate()
    assert job.wait(30) == 143
    assert eventually(lambda: states_of(mark) == [])
