"""tidy_sources.py BUILD: writes BUILD/lint/compile_commands.json with one command for each of the
repository's C sources, and prints those sources, each ended by a zero byte."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / name for name in ("src", "cmd", "bench", "examples", "tests")]
GCC_ONLY = re.compile(
    r" -(flto\S*|f(no-)?fat-lto-objects|mtls-dialect=\S+|fno-tree-\S+|fvect-cost-model=\S+)"
)


def main() -> None:
    build = Path(sys.argv[1])
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.suffix == ".c" and any(folder in source.parents for folder in FOLDERS):
            commands[source] = {**entry, "command": GCC_ONLY.sub("", entry["command"]) + " -UNDEBUG"}
    (build / "lint/compile_commands.json").write_text(json.dumps(list(commands.values())))
    print(*commands, sep="\0", end="\0")


if __name__ == "__main__":
    main()
