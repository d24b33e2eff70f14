"""What users see when a job hangs, or only seems to. The jobs mostly sleep, so they all run at once."""

import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("stalls.c")
RECEIVE = next(
    f"stalls.c:{n}" for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if "the receive" in line
)
RANKS = {"ring": 5, "tags": 2, "pair": 3, "collective": 4, "unsafe": 2, "threads": 2}
LAYOUTS = {"one host": {}, "three hosts": {"TERN_FAKE_HOSTS": "1,1,1"}}


@pytest.fixture(scope="module")
def outcomes(prefix, program):
    def start(name, *arguments, timeout=30, **env):
        command = [
            prefix / "bin/mpiexec",
            "--timeout",
            str(timeout),
            "-n",
            str(RANKS.get(name, 3)),
            program,
            name,
        ]
        options = {"env": os.environ | env, "capture_output": True, "text": True, "timeout": 90}
        return pool.submit(subprocess.run, [*command, *arguments], stdin=subprocess.DEVNULL, **options)

    with ThreadPoolExecutor(40) as pool:
        runs = {
            (name, layout, *correct): start(name, *correct, **env)
            for name in RANKS
            for layout, env in LAYOUTS.items()
            for correct in ((), ("correct",))
        }
        runs["no rescue"] = start("unsafe", TERN_RESCUE_LIMIT="1M", TERN_UNEXPECTED_LIMIT="1M")
        runs["spinning"] = start("tags", TERN_WAIT="spin", TERN_HELPER="off")
        runs["off"] = start("tags", timeout=4, TERN_DEADLOCK="off")
    return {key: future.result() for key, future in runs.items()}


def deadlock(result):
    assert result.returncode == 1, result
    assert result.stderr.startswith("tern: deadlock: "), result.stderr
    return result.stderr


@pytest.mark.parametrize("layout", LAYOUTS)
class TestDiagnosis:
    @pytest.mark.parametrize("name", RANKS)
    def test_correct_twin_is_silent(self, outcomes, layout, name):
        result = outcomes[name, layout, "correct"]
        assert (result.returncode, result.stderr) == (0, "")

    def test_ring_is_one_group_and_output_is_kept(self, outcomes, layout):
        result = outcomes["ring", layout]
        assert (
            f"  ranks 0-4: in MPI_Recv at {RECEIVE}, for a message from its own rank - 1 (modulo 5) "
            "with tag 7 on MPI_COMM_WORLD\n"
        ) in deadlock(result)
        assert result.stdout.count("is here") == 5

    def test_near_miss(self, outcomes, layout):
        text = deadlock(outcomes["tags", layout])
        assert "  rank 0: in MPI_Finalize at stalls.c:" in text
        assert "a message of 4 bytes from rank 0 with tag 1 is waiting, but its tag differs" in text

    def test_part_of_a_job(self, outcomes, layout):
        text = deadlock(outcomes["pair", layout])
        assert "2 of 3 ranks" in text
        assert re.search(
            r"rank 1: in MPI_Ssend at stalls.c:\d+, to send (4 bytes )?to rank 2 with tag 0", text
        )
        assert "rank 0:" not in text

    def test_collective(self, outcomes, layout):
        text = deadlock(outcomes["collective", layout])
        assert "  ranks 0-2: in MPI_Barrier at" in text
        assert re.search(r"rank 3: in MPI_Probe at .*, for a message from any rank with any tag", text)

    def test_all_threads_blocked(self, outcomes, layout):
        assert deadlock(outcomes["threads", layout]).count("and another thread in MPI_Recv") == 2

    def test_unsafe_program_is_buffered_with_one_warning(self, outcomes, layout):
        result = outcomes["unsafe", layout]
        assert result.returncode == 0, result
        (line,) = result.stderr.splitlines()
        assert "warning: this program is unsafe" in line
        assert "4194304 bytes from MPI_Send at stalls.c:" in line


def test_buffering_has_a_limit(outcomes):
    text = deadlock(outcomes["no rescue"])
    assert "to send 4194304 bytes to rank 1" in text
    assert "TERN_RESCUE_LIMIT" in text


def test_found_without_sleep_or_helper(outcomes):
    assert "its tag differs" in deadlock(outcomes["spinning"])


def test_timeout_shows_the_ranks(outcomes):
    result = outcomes["off"]
    assert result.returncode == 124
    assert "deadlock" not in result.stderr
    assert f"rank 1: in MPI_Recv at {RECEIVE}" in result.stderr


@pytest.fixture
def waiting_job(prefix, program):
    command = [prefix / "bin/mpiexec", "--timeout", "60", "-n", "3", program, "waiting"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        pid = int(job.stdout.readline())
        yield pid
        os.kill(pid, signal.SIGUSR1)
        assert (job.wait(), job.stderr.read()) == (0, "")


def test_ps_and_inspect(tern, waiting_job):
    time.sleep(1)
    (row,) = [line.split() for line in tern("ps").stdout.splitlines() if f" {waiting_job} " in line]
    assert (row[1], row[2], row[-1]) == ("3", "3", "waiting")
    text = tern("inspect", row[0]).stdout
    assert re.search(r"rank 0: computing outside MPI for .* the last call was MPI_Barrier at stalls.c", text)
    assert "1 unexpected messages (4 bytes buffered)" in text
    assert f"ranks 1-2: in MPI_Recv at {RECEIVE}, for a message from rank 0 with tag 3" in text
    assert re.search(
        rf"main at stalls.c:\d+  \[ranks 0-2\]\n(.*\n)*.*receive_from at {RECEIVE}\n +MPI_Recv\n", text
    )


def test_others_cannot_look(prefix, waiting_job):
    if os.geteuid() != 0:
        pytest.skip("becoming another user needs root")
    with open(prefix / "bin/tern", "rb") as tern:
        command = [f"/proc/self/fd/{tern.fileno()}", "inspect", str(waiting_job)]
        result = subprocess.run(command, user=65534, pass_fds=[tern.fileno()], capture_output=True, text=True)
    assert result.returncode == 1
    assert "you have no job" in result.stderr


def test_a_traced_rank_is_never_deadlocked(run, prefix, program, tmp_path):
    trace = ["strace", "-e", "trace=none", "-o", tmp_path / "trace"]
    result = run(
        prefix / "bin/mpiexec",
        "--timeout",
        4,
        "-n",
        1,
        program,
        "tags",
        ":",
        "-n",
        1,
        *trace,
        program,
        "tags",
    )
    assert result.returncode == 124
    assert "deadlock" not in result.stderr


@pytest.mark.parametrize("correct", [False, True])
def test_mpi4py(mpiexec, correct):
    """Debian's mpi4py is built for Open MPI, asks for MPI_THREAD_MULTIPLE, and here has an idle thread."""
    script = f"""
import threading, time
from mpi4py import MPI
threading.Thread(target=threading.Event().wait, daemon=True).start()
world = MPI.COMM_WORLD
if {correct} and world.rank == 0:
    time.sleep(2.5)
    world.send("late", 1, tag=6)
else:
    world.recv(source=1 - world.rank, tag=6)
"""
    result = mpiexec("--timeout", 30, "-n", 2, "/usr/bin/python3", "-c", script)
    if correct:
        assert (result.returncode, result.stderr) == (0, "")
    else:
        assert "for a message from rank 1 with tag 6 on MPI_COMM_WORLD" in deadlock(result)
