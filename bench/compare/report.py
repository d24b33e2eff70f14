"""Prints the comparison as a Markdown table. A lead is the best peer's time divided by Tern's."""

from __future__ import annotations

import math
import statistics

from .measure import Comparison
from .peers import TERN
from .results import DISTANCES
from .rows import Row

LEAD_CAP = 10


def figure(value: float | None) -> str:
    """Three significant digits, and never an exponent."""
    if value is None:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}" if value > 0 else "0"


def print_table(lines: list[list[str]], left_aligned: set[int]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines)]  # noqa: B905
    rule = ["-" * width if i in left_aligned else "-" * (width - 1) + ":" for i, width in enumerate(widths)]
    for line in [lines[0], rule, *lines[1:]]:
        cells = [
            cell.ljust(widths[i]) if i in left_aligned else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        ]
        print("|", " | ".join(cells), "|")


def describe_row(comparison: Comparison, row: Row) -> tuple[list[list[str]], float | None]:
    """The row's lines, and its lead: the geometric mean over the distances at which every contender ran."""
    results, peers = comparison.results, comparison.peers(row)
    lines = []
    leads = []
    for distance in DISTANCES:
        best, tern = results.best(row, peers, distance), results.median(row, TERN, distance)
        if best is None and tern is None:
            continue
        contenders = results.contenders(row, peers, distance)
        complete = all(results.record(row, peer).count(distance) for peer in contenders)
        time, peer = best or (None, "")
        # One or two runs at the rarer distance would let a single disturbance decide the row.
        complete &= all(
            results.record(row, name).count(distance) >= comparison.samples // 3
            for name in (peer, TERN)
            if name
        )
        lead = time / tern if time and tern and complete else None
        verdict = ""
        if lead:
            leads.append(lead)
            verdict = "met" if lead >= row.target else "missed" if lead >= 1 else "SLOWER"
        peer += "" if complete or not peer else " *"
        lines.append(
            [row.label, distance, peer, *map(figure, (time, tern, lead)), f"{row.target:g}", verdict]
        )
    return lines, statistics.geometric_mean(leads) if leads else None


def print_leads(comparison: Comparison) -> dict[Row, float]:
    lines = [["Row", "Cores", "Best peer", "Its µs", "Tern µs", "Lead", "Target", "Verdict"]]
    leads = {}
    for row in comparison.rows:
        row_lines, lead = describe_row(comparison, row)
        lines += row_lines
        if lead:
            leads[row] = lead
    print_table(lines, left_aligned={0, 1, 2, 7})
    if any(line[2].endswith("*") for line in lines):
        print("\n\\* Some library ran too seldom at this distance, so there is no lead.")
    if not leads:
        return leads
    mean = statistics.geometric_mean(min(lead, LEAD_CAP) for lead in leads.values())
    met = sum(lead >= row.target for row, lead in leads.items())
    print(
        f"\nGeometric mean of {len(leads)} leads, each capped at {LEAD_CAP}: {mean:.2f}. Targets met: {met}."
    )
    for title, rows in (
        ("Slower than a peer", [row for row, lead in leads.items() if lead < 1]),
        ("Not compared", [row for row in comparison.rows if row not in leads]),
    ):
        if rows:
            print(f"{title}: {'; '.join(row.label for row in rows)}.")
    return leads


def print_all_times(comparison: Comparison) -> None:
    names = [library.name for library in comparison.libraries]
    lines = [["Row", "Cores", *names]]
    for row in comparison.rows:
        for distance in DISTANCES:
            times = [figure(comparison.results.median(row, name, distance)) for name in names]
            if any(times):
                lines.append([row.label, distance, *times])
    print_table(lines, left_aligned={0, 1})
