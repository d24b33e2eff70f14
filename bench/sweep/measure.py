"""The sweep on one number of ranks: every point once, and then again those that seem to break a rule."""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from itertools import groupby

from ..compare.peers import TERN
from ..compare.rows import size_text
from .jobs import Case, Job, JobError
from .rules import Probe, Rule, Samples, all_rules

CHECKED_BYTES = 100_000
SAMPLES = 3
RECHECK_ROUNDS = 6
PEER_GRACE_SECONDS = 0.2
PEER_PATIENCE = 4
"""A peer that has spent this many times as long as Tern on a case sits out until Tern catches up."""


class Sweep:
    def __init__(self, jobs: list[Job], options: argparse.Namespace) -> None:
        """Tern's job comes first."""
        self.jobs = {job.library.name: job for job in jobs}
        self.ranks = jobs[0].ranks
        self.options = options
        self.samples = Samples()
        self.cases: dict[str, Case] = {}
        self.failures: dict[tuple[str, str], str] = {}
        self.skipped: Counter[str] = Counter()
        self.spent: Counter[tuple[str, str]] = Counter()
        """Microseconds, by library and case."""

    def measure(self, probe: Probe, check: bool = False) -> None:
        library, case, size = probe
        if (library, case) in self.failures:
            return
        start = time.monotonic()
        try:
            sample = self.jobs[library].time(case, size, self.options.seconds, check, self.options.rewrite)
            self.samples.add(probe, *sample)
        except JobError as error:
            self.failures[library, case] = f"{library} failed {case} at {size_text(size)}: {error}"
        self.spent[library, case] += round(1e6 * (time.monotonic() - start))

    def start(self) -> None:
        for name, job in list(self.jobs.items()):
            try:
                job.start()
            except JobError as error:
                if name == TERN:
                    sys.exit(f"sweep: Tern did not start on {self.ranks} ranks: {error}")
                self.failures[name, ""] = f"{name} did not start: {error}"
                del self.jobs[name]
        matches = self.options.cases.search
        offered = self.jobs[TERN].cases
        self.cases = {name: case for name, case in offered.items() if matches(name) or matches(case.group)}

    def measure_point(self, case: str, size: int, check: bool) -> None:
        allowance = 1e6 * PEER_GRACE_SECONDS + PEER_PATIENCE * self.spent[TERN, case]
        for name, job in self.jobs.items():
            if name != TERN and self.spent[name, case] > allowance:
                self.skipped[name] += 1
            elif case in job.cases:
                self.measure(Probe(name, case, size), check)

    def measure_all(self, wanted: list[int]) -> None:
        """Times that will be compared are taken close together, before the cores can move."""
        for operation, family in groupby(self.cases.values(), lambda case: case.name.partition(".")[0]):
            show_progress(f"{self.ranks} ranks: {operation}")
            points = []
            for case in family:
                sizes = case.sizes(wanted)
                checked = max(
                    (size for size in sizes if size <= CHECKED_BYTES), default=min(sizes, default=0)
                )
                points += [(size, case.name, size == checked) for size in sizes]
            for size, name, check in sorted(points):
                self.measure_point(name, size, check)

    def doubt(self, rule: Rule) -> float:
        """How badly a rule seems broken, if more samples are needed to tell, and else 0."""
        if not rule.verdicts(self.samples):
            return 1
        return max((each.ratio for each in rule.breaches(self.samples) if each.samples < SAMPLES), default=0)

    def recheck(self) -> None:
        deadline = time.monotonic() + self.options.recheck
        rules = list(all_rules(self.samples))
        for _ in range(RECHECK_ROUNDS):
            doubtful = sorted(filter(self.doubt, rules), key=self.doubt, reverse=True)
            show_progress(f"{self.ranks} ranks: measuring {len(doubtful)} suspects again")
            for rule in doubtful:
                # The worst suspects get all their samples, even if the time then runs out.
                for _ in range(SAMPLES - 1):
                    if self.doubt(rule) and time.monotonic() < deadline:
                        self.measure(rule.probe)
                        self.measure(rule.other)

    def run(self, sizes: list[int]) -> None:
        try:
            self.start()
            self.measure_all(sizes)
            self.recheck()
        finally:
            show_progress("")
            for job in self.jobs.values():
                job.close()


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}\r", end="", file=sys.stderr)
