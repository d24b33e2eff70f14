"""Prints what a sweep found, worst first, with one line for each case."""

from __future__ import annotations

import csv
import statistics
from collections import defaultdict
from pathlib import Path

from ..compare.peers import TERN
from ..compare.report import LEAD_CAP, figure, print_table
from ..compare.rows import size_text
from .measure import Sweep
from .rules import CLIFF, LOSS, LOSS_LIMIT, THUMB, Probe, Rule, Verdict, all_rules

TITLES = {LOSS: "A peer wins", CLIFF: "Cliffs", THUMB: "Broken rules of thumb"}
OTHER_SIZES = 6


def describe_other(rule: Rule) -> str:
    return {LOSS: rule.other.library, CLIFF: size_text(rule.other.size), THUMB: rule.other.case}[rule.kind]


def describe_rest(worst: Rule, rest: list[Rule]) -> str:
    """The other places of a line's findings, of which the worst few are named."""
    if cases := {rule.probe.case for rule in rest} - {worst.probe.case}:
        return f"size 0 of {len(cases)} more cases"
    sizes = list(dict.fromkeys(rule.probe.size for rule in rest if rule.probe.size != worst.probe.size))
    named = " ".join(map(size_text, sorted(sizes[:OTHER_SIZES])))
    return f"{named} and {len(sizes) - OTHER_SIZES} more" if len(sizes) > OTHER_SIZES else named


def print_findings(sweep: Sweep, kind: str, most_lines: int) -> None:
    confirmed: list[tuple[Verdict, Rule]] = []
    unconfirmed = 0
    for rule in all_rules(sweep.samples):
        breaches = rule.breaches(sweep.samples) if rule.kind == kind else []
        if repeated := [verdict for verdict in breaches if verdict.samples > 1]:
            confirmed.append((max(repeated), rule))
        elif breaches:
            unconfirmed += 1
    by_case = defaultdict(list)
    for verdict, rule in sorted(confirmed, key=lambda finding: finding[0], reverse=True):
        # Calls with no data share one line, or their large ratios would hide everything else.
        is_empty = rule.probe.size == 0 and sweep.cases[rule.probe.case].largest > 0
        by_case["" if is_empty else rule.probe.case].append((verdict, rule))
    print(f"\n{TITLES[kind]}: {len(confirmed)}, and {unconfirmed} more seen only once.")
    lines = [["Case", "Bytes", "Cores", "µs", "Against", "Its µs", "Ratio", "Also at"]]
    for (verdict, rule), *rest in list(by_case.values())[:most_lines]:
        ours = [rule.probe.case, size_text(rule.probe.size), verdict.distance, figure(verdict.time)]
        theirs = [describe_other(rule), figure(verdict.other_time)]
        lines.append([*ours, *theirs, figure(verdict.ratio), describe_rest(rule, [each for _, each in rest])])
    if by_case:
        print()
        print_table(lines, left_aligned={0, 2, 4, 7})


def leads_by_group(sweep: Sweep) -> dict[str, list[float]]:
    """Each point's lead over its best peer, as the geometric mean over the distances at which both ran."""
    leads: dict[Probe, float] = {}
    for rule in all_rules(sweep.samples):
        if rule.kind == LOSS and (verdicts := rule.verdicts(sweep.samples)):
            lead = 1 / statistics.geometric_mean(verdict.ratio for verdict in verdicts)
            lead = min(max(lead, 1 / LEAD_CAP), LEAD_CAP)
            leads[rule.probe] = min(lead, leads.get(rule.probe, lead))
    groups = defaultdict(list)
    for probe, lead in leads.items():
        groups[sweep.cases[probe.case].group].append(lead)
    return {**groups, "all": list(leads.values())} if leads else {}


def print_sweep(sweep: Sweep, most_lines: int) -> None:
    points = sum(probe.library == TERN for probe in sweep.samples.times)
    seconds = {
        name: sum(time for key, time in sweep.spent.items() if key[0] == name) / 1e6 for name in sweep.jobs
    }
    spent = ", ".join(f"{name} {time:.0f} s" for name, time in seconds.items())
    print(f"## {sweep.ranks} ranks: {points} points in {len(sweep.cases)} cases ({spent})")
    for kind in TITLES:
        if kind != LOSS or len(sweep.jobs) > 1:
            print_findings(sweep, kind, most_lines)
    lines = [["Group", "Points", "Lead", "Behind"]]
    for group, leads in leads_by_group(sweep).items():
        behind = sum(lead * LOSS_LIMIT < 1 for lead in leads) / len(leads)
        lines.append([group, str(len(leads)), figure(statistics.geometric_mean(leads)), f"{behind:.0%}"])
    print()
    if lines[1:]:
        print_table(lines, left_aligned={0})
        print()
    for name, count in sweep.skipped.items():
        print(f"{name} was far slower than Tern on some cases, and sat out {count} points.")
    for failure in sweep.failures.values():
        print(failure)
    print(flush=True)


def write_times(sweeps: list[Sweep], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["ranks", "library", "case", "bytes", "cores", "microseconds", "samples"])
        for sweep in sweeps:
            for probe, by_distance in sorted(sweep.samples.times.items()):
                for distance, times in by_distance.items():
                    writer.writerow([sweep.ranks, *probe, distance, statistics.median_low(times), len(times)])
