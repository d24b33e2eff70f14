"""Counts what collectives cost on made-up machines, by running tests/coll/growth.c.

`python3 tests/support/counts.py BUILD` prints the tables of docs/scaling.md.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

TABLE_RANKS = (2, 16, 64, 256)
RANKS_PER_HOST = 8
LAYOUTS = {
    "cores": lambda ranks: {"TERN_FAKE_CORES": ranks},
    "crowded": lambda ranks: {"TERN_FAKE_CORES": 1},
    "hosts": lambda ranks: {"TERN_FAKE_CORES": ranks, "TERN_FAKE_HOSTS": max(ranks // RANKS_PER_HOST, 1)},
    "network": lambda ranks: {"TERN_FAKE_CORES": ranks, "TERN_FAKE_HOSTS": ranks},
}
# Ranks take turns, so nothing may sleep, run beside them, or act on how long a peer has been away.
IN_TURNS = {
    "WAIT": "spin",
    "HELPER": "off",
    "ONE_COPY": "off",
    "DIRECT": "never",
    "DEADLOCK": "off",
    "TUNING": "off",
}


@dataclass
class Cost:
    messages: int = 0  # of all ranks; the next three are the most of any one
    most_messages: int = 0
    most_bytes: int = 0
    most_rounds: int = 0
    lines: int = 0  # shared lines that were written, on all hosts
    shared_lines: int = 0  # those that more than one rank wrote
    most_writers: int = 0  # of any one line


@dataclass
class Counts:
    calls: dict = field(default_factory=lambda: defaultdict(Cost))
    memory: dict = field(default_factory=lambda: defaultdict(list))  # by stage: the bytes of each rank


def add_call(cost, messages, sent, rounds):
    cost.messages += messages
    cost.most_messages = max(cost.most_messages, messages)
    cost.most_bytes = max(cost.most_bytes, sent)
    cost.most_rounds = max(cost.most_rounds, rounds)


def add_page(cost, masks):
    """`masks` has, for each rank that wrote the page, a bit for each line that it wrote."""
    written_by = []  # item i has the lines with more than i writers
    for mask in masks:
        for level, lines in enumerate(written_by):
            written_by[level], mask = lines | mask, lines & mask
        if mask:
            written_by.append(mask)
    cost.lines += bin(written_by[0]).count("1")
    cost.shared_lines += bin(written_by[1]).count("1") if len(written_by) > 1 else 0
    cost.most_writers = max(cost.most_writers, len(written_by))


def read_counts(folder, ranks):
    counts = Counts()
    pages = defaultdict(lambda: defaultdict(int))
    for rank in range(ranks):
        *lines, host = (folder / str(rank)).read_text().splitlines()
        for kind, name, *numbers in map(str.split, lines):
            if kind == "memory":
                counts.memory[name].append(int(numbers[0]))
            elif kind == "call":
                call = name
                add_call(counts.calls[call], *map(int, numbers))
            else:
                pages[call, host, name][rank] |= int(numbers[0])
    for (call, _, _), masks in pages.items():
        add_page(counts.calls[call], masks.values())
    return counts


def measure(build, layout, ranks):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TERN_")}
    environment |= {f"TERN_{name}": value for name, value in IN_TURNS.items()}
    environment |= {name: str(value) for name, value in LAYOUTS[layout](ranks).items()}
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "bin/mpiexec", "-n", str(ranks), build / "tests/coll/growth", folder]
        subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, timeout=120, check=True)
        return read_counts(Path(folder), ranks)


def print_table(heading, rows):
    print(f"| {heading} | " + " | ".join(f"{ranks} ranks" for ranks in TABLE_RANKS) + " |")
    print("|---" * (1 + len(TABLE_RANKS)) + "|")
    for name, cells in rows.items():
        print(f"| {name} | " + " | ".join(cells) + " |")
    print()


def describe(cost):
    sent = f"{round(cost.most_bytes / 1024)}K" if cost.most_bytes >= 1 << 14 else cost.most_bytes
    lines = f" ({cost.shared_lines} by {cost.most_writers})" if cost.shared_lines else ""
    return f"{cost.most_messages} / {cost.most_rounds} / {sent}{lines}"


def print_tables(build):
    memory = {}
    for layout in LAYOUTS:
        jobs = [measure(build, layout, ranks) for ranks in TABLE_RANKS]
        calls = [name for name in jobs[0].calls if not name.startswith("first_")]
        print_table(f"`{layout}`", {name: [describe(job.calls[name]) for job in jobs] for name in calls})
        for stage in jobs[0].memory:
            memory[f"`{layout}`, {stage}"] = [str(round(mean(job.memory[stage]) / 1024)) for job in jobs]
    print_table("KiB", memory)


if __name__ == "__main__":
    print_tables(Path(sys.argv[1]))
