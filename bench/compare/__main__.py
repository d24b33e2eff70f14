"""Installs the peers, builds the benchmark for each, runs them and Tern in turn, and prints Tern's leads."""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from . import peers, plot, report
from .measure import Comparison
from .results import Results
from .rows import read_rows


def pattern(text: str) -> "re.Pattern[str]":
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def parse_arguments() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(prog="python3 -m bench.compare", description=__doc__)
    add = parser.add_argument
    add(
        "--rows",
        type=pattern,
        default="",
        metavar="REGEX",
        help='only rows that match, as "^pingpong|tcp"',
    )
    add(
        "--peers",
        type=pattern,
        default="",
        metavar="REGEX",
        help='only peers that match, as "intel|mpich5"',
    )
    add(
        "--build",
        type=Path,
        default="build",
        metavar="DIR",
        help="Tern's build tree or prefix (default: build)",
    )
    add("--peer-folder", type=Path, default=cache / "tern/peers", metavar="DIR", help="default: %(default)s")
    add("--results", type=Path, metavar="FILE", help="where samples are kept (default: in the build tree)")
    add(
        "--reuse",
        action="store_true",
        help="start from the peers' stored samples, and run only what they lack",
    )
    add("--samples", type=int, default=3, help="runs of each row to take the median of (default: 3)")
    add("--seconds", type=float, default=300, help="start no job after this long (default: 300)")
    add("--without-tern", action="store_true", help="measure only the peers")
    add("--all-times", action="store_true", help="also print every library's time")
    add("--plot", type=Path, metavar="FILE", help="also draw the leads, as SVG")
    add("--isolated", action="store_true", help="stay in this network namespace, and install nothing")
    return parser.parse_args()


def prepare_libraries(options: argparse.Namespace, work: Path) -> list[peers.Library]:
    libraries = []
    folder = options.peer_folder.resolve()
    for peer in peers.describe_peers(folder):
        if not options.peers.search(peer.name):
            continue
        if not options.isolated:
            peers.install(peer, folder)
        if peer.mpicc.exists() and peer.mpiexec.exists():
            peers.build(peer, work)
            libraries.append(peer)
        elif options.isolated:
            need = "micromamba" if peer.conda_packages else "the compare packages of packages.txt"
            print(
                f"Leaving out {peer.name}: {peer.mpiexec} is missing, and comes with {need}", file=sys.stderr
            )
    if not options.without_tern:
        tern = peers.describe_tern(options.build.resolve())
        if not tern.program(work).exists():
            sys.exit(f"compare: {tern.program(work)} is missing; build Tern first")
        libraries.append(tern)
    return libraries


def enter_loopback_namespace() -> None:
    """Runs this program again where loopback is the only interface, so that no library picks another."""
    unshare = ["unshare", "--net", "--uts", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    setup = 'PATH="$PATH:/usr/sbin:/sbin" && ip link set lo up && hostname localhost'
    if subprocess.run([*unshare, "sh", "-c", setup], check=False).returncode != 0:
        sys.exit("compare: cannot make a network namespace; --isolated runs in this one")
    again = [sys.executable, "-m", "bench.compare", *sys.argv[1:], "--isolated"]
    os.execvp(unshare[0], [*unshare, "sh", "-c", f'{setup} && exec "$@"', "sh", *again])


def main() -> None:
    options = parse_arguments()
    rows = [row for row in read_rows() if options.rows.search(row.label)]
    if not rows:
        sys.exit(f"compare: no row matches {options.rows.pattern!r}; bench/compare/targets.csv lists them")
    store = (options.results or options.build / "compare/results.json").resolve()
    work = store.parent
    work.mkdir(parents=True, exist_ok=True)
    libraries = prepare_libraries(options, work)
    if not options.isolated:
        enter_loopback_namespace()

    # As an exception, a signal also ends the job that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    results = Results()
    if options.reuse:
        results.load_peers(store)
    comparison = Comparison(rows, libraries, results, work, options.samples)
    comparison.run(options.seconds, store)
    if options.all_times:
        report.print_all_times(comparison)
        print()
    leads = report.print_leads(comparison)
    if options.plot:
        options.plot.write_text(plot.draw(leads))


if __name__ == "__main__":
    main()
