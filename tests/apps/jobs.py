"""Runs one packaged application under one MPI, and reads what it computed and which libraries it loaded."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT_SECONDS = 300
NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?|\bnan\b", re.IGNORECASE)
MPI_LIBRARY = re.compile(r"calling init: (.*/lib(?:mpi|open-pal|open-rte)[^/\n]*)")
TERN_COMPLAINT = r"^(?:tern|mpiexec): .*"
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class JobError(Exception):
    """A job failed, or its results are wrong."""


@dataclass(frozen=True)
class Mpi:
    name: str
    launcher: str
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    name: str
    own_mpi: Mpi
    command: str
    ranks: int
    results: str
    """A pattern for what the job prints. The numbers in its matches are the results."""
    tolerance: float = 1e-9
    failure: str = ""
    """A pattern for the application's own report that something is wrong."""
    inputs: tuple[Path, ...] = ()
    preparation: tuple[str, ...] = ()
    """Shell commands that run first, with no launcher."""
    result_file: str = ""
    checks_itself: bool = False
    """Whether the application judges its own results, so that no run under its own MPI is needed."""


def tern(build: Path) -> Mpi:
    launcher = shlex.quote(str(build / "bin/mpiexec"))
    return Mpi("Tern", f"{launcher} {os.environ.get('MPIEXEC_FLAGS', '')}")


def execute(command: str, log: Path, environment: dict[str, str], timeout: float) -> float:
    """Runs a shell command in its log's folder, and returns the seconds that it took."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=log.parent,
        env={**os.environ, **ENVIRONMENT, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=timeout)[0]
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"not finished after {timeout:g} s; see {log}") from None
    finally:
        # SIGTERM, unlike SIGKILL, lets a launcher end its ranks.
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGTERM)
            log.write_bytes(process.communicate()[0])
    seconds = time.perf_counter() - start
    log.write_bytes(output)
    if process.returncode != 0:
        raise JobError(f"exit status {process.returncode}; see {log}")
    return seconds


def prepare(case: Case, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for path in case.inputs:
        shutil.copy(path, folder)
    for command in case.preparation:
        execute(command, folder / "preparation", {}, TIMEOUT_SECONDS)


def launch(
    case: Case, mpi: Mpi, folder: Path, *, list_libraries: bool = False, timeout: float = TIMEOUT_SECONDS
) -> float:
    """Runs the case in its prepared folder, and returns the seconds that it took."""
    loader = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(folder / "loader")} if list_libraries else {}
    command = f"{mpi.launcher} -n {case.ranks} {case.command}"
    return execute(command, folder / "output", {**mpi.environment, **loader}, timeout)


def read_output(case: Case, folder: Path) -> str:
    return "".join(
        (folder / name).read_text(errors="replace") for name in ("output", case.result_file) if name
    )


def read_results(case: Case, folder: Path) -> list[float]:
    text = read_output(case, folder)
    for pattern in TERN_COMPLAINT, case.failure:
        if pattern and (complaint := re.search(pattern, text, re.MULTILINE)):
            raise JobError(f'"{complaint[0]}" in {folder}')
    matches = re.findall(case.results, text, re.MULTILINE)
    if not matches:
        raise JobError(f"no results in {folder}")
    return [float(number) for match in matches for number in NUMBER.findall(match)]


def loaded_libraries(folder: Path) -> list[set[Path]]:
    """The MPI libraries of each process that loaded any, as the dynamic loader logged them."""
    logs = (path.read_text(errors="replace") for path in folder.glob("loader.*"))
    processes = ({Path(name).resolve() for name in MPI_LIBRARY.findall(log)} for log in logs)
    return [libraries for libraries in processes if libraries]
