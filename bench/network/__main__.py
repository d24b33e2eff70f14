"""Times collectives through a shaped switch beside Open MPI and MPICH, and sizes large jobs. Needs root."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.cluster import Cluster, UnavailableError

SOURCES = Path(__file__).resolve().parent
CALLS = 60


@dataclass(frozen=True)
class Case:
    hosts: int
    ranks_a_host: int
    queue: str
    collective: str = "alltoall"
    bytes: int = 16384

    def __str__(self) -> str:
        return f"{self.collective} {self.hosts}x{self.ranks_a_host} {self.bytes} B, {self.queue} queues"

    def wire_milliseconds(self, megabits: int) -> float:
        """The time that the busiest link needs for the payload alone."""
        senders = (self.hosts - 1) * self.ranks_a_host
        receivers = self.ranks_a_host if self.collective == "alltoall" else 1
        return senders * receivers * self.bytes * 8 / megabits / 1000


@dataclass(frozen=True)
class Library:
    name: str
    mpicc: Path
    launch: str
    """The command, up to the number of ranks a host."""
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)


CASES = [
    *(Case(hosts, ranks, queue) for queue in ["32kb", "4mb"] for hosts, ranks in [(16, 1), (4, 4), (4, 1)]),
    Case(16, 1, "32kb", "gather"),
]


def libraries(build: Path) -> list[Library]:
    mpicc, launch = build / "bin/mpicc", f"{build}/bin/mpiexec --bind-to none -f HOSTFILE -ppn"
    open_mpi = (
        "mpiexec.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
        " --mca pml ob1 --mca btl tcp,vader,self --hostfile HOSTFILE -N"
    )
    mpich = "mpiexec.mpich -launcher ssh -launcher-exec ssh -f HOSTFILE -ppn"
    return [
        Library("tern", mpicc, launch),
        Library("tern-old-kernel", mpicc, launch, ("old-kernel",)),
        Library("openmpi4", Path("/usr/bin/mpicc.openmpi"), open_mpi),
        Library("mpich4", Path("/usr/bin/mpicc.mpich"), mpich, environment={"UCX_TLS": "tcp,self,posix"}),
    ]


def run_job(
    cluster: Cluster, library: Library, ranks_a_host: int, program: Path, *arguments: object
) -> list[str]:
    """The words of the last line of output."""
    launch = library.launch.replace("HOSTFILE", str(cluster.hostfile)).split()
    ranks = len(cluster.hosts) * ranks_a_host
    words = [*launch, ranks_a_host, "-n", ranks, program, *arguments, *library.arguments]
    result = cluster.run(*words, env=library.environment, timeout=600)
    if result.returncode or not result.stdout:
        sys.exit(f"{library.name} failed:\n{result.stderr}")
    return result.stdout.splitlines()[-1].split()


def compile_for(library: Library, name: str, folder: Path) -> Path:
    program = folder / f"{name}-{library.name}"
    if not program.exists():
        command = [str(library.mpicc), "-O2", str(SOURCES / f"{name}.c"), "-o", str(program)]
        subprocess.run(command, env={**os.environ, "MPICH_CC": "cc", "OMPI_CC": "cc"}, check=True)
    return program


def time_case(case: Case, chosen: list[Library], megabits: int, folder: Path) -> None:
    wire = case.wire_milliseconds(megabits)
    print(f"{case}: the wire takes {wire:.1f} ms")
    for library in chosen:
        program = compile_for(library, "switch", folder)
        with Cluster(case.hosts, rate=f"{megabits}mbit", queue=case.queue) as cluster:
            mean, longest, stalls = run_job(
                cluster, library, case.ranks_a_host, program, case.collective, case.bytes, CALLS
            )
            print(
                f"  {library.name:16} mean {mean:>6} ms = {float(mean) / wire:4.2f} wires,"
                f" longest {longest:>6} ms,"
                f" {stalls:>2} of {CALLS} over 200 ms, {cluster.dropped()} packets dropped",
                flush=True,
            )


def size_jobs(tern: Library, folder: Path) -> None:
    program = compile_for(tern, "scale", folder)
    for hosts, pattern in [(2, "ring"), (32, "ring"), (128, "ring"), (128, "all")]:
        with Cluster(hosts) as cluster:
            connections, memory = run_job(cluster, tern, 1, program, pattern)
        print(f"{hosts} hosts, {pattern}: at most {connections} connections and {memory} KiB a rank")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.network", description=__doc__)
    parser.add_argument(
        "--build", type=Path, default="build", help="Tern's build tree or prefix (default: build)"
    )
    parser.add_argument("--megabits", type=int, default=100, help="the rate of each link (default: 100)")
    parser.add_argument(
        "--cases", default="", metavar="TEXT", help='only cases that hold this, as "4x4" or "scale"'
    )
    parser.add_argument("--libraries", nargs="+", metavar="NAME", help="only these, as the output names them")
    arguments = parser.parse_args()
    known = libraries(arguments.build.resolve())
    wanted = arguments.libraries or [library.name for library in known if library.mpicc.exists()]
    for name in set(wanted) - {library.name for library in known}:
        parser.error(f"{name} is not one of {', '.join(library.name for library in known)}")
    cases = [case for case in CASES if arguments.cases in str(case)]
    if not known[0].mpicc.exists():
        parser.error(f"{known[0].mpicc} does not exist; build Tern, or give --build")
    if arguments.megabits < 1 or not (cases or arguments.cases in "scale"):
        parser.error(f"give a positive rate, and part of: {'; '.join(map(str, CASES))}; scale")
    try:
        with tempfile.TemporaryDirectory() as folder:
            for case in cases:
                time_case(
                    case,
                    [library for library in known if library.name in wanted],
                    arguments.megabits,
                    Path(folder),
                )
            if arguments.cases in "scale":
                size_jobs(known[0], Path(folder))
    except UnavailableError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
