"""Emits the names under which MPICH's and Open MPI's Fortran modules expect their small procedures, which
src/front/fortran/module_procedures.h defines."""

from __future__ import annotations

from collections.abc import Iterator

from constants import HANDLE_FAMILIES, read_constants
from text import c_file

# The bytes of each type, by the names that each peer's MPI_Sizeof gives it.
BITS = {"int": (8, 16, 32, 64), "real": (32, 64, 128), "complex": (32, 64, 128)}
SIZES = {f"{name}{bits}": bits // (4 if name == "complex" else 8) for name in BITS for bits in BITS[name]}
UNSIZED_NAMES = {"character": 1, "logical": 4}
MPICH_OLD_SIZES = {"ch": 1, "ch1": 1, "cx": 8, "cx8": 8, "cx16": 16, "d": 8, "l": 4, "l4": 4, "r": 4, "r4": 4}
MPICH_OLD_SIZES |= {"r8": 8, "i": 4, "i1": 1, "i2": 2, "i4": 4, "i8": 8}
FORTRAN_RANK_LIMIT = 15


def mpich_names() -> Iterator[tuple[str, str]]:
    for kind in HANDLE_FAMILIES:
        for word, procedure in (("eq", "handles_equal"), ("neq", "handles_differ")):
            yield f"__mpi_constants_MOD_{kind}{word}", procedure
            for operands in (word, f"f08_{word}_f", f"f_{word}_f08"):
                yield f"__mpi_f08_types_MOD_mpi_{kind}_{operands}", procedure
    for name, size in (UNSIZED_NAMES | {f"x{name}": size for name, size in SIZES.items()}).items():
        yield f"__mpi_f08_types_MOD_mpi_sizeof_{name}", f"size_is_{size}"
    for name, size in MPICH_OLD_SIZES.items():
        yield from ((f"__mpi_sizeofs_MOD_mpi_sizeof_{name}{rank}", f"size_is_{size}") for rank in ("", "v"))
    for name in ("f2f08", "f082f"):
        yield f"__mpi_f08_types_MOD_mpi_status_{name}", "copy_status"


def ompi_names() -> Iterator[tuple[str, str]]:
    for kind in HANDLE_FAMILIES:
        for word, procedure in (("eq", "handles_equal"), ("ne", "handles_differ")):
            for module in ("mpi_f08_types", "mpi_types"):
                yield f"__{module}_MOD_ompi_{kind}_op_{word}", procedure
    for name, size in (UNSIZED_NAMES | SIZES).items():
        for rank in ("scalar", *(f"r{rank + 1}" for rank in range(FORTRAN_RANK_LIMIT))):
            yield from ((f"{prefix}_sizeof_{name}_{rank}_", f"size_is_{size}") for prefix in ("mpi", "pmpi"))


def names_source(abi: str) -> str:
    lines = ['#include "front/fortran/module_procedures.h"', ""]
    lines += [
        f"SYNONYM({name}, {target});" for name, target in (mpich_names() if abi == "mpich" else ompi_names())
    ]
    if abi == "ompi":
        # Before version 4.1, the predefined handles of mpi_f08 were variables.
        handles = [each for each in read_constants(abi).values() if each.family in HANDLE_FAMILIES]
        lines += [
            f"EXPORTED MPI_Fint ompi_f08_{each.name.lower().removesuffix('_t')} = {each.value};"
            for each in handles
        ]
    return c_file(lines)
