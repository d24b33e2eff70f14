"""Fixtures for the tests of commands and of what users see. `--build DIR` names the build tree under test."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from cluster import Cluster, UnavailableError
from jobs import require

ROOT = Path(__file__).resolve().parent.parent

# Tests expect the defaults, whatever `tern tune` has stored for this user.
os.environ["TERN_TUNING"] = "off"


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", help="the build tree to test (default: build)")


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture(scope="session")
def prefix(request):
    """The build tree, which has the bin/, lib/ and include/ of an installation, and tests/AREA/NAME."""
    return Path(request.config.getoption("--build")).resolve()


@pytest.fixture(scope="session")
def run():
    """run(*command, env={...}, timeout=60, check=False, input=..., cwd=...) returns the finished process.

    Its output is captured as text. `env` adds to the environment. `check` asserts that it succeeded.
    """

    def run_command(*command, env=None, timeout=60, check=False, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("text", True)
        result = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            timeout=timeout,
            capture_output=True,
            check=False,
            **options,
        )
        assert not check or result.returncode == 0, f"{result.stdout}\n{result.stderr}"
        return result

    return run_command


@pytest.fixture(scope="session")
def mpiexec(prefix, run):
    """mpiexec("-n", 2, program, ...), with the options of `run`."""
    return lambda *arguments, **options: run(prefix / "bin/mpiexec", *arguments, **options)


@pytest.fixture(scope="session")
def tern(prefix, run):
    """tern("info", ...), with the options of `run`."""
    return lambda *arguments, **options: run(prefix / "bin/tern", *arguments, **options)


@pytest.fixture(scope="session")
def compile_c(prefix, run, tmp_path_factory):
    """compile_c(text or Path, *flags, compiler=Tern's mpicc) returns the program. It may include check.h."""

    def compile_program(source, *flags, compiler=prefix / "bin/mpicc"):
        folder = tmp_path_factory.mktemp("program")
        if not isinstance(source, Path):
            (folder / "program.c").write_text(source)
            source = folder / "program.c"
        program = folder / source.stem
        run(compiler, "-g", f"-I{ROOT}/tests/support", source, "-o", program, *flags, check=True)
        return program

    return compile_program


@pytest.fixture
def cluster():
    """cluster(4, rate=..., queue=..., ipv6=..., docker=...) makes test hosts: see support/cluster.py.

    Without the privilege for that, the test is skipped, or in CI fails.
    """

    def make_cluster(count, **options):
        try:
            return clusters.enter_context(Cluster(count, **options))
        except UnavailableError as error:
            return require(False, str(error))

    with contextlib.ExitStack() as clusters:
        yield make_cluster
