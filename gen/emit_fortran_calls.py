"""Emits the Fortran library's procedures, under each name that binaries import."""

from __future__ import annotations

from collections.abc import Iterator

import fortran
from emit_fortran_direct import declarations, has_direct_entry, shortcut
from fortran_procedure import Procedure
from functions import Function
from text import c_file


def old_symbols(function: Function, prefix: str) -> list[str]:
    """For mpif.h and the mpi module, however the compiler adds underscores."""
    if function.suffix:
        return []
    names = [prefix + function.name]
    if any(each.kind.name == "address" for each in function.parameters):
        names.append(f"{names[0]}_cptr")
    return [name.lower() + underscores for name in names for underscores in ("", "_", "__")]


def f08_symbols(abi: str, function: Function, prefix: str) -> list[str]:
    if not fortran.is_in_f08(function):
        return []
    names = [f"{function.name}_f08" if abi == "ompi" else fortran.f08_name(function)]
    if abi == "mpich" and function.suffix:
        names.append(names[0].replace("_c_f08", "_f08") + "_large")
    names = [prefix + name for name in names]
    if abi == "mpich" and prefix:
        names += [name.replace("PMPI_", "PMPIR_") for name in names]
    return [f"{name.lower()}_" for name in names]


def procedures(abi: str, prefix: str) -> Iterator[tuple[str, Procedure, list[str]]]:
    """Each one's name in C, itself, and the lines that export it."""
    for function in fortran.fortran_functions(abi):
        old, f08 = old_symbols(function, prefix), f08_symbols(abi, function, prefix)
        descriptors = abi != "ompi" and bool(fortran.buffers_of(function))
        variants = [(old + f08, False)]
        if descriptors or function.find("buffer_addr"):
            variants = [(old, False), (f08, True)]
        for symbols, is_f08 in variants:
            if symbols:
                name = f"fortran_{symbols[0]}"
                procedure = Procedure(function, f08=is_f08, descriptors=descriptors and is_f08)
                yield name, procedure, [f"SYNONYM({symbol}, {name});" for symbol in symbols]


def calls_source(abi: str, prefix: str) -> str:
    lines = ['#include "front/fortran/sections.h"']
    for name, procedure, exports in procedures(abi, prefix):
        if has_direct_entry(procedure.function):
            lines += [
                f"{procedure.head(name + '_in_full')};",
                *procedure.definition("", f"{name}_in_full", prefix),
            ]
        else:
            lines += [*procedure.definition("static", name, prefix), *exports]
    return c_file(lines)


def shortcuts_source(abi: str) -> str:
    lines = ['#include "front/fortran/sections.h"', *declarations(abi)]
    for prefix in ("", "P"):
        for name, procedure, exports in procedures(abi, prefix):
            if has_direct_entry(procedure.function):
                lines += [*shortcut(procedure, name, prefix), *exports]
    return c_file(lines)
