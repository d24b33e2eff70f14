"""Times many calls at many sizes under Tern and its peers, and lists where a peer wins, where Tern's time
jumps from one size to the next, and where Tern breaks a rule of thumb."""

from __future__ import annotations

import argparse
import math
import os
import re
import subprocess
import sys
from pathlib import Path

from ..compare import peers, setup
from . import report
from .jobs import Job
from .measure import Sweep

HERE = Path(__file__).resolve().parent
# Protocols tend to change just past a power of two.
USUAL_SIZES = (
    "0,1,8,27,64,65,256,257,1K,1025,2047,4K,4097,8191,16K,16385,32767,64K,65537,131071,256K,262145,"
    "524287,1M,4M,16M,64M"
)
CROWDED_SIZES = "0,8,65,257,1K,4097,16K,65537,256K,1M,4M,16M,64M"
CROWDED_RANKS = 8
STEPS_PER_DOUBLING = 4
LARGEST_BUFFER = 512 << 20
ABI_PEERS = {"mpich": "mpich4", "openmpi": "openmpi4"}
DEBIAN_PYTHON = "/usr/bin/python3"


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)([KMG]?)", text.strip().upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of bytes with an optional K, M or G")
    return int(match[1]) << {"": 0, "K": 10, "M": 20, "G": 30}[match[2]]


def sizes(text: str) -> list[int]:
    found = set()
    for item in text.split(","):
        first, dash, last = item.partition("-")
        low, high = sorted((size(first), size(last if dash else first)))
        start = max(low, 1)
        steps = math.ceil(STEPS_PER_DOUBLING * math.log2(max(high, 1) / start))
        found |= {low, high, *(round(start * 2 ** (step / STEPS_PER_DOUBLING)) for step in range(steps))}
    return sorted(found)


def rank_counts(text: str) -> list[int]:
    if not all(item.strip().isdecimal() and int(item) >= 2 for item in text.split(",")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers from 2 up, as 2,3,5,8,32")
    return [int(item) for item in text.split(",")]


def seconds(text: str) -> float:
    if not 0 <= float(text) <= 3600:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 3600 seconds")
    return float(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.sweep", description=__doc__)
    add = parser.add_argument
    add("--cases", type=setup.pattern, default="", metavar="REGEX", help="only cases or groups that match")
    add("--ranks", type=rank_counts, default="2", metavar="LIST", help="as 2,3,5,8,32 (default: 2)")
    add("--sizes", type=sizes, metavar="LIST", help="as 8,1025,4K-64K; a range has four sizes per doubling")
    add("--seconds", type=seconds, default=0.001, help="for each point (default: %(default)s)")
    add("--recheck", type=seconds, default=15, metavar="SECONDS", help="for suspects (default: %(default)s)")
    add("--memory", type=size, default="128M", help="for all ranks' send buffers (default: %(default)s)")
    add("--rewrite", action="store_true", help="write to the send buffer before every call from C")
    add("--abi", choices=["native", *ABI_PEERS], default="native", help="what Tern's program is built for")
    add("--language", choices=["c", "fortran", "python"], default="c", help="where the calls come from")
    add("--lines", type=int, default=15, help="the most in each list (default: %(default)s)")
    add("--times", type=Path, metavar="FILE", help="for every time, as CSV (default: in the build tree)")
    setup.add_library_options(parser, usual_peers="^(intel|openmpi5)$")
    options = parser.parse_args()
    if options.rewrite and options.language != "c":
        parser.error("--rewrite works only with --language c")
    if options.memory // max(options.ranks) < 1024:
        parser.error("--memory must give each rank 1K or more")
    if options.language == "python":
        # Debian's mpi4py is built for Open MPI.
        options.abi = "openmpi"
    return options


def build_program(builder: peers.Library, language: str, work: Path) -> list[str]:
    """Returns the command that runs it."""
    sources = [path for path in sorted(HERE.glob("*.c")) if path.name != "main.c"]
    sources += [peers.SOURCES / "trial.c", peers.SOURCES / "distance.c"]
    program = work / f"{language}-{builder.conda_packages[-1] if builder.conda_packages else builder.name}"
    if language == "python":
        peers.build(builder, sources, program, ("-shared", "-fPIC"))
        return [DEBIAN_PYTHON, str(HERE / "in_python.py"), str(program)]
    peers.build(builder, [*sources, HERE / ("main.c" if language == "c" else "main.f90")], program)
    return [str(program)]


def prepare_programs(options: argparse.Namespace, work: Path) -> list[tuple[peers.Library, list[str]]]:
    """Tern and the chosen peers, each with the command of its ranks."""
    known = {peer.name: peer for peer in peers.describe_peers(options.peer_folder.resolve())}
    chosen = [peer for name, peer in known.items() if options.peers.search(name)]
    if not chosen and options.peers.pattern != "none":
        sys.exit(f"sweep: no peer matches {options.peers.pattern!r}; choose none, or from {', '.join(known)}")
    if options.language == "python":
        chosen = [peer for peer in chosen if peer.name.startswith("openmpi")]
    tern = peers.describe_tern(options.build.resolve())
    builder = tern if options.abi == "native" else known[ABI_PEERS[options.abi]]
    for needed in tern.mpiexec, builder.mpicc:
        if not needed.exists():
            sys.exit(f"sweep: {needed} is missing; `make sweep` builds Tern and installs what is needed")
    work.mkdir(parents=True, exist_ok=True)
    pairs = [(tern, builder), *((peer, peer) for peer in chosen if setup.is_available(peer, options))]
    try:
        return [(library, build_program(maker, options.language, work)) for library, maker in pairs]
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"sweep: cannot build the program: {error}")


def suit_to_ranks(library: peers.Library, ranks: int, folder: Path) -> peers.Library:
    """With more ranks than cores, a peer that has a setting to yield its core runs with it."""
    crowded = ranks > len(os.sched_getaffinity(0))
    yielding = (peer for peer in peers.describe_peers(folder) if peer.name == f"{library.name}-yield")
    return next(yielding, library) if crowded else library


def main() -> None:
    options = parse_arguments()
    work = options.build.resolve() / "sweep"
    programs = prepare_programs(options, work)
    if len(programs) > 1 and not options.isolated:
        setup.enter_loopback_namespace("sweep")
    setup.exit_on_termination()
    sweeps = []
    for ranks in options.ranks:
        capacity = min(options.memory // ranks, LARGEST_BUFFER)
        jobs = [
            Job(suit_to_ranks(library, ranks, options.peer_folder.resolve()), command, ranks, capacity)
            for library, command in programs
        ]
        sweep = Sweep(jobs, options)
        sweep.run(options.sizes or sizes(USUAL_SIZES if ranks < CROWDED_RANKS else CROWDED_SIZES))
        if not sweep.cases:
            names = " ".join(jobs[0].cases)
            print(
                f"sweep: on {ranks} ranks no case matches {options.cases.pattern!r}: {names}", file=sys.stderr
            )
            continue
        sweeps.append(sweep)
        report.print_sweep(sweep, options.lines)
        report.write_times(sweeps, options.times or work / "times.csv")
    if not sweeps or any(library == peers.TERN for sweep in sweeps for library, _ in sweep.failures):
        sys.exit(1)


if __name__ == "__main__":
    main()
