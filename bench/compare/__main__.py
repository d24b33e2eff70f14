"""Installs the peers, builds the benchmark for each, runs them and Tern in turn, and prints Tern's leads."""

import argparse
import sys
from pathlib import Path

from . import peers, plot, report, setup
from .measure import Comparison
from .results import Results
from .rows import read_rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.compare", description=__doc__)
    add = parser.add_argument
    add(
        "--rows",
        type=setup.pattern,
        default="",
        metavar="REGEX",
        help='only rows that match, as "^pingpong|tcp"',
    )
    setup.add_library_options(parser, usual_peers="")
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
    return parser.parse_args()


def prepare_libraries(options: argparse.Namespace, work: Path) -> list[peers.Library]:
    libraries = []
    for peer in peers.describe_peers(options.peer_folder.resolve()):
        if options.peers.search(peer.name) and setup.is_available(peer, options):
            peers.build(peer, sorted(peers.SOURCES.glob("*.c")), peer.program(work))
            libraries.append(peer)
    if not options.without_tern:
        tern = peers.describe_tern(options.build.resolve())
        if not tern.program(work).exists():
            sys.exit(f"compare: {tern.program(work)} is missing; build Tern first")
        libraries.append(tern)
    return libraries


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
        setup.enter_loopback_namespace("compare")

    setup.exit_on_termination()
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
