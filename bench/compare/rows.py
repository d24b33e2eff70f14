"""The rows of the comparison, read from targets.csv."""

import csv
from dataclasses import dataclass
from pathlib import Path


def size_text(size: int) -> str:
    units = ("M", 1 << 20), ("K", 1 << 10)
    return next(
        (f"{size // factor}{unit}" for unit, factor in units if size and size % factor == 0), str(size)
    )


@dataclass(frozen=True)
class Row:
    name: str
    size: int
    ranks: int
    transport: str
    target: float

    @property
    def label(self) -> str:
        """As in "tcp pingpong 1M" or "halo 8K, 8 ranks"."""
        size = size_text(self.size)
        words = [self.transport if self.transport != "shm" else "", self.name, size if self.size else ""]
        return " ".join(filter(None, words)) + (f", {self.ranks} ranks" if self.ranks != 2 else "")

    @property
    def job(self) -> tuple[int, str, str]:
        """Rows for which this is equal can share one launch."""
        return self.ranks, self.transport, self.name if self.name in ("threads", "start") else ""

    @property
    def depends_on_distance(self) -> bool:
        return self.name not in ("start", "idle")


def read_rows() -> list[Row]:
    with (Path(__file__).parent / "targets.csv").open(newline="") as file:
        return [
            Row(line["row"], int(line["bytes"]), int(line["ranks"]), line["transport"], float(line["target"]))
            for line in csv.DictReader(file)
        ]
