"""A library's job, which stays alive and times one point on each request. server.c has the protocol."""

from __future__ import annotations

import os
import select
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..compare.measure import start_job, stop
from ..compare.peers import TERN, Library
from ..compare.results import name_distance

START_SECONDS = 30
TERN_POINT_SECONDS = 20
PEER_POINT_SECONDS = 2
POLL_SECONDS = 0.1


class JobError(Exception):
    pass


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    unit: int
    largest: int

    def sizes(self, wanted: list[int]) -> list[int]:
        """The nearest sizes that the case can have. One that takes no size has 0."""
        rounded = {-(-size // self.unit) * self.unit for size in wanted}
        return sorted(size for size in rounded if size <= self.largest) if self.largest else [0]


class Job:
    """Starts when it is first needed, and again after a failure."""

    def __init__(self, library: Library, command: list[str], ranks: int, capacity: int) -> None:
        self.library, self.ranks = library, ranks
        self.command, self.capacity = command, capacity
        self.cases: dict[str, Case] = {}
        self.process: subprocess.Popen[str] | None = None
        self.resources = ExitStack()
        self.orders: list[int] = []

    def start(self) -> None:
        folder = self.resources.enter_context(tempfile.TemporaryDirectory())
        self.log = self.resources.enter_context(Path(folder, "log").open("w+", errors="replace"))
        self.replies = open_pipe(Path(folder, "replies"))
        self.resources.callback(os.close, self.replies)
        self.orders = [open_pipe(Path(folder, str(rank))) for rank in range(self.ranks)]
        os.environ.update(SWEEP_PIPES=folder, SWEEP_CAPACITY=str(self.capacity))
        self.process = start_job(self.library, "shm", self.ranks, self.command, folder, self.log.fileno())
        for line in self.read("\n\n", START_SECONDS).strip().splitlines():
            group, name, unit, largest = line.split()
            self.cases[name] = Case(group, name, int(unit), int(largest))

    def read(self, ending: str, seconds: float) -> str:
        """Counts waits and not the clock, so that a pause of the whole sweep is not taken for a stall."""
        assert self.process
        text = ""
        waits = 0
        while not text.endswith(ending):
            if select.select([self.replies], [], [], POLL_SECONDS)[0]:
                text += os.read(self.replies, 1 << 16).decode()
            elif self.process.poll() is not None or (waits := waits + 1) * POLL_SECONDS > seconds:
                self.log.seek(0)
                lines = [line.strip() for line in self.log if any(map(str.isalpha, line))]
                ended = f"it ended with status {self.process.returncode}"
                reason = f"no answer in {seconds:.0f} s" if self.process.returncode is None else ended
                self.close(patience=0)
                raise JobError("; ".join([reason, *lines[:2]]))
        return text

    def time(
        self, case: str, size: int, seconds: float, check: bool, rewrite: bool
    ) -> tuple[float, str | None]:
        """Microseconds for one call, and the distance between the cores, or None if they moved."""
        if not self.process:
            self.start()
        for pipe in self.orders:
            os.write(pipe, f"{case} {size} {seconds} {check:d} {rewrite:d}\n".encode())
        limit = TERN_POINT_SECONDS if self.library.name == TERN else PEER_POINT_SECONDS
        microseconds, before, after = map(float, self.read("\n", limit + 10 * seconds).split())
        return microseconds, name_distance(before, after)

    def close(self, patience: float = 3) -> None:
        while self.orders:
            os.close(self.orders.pop())
        if self.process:
            try:
                self.process.wait(patience)
            except subprocess.TimeoutExpired:
                stop(self.process)
                self.process.wait()
        self.process = None
        self.resources.close()


def open_pipe(path: Path) -> int:
    """Opened both ways, a named pipe does not wait for its other end."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
