"""Emits the headers that the core includes."""

from __future__ import annotations

from constants import read_constants
from text import c_file


def constants_header() -> str:
    numbers, addresses = [], []
    for constant in read_constants("standard").values():
        if constant.family == "address" and "MPI_" not in constant.detail:
            addresses.append(f"#define {constant.core_name} (({constant.detail}){constant.value})")
        elif constant.family not in ("address", "function"):
            numbers.append(f"    {constant.core_name} = {constant.value},")
    return c_file(["#pragma once", "", "enum {", *numbers, "};", "", *addresses])
