"""Emits the short way from Fortran to the hot calls. A direct entry lies in the MPI library, takes Fortran's
arguments and has the C entry inlined. The Fortran procedure jumps to it, unless a tool has replaced the C
function or an array section is involved."""

from __future__ import annotations

import fortran
from emit_entries import entry_definition
from fortran_procedure import Procedure, follows_copies
from functions import Function, Parameter
from kinds import Kind, Shape
from signatures import c_prototype
from text import c_file, c_function


def has_direct_entry(function: Function) -> bool:
    return "hot" in function.marks and not function.large


def direct_name(function: Function) -> str:
    return f"tern_direct_{function.name}"


class DirectEntry(Procedure):
    """Its buffers and statuses are C's already: only the Fortran library knows the special variables."""

    def __init__(self, function: Function) -> None:
        super().__init__(function, f08=False, descriptors=False)

    def buffer(self, parameter: Parameter) -> str:
        return self.dummy("void", parameter)

    def status(self, parameter: Parameter) -> str:
        return self.dummy("void", parameter)

    def handle_from(self, kind: Kind, integer: str) -> str:
        return f"({kind.c_type})handle_of_integer({integer}, OBJECT_{kind.name.upper()})"

    def handle_to(self, kind: Kind, handle: str) -> str:
        return f"integer_of_handle((uintptr_t){handle})"

    def watch_requests(self, parameter: Parameter, handles: str, count: str) -> None:
        """No copy of a section exists when this is called."""


def direct_functions(abi: str) -> list[Function]:
    return list(filter(has_direct_entry, fortran.fortran_functions(abi)))


def direct_source(abi: str) -> str:
    lines = ["#define INLINE_CONVERSIONS", '#include "front/entry.h"', '#include "front/fortran/indices.h"']
    lines += declarations(abi)
    for function in direct_functions(abi):
        lines += entry_definition(
            abi, function, f"ALWAYS_INLINE {c_prototype(function, 'inline_')}", has_body=True
        )
        lines += DirectEntry(function).definition("EXPORTED", direct_name(function), "inline_")
    return c_file(lines)


def declarations(abi: str) -> list[str]:
    lines = []
    for function in direct_functions(abi):
        lines.append(f"EXPORTED {DirectEntry(function).head(direct_name(function))};")
        lines.append(f"DECLARE_OWN_ENTRY({function.name});")
    return lines


def shortcut(procedure: Procedure, name: str, prefix: str) -> list[str]:
    """Defines `name`, which goes to the direct entry if it may, and else to NAME_in_full."""
    function = procedure.function
    conditions = [f"{prefix}{function.name} == tern_own_{function.name}"]
    arguments = []
    for parameter in function.parameters:
        argument = parameter.name
        if parameter.kind.shape is Shape.BUFFER and procedure.descriptors:
            conditions.append(f"is_plain({argument})")
            argument = f"buffer_from({argument}->base)"
        elif parameter.kind.shape is Shape.BUFFER:
            argument = f"buffer_from({argument})"
        elif parameter.kind.shape is Shape.STATUS:
            argument = f"status_from({argument})"
        elif follows_copies(function, parameter):
            conditions.append("!copies_exist()")
        arguments.append(argument)
    unchanged = ", ".join(each.name for each in function.parameters)
    statements = [
        f"if (likely({' && '.join(conditions)})) {direct_name(function)}({', '.join(arguments)}, ierror);",
        f"else {name}_in_full({unchanged}, ierror);",
    ]
    return [
        f"COLD {procedure.head(name + '_in_full')};",
        *c_function(f"static {procedure.head(name)}", statements),
    ]
