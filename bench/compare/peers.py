"""The libraries that are compared: how to install each, build the benchmark for it and launch it."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
TERN = "tern"


@dataclass(frozen=True)
class Launch:
    """What one transport adds to a library's launch."""

    flags: str = ""
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Library:
    name: str
    mpicc: Path
    mpiexec: Path
    transports: dict[str, Launch]
    conda_packages: tuple[str, ...] = ()
    """Each has a prefix of its own, with the package's name, in the peers' folder."""

    def program(self, work: Path) -> Path:
        return (
            self.mpiexec.with_name("tern-benchmark") if self.name == TERN else work / f"benchmark-{self.name}"
        )


def describe_tern(build: Path) -> Library:
    transports = {"shm": Launch(), "tcp": Launch(environment={"TERN_TRANSPORTS": "tcp"})}
    return Library(TERN, build / "bin/mpicc", build / "bin/mpiexec", transports)


def intel_transports(root: Path, extra: dict[str, str]) -> dict[str, Launch]:
    library = str(root / "lib")
    common = {"I_MPI_ROOT": str(root), "FI_PROVIDER_PATH": library, "LD_LIBRARY_PATH": library, **extra}
    return {
        "shm": Launch(environment={**common, "I_MPI_FABRICS": "shm"}),
        "tcp": Launch(environment={**common, "I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp"}),
    }


def describe_peers(folder: Path) -> list[Library]:
    permit = "--allow-run-as-root --oversubscribe"
    open_mpi = {
        "shm": Launch(permit),
        "tcp": Launch(f"{permit} --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo"),
    }
    mpich = {"shm": Launch(), "tcp": Launch(environment={"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"})}

    def debian(name: str, suffix: str, transports: dict[str, Launch]) -> Library:
        return Library(name, Path(f"/usr/bin/mpicc.{suffix}"), Path(f"/usr/bin/mpiexec.{suffix}"), transports)

    def conda(name: str, package: str, transports: dict[str, Launch], built_with: str = "") -> Library:
        compiler = built_with or package
        mpicc, mpiexec = folder / compiler / "bin/mpicc", folder / package / "bin/mpiexec"
        return Library(name, mpicc, mpiexec, transports, (package, compiler))

    # Intel's package has no compiler wrapper, and runs what was built for MPICH.
    intel = folder / "impi_rt"
    return [
        debian("openmpi4", "openmpi", open_mpi),
        conda("openmpi5", "openmpi", open_mpi),
        debian("mpich4", "mpich", mpich),
        conda("mpich5", "mpich", mpich),
        conda("intel", "impi_rt", intel_transports(intel, {}), built_with="mpich"),
        conda(
            "intel-yield", "impi_rt", intel_transports(intel, {"I_MPI_THREAD_YIELD": "2"}), built_with="mpich"
        ),
        conda("mvapich", "mvapich", {"shm": Launch()}),
    ]


def install(peer: Library, folder: Path) -> None:
    """Debian's two peers need nothing here: they come from packages.txt."""
    for package in peer.conda_packages:
        if not (folder / package / "bin/mpiexec").exists() and shutil.which("micromamba"):
            print(f"Installing {package} from conda-forge in {folder / package}", file=sys.stderr)
            command = ["micromamba", "create", "-q", "-y", "-p", str(folder / package), "-c", "conda-forge"]
            subprocess.run([*command, package], check=False)


def build(library: Library, sources: list[Path], program: Path, flags: tuple[str, ...] = ()) -> None:
    """Does nothing if the program is newer than the sources and the headers beside them."""
    headers = [header for source in sources for header in source.parent.glob("*.h")]
    newest = max(path.stat().st_mtime for path in [*sources, *headers])
    if program.exists() and program.stat().st_mtime > newest:
        return
    has_fortran = any(source.suffix == ".f90" for source in sources)
    compiler = library.mpicc.with_name(
        library.mpicc.name.replace("mpicc", "mpifort" if has_fortran else "mpicc")
    )
    command = [compiler, "-O3", "-w", "-D_GNU_SOURCE", "-pthread", *flags, *sources, "-o", program, "-lrt"]
    if library.conda_packages:
        # RUNPATH, unlike RPATH, lets LD_LIBRARY_PATH put Intel's library in the place of MPICH's.
        command.append(f"-Wl,--enable-new-dtags,-rpath,{library.mpicc.parent.parent}/lib")
    compilers = {"MPICH_CC": "cc", "OMPI_CC": "cc", "MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}
    subprocess.run(list(map(str, command)), env={**os.environ, **compilers}, check=True)
