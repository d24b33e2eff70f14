"""What all readers and emitters share: where the tables are, and how their lines are read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Generated from the tables in api/ by gen/generate.py. Do not edit."


def table_lines(path: Path) -> Iterator[str]:
    """The lines of a table without comments and blank lines, keeping their indentation."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if content := line.partition("#")[0].rstrip():
            yield content


def c_file(lines: Iterable[str]) -> str:
    return "\n".join([f"/* {NOTICE} */", *lines, ""])
