"""What the tools that run peers do first: read their options, find the peers and leave the network."""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from . import peers


def pattern(text: str) -> "re.Pattern[str]":
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def add_library_options(parser: argparse.ArgumentParser, usual_peers: str) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    add = parser.add_argument
    add(
        "--peers",
        type=pattern,
        default=usual_peers,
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
    add("--isolated", action="store_true", help="stay in this network namespace, and install nothing")


def is_available(peer: peers.Library, options: argparse.Namespace) -> bool:
    """Installs the peer first, if it may."""
    if not options.isolated:
        peers.install(peer, options.peer_folder.resolve())
    found = peer.mpicc.exists() and peer.mpiexec.exists()
    if not found and options.isolated:
        need = "micromamba" if peer.conda_packages else "the compare packages of packages.txt"
        print(f"Leaving out {peer.name}: {peer.mpiexec} is missing, and comes with {need}", file=sys.stderr)
    return found


def enter_loopback_namespace(tool: str) -> None:
    """Runs this program again where loopback is the only interface, so that no library picks another."""
    unshare = ["unshare", "--net", "--uts", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    setup = 'PATH="$PATH:/usr/sbin:/sbin" && ip link set lo up && hostname localhost'
    if subprocess.run([*unshare, "sh", "-c", setup], check=False).returncode != 0:
        sys.exit(f"{tool}: cannot make a network namespace; --isolated runs in this one")
    again = [sys.executable, "-m", f"bench.{tool}", *sys.argv[1:], "--isolated"]
    os.execvp(unshare[0], [*unshare, "sh", "-c", f'{setup} && exec "$@"', "sh", *again])


def exit_on_termination() -> None:
    """As an exception, the signal also ends the jobs that are running."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
