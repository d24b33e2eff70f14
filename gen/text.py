"""What all readers and emitters share: where the tables are, and how their lines are read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Generated from the tables in api/ by gen/generate.py. Do not edit."


def rows(path: Path) -> list[str]:
    """The rows of a table, without comments and blank lines. An indented line continues a row."""
    lines = (line.partition("#")[0].rstrip() for line in path.read_text(encoding="utf-8").splitlines())
    return re.sub(r"\n +", " ", "\n".join(filter(None, lines))).splitlines()


def c_file(lines: Iterable[str]) -> str:
    return "\n".join([f"/* {NOTICE} */", *lines, ""])


def c_function(head: str, statements: Iterable[str]) -> list[str]:
    return ["", head, "{", *(f"    {each}" for each in statements), "}"]
