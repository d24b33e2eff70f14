"""Programs that were built for another MPI run on Tern, or get an error."""

import shutil
import sys

import pytest
from jobs import DESCRIBE, described, lines, require

SONAMES = {"mpich": ("mpich", "libmpich.so.12"), "openmpi": ("ompi", "libmpi.so.40")}


@pytest.fixture(scope="module")
def built_for(compile_c, root, prefix):
    """The scenario, built with a peer's compiler and with an RPATH that leads to the peer's library."""
    programs = {}

    def build(peer):
        if not prefix.joinpath("lib", *SONAMES[peer]).exists():
            pytest.skip(f"this build has no front for {peer}")
        require(shutil.which(f"mpicc.{peer}"), f"this needs mpicc.{peer}")
        if peer not in programs:
            rpath = "-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu"
            programs[peer] = compile_c(root / "tests/launcher/scenario.c", rpath, compiler=f"mpicc.{peer}")
        return programs[peer]

    return build


@pytest.mark.parametrize("peer", SONAMES)
def test_an_unchanged_binary_behind_a_script(mpiexec, built_for, peer):
    result = mpiexec("-n", 2, "sh", "-c", '"$@"', "sh", built_for(peer), "library", *DESCRIBE)
    assert lines(result) == [*described(2, 2), "Tern", "Tern"]


def test_three_abis_in_one_job(mpiexec, built_for, scenario):
    programs = [scenario, built_for("mpich"), built_for("openmpi")]
    words = [word for program in programs for word in [":", "-n", 1, program, *DESCRIBE]]
    assert lines(mpiexec(*words[1:])) == [f"{rank}/3 app={rank} local=3 sum=3" for rank in range(3)]


def test_dlopen_by_path_and_through_links(mpiexec, built_for, prefix, tmp_path):
    built_for("mpich")
    (tmp_path / "libmpi.so").symlink_to("alternative")
    (tmp_path / "alternative").symlink_to("/opt/other/libmpi.so.12.4.1")
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    for name in ["/opt/other/libmpi.so.12", "libmpi.so", tmp_path / "libmpi.so"]:
        result = mpiexec("-n", 1, sys.executable, "-c", script, name, env={"LD_LIBRARY_PATH": tmp_path})
        assert f"{prefix}/lib/mpich/libmpi.so.12" in result.stdout


def test_tern_env_does_the_same_without_mpiexec(run, prefix, built_for):
    script = 'eval "$("$0" env)"; eval "$("$0" env)"; "$1" library; echo "$LD_AUDIT"'
    result = run("sh", "-c", script, prefix / "bin/tern", built_for("mpich"))
    assert lines(result) == [f"{prefix}/lib/libtern_redirect.so", "Tern"]


@pytest.mark.parametrize("peer", SONAMES)
def test_a_binary_that_escapes_is_an_error(mpiexec, built_for, peer):
    """Without the auditor, the program keeps its own MPI just as a statically linked one does."""
    result = mpiexec("-n", 2, "env", "-u", "LD_AUDIT", built_for(peer), *DESCRIBE)
    assert result.returncode != 0
    assert result.stdout == ""
    assert "statically" in result.stderr


def test_a_missing_auditor_is_noticed(run, launcher, tmp_path):
    (tmp_path / "bin").mkdir()
    result = run(shutil.copy(launcher, tmp_path / "bin"), "-n", 2, "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{tmp_path}/lib/libtern_redirect.so" in result.stderr


def test_valgrind_finds_nothing(mpiexec, run, scenario):
    if "san.so" in run("ldd", scenario).stdout:
        pytest.skip("valgrind cannot run a program that has a sanitizer")
    require(shutil.which("valgrind"), "this needs valgrind")
    assert lines(mpiexec("-n", 2, "valgrind", "-q", "--leak-check=full", scenario, *DESCRIBE)) == described(
        2, 2
    )


def test_a_program_with_thread_sanitizer_loads(mpiexec, compile_c):
    program = compile_c("int main(void) { return 0; }", "-fsanitize=thread", compiler="gcc")
    assert "TLS" not in mpiexec("-n", 1, program).stderr
