"""Runs Intel's unchanged IMB binaries under Intel MPI and under Tern in turn, and prints Tern's lead in each
benchmark: the geometric mean over sizes from 4 B to 4 MiB. `make compare` installs Intel MPI."""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

from .compare.peers import intel_transports
from .compare.report import figure, print_table

NEAR_NANOSECONDS = 130
Times = dict[int, float]


class Runner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.intel = options.peer_folder / "impi_rt"
        self.program = self.intel / "bin" / options.program

    def output(self, *command: object, environment: dict[str, str] | None = None) -> str:
        words = [str(word) for word in command]
        everything = os.environ | (environment or {})
        return subprocess.run(
            words, env=everything, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    def cores_are_near(self) -> bool:
        programs = self.options.build / "bin"
        text = self.output(
            programs / "mpiexec", "-n", 2, programs / "tern-benchmark", "--seconds", 0.001, "barrier"
        )
        return float(text.split()[-1]) < NEAR_NANOSECONDS

    def times(self, benchmark: str, under_tern: bool) -> Times:
        """The slowest rank's time for each size."""
        ranks = self.options.ranks
        launcher = self.options.build / "bin/mpiexec" if under_tern else self.intel / "bin/mpiexec"
        environment = {} if under_tern else intel_transports(self.intel, {})["shm"].environment
        arguments = [benchmark, "-npmin", ranks, "-msglog", "2:22"]
        text = self.output(launcher, "-n", ranks, self.program, *arguments, environment=environment)
        times: Times = {}
        names: list[str] = []
        for line in text.splitlines():
            if "#repetitions" in line:
                names = line.split()
            elif names and re.fullmatch(r"[\d. ]*\d *", line):
                row = {names[column]: word for column, word in enumerate(line.split()[: len(names)])}
                time = next(row[name] for name in ("t_max[usec]", "t[usec]", "t_pure[usec]") if name in row)
                if row.get("#bytes") != "0":
                    times[int(row.get("#bytes", 0))] = float(time)
        return times

    def leads(self, benchmark: str) -> Times:
        """The median lead at each size, over pairs of runs between which the cores did not move."""
        pairs: list[tuple[Times, Times]] = []
        for _ in range(4 * self.options.samples):
            distances = {self.cores_are_near()}
            intel = self.times(benchmark, under_tern=False)
            distances.add(self.cores_are_near())
            tern = self.times(benchmark, under_tern=True)
            if len(distances | {self.cores_are_near()}) == 1:
                pairs.append((intel, tern))
            if len(pairs) == self.options.samples:
                break
        sizes = pairs[0][0] if pairs else {}
        return {size: statistics.median(intel[size] / tern[size] for intel, tern in pairs) for size in sizes}


def main() -> None:
    benchmarks = (
        "PingPong PingPing Sendrecv Exchange Allreduce Reduce Reduce_scatter Reduce_scatter_block Allgather "
        "Allgatherv Gather Gatherv Scatter Scatterv Alltoall Alltoallv Bcast Barrier"
    )
    parser = argparse.ArgumentParser(prog="python3 -m bench.imb", description=__doc__)
    parser.add_argument("benchmarks", nargs="*", default=benchmarks.split())
    parser.add_argument("--program", default="IMB-MPI1")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--peer-folder", type=Path, default=Path.home() / ".cache/tern/peers")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--sizes", action="store_true", help="also print the lead at every size")
    options = parser.parse_args()
    runner = Runner(options)
    lines = [["Benchmark", "Lead", "Lowest", "At bytes"]]
    means = []
    for benchmark in options.benchmarks:
        leads = runner.leads(benchmark)
        if not leads:
            lines.append([benchmark, "", "", ""])
            continue
        if options.sizes:
            print(benchmark, *(f"{size}:{lead:.2f}" for size, lead in leads.items()), file=sys.stderr)
        lowest = min(leads, key=leads.__getitem__)
        means.append(statistics.geometric_mean(leads.values()))
        lines.append([benchmark, figure(means[-1]), figure(leads[lowest]), str(lowest)])
    print_table(lines, left_aligned={0})
    print(f"\nGeometric mean of {len(means)} benchmarks: {statistics.geometric_mean(means):.2f}.")


if __name__ == "__main__":
    main()
