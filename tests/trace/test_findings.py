"""Each finding names a planted fault, and is silent on the twin that lacks it."""

import os
import re
import subprocess
import time

import pytest

PITFALLS = "examples/pitfalls.c"


@pytest.fixture
def expect(mpiexec, report, tmp_path):
    """expect(title, pattern or None, *arguments) traces a job, which must have such a finding, or none.

    A busy machine makes true findings of its own and hides others, so a job gets a few chances.
    """

    def check(title, pattern, *arguments, env=None):
        for _ in range(6):
            folder = tmp_path / str(len(list(tmp_path.iterdir())))
            mpiexec("--trace", folder, *arguments, env=env, check=True)
            found = [
                f"{each['text']} {each['remedy']}"
                for each in report(folder)["findings"]
                if each["title"] == title
            ]
            if any(re.search(pattern, each) for each in found) if pattern else not found:
                return
        if not pattern and os.getloadavg()[0] > 2 * os.cpu_count():
            pytest.skip(f"this machine is so busy that it delays the ranks itself: {found}")
        pytest.fail(f"expected {pattern}, but {title} was {found}")

    return check


@pytest.mark.parametrize(
    ("name", "title", "pattern", "lines"),
    [
        (
            "late-sender",
            "Late sender",
            "MPI_Recv at {} waited .* ms in all on rank 0.*for rank 1.*MPI_Send at {}",
            ["MPI_Recv(in, KIB", "MPI_Send(out, KIB"],
        ),
        ("poll-loop", "Late sender", "MPI_Test at {} polled in vain .* for rank 1", ["MPI_Test("]),
        (
            "unbalanced",
            "Unbalanced ranks",
            "MPI_Allreduce at {} waited .* Move work from rank 1",
            ["MPI_Allreduce"],
        ),
        (
            "eager-limit",
            "Past the eager limit",
            "MPI_Send at {} .* 65544 bytes .* TERN_EAGER_LIMIT=65K",
            ["MPI_Send(out, bytes"],
        ),
        (
            "late-receiver",
            "Late receiver",
            "MPI_Send at {} .*rank 1.*MPI_Irecv at {}",
            ["MPI_Send(out, bytes", "MPI_Irecv(in, bytes"],
        ),
        ("first-call", "Slow first call", "The first MPI_Bcast at {} .* the next 9 ", ["MPI_Bcast"]),
        (
            "flood",
            "Flood of unexpected messages",
            "on rank 0.*rank 1's MPI_Send at {}.*MPI_Recv at {}",
            ["? MPI_Ssend", "MPI_Recv(in, 256"],
        ),
    ],
)
def test_faults_in_the_program(expect, pitfalls, place, name, title, pattern, lines):
    expect(title, pattern.format(*(place(line, PITFALLS) for line in lines)), "-n", 2, pitfalls, name)
    expect(title, None, "-n", 2, pitfalls, name, "fixed")


def test_the_remedy_for_the_eager_limit_works(expect, pitfalls):
    expect("Past the eager limit", None, "-n", 2, pitfalls, "eager-limit", env={"TERN_EAGER_LIMIT": "65K"})


def test_shared_cores(expect, pitfalls):
    first, *others = sorted(os.sched_getaffinity(0))
    job = [pitfalls, "ping-pong"]
    pattern = f"ranks 0-1: .* 2 ranks may run only on 1 processor, from number {first}"
    expect("Shared cores", pattern, "-n", 2, "taskset", "-c", first, *job)
    if others:
        apart = ["-n", 1, "taskset", "-c", first, *job, ":", "-n", 1, "taskset", "-c", others[0], *job]
        expect("Shared cores", None, *apart)


def test_connection_cost(expect, pitfalls, place):
    job = ["-n", 6, pitfalls, "all-to-all"]
    lazy = {"TERN_TRANSPORTS": "tcp", "TERN_PRECONNECT": "none"}
    expect(
        "Connection cost", f"MPI_Alltoall at {place('MPI_Alltoall', PITFALLS)}.*PRECONNECT", *job, env=lazy
    )
    expect("Connection cost", None, *job)


@pytest.mark.parametrize("drops", [True, False])
def test_retransmission_stalls(cluster, prefix, scenario, report, tmp_path, drops):
    hosts = cluster(2)
    command = [
        prefix / "bin/mpiexec",
        "--timeout",
        40,
        "-hosts",
        "h1,h2",
        "--trace",
        tmp_path,
        scenario,
        "converse",
    ]
    with hosts.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == "talking\n"
        if drops:
            hosts.set_link("h2", up=False)
            time.sleep(0.4)
            hosts.set_link("h2", up=True)
        job.communicate("enough\n")
    assert job.returncode == 0
    stalls = [
        each["text"] for each in report(tmp_path)["findings"] if each["title"] == "TCP retransmission stalls"
    ]
    assert len(stalls) == drops
    assert all(re.search(r"from (h1 to h2|h2 to h1) .* at scenario.c:\d+", each) for each in stalls)
