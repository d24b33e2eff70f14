"""Emits the headers that the core and the commands include."""

from __future__ import annotations

from constants import HANDLE_FAMILIES, read_constants
from functions import forms, read_functions
from kinds import TOOL_HANDLES
from signatures import body_prototype
from text import c_file


def constants_header() -> str:
    numbers, addresses = [], []
    for constant in read_constants("standard").values():
        if constant.family == "address" and "MPI_" not in constant.detail:
            addresses.append(f"#define {constant.core_name} (({constant.detail}){constant.value})")
        elif constant.family not in ("address", "function"):
            numbers.append(f"    {constant.core_name} = {constant.value},")
    return c_file(["#pragma once", "", "enum {", *numbers, "};", "", *addresses])


def bodies_header() -> str:
    lines = ["#pragma once", "", '#include "api/constants.h"', '#include "base/arguments.h"', ""]
    lines += [f"struct {name};" for name in (*HANDLE_FAMILIES, *TOOL_HANDLES)]
    lines += [
        f"{body_prototype(each)};" for each in read_functions() if not {"manual", "body"} & set(each.marks)
    ]
    return c_file(lines)


def missing_header(bodies: set[str]) -> str:
    missing = sorted(
        each.name
        for each in forms("standard")
        if each.body not in bodies and not {"manual", "removed"} & set(each.marks)
    )
    names = [f'    "{name}",' for name in missing]
    opening = "static const char *const missing_functions[] = {"
    return c_file(["#pragma once", "", "#include <stddef.h>", "", opening, *names, "    NULL,", "};"])
