"""How `make compare` turns samples into leads."""

from pathlib import Path

import pytest

from bench.compare import report
from bench.compare.measure import Comparison
from bench.compare.peers import Launch, Library
from bench.compare.results import Results, classify
from bench.compare.rows import Row, read_rows

ROW = Row("pingpong", 8, 2, "shm", 2)


def comparison_of(samples, rows=(ROW,)):
    results = Results()
    for name, by_distance in samples.items():
        for row in rows:
            results.record(row, name).samples = by_distance
            results.record(row, name).attempts = 1
    libraries = [Library(name, Path(), Path(), {"shm": Launch()}) for name in samples]
    return Comparison(list(rows), libraries, results, Path(), samples=1)


def test_labels_are_distinct():
    assert len({row.label for row in read_rows()}) == len(read_rows())


@pytest.mark.parametrize(
    "before, after, distance", [(52, 60, "near"), (260, 240, "far"), (52, 260, None), (0, 0, "any")]
)
def test_distance(before, after, distance):
    assert classify(ROW, before, after) == distance


def test_times_at_different_distances_are_not_compared():
    comparison = comparison_of({"a": {"far": [10]}, "tern": {"near": [1]}})
    assert report.describe_row(comparison, ROW)[1] is None
    assert comparison.wants(ROW, "a") and comparison.wants(ROW, "tern")


def test_a_distance_that_a_contender_lacks_does_not_count():
    samples = {"a": {"near": [4], "far": [30]}, "b": {"near": [3, 2, 9]}, "tern": {"near": [1], "far": [2]}}
    comparison = comparison_of(samples)
    assert report.describe_row(comparison, ROW)[1] == pytest.approx(3)
    assert comparison.turn([ROW]) == []


def test_a_distance_with_few_samples_does_not_count():
    comparison = comparison_of(
        {"a": {"near": [3] * 9, "far": [8] * 3}, "tern": {"near": [1] * 9, "far": [1] * 2}}
    )
    comparison.samples = 9
    assert report.describe_row(comparison, ROW)[1] == pytest.approx(3)


def test_a_slow_peer_does_not_stand_in_for_a_fast_one():
    comparison = comparison_of({"slow": {"far": [900]}, "fast": {"near": [3]}, "tern": {"far": [2]}})
    assert report.describe_row(comparison, ROW)[1] is None
    assert comparison.wants(ROW, "fast")


def test_the_contenders_of_a_row_run_together_until_all_have_enough(tmp_path):
    other = Row("barrier", 0, 3, "shm", 2)
    comparison = comparison_of({"a": {}, "slow": {}, "tern": {}}, rows=())
    comparison.rows, comparison.samples = [ROW, other], 2
    order = []

    def run_job(library, rows):
        (row,) = rows
        order.append(f"{row.name[0]}:{library.name}")
        comparison.tries[row, library.name] += 1
        cores_moved = order == ["p:a"]
        if not cores_moved:
            samples = comparison.results.record(row, library.name).samples
            samples.setdefault("near", []).append(50 if library.name == "slow" else 1)

    comparison.run_job = run_job
    comparison.run(60, tmp_path / "results.json")
    assert " ".join(order) == "p:a p:slow p:tern b:a b:slow b:tern p:a p:slow p:tern b:a b:tern p:a p:tern"


def test_leads_are_capped(capsys):
    report.print_leads(comparison_of({"a": {"near": [50]}, "tern": {"near": [1]}}))
    assert "capped at 10: 10.00. Targets met: 1." in capsys.readouterr().out


def test_only_the_peers_samples_are_reused(tmp_path):
    comparison_of({"a": {"near": [5]}, "tern": {"near": [1]}}).results.save(tmp_path / "results.json")
    results = Results()
    results.load_peers(tmp_path / "results.json")
    assert (results.median(ROW, "a", "near"), results.median(ROW, "tern", "near")) == (5, None)


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 99, "rows": {}}'])
def test_damaged_results_are_named(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(SystemExit, match="cannot reuse .*results.json"):
        Results().load_peers(tmp_path / "results.json")
