"""Times whole runs of LAMMPS, GROMACS and NWChem under their own MPI and under Tern, in turns."""

import argparse
import re
import statistics
import sys
from pathlib import Path

from tests.apps.cases import gromacs, lammps, nwchem
from tests.apps.jobs import Case, JobError, Mpi, launch, prepare, read_results, tern

RANKS = 2, 8


def cases(ranks: int) -> list[Case]:
    return [
        lammps(ranks, steps=500),
        gromacs(ranks, steps=300),
        nwchem("openmpi", ranks),
        nwchem("mpich", ranks),
    ]


def time_once(case: Case, mpi: Mpi, folder: Path, limit: float) -> float:
    prepare(case, folder)
    try:
        seconds = launch(case, mpi, folder, timeout=limit)
    except TimeoutError:
        return limit
    read_results(case, folder)
    return seconds


def time_row(case: Case, options: argparse.Namespace) -> str:
    libraries = case.own_mpi, tern(options.build.resolve())
    folder = options.build.resolve() / "apps/timing"
    samples: tuple[list[float], list[float]] = [], []
    for _ in range(options.samples):
        for mpi, times in zip(libraries, samples):
            if options.limit not in times:
                times.append(time_once(case, mpi, folder, options.limit))
    own, ours = (statistics.median(times) for times in samples)
    own_text, our_text = (
        f"over {time:g}" if time == options.limit else f"{time:.2f}" for time in (own, ours)
    )
    return f"| {case.name} | {case.ranks} | {case.own_mpi.name} | {own_text} | {our_text} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.applications", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="Tern's build tree")
    parser.add_argument(
        "--rows", default="", metavar="PATTERN", help='only rows that match, such as "lammps 8"'
    )
    parser.add_argument("--samples", type=int, default=3, help="runs of each, whose median counts")
    parser.add_argument("--limit", type=float, default=20, help="seconds after which a run is given up")
    options = parser.parse_args()
    print("| Application | Ranks | Its own MPI | Seconds under that | Under Tern |\n|---|--:|---|--:|--:|")
    for case in (case for ranks in RANKS for case in cases(ranks)):
        if re.search(options.rows, f"{case.name} {case.ranks}"):
            print(time_row(case, options), flush=True)


if __name__ == "__main__":
    try:
        main()
    except JobError as error:
        sys.exit(f"A job failed: {error}")
