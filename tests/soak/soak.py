"""Runs soak.c on 16 ranks across 4 test hosts, stopping ranks and cutting links at random. Needs root.

It fails on a wrong byte, a hang, any message from Tern, or memory that keeps growing.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
from cluster import Cluster

GROWTH_ALLOWED = 1.25


def ranks_of(program, mark):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (folder / "exe").resolve() == program and mark.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


def disturb(cluster, ranks, chance):
    """Returns what it did."""
    pause = chance.uniform(0.1, 3)
    if chance.random() < 0.5:
        rank = chance.choice(ranks)
        os.kill(rank, signal.SIGSTOP)
        time.sleep(pause)
        os.kill(rank, signal.SIGCONT)
        return "stops"
    host = chance.choice(cluster.hosts)
    cluster.set_link(host, up=False)
    time.sleep(pause)
    cluster.set_link(host, up=True)
    return "outages"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--seconds", type=int, default=1200)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    program = build / "tests/soak/soak"
    mark = uuid.uuid4().hex
    chance = random.Random(1)
    counts = {"stops": 0, "outages": 0}
    with Cluster(4) as cluster:
        launcher = [
            build / "bin/mpiexec",
            "--timeout",
            arguments.seconds + 120,
            "-f",
            cluster.hostfile,
            "-n",
            16,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = cluster.start(*launcher, program, arguments.seconds, mark, **pipes)
        end = time.monotonic() + arguments.seconds - 10
        while time.sleep(chance.uniform(2, 6)) or (job.poll() is None and time.monotonic() < end):
            if ranks := ranks_of(program, mark):
                counts[disturb(cluster, ranks, chance)] += 1
        output, errors = job.communicate()
    print(output + errors + f"{counts['stops']} stops, {counts['outages']} outages")
    memory = [int(line.split()[2]) for line in output.splitlines()]
    passed = job.returncode == 0 and not errors and memory[-1] < GROWTH_ALLOWED * max(memory[:3])
    print("passed" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
