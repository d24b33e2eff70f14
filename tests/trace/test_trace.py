"""What a trace holds, how it survives, and how `tern report` treats one that is damaged."""

import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import time
from collections import Counter

import pytest

NAME = '<b>"x"</b></script>??é'
HEADER, RECORD = 80, 40
LIMIT = 64 << 20  # on the size of a file; shared memory counts as one


def arrows_of(data):
    """Each is the sender's row, the time sent, the receiver's row, the time received, bytes, tag and comm."""
    flat = data["timeline"]["arrows"]
    return [flat[i : i + 7] for i in range(0, len(flat), 7)]


def calls_of(data, function):
    return sum(site["calls"] for site in data["sites"] if site["name"] == function)


def check_every_way(data):
    """In the communicator that scenario.c makes, each rank's next is the one below it in the world."""
    pairs = [(0, 2), (1, 0), (2, 1)]
    messages = {(12, 1): 10, (100000, 2): 1, (50, 3): 1, (1000, 4): 3, (300, 5): 1}
    arrows = arrows_of(data)
    assert Counter((each[0], each[2], each[4], each[5]) for each in arrows) == {
        (*pair, *message): count for pair in pairs for message, count in messages.items()
    }
    assert {data["comms"][each[6]] for each in arrows} == {NAME}
    assert data["traffic"]["matrix"] == sorted(
        [*([*pair, 16, 103470] for pair in pairs), *([*reversed(pair), 1, 17] for pair in pairs)]
    )
    assert [calls_of(data, each) for each in ("MPI_Init_thread", "MPI_Isend", "MPI_Finalize")] == [3, 30, 3]
    shares = {site["name"]: site["bytes"] for site in data["sites"] if site["collective"]}
    assert shares == {"MPI_Iallreduce": 120, "MPI_Gather": 72, "MPI_Win_fence": 0}


@pytest.fixture
def stored(root, tmp_path):
    """A copy of every_way's trace as the first release wrote it."""
    return shutil.copytree(root / "tests/trace/version-1", tmp_path / "trace")


def test_every_message_is_paired(every_way, report):
    check_every_way(report(every_way[0]))


def test_version_1_still_opens(stored, report):
    check_every_way(report(stored))


def test_threads_have_rows_and_hand_them_on(run, scenario, report, tmp_path):
    run(scenario, "threads", env={"TERN_TRACE": tmp_path}, check=True)
    data = report(tmp_path)
    assert [row["thread"] for row in data["timeline"]["rows"]] == [0, 1]
    assert calls_of(data, "MPI_Sendrecv_replace") == data["timeline"]["messages"] == 80000


def test_sessions_start_and_end_twice(mpiexec, scenario, report, tmp_path):
    profile = mpiexec("-n", 2, "--profile", "--trace", tmp_path, scenario, "session", check=True).stderr
    assert "this is rank 0 alone" in profile
    data = report(tmp_path)
    assert calls_of(data, "MPI_Barrier") == calls_of(data, "MPI_Session_finalize") == 4


def test_clocks_of_hosts_are_aligned(mpiexec, run, scenario, report, tmp_path):
    ahead = ["unshare", "--time", "--fork", "--monotonic", 5000]
    if run(*ahead, "true").returncode:
        pytest.skip("needs the privilege to make a time namespace")
    job = [scenario, "every-way"]
    ranks = ["-n", 1, *job, ":", "-n", 2, *ahead, *job]
    mpiexec("--trace", tmp_path, *ranks, env={"TERN_FAKE_HOSTS": 3}, check=True)
    # Unaligned, messages would seem to take 5,000 s, forward or backward.
    assert all(-0.05e9 < each[3] - each[1] < 60e9 for each in arrows_of(report(tmp_path)))


def test_a_crash_leaves_a_trace(mpiexec, scenario, report, place, tmp_path):
    assert mpiexec("-n", 2, "--trace", tmp_path, scenario, "crash").returncode
    data = report(tmp_path)
    text = data["findings"][0]["text"]
    assert (
        f"rank 0 it ends in MPI_Recv at {place('waits for the dead')}, where rank 0 waits for rank 1" in text
    )
    assert f"rank 1 it ends outside MPI, after MPI_Recv at {place('before the crash')}" in text
    assert len(arrows_of(data)) == 1


def test_a_deadlock_leaves_a_trace(mpiexec, scenario, report, place, tmp_path):
    assert mpiexec("-n", 2, "--trace", tmp_path, scenario, "deadlock").returncode
    assert (
        f"ranks 0-1 it ends in MPI_Recv at {place('/* deadlock */')}"
        in report(tmp_path)["findings"][0]["text"]
    )


def test_a_hanging_job_can_be_read(prefix, scenario, tern, place, tmp_path):
    command = [
        prefix / "bin/mpiexec",
        "-n",
        "2",
        "--timeout",
        "60",
        "--trace",
        tmp_path,
        scenario,
        "deadlock",
    ]
    expected = f"ranks 0-1 it ends in MPI_Recv at {place('/* deadlock */')}"
    with subprocess.Popen(
        command, env={**os.environ, "TERN_DEADLOCK": "off"}, stdin=subprocess.DEVNULL
    ) as job:
        while job.poll() is None and expected not in " ".join(tern("report", tmp_path).stdout.split()):
            time.sleep(0.05)
        assert job.poll() is None
        job.terminate()


def test_a_spawned_job_has_its_own_folder(mpiexec, scenario, report, tmp_path):
    mpiexec("-n", 1, "--trace", tmp_path, scenario, "spawn", check=True)
    (child,) = tmp_path.glob("spawned-*")
    assert (calls_of(report(tmp_path), "MPI_Send"), calls_of(report(child), "MPI_Recv")) == (1, 1)


def test_a_full_disk_ends_the_trace_and_not_the_job(run, scenario, report, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT, LIMIT))

    result = run(scenario, "long", env={"TERN_TRACE": tmp_path}, preexec_fn=limit_files, check=True)
    assert result.stderr.count("the trace ends here, but the program goes on: File too large") == 1
    data = report(tmp_path)
    assert "Records of rank 0 are missing (File too large)" in data["findings"][0]["text"]
    assert calls_of(data, "MPI_Comm_rank") > 100000


def test_an_earlier_trace_is_kept(mpiexec, scenario, stored):
    before = {path: path.read_bytes() for path in stored.iterdir()}
    result = mpiexec("-n", 4, "--trace", stored, scenario, "every-way")
    assert result.returncode
    assert f"{stored} already holds a trace; remove it" in result.stderr
    assert {path: path.read_bytes() for path in stored.iterdir()} == before


def test_a_folder_that_cannot_be_made(mpiexec, scenario, stored):
    result = mpiexec("-n", 1, "--trace", stored / "rank0-0.trace/below", scenario, "every-way")
    assert result.returncode
    assert "below: Not a directory" in result.stderr


def overwrite(offset, data):
    return lambda old: old[:offset] + data + old[offset + len(data) :]


@pytest.mark.parametrize(
    ("name", "damage", "complaint"),
    [
        ("rank1-1", lambda old: b"", "is damaged at byte 0: it is too short"),
        ("rank1-1", lambda old: old[:-7], "it ends in the middle of a record"),
        ("rank2-0", lambda old: old[:-7], "it ends in the middle of a note"),
        ("rank0-0", overwrite(0, b"#!/bin/sh"), "is not a file of a Tern trace"),
        ("rank0-0", overwrite(8, struct.pack("I", 2)), "is in version 2 of the trace format"),
        ("rank0-0", overwrite(16, struct.pack("i", 2**30)), "the job's size is impossible"),
        ("rank1-0", overwrite(24, b"another!"), "is from another job"),
        ("rank1-1", overwrite(HEADER + 2 * RECORD, b"\x09"), "at byte 160: a record is of no known kind"),
        ("rank1-1", overwrite(HEADER + 2 * RECORD, bytes(RECORD)), "records before this one are blank"),
        (
            "rank1-1",
            overwrite(HEADER + 2 * RECORD + 2, b"\xff\xff"),
            "names a call site that the notes do not",
        ),
        ("rank1-1", overwrite(HEADER + 2 * RECORD + 8, bytes(8)), "time runs backward"),
    ],
)
def test_damage_is_named(tern, stored, name, damage, complaint):
    path = stored / f"{name}.trace"
    path.write_bytes(damage(path.read_bytes()))
    result = tern("report", stored)
    assert result.returncode == 1
    assert result.stderr.startswith(f"tern report: {path} ")
    assert complaint in result.stderr
    assert not (stored / "report.html").exists()


def test_missing_files(tern, report, stored):
    (stored / "rank1-0.trace").unlink()
    assert "rank1-1.trace cannot be read without rank1-0.trace" in tern("report", stored).stderr
    (stored / "rank1-1.trace").unlink()
    assert "Records of rank 1 are missing" in report(stored, "--otf2", stored / "otf2")["findings"][0]["text"]
    (stored / "rank2-1.trace").unlink()
    assert "rank2-1.trace with the calls is not" in tern("report", stored).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ([], 2, "name the folder"),
        (["nowhere"], 1, "cannot read the folder nowhere: No such file"),
        (["."], 1, ". holds no trace"),
        (["trace", "--from", "soon"], 2, '"soon" is not a time'),
        (["trace", "--from", "2ms", "--to", "1 MS"], 2, "--from must be before --to"),
        (["trace", "--from", "100"], 1, "--from is past the end"),
        (["trace", "--perfetto", "/dev/full"], 1, "cannot write /dev/full: No space left"),
        (["trace", "--otf2", "trace/rank0-0.trace/x"], 1, "cannot write an OTF2 archive in"),
    ],
)
def test_misuse(tern, stored, arguments, status, complaint):
    result = tern("report", *arguments, cwd=stored.parent)
    assert (result.returncode, complaint in result.stderr) == (status, True), result.stderr


def test_perfetto(tern, stored):
    tern("report", stored, "--perfetto", stored / "events.json", check=True)
    events = json.loads((stored / "events.json").read_text())["traceEvents"]
    slices = [each for each in events if each["ph"] == "X"]
    assert sum(each["name"] == "MPI_Isend" for each in slices) == 30
    starts = {each["id"]: each for each in events if each["ph"] == "s"}
    ends = {each["id"]: each for each in events if each["ph"] == "f"}
    assert len(starts) == 48
    assert starts.keys() == ends.keys()
    assert {each["args"]["communicator"] for each in starts.values()} == {NAME}
    for flow in [*starts.values(), *ends.values()]:
        assert any(
            each["tid"] == flow["tid"] and each["ts"] <= flow["ts"] <= each["ts"] + each["dur"]
            for each in slices
        )


def test_otf2_print_and_vite_read_the_archive(tern, run, stored):
    archive = stored / "otf2/traces.otf2"
    tern("report", stored, "--otf2", archive.parent, check=True)
    assert "already holds an OTF2 archive" in tern("report", stored, "--otf2", archive.parent).stderr
    printed = run("otf2-print", "--warnings-as-errors", archive, check=True).stdout
    events = Counter(line.split()[0] for line in printed.splitlines() if line)
    assert (events["MPI_SEND"], events["MPI_RECV"], events["MPI_COLLECTIVE_END"]) == (48, 48, 9)
    assert events["ENTER"] == events["LEAVE"]
    assert "INVALID" not in printed
    assert f'Receiver: 2 ("rank 2 thread 0" <2>), Communicator: "{NAME}"' in printed

    picture = stored / "vite.svg"
    run("vite", archive, "-e", picture, env={"QT_QPA_PLATFORM": "offscreen", "HOME": stored}, check=True)
    assert picture.read_text().count("<line") == 48
