"""The samples taken so far, grouped by the distance between the cores, and the file that keeps them."""

from __future__ import annotations

import json
import statistics
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .peers import TERN
from .rows import Row

FORMAT_VERSION = 1
DISTANCES = ("near", "far", "any")
NEAR_NANOSECONDS = 130
"""A cache line takes about 50 ns between cores that share a cache, and 150 ns or more between others."""


@dataclass
class Record:
    """What one library did on one row."""

    attempts: int = 0
    failures: int = 0
    samples: dict[str, list[float]] = field(default_factory=dict)

    def count(self, distance: str) -> int:
        return len(self.samples.get(distance, []))


def classify(row: Row, before: float, after: float) -> str | None:
    return name_distance(before, after) if row.depends_on_distance else "any"


def name_distance(before: float, after: float) -> str | None:
    """The distance of a sample, or None if the cores moved while it was taken."""
    if not (before and after):
        return "any"
    if (before < NEAR_NANOSECONDS) != (after < NEAR_NANOSECONDS):
        return None
    return "near" if before < NEAR_NANOSECONDS else "far"


class Results:
    def __init__(self) -> None:
        self.records: dict[str, dict[str, Record]] = {}

    def record(self, row: Row, library: str) -> Record:
        return self.records.setdefault(row.label, {}).setdefault(library, Record())

    def median(self, row: Row, library: str, distance: str) -> float | None:
        samples = self.record(row, library).samples.get(distance)
        return statistics.median(samples) if samples else None

    def best(self, row: Row, peers: list[str], distance: str) -> tuple[float, str] | None:
        times = [(time, peer) for peer in peers if (time := self.median(row, peer, distance)) is not None]
        return min(times, default=None)

    def could_be_best(self, row: Row, peer: str, peers: list[str], distance: str) -> bool:
        """False for a peer that fails, or is so far behind that more samples would change nothing."""
        record = self.record(row, peer)
        if not record.samples:
            return record.failures == 0
        best = self.best(row, peers, distance)
        if best is None:
            return True
        if distance in record.samples:
            return min(record.samples[distance]) < (2 if record.count(distance) < 3 else 1.1) * best[0]
        # Far cores are seldom faster than near ones, and at most about ten times slower.
        return (
            min(min(samples) for samples in record.samples.values())
            < (2 if distance == "far" else 20) * best[0]
        )

    def contenders(self, row: Row, peers: list[str], distance: str) -> list[str]:
        return [peer for peer in peers if self.could_be_best(row, peer, peers, distance)]

    def load_peers(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_text())
            if stored["version"] != FORMAT_VERSION:
                raise ValueError(f"it has version {stored['version']}, not {FORMAT_VERSION}")
            self.records = {
                label: {name: Record(**record) for name, record in records.items() if name != TERN}
                for label, records in stored["rows"].items()
            }
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            sys.exit(f"compare: cannot reuse {path}: {error}; remove it, or run without --reuse")

    def save(self, path: Path) -> None:
        rows = {
            label: {name: asdict(record) for name, record in records.items() if record.attempts}
            for label, records in self.records.items()
        }
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({"version": FORMAT_VERSION, "rows": rows}))
        draft.replace(path)
