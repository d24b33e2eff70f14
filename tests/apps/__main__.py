"""Runs packaged applications unchanged under their own MPI and under Tern, and compares the results."""

import argparse
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .cases import CONDA_PACKAGES, all_cases
from .jobs import Case, JobError, launch, loaded_libraries, prepare, read_results, tern


def install_from_conda(conda: Path, cases: list[Case]) -> None:
    for name, packages in CONDA_PACKAGES.items():
        prefix = conda / name
        if (prefix / "bin/mpiexec").exists() or not any(str(prefix) in case.command for case in cases):
            continue
        if not shutil.which("micromamba"):
            sys.exit("conda-forge's packages need micromamba. To leave them out, add --cases '^(?!conda)'.")
        print(f"Installing {', '.join(packages)} from conda-forge in {prefix}", flush=True)
        subprocess.run(["micromamba", "create", "-qyp", prefix, "-c", "conda-forge", *packages], check=True)


def check_libraries(case: Case, folder: Path, build: Path) -> set[str]:
    """Returns the names of Tern's libraries that the job loaded."""
    processes = loaded_libraries(folder)
    libraries = {library for process in processes for library in process}
    foreign = [str(library) for library in libraries if not library.is_relative_to(build / "lib")]
    if foreign:
        raise JobError(f"loaded {', '.join(foreign)}")
    if len(processes) < case.ranks:
        raise JobError(f"only {len(processes)} of {case.ranks} ranks loaded Tern")
    return {library.name for library in libraries}


def results_under_own_mpi(case: Case, folder: Path, reuse: bool) -> list[float]:
    finished = folder / "finished"
    if not (reuse and finished.exists()):
        prepare(case, folder)
        launch(case, case.own_mpi, folder)
        finished.touch()
    return read_results(case, folder)


def compare(case: Case, actual: list[float], expected: list[float]) -> None:
    if len(actual) != len(expected):
        raise JobError(f"{len(actual)} results, but {len(expected)} under {case.own_mpi.name}")
    for ours, theirs in zip(actual, expected):
        if not math.isclose(ours, theirs, rel_tol=case.tolerance):
            raise JobError(f"computed {ours}, but {theirs} under {case.own_mpi.name}")


def check(case: Case, options: argparse.Namespace) -> str:
    """Returns what was found to be right."""
    folder = options.work / case.name / "tern"
    prepare(case, folder)
    launch(case, tern(options.build), folder, list_libraries=True)
    libraries = " ".join(sorted(check_libraries(case, folder, options.build)))
    results = read_results(case, folder)
    if case.checks_itself:
        return f"passes its own checks; {libraries}"
    compare(case, results, results_under_own_mpi(case, folder.with_name("own"), options.reuse))
    return f"{len(results)} results as under {case.own_mpi.name}; {libraries}"


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.apps", description=__doc__)
    parser.add_argument("--build", type=absolute, default="build", help="Tern's build tree or prefix")
    parser.add_argument(
        "--work", type=absolute, default="build/apps", help="the folder for jobs and packages"
    )
    parser.add_argument("--cases", default="", metavar="PATTERN", help="run only the cases that match")
    parser.add_argument("--reuse", action="store_true", help="keep earlier runs under the other MPIs")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    conda = options.work / "conda"
    cases = [case for case in all_cases(conda) if re.search(options.cases, case.name)]
    if not cases:
        sys.exit(f"No case matches. They are: {' '.join(case.name for case in all_cases(conda))}")
    install_from_conda(conda, cases)
    failures = 0
    for case in cases:
        try:
            print(f"ok      {case.name}: {check(case, options)}", flush=True)
        except (JobError, OSError) as error:
            print(f"FAILED  {case.name}: {error}", flush=True)
            failures += 1
    print(f"{len(cases) - failures} of {len(cases)} cases passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
