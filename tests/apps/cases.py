"""The packaged applications: where each comes from, how it runs, and which of its numbers count."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .jobs import Case, Mpi

INPUTS = Path(__file__).resolve().parent / "inputs"
DEBIAN_LIBRARIES = next(Path("/usr/lib").glob("*-linux-gnu"), Path("/usr/lib"))
CONDA_PACKAGES = {
    "mpich": ("mpich", "mpi4py", "petsc4py"),
    "openmpi": ("openmpi", "mpi4py", "petsc4py"),
    "impi_rt": ("impi_rt",),
}
COARRAY_TESTS = {
    "atomics": 8,
    "allocatable_p2p_event_post": 4,
    "async_comp_alloc": 6,
    "co_reduce_string": 4,
    "coarray_burgers_pde": 2,
    "strided_sendget": 3,
    "syncimages_status": 8,
    "teams_coarray_sendget": 5,
}
RESULT_LINE = r"^result (.*)"

OPEN_MPI = Mpi("Open MPI 4", "mpiexec.openmpi --oversubscribe")
# Debian's NWChem package asks for this setting under MPICH.
MPICH = Mpi("MPICH 4", "mpiexec.mpich", {"ARMCI_USE_WIN_ALLOCATE": "0"})
FLAVOURS = {"mpich": MPICH, "openmpi": OPEN_MPI}


def inputs(pattern: str) -> tuple[Path, ...]:
    return tuple(INPUTS.glob(pattern))


def lammps(ranks: int, steps: int = 100) -> Case:
    command = f"lmp -in salt.in -var steps {steps} -log none"
    return Case("lammps", OPEN_MPI, command, ranks, RESULT_LINE, 1e-8, inputs=inputs("lammps/*"))


def gromacs(ranks: int, steps: int = 40) -> Case:
    return Case(
        "gromacs",
        OPEN_MPI,
        f"gmx_mpi mdrun -nsteps {steps} -npme {ranks // 4} -dlb no -notunepme -pin off -nobackup",
        ranks,
        results=r"Potential.*\n(.*)",
        tolerance=1e-4,
        inputs=inputs("gromacs/*"),
        preparation=(
            "gmx genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 -o conf.gro",
            "gmx grompp -f water -p water",
        ),
        result_file="md.log",
    )


def nwchem(flavour: str, ranks: int, basis: str = "6-31g*") -> Case:
    return Case(
        f"nwchem-{flavour}",
        FLAVOURS[flavour],
        f"nwchem.{flavour} water.nw",
        ranks,
        results=r"Total (?:DFT|SCF|MP2|CCSD) energy(.*)",
        inputs=inputs("nwchem/*"),
        preparation=(f"sed -i 's/library .*/library {basis}/' water.nw",),
    )


def netpipe() -> Iterator[Case]:
    for flavour, program in ("mpich", "NPmpich2"), ("openmpi", "NPopenmpi"):
        command = f"{program} -i -n 5 -u 4194304"
        sizes = r"(\d+) bytes.*Integrity check passed"
        yield Case(f"netpipe-{flavour}", FLAVOURS[flavour], command, 2, sizes, failure="check failed")


def scalapack(flavour: str) -> Iterator[Case]:
    programs = DEBIAN_LIBRARIES / f"scalapack/{flavour}-tests"
    name, mpi = f"scalapack-{flavour}", FLAVOURS[flavour]
    residuals = r"^\|\|.* = (.*)"
    yield Case(f"{name}-residuals", mpi, f"{programs}/xdlu", 2, residuals, inputs=inputs("scalapack/*"))
    for tester in "xdlu", "xzlu", "xsllt", "xdqr", "xcinv", "xdls", "xdgblu", "xdhrd", "xdtrd", "xdsep":
        yield Case(
            f"{name}-{tester}",
            mpi,
            f"{programs}/{tester}",
            4,
            results=r"([1-9]\d*) tests completed and passed",
            failure=r"[1-9]\d* tests completed and failed",
            inputs=tuple(programs.glob("*.dat")),
            # ScaLAPACK 2.2.1's condition estimates branch on an uninitialised variable, so ranks part ways.
            preparation=("sed -i '/Cond. Est/s/^T/F/' LU.dat LLT.dat",),
            checks_itself=True,
        )


def coarrays(flavour: str) -> Iterator[Case]:
    folder = DEBIAN_LIBRARIES / f"open-coarrays/{flavour}/bin"
    programs = next(folder.glob("*-tests"), folder)
    for test, images in COARRAY_TESTS.items():
        name, command = f"coarrays-{flavour}-{test}", f"{programs}/{test}"
        yield Case(name, FLAVOURS[flavour], command, images, "Test passed", checks_itself=True)


def python_script(name: str, mpi: Mpi, python: str, script: str, ranks: int) -> Case:
    return Case(name, mpi, f"{python} {script}", ranks, RESULT_LINE, inputs=inputs("python/*"))


def mpi4py(name: str, mpi: Mpi, python: str) -> Iterator[Case]:
    yield python_script(name, mpi, python, "messages.py", 4)
    yield python_script(f"{name}-futures", mpi, python, "-m mpi4py.futures pool.py", 3)
    # Under Open MPI 5 this one hangs.
    yield replace(python_script(f"{name}-futures-spawn", mpi, python, "pool.py", 1), checks_itself=True)


def conda_python(conda: Path) -> Iterator[Case]:
    for flavour, name, flags in (
        ("mpich", "MPICH 5", ""),
        ("openmpi", "Open MPI 5", "--map-by :oversubscribe"),
    ):
        mpi = Mpi(name, f"{conda}/{flavour}/bin/mpiexec {flags}")
        python = f"{conda}/{flavour}/bin/python"
        yield from mpi4py(f"conda-{flavour}-mpi4py", mpi, python)
        yield python_script(f"conda-{flavour}-petsc4py", mpi, python, "laplace.py", 2)


def intel_benchmarks(conda: Path) -> Iterator[Case]:
    """They compute nothing, so the results are the sizes and repetitions of the rows that they finish."""
    root = conda / "impi_rt"
    environment = {"I_MPI_ROOT": str(root), "FI_PROVIDER_PATH": f"{root}/lib", "I_MPI_FABRICS": "shm"}
    mpi = Mpi("Intel MPI", f"{root}/bin/mpiexec", environment)
    for suite in "MPI1", "NBC", "RMA":
        command = f"{root}/bin/IMB-{suite} -msglog 14:17 -iter 3 -iter_policy off -time 300"
        yield Case(f"conda-imb-{suite.lower()}", mpi, command, 2, r"^ +(\d+ +\d+) +\d+\.\d")


def hpcc() -> Case:
    return Case(
        "hpcc",
        OPEN_MPI,
        "hpcc",
        4,
        results=r"^(?:Success|HPL_[ABX]norm.|PTRANS_residual|MPIRandomAccess_Errors|MPIFFT_N)=(.*)",
        tolerance=1e-5,
        failure=r"^Success=0",
        preparation=("sed '6s/1000/300/' /usr/share/doc/hpcc/examples/_hpccinf.txt > hpccinf.txt",),
        result_file="hpccoutf.txt",
    )


def espresso() -> Case:
    return Case(
        "espresso",
        OPEN_MPI,
        "pw.x -npool 2 -in silicon.in",
        4,
        results=r"(?:^! +total energy|highest occupied level|P=)(.*)",
        tolerance=1e-7,
        inputs=inputs("espresso/*"),
        preparation=("ld1.x -in silicon.ld1",),
    )


def freefem() -> Case:
    command = "FreeFem++-mpi -nw -v 0 poisson.edp"
    return Case("freefem", OPEN_MPI, command, 3, RESULT_LINE, inputs=inputs("freefem/*"))


def all_cases(conda: Path) -> Iterator[Case]:
    yield from netpipe()
    for flavour in FLAVOURS:
        yield from scalapack(flavour)
        yield from coarrays(flavour)
        yield nwchem(flavour, 2)
    yield from (lammps(4), gromacs(4), hpcc(), espresso(), freefem())
    yield from mpi4py("mpi4py", OPEN_MPI, "/usr/bin/python3")
    yield python_script("h5py", OPEN_MPI, "/usr/bin/python3", "datasets.py", 3)
    yield from conda_python(conda)
    yield from intel_benchmarks(conda)
