"""`tern tune`, and what jobs make of its file."""

import json

import pytest
from jobs import require

# Prints whether a send of 100,000 bytes returns before its receive, which only a raised eager limit allows.
PROBE = """
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    static char out[100000], in[100000];
    MPI_Request request;
    int done = 0;
    MPI_Init(NULL, NULL);
    MPI_Isend(out, sizeof out, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request);
    for (int i = 0; i < 100 && !done; i++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Recv(in, sizeof in, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    fputs(done ? "eager\\n" : "waits\\n", stdout);
    return MPI_Finalize();
}
"""

# The sum of 1e8, 1, -1e8 and 1 in floats shows the algorithm: it is 1 from left to right, and 0 in pairs.
SUMS = """
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    static float mine[1024], sums[1024];
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mine[0] = (float[]){1e8, 1, -1e8, 1}[rank];
    for (int count = 1; count <= 1024; count *= 32) {
        MPI_Allreduce(mine, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%g", sums[0]);
    }
    return MPI_Finalize();
}
"""


def with_checksum(body):
    total = 2166136261
    for byte in body.encode():
        total = (total ^ byte) * 16777619 % 2**32
    return f"{body}checksum {total:08x}\n"


@pytest.fixture
def home(tmp_path):
    return {"XDG_CONFIG_HOME": tmp_path, "TERN_TUNING": "auto"}


@pytest.fixture
def tuning_file(tern, home, tmp_path):
    """This hardware's file, as if tuning had raised the eager limit."""
    tern("tune", "--seconds", 0, env=home, check=True)
    [path] = (tmp_path / "tern").iterdir()
    path.write_text(with_checksum(path.read_text().split("checksum")[0] + "TERN_EAGER_LIMIT=256K\n"))
    return path


def eager_limit(tern, environment):
    result = tern("info", "--json", env=environment, check=True)
    [setting] = [each for each in json.loads(result.stdout)["settings"] if each["name"] == "TERN_EAGER_LIMIT"]
    return setting["text"], setting["origin"], result.stderr


def test_jobs_accept_what_tuning_stores(tern, home):
    assert "Stored in" in tern("tune", "--seconds", 3, env=home, check=True).stdout
    assert tern("bench", "--csv", "--seconds", 0.001, "allreduce:8", env=home, check=True).stderr == ""


def test_the_file_is_between_the_defaults_and_the_environment(tern, home, tuning_file):
    assert eager_limit(tern, home) == ("256K", f"tuning file {tuning_file}", "")
    assert eager_limit(tern, {**home, "TERN_EAGER_LIMIT": "1K"}) == ("1K", "environment", "")
    assert eager_limit(tern, {**home, "TERN_TUNING": "off"}) == ("64K", "default", "")


@pytest.mark.parametrize("launcher", ["bin/mpiexec", "/usr/bin/mpiexec.mpich"])
def test_ranks_agree_even_if_some_cannot_see_the_file(prefix, run, compile_c, home, tuning_file, launcher):
    require((prefix / launcher).exists(), f"this needs {launcher}")
    probe = compile_c(PROBE)
    job = [prefix / launcher, "-n", 1, probe, ":", "-n", 2, "-env", "XDG_CONFIG_HOME", "/nowhere", probe]
    assert run(*job, env=home, check=True).stdout == "eager\n" * 3
    assert run(*job, env={**home, "TERN_TUNING": "off"}, check=True).stdout == "waits\n" * 3


def test_line_ends_do_not_matter(tern, home, tuning_file):
    tuning_file.write_bytes(tuning_file.read_bytes().replace(b"\n", b"\r\n"))
    assert eager_limit(tern, home)[0] == "256K"


@pytest.mark.parametrize(
    "damage, reason",
    [
        (lambda text: "", "damaged"),
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("256K", "257K"), "damaged or was edited"),
        (lambda text: text.replace("tuning 1", "tuning 2"), "format 1"),
        (lambda text: with_checksum(text.split("checksum")[0].replace("L2 ", "L2 9")), "other hardware"),
    ],
)
def test_a_bad_file_is_named_once_and_ignored(tern, mpiexec, prefix, home, tuning_file, damage, reason):
    tuning_file.write_text(damage(tuning_file.read_text()))
    value, origin, warning = eager_limit(tern, home)
    assert (value, origin) == ("64K", "default") and reason in warning
    job = mpiexec("-n", 3, prefix / "bin/tern-benchmark", "--start", env=home, check=True)
    assert job.stderr.count(f"the tuning file {tuning_file} is ignored") == 1


def test_another_file_is_not_overwritten(tern, tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("precious")
    result = tern("tune", env={"TERN_TUNING": notes})
    assert result.returncode == 1 and "is not a tuning file" in result.stderr
    assert notes.read_text() == "precious"


def test_algorithms_can_be_limited_to_sizes_and_ranks(mpiexec, compile_c):
    program = compile_c(SUMS)

    def sums(item):
        return mpiexec("-n", 4, program, env={"TERN_ALGORITHMS": f"allreduce=doubling,allreduce={item}"})

    assert sums("root").stdout == "111"
    assert sums("root:128-128").stdout == "010"
    assert sums("root:5-4k@4").stdout == "011"
    assert sums("root@3").stdout == "000"
    for item in ("root:5", "root:9-8", "root@many", "root:-"):
        assert "the limits of allreduce=root are not valid" in sums(item).stderr
