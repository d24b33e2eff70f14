"""Holds the constants, layouts, prototypes and symbols of each front against the peer's own."""

import re

import pytest
from constants import HANDLE_FAMILIES, read_constants
from functions import forms
from signatures import c_prototype

SET_BY_MPICH_LIBRARY = {"MPI_UNWEIGHTED", "MPI_WEIGHTS_EMPTY", "MPI_T_PVAR_ALL_HANDLES"}
# Debian's MPICH was built without these types, so it defines them as the null handle.
MAY_BE_NULL = {"MPI_INTEGER16", "MPI_REAL2", "MPI_COMPLEX4"}
LIBRARIES = {
    "mpich": {
        "libmpi.so.12": ["libmpich.so", "libmpi.so"],
        "libmpifort.so.12": ["libmpichfort.so", "libmpifort.so"],
        "libmpicxx.so.12": ["libmpichcxx.so", "libmpicxx.so"],
    },
    "ompi": {
        f"{name}.so.40": [f"{name}.so"]
        for name in ("libmpi", "libmpi_mpifh", "libmpi_usempif08", "libmpi_usempi_ignore_tkr", "libmpi_cxx")
    },
}


@pytest.fixture
def compiler_output(peer, run, tmp_path):
    def compile_text(text, *flags):
        (tmp_path / "text.c").write_text(text)
        return run(peer.mpicc, *flags, tmp_path / "text.c", check=True).stdout

    return compile_text


@pytest.fixture
def names_in_header(compiler_output):
    text = compiler_output("#include <mpi.h>", "-E", "-dD")
    removed = re.findall(r"#define (\w+)\S* THIS_\w+_WAS_REMOVED", text)
    return set(re.findall(r"\bMPI\w+", re.sub(r'"[^"\n]*"', "", text))) - set(removed)


def test_the_table_has_the_664_functions_of_the_standard_abi():
    assert sum(not {"extra", "removed"} & set(each.marks) for each in forms("standard")) == 664


def test_constants_and_layouts(peer, names_in_header, compile_c, run):
    lines = []
    for name, each in read_constants(peer.abi).items():
        if name not in names_in_header or (peer.abi == "mpich" and name in SET_BY_MPICH_LIBRARY):
            continue
        if each.family in HANDLE_FAMILIES and peer.abi == "ompi":
            lines.append(
                f'{{ extern char object __asm__("{each.detail}"); CHECK((void *){name} == &object); }}'
            )
            lines[-1] = lines[-1].replace("object", f"object_{len(lines)}")
        elif each.family in HANDLE_FAMILIES:
            null = f" || {name} == MPI_DATATYPE_NULL" if name in MAY_BE_NULL else ""
            lines.append(f"CHECK((unsigned)(intptr_t){name} == {each.value}u{null});")
        else:
            lines.append(f"CHECK_EQUAL({name}, {each.value});")
    assert len(lines) > 280
    table = read_constants(peer.abi)
    lines.append(f"CHECK_EQUAL(sizeof(MPI_Status), {4 * table['MPI_F_STATUS_SIZE'].value});")
    for field in ("SOURCE", "TAG", "ERROR"):
        lines.append(f"CHECK_EQUAL(offsetof(MPI_Status, MPI_{field}), {4 * table[f'MPI_F_{field}'].value});")
    lines.append("CHECK(sizeof(MPI_Aint) == 8 && sizeof(MPI_Count) == 8 && sizeof(MPI_Offset) == 8);")
    source = (
        '#include "check.h"\n#include <mpi.h>\n#include <stddef.h>\nint main(void) {\n'
        + "\n".join(lines)
        + "}"
    )
    run(compile_c(source, "-w", compiler=peer.mpicc), check=True)


def test_prototypes(peer, names_in_header, compiler_output):
    """Declares each function again. Neither const nor the name of a function type is part of an ABI."""
    ours = [
        c_prototype(each).replace(each.name, f"({each.name})")
        for each in forms(peer.abi)
        if each.name in names_in_header
    ]
    assert len(ours) > 400
    source = (
        "#include <stddef.h>\n#include <stdint.h>\n#define const\n#include <mpi.h>\n" + ";\n".join(ours) + ";"
    )
    compiler_output(source, "-w", "-fsyntax-only")


def exported(run, library, *, with_inline=True):
    """The size of each symbol, by name; zero for a function. A program has its own inline C++ methods."""
    lines = run("nm", "-DSC", "--defined-only", library, check=True).stdout.splitlines()
    rows = [row for line in lines if len(row := line.split(maxsplit=3)) == 4]
    return {
        name: int(size, 16) * (kind in "BDRV")
        for _, size, kind, name in rows
        if with_inline or not (kind == "W" and "::" in name)
    }


def is_public(name):
    patterns = [
        r"P?MPIX?_[A-Z]([a-z]|_[a-z])\w*(?<!_f)(?<!_f08)",
        r"p?mpi_\w+[^_]_|mpipriv._|mpifcmb._",
        r"__mpi\w+_MOD_\w*(eq|_ne|sizeof\w+|_fn|_ignore)",
        r"(vtable for )?MPI::.*",
    ]
    left_out = r"stream|delete_error|_f90_$|ineighbor\w+init|::Register_datarep|::(MPIR_CXX|ompi_|mpi_errno)"
    return re.fullmatch("|".join(patterns), name) and not re.search(left_out, name)


def test_every_public_symbol_is_exported(peer, prefix, run):
    ours = {}
    for name in LIBRARIES[peer.abi]:
        if not (prefix / "lib" / peer.abi / name).exists():
            pytest.skip(f"this build has no {name}")
        ours |= exported(run, prefix / "lib" / peer.abi / name)
    theirs = {}
    for library in filter(None, (peer.library(*names) for names in LIBRARIES[peer.abi].values())):
        theirs |= exported(run, library, with_inline=False)
    assert len(theirs) > 2000
    assert not (missing := sorted(name for name in theirs if is_public(name) and name not in ours)), (
        "\n".join(missing)
    )
    # An executable holds copies of the objects, of the sizes that it saw when it was linked.
    assert {name: size for name, size in theirs.items() if size and ours.get(name, size) != size} == {}


def test_open_mpi_fortran_handles(peer, compiler_output):
    if peer.abi != "ompi":
        pytest.skip("MPICH's handles are the same in C and Fortran")
    header = compiler_output("#include <mpif-handles.h>", "-E")
    theirs = dict(re.findall(r"\((MPI_\w+) *= *(\d+)\)", header))
    ours = {name: str(each.value) for name, each in read_constants("ompi").items() if name in theirs}
    assert len(ours) > 90
    assert ours == {name: theirs[name] for name in ours}
