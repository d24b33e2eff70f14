"""Emits mpi.h for an ABI. Users get the standard ABI's; the others only serve to compile their fronts."""

from __future__ import annotations

from collections.abc import Iterator

from constants import HANDLE_FAMILIES, Constant, read_constants
from functions import forms
from kinds import CALLBACKS, KINDS, TOOL_HANDLES
from signatures import c_prototype
from text import c_file

STATUS_FIELDS = {
    "standard": "int MPI_SOURCE, MPI_TAG, MPI_ERROR, MPI_internal[5];",
    "mpich": "int count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR;",
    "ompi": "int MPI_SOURCE, MPI_TAG, MPI_ERROR, MPI_internal[3];",
}
# These are part of the mangled names of Open MPI's C++ library.
OMPI_TAGS = {"comm": "ompi_communicator_t", "datatype": "ompi_datatype_t", "win": "ompi_win_t"}
HIDDEN_FAMILIES = ("internal", "removed_datatype", "removed_combiner")
ENUM_TYPES = {"cb_safety": "MPI_T_cb_safety", "source_order": "MPI_T_source_order"}


def handle_type(abi: str, kind: str) -> str:
    c_type = KINDS[kind].c_type
    if abi == "mpich" and kind in HANDLE_FAMILIES and kind != "file":
        return f"typedef int {c_type};"
    if abi == "ompi" and kind in OMPI_TAGS:
        return f"typedef struct {OMPI_TAGS[kind]} *{c_type};"
    return f"typedef struct MPI_ABI_{c_type.removeprefix('MPI_')} *{c_type};"


def types(abi: str) -> Iterator[str]:
    yield "typedef intptr_t MPI_Aint;"
    yield "typedef int64_t MPI_Offset;"
    yield "typedef int64_t MPI_Count;"
    yield "typedef int MPI_Fint;"
    yield f"typedef struct {{ {STATUS_FIELDS[abi]} }} MPI_Status;"
    yield "typedef MPI_Status MPI_F08_status;"
    yield from (handle_type(abi, kind) for kind in (*HANDLE_FAMILIES, *TOOL_HANDLES))
    for family, c_type in ENUM_TYPES.items():
        members = [
            f"    {each.name} = {each.value}"
            for each in read_constants(abi).values()
            if each.family == family
        ]
        yield f"typedef enum {c_type} {{\n" + ",\n".join(members) + f"\n}} {c_type};"
    for name, returned, parameters in CALLBACKS.values():
        yield f"typedef {returned} {name}({parameters.replace('COUNT', 'int')});"
        if "COUNT" in parameters:
            yield f"typedef {returned} {name}_c({parameters.replace('COUNT', 'MPI_Count')});"
        if "errhandler" in name:
            yield f"typedef {name} {name.replace('_function', '_fn')};"


def definition(abi: str, constant: Constant) -> str:
    """Constants are macros, as in the other MPIs, because programs test for them with #ifdef."""
    if constant.family in HANDLE_FAMILIES and abi == "ompi":
        address = f"(({KINDS[constant.family].c_type}){constant.detail})"
        return f"extern char {constant.detail}[];\n#define {constant.name} {address}"
    if constant.family in HANDLE_FAMILIES:
        return f"#define {constant.name} (({KINDS[constant.family].c_type}){constant.value:#x})"
    if constant.detail:
        return f"#define {constant.name} (({constant.detail}){constant.value})"
    return f"#define {constant.name} " + (
        f"({constant.value})" if constant.value < 0 else str(constant.value)
    )


def prototypes(abi: str, *, removed: bool) -> list[str]:
    chosen = [each for each in forms(abi) if ("removed" in each.marks) == removed]
    return [f"{c_prototype(each, prefix)};" for prefix in ("", "P") for each in chosen]


def integer_synonyms() -> Iterator[str]:
    """Binaries that convert handles for Fortran then run on any library of the standard ABI."""
    yield "#ifndef TERN_FRONT"
    for kind in HANDLE_FAMILIES:
        stem = "Type" if kind == "datatype" else kind.title()
        for prefix in ("MPI", "PMPI"):
            yield f"#define {prefix}_{stem}_c2f {prefix}_{stem}_toint"
            yield f"#define {prefix}_{stem}_f2c {prefix}_{stem}_fromint"
    yield "#endif"


def header(abi: str) -> str:
    lines = ["#ifndef MPI_H_ABI", "#define MPI_H_ABI", "", "#include <stddef.h>", "#include <stdint.h>", ""]
    lines += ["#define TERN_MPI 1", "", "#ifdef __cplusplus", 'extern "C" {', "#endif", "", *types(abi), ""]
    lines += [
        definition(abi, each)
        for each in read_constants(abi).values()
        if each.family not in (*ENUM_TYPES, *HIDDEN_FAMILIES)
    ]
    lines += ["", "extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;"]
    lines += ["extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;"]
    lines += ["", *prototypes(abi, removed=False)]
    lines += ["", "#ifdef TERN_FRONT", *prototypes(abi, removed=True), "#endif", "", *integer_synonyms()]
    return c_file([*lines, "", "#ifdef __cplusplus", "}", "#endif", "", "#endif"])
