"""`make sweep`: its program under Tern, and how it turns times into findings."""

import argparse
import csv
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.compare.peers import Library
from bench.sweep import report
from bench.sweep.__main__ import sizes
from bench.sweep.jobs import Case
from bench.sweep.measure import Sweep
from bench.sweep.rules import CLIFF, LOSS, THUMB, Probe, Samples, all_rules


@pytest.fixture
def sweep(root, prefix, run, tmp_path):
    usual = [
        "--build",
        prefix,
        "--peers",
        "none",
        "--seconds",
        0,
        "--recheck",
        0,
        "--times",
        tmp_path / "times",
    ]
    return lambda *words, **options: run(
        sys.executable, "-m", "bench.sweep", *usual, *words, cwd=root, **options
    )


def timed_points(folder):
    with (folder / "times").open() as file:
        return {(int(row["ranks"]), row["case"], int(row["bytes"])) for row in csv.DictReader(file)}


def test_every_case_gives_right_results(sweep, tmp_path):
    output = sweep("--ranks", "2,3", "--sizes", "0,1001", "--rewrite", check=True).stdout
    assert "2 ranks: 330 points in 169 cases" in output
    assert "3 ranks: 228 points in 118 cases" in output
    assert {size for _, case, size in timed_points(tmp_path) if case.startswith("allreduce")} == {0, 1008}


def test_calls_from_fortran(sweep, prefix):
    if not (prefix / "lib/libmpifort_abi.so").exists():
        pytest.skip("this build has no Fortran")
    assert "6 points in 6 cases" in sweep("--language", "fortran", "--sizes", 24, check=True).stdout


def test_calls_from_mpi4py(sweep, prefix):
    if not (prefix / "lib/ompi/libmpi.so.40").exists():
        pytest.skip("this build has no Open MPI front")
    assert "6 points in 6 cases" in sweep("--language", "python", "--sizes", 24, check=True).stdout


def test_a_wrong_result_is_named_and_the_sweep_goes_on(sweep, compile_c):
    broken = compile_c("int MPI_Scan(void) { return 0; }", "-shared", "-fPIC", compiler="cc")
    result = sweep("--cases", "^(ex)?scan$", "--sizes", 8, env={"LD_PRELOAD": broken})
    assert result.returncode == 1
    assert "1 points in 2 cases" in result.stdout
    assert "tern failed scan at 8" in result.stdout and "wrong result: element 0" in result.stdout


@pytest.mark.parametrize(
    "option, value, complaint",
    [
        ("--sizes", "4Q", "'4Q' is not a number of bytes"),
        ("--ranks", "1", "numbers from 2 up"),
        ("--peers", "lam", "no peer matches 'lam'"),
        ("--cases", "teleport", "no case matches 'teleport': send "),
    ],
)
def test_bad_options(sweep, option, value, complaint):
    result = sweep(option, value)
    assert result.returncode != 0 and complaint in result.stderr


def test_sizes():
    assert sizes("8, 1k-2K,0") == [0, 8, 1024, 1218, 1448, 1722, 2048]
    assert Case("", "", unit=8, largest=16).sizes([0, 1, 8, 9, 17]) == [0, 8, 16]


def broken_rules(*times):
    samples = Samples()
    for library, case, size, microseconds, distance in times:
        samples.add(Probe(library, case, size), microseconds, distance)
    rules = all_rules(samples)
    return {(rule.kind, *rule.probe[1:], each.ratio) for rule in rules for each in rule.breaches(samples)}


def test_only_times_at_one_distance_are_compared():
    ours = "tern", "send", 8, 3, "far"
    assert broken_rules(ours, ("peer", "send", 8, 1, "near"), ("peer", "send", 8, 1, None)) == set()
    assert broken_rules(ours, ("peer", "send", 8, 2, "far")) == {(LOSS, "send", 8, 1.5)}


def test_cliffs_are_jumps_and_falls_but_not_growth():
    curve = {0: 1, 8: 1, 64: 8, 65: 16.25, 128: 8.125}
    found = broken_rules(*(("tern", "send", size, time, "near") for size, time in curve.items()))
    assert found == {(CLIFF, "send", 65, 2)}
    assert broken_rules(("tern", "put", 8, 3, "far"), ("tern", "put", 16, 1, "far")) == {(CLIFF, "put", 8, 3)}


def test_rules_of_thumb():
    times = {"scan": 4, "scan.nonblocking": 4.7, "scan.persistent": 6, "scan.as_fast": 2, "scan.as_slow": 9}
    found = broken_rules(*(("tern", case, 8, time, "near") for case, time in times.items()))
    assert found == {(THUMB, "scan.persistent", 8, 1.5), (THUMB, "scan", 8, 2)}


def scripted_job(name, times):
    return SimpleNamespace(
        library=Library(name, Path(), Path(), {}),
        ranks=2,
        cases={case: Case("messages", case, 1, 8) for case in times},
        start=lambda: None,
        close=lambda: None,
        time=lambda case, *_: (times[case].pop(0), "near"),
    )


def test_a_loss_is_listed_only_if_it_repeats(capsys):
    tern = scripted_job("tern", {"hiccup": [9, 1], "slow": [4, 4, 4]})
    peer = scripted_job("peer", {"hiccup": [2, 2], "slow": [2, 2, 2]})
    every_case = SimpleNamespace(search=bool)
    scripted = Sweep(
        [tern, peer], argparse.Namespace(cases=every_case, seconds=0, rewrite=False, recheck=3600)
    )
    scripted.run([8])
    report.print_sweep(scripted, 10)
    output = " ".join(capsys.readouterr().out.split())
    assert "| slow | 8 | near | 4.00 | peer | 2.00 | 2.00 |" in output and "hiccup" not in output
    assert "| messages | 2 | 1.00 | 50% |" in output
