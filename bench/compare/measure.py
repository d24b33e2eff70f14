"""Runs the libraries in turn until every row has enough samples at one distance, or the time is up."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .peers import TERN, Library
from .results import DISTANCES, Results, classify
from .rows import Row

JOB_SECONDS = 15
ROWS_PER_TURN = 5
"""Few, since a host's speed drifts within a minute. But a peer's start costs as much as a few rows."""
MOST_TRIES = 4
"""For each sample that is wanted."""


@dataclass
class Outcome:
    output: str
    seconds: float
    succeeded: bool


def start_job(
    library: Library, transport: str, ranks: int, command: list[str], scratch: str, output: int
) -> subprocess.Popen[str]:
    added = library.transports[transport]
    return subprocess.Popen(
        [str(library.mpiexec), *added.flags.split(), "-n", str(ranks), *command],
        env={**os.environ, **added.environment, "TMPDIR": scratch},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )


def launch(library: Library, row: Row, program: Path, arguments: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        job = start_job(
            library, row.transport, row.ranks, [str(program), *arguments], scratch, subprocess.PIPE
        )
        try:
            # The pipe's end wakes this at once; a wait with a time-out alone would poll.
            signal.signal(signal.SIGALRM, lambda *_: stop(job))
            signal.alarm(JOB_SECONDS)
            output, _ = job.communicate()
        finally:
            signal.alarm(0)
            if job.poll() is None:
                stop(job)
        return Outcome(output, time.perf_counter() - start, job.returncode == 0)


def stop(job: subprocess.Popen[str]) -> None:
    """Asks first, so that the launcher can end ranks that are in other process groups."""
    with suppress(ProcessLookupError):
        job.terminate()
        time.sleep(1)
        os.killpg(job.pid, signal.SIGKILL)


def parse(output: str, row: Row) -> tuple[float, float, float] | None:
    """The row's median, and the distances before and after it."""
    for fields in map(str.split, output.splitlines()):
        if len(fields) == 8 and fields[:2] == [row.name, str(row.size)]:
            return float(fields[3]), float(fields[6]), float(fields[7])
    return None


@dataclass
class Comparison:
    rows: list[Row]
    libraries: list[Library]
    results: Results
    work: Path
    samples: int
    tries: Counter[tuple[Row, str]] = field(default_factory=Counter)
    """Unlike a record's attempts, only those of this comparison."""

    def peers(self, row: Row) -> list[str]:
        return [
            each.name for each in self.libraries if each.name != TERN and row.transport in each.transports
        ]

    def runners(self, row: Row, distance: str) -> list[str]:
        tern = [each.name for each in self.libraries if each.name == TERN]
        return self.results.contenders(row, self.peers(row), distance) + tern

    def lacking(self, row: Row, distance: str) -> list[str]:
        names = self.runners(row, distance)
        return [name for name in names if self.results.record(row, name).count(distance) < self.samples]

    def wants(self, row: Row, name: str) -> bool:
        """Whether a library takes part in the row's next turn, if there is to be one."""
        if self.results.record(row, name).failures > 1 or self.tries[row, name] >= MOST_TRIES * self.samples:
            return False
        names = [*self.peers(row), TERN]
        seen = [each for each in DISTANCES if self.results.best(row, names, each)] or ["any"]
        if not all(self.lacking(row, distance) for distance in seen):
            return False
        # One that has enough samples goes on with the others, so that all medians cover the same moments.
        chosen = self.runners if self.tries[row, name] else self.lacking
        return any(name in chosen(row, distance) for distance in seen)

    def turn(self, rows: list[Row]) -> list[tuple[Library, list[Row]]]:
        return [
            (library, wanted)
            for library in self.libraries
            if (wanted := [row for row in rows if self.wants(row, library.name)])
        ]

    def groups(self) -> list[list[Row]]:
        jobs = [
            [row for row in self.rows if row.job == job]
            for job in dict.fromkeys(row.job for row in self.rows)
        ]
        return [rows[at : at + ROWS_PER_TURN] for rows in jobs for at in range(0, len(rows), ROWS_PER_TURN)]

    def run_job(self, library: Library, rows: list[Row]) -> None:
        is_start = rows[0].name == "start"
        arguments = ["--start"] if is_start else [f"{row.name}:{row.size}" for row in rows]
        outcome = launch(library, rows[0], library.program(self.work), arguments)
        for row in rows:
            record = self.results.record(row, library.name)
            record.attempts += 1
            self.tries[row, library.name] += 1
            started = (outcome.seconds * 1e6, 0.0, 0.0) if outcome.succeeded else None
            sample = started if is_start else parse(outcome.output, row)
            if sample is None:
                record.failures += 1
                lines = [line for line in outcome.output.splitlines() if line.strip()]
                reason = "it ran out of time" if outcome.seconds >= JOB_SECONDS else "".join(lines[-1:])
                print(f"{library.name} did not finish {row.label}: {reason}", file=sys.stderr)
                return
            if distance := classify(row, sample[1], sample[2]):
                record.samples.setdefault(distance, []).append(sample[0])

    def run(self, seconds: float, store: Path) -> None:
        start = time.monotonic()
        waiting = deque(self.groups())
        while waiting and (spent := time.monotonic() - start) < seconds:
            group = waiting.popleft()
            if sys.stderr.isatty():
                print(f"\r\033[K{spent:3.0f} s: from {group[0].label}\r", end="", file=sys.stderr)
            if jobs := self.turn(group):
                waiting.append(group)
            for library, rows in jobs:
                self.run_job(library, rows)
            self.results.save(store)
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr)
