"""Times whole runs of LAMMPS, GROMACS and NWChem under their own MPI and under Tern, in turns.

A cell has the seconds of the whole command and, in brackets, those on the application's own clock.
"""

import argparse
import re
import statistics
import sys
from pathlib import Path
from typing import NamedTuple, Optional

from tests.apps.cases import gromacs, lammps, nwchem
from tests.apps.jobs import Case, JobError, Mpi, launch, prepare, read_output, tern

RANKS = 2, 8
# What LAMMPS, GROMACS and NWChem print of their own clocks, which start after MPI_Init.
OWN_CLOCK = re.compile(r"(?:Loop time of|Time: +[\d.]+|Total times .* wall:) +([\d.]+)")


class Seconds(NamedTuple):
    whole: float
    inside: float


def cases(ranks: int) -> list[Case]:
    chemistry = [nwchem(flavour, ranks, basis="cc-pvtz") for flavour in ("openmpi", "mpich")]
    return [lammps(ranks, steps=1200), gromacs(ranks, steps=800), *chemistry]


def time_once(case: Case, mpi: Mpi, folder: Path, limit: float) -> Optional[Seconds]:
    """None if the run did not end within the limit."""
    prepare(case, folder)
    try:
        whole = launch(case, mpi, folder, timeout=limit)
    except TimeoutError:
        return None
    return Seconds(whole, float(OWN_CLOCK.findall(read_output(case, folder))[-1]))


def cell(samples: list[Optional[Seconds]], limit: float) -> str:
    if None in samples:
        return f"over {limit:g}"
    whole, inside = (statistics.median(column) for column in zip(*filter(None, samples)))
    return f"{whole:.2f} ({inside:.2f})"


def time_row(case: Case, options: argparse.Namespace) -> str:
    build = options.build.resolve()
    own: list[Optional[Seconds]] = []
    ours: list[Optional[Seconds]] = []
    for _ in range(options.samples):
        for mpi, samples in (case.own_mpi, own), (tern(build), ours):
            if None not in samples:
                samples.append(time_once(case, mpi, build / "apps/timing", options.limit))
    times = f"{cell(own, options.limit)} | {cell(ours, options.limit)}"
    return f"| {case.name} | {case.ranks} | {case.own_mpi.name} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.applications", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="Tern's build tree")
    parser.add_argument(
        "--rows", default="", metavar="PATTERN", help='only rows that match, such as "lammps 8"'
    )
    parser.add_argument("--samples", type=int, default=3, help="runs of each, whose median counts")
    parser.add_argument("--limit", type=float, default=10, help="seconds after which a run is given up")
    options = parser.parse_args()
    print("| Application | Ranks | Its own MPI | Under that | Under Tern |\n|---|--:|---|--:|--:|")
    for case in (case for ranks in RANKS for case in cases(ranks)):
        if re.search(options.rows, f"{case.name} {case.ranks}"):
            print(time_row(case, options), flush=True)


if __name__ == "__main__":
    try:
        main()
    except JobError as error:
        sys.exit(f"A job failed: {error}")
