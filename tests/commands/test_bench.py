"""`tern bench` and the benchmark program."""

import csv
import json
import os
import pty
import re
import subprocess

import pytest

from bench.compare.rows import read_rows

QUICK = ["--seconds", "0.001"]


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_compared_row_runs(prefix, mpiexec, ranks):
    rows = list(dict.fromkeys(row.name for row in read_rows() if row.name not in ("start", "idle")))
    output = mpiexec(
        "-n", ranks, prefix / "bin/tern-benchmark", *QUICK, "--sizes", "4K", *rows, check=True
    ).stdout
    lines = [line.split() for line in output.splitlines() if not line.startswith("#")]
    assert [line[0] for line in lines] == rows
    assert all(int(line[2]) == ranks and float(line[3]) > 0 for line in lines)


def test_csv(tern):
    output = tern(
        "bench", "--csv", "-n", 3, *QUICK, "--sizes", "8,1K", "bcast", "barrier", "halo:64", check=True
    ).stdout
    lines = [(line["row"], line["bytes"], line["ranks"]) for line in csv.DictReader(output.splitlines())]
    assert lines == [("bcast", "8", "3"), ("bcast", "1024", "3"), ("barrier", "0", "3"), ("halo", "64", "3")]


def test_crossover_is_just_past_the_eager_limit(tern):
    result = tern(
        "bench", "--json", *QUICK, "pingpong:8", "ssend:8", env={"TERN_EAGER_LIMIT": "5000"}, check=True
    )
    report = json.loads(result.stdout)
    assert report["send_waits_from_bytes"] == 5001
    assert [sample["row"] for sample in report["samples"]] == ["pingpong", "ssend"]


def test_text_has_tables_and_curves(tern):
    result = tern("bench", *QUICK, "--sizes", "8,4K,1M", "pingpong", "stream", check=True)
    assert re.search(r"pingpong +median +99% +first call +MB/s\n +8 ", result.stdout)
    assert "a pingpong  b stream" in result.stdout and re.search(r"\n +8 +4K +1M *\n$", result.stdout)
    assert result.stderr == ""


def test_a_terminal_gets_a_progress_bar(prefix):
    ours, theirs = pty.openpty()
    command = [prefix / "bin/tern", "bench", "--csv", *QUICK, "pingpong:8,64"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, timeout=60, check=True)
    assert b"] 1 of 2" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["pongping"], 'there is no row "pongping"'),
        (["--sizes", "8,lots"], '"lots"'),
        (["pingpong:2G"], '"2G"'),
        (["face:8"], 'no size can be chosen for "face"'),
        (["-n", "1"], "two ranks or more"),
        (["--seconds", "0"], "--seconds needs"),
    ],
)
def test_mistakes_are_named(tern, arguments, message):
    result = tern("bench", *arguments)
    assert (result.returncode, result.stdout) == (1, "") and result.stderr.count(message) == 1
