"""Writes everything that comes from the tables in api/ into a build tree: generate.py BUILD_FOLDER."""

from __future__ import annotations

import sys
from pathlib import Path

import emit_core


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an up-to-date file alone, so that what includes it is not compiled again."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def main() -> None:
    write_if_changed(Path(sys.argv[1]) / "generated/api/constants.h", emit_core.constants_header())


if __name__ == "__main__":
    main()
