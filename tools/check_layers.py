"""Checks that each folder of src/ includes only itself and the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "boot",
    "transport",
    "datatype",
    "core",
    "p2p",
    "coll",
    "comm",
    "rma",
    "io",
    "tool",
    "front",
]
INCLUDE = re.compile(r'\s*#\s*include\s+["<]([^">]+)[">]')


def faults_in(path: Path, layer: str) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if not match:
            continue
        header = match[1]
        folder = header.split("/")[0]
        if ".." in header.split("/"):
            yield f"{path}:{number}: name {header} from src/, so that its layer shows"
        elif folder in LAYERS[LAYERS.index(layer) + 1 :]:
            yield f"{path}:{number}: {layer} may not include {header}, which is in a layer above it"
        elif header == "mpi.h" and layer != "front":
            yield f"{path}:{number}: only the fronts know an ABI; use api/constants.h"


def find_faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer in LAYERS:
            yield from faults_in(path, layer)
        else:
            yield f"{path}: {layer} is not one of the layers: {', '.join(LAYERS)}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1] if len(sys.argv) > 1 else "src"))) or None)
