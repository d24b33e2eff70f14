"""What Tern's times are held to. Each rule says that one time is at most so many times another."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..compare.peers import TERN

LOSS, CLIFF, THUMB = "loss", "cliff", "thumb"
LOSS_LIMIT = 1.05
COUNTERPART_LIMIT = 1.1
FORM_LIMIT = 1.2
CLIFF_LIMIT = 1.3
CACHED_BYTES = 512 << 10
CACHE_PENALTY = 2
"""Past CACHED_BYTES a byte may cost this much more than at the size before, as the data leave a cache."""


class Probe(NamedTuple):
    library: str
    case: str
    size: int


class Samples:
    """Microseconds, by probe and by the distance between the cores."""

    def __init__(self) -> None:
        self.times: dict[Probe, dict[str, list[float]]] = {}

    def add(self, probe: Probe, microseconds: float, distance: str | None) -> None:
        by_distance = self.times.setdefault(probe, {})
        if distance:
            by_distance.setdefault(distance, []).append(microseconds)


class Verdict(NamedTuple):
    ratio: float
    distance: str
    time: float
    other_time: float
    samples: int


@dataclass(frozen=True)
class Rule:
    """The time of `probe`, over `scale` times that of `other`, is at most `limit`."""

    kind: str
    probe: Probe
    other: Probe
    limit: float
    scale: float = 1

    def verdicts(self, samples: Samples) -> list[Verdict]:
        """One for each distance that both have. Of two samples the lower counts: noise only adds."""
        ours, theirs = samples.times[self.probe], samples.times[self.other]
        found = []
        for distance in sorted(ours.keys() & theirs.keys()):
            time, other = statistics.median_low(ours[distance]), statistics.median_low(theirs[distance])
            count = min(len(ours[distance]), len(theirs[distance]))
            found.append(Verdict(time / other / self.scale, distance, time, other, count))
        return found

    def breaches(self, samples: Samples) -> list[Verdict]:
        return [verdict for verdict in self.verdicts(samples) if verdict.ratio > self.limit]


def cliff_rules(smaller: Probe, larger: Probe) -> Iterator[Rule]:
    """More data take no less time, and no more than in proportion."""
    yield Rule(CLIFF, smaller, larger, CLIFF_LIMIT)
    if smaller.size:
        penalty = CACHE_PENALTY if larger.size > CACHED_BYTES and larger.size > 1.5 * smaller.size else 1
        yield Rule(CLIFF, larger, smaller, CLIFF_LIMIT, penalty * larger.size / smaller.size)


def all_rules(samples: Samples) -> Iterator[Rule]:
    curves = defaultdict(list)
    for probe in samples.times:
        if probe.library != TERN:
            if (ours := probe._replace(library=TERN)) in samples.times:
                yield Rule(LOSS, ours, probe, LOSS_LIMIT)
            continue
        operation, _, variant = probe.case.partition(".")
        plain = probe._replace(case=operation)
        if variant.startswith("as_"):
            if plain in samples.times:
                yield Rule(THUMB, plain, probe, COUNTERPART_LIMIT)
            continue
        if variant in ("nonblocking", "persistent") and plain in samples.times:
            yield Rule(THUMB, probe, plain, FORM_LIMIT)
        curves[probe.case].append(probe)
    for curve in curves.values():
        curve.sort()
        for i in range(1, len(curve)):
            yield from cliff_rules(curve[i - 1], curve[i])
