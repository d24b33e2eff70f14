"""Emits the conversions between an ABI's constants and the core's."""

from __future__ import annotations

from collections.abc import Iterator

from constants import HANDLE_FAMILIES, family_of, read_constants
from kinds import KINDS
from text import c_file

BIT_FAMILIES = ("amode", "assert")
UNKNOWN_BIT = "0x40000000"
OMPI_OBJECT_BYTES = {"comm": 512, "datatype": 512, "errhandler": 1024, "file": 1536, "op": 2048}
OMPI_OBJECT_BYTES |= {"group": 256, "info": 256, "message": 256, "request": 256, "session": 512, "win": 512}


def value_pairs(abi: str, family: str) -> dict[int, int]:
    """The core's value for each of the ABI's."""
    core = read_constants("standard")
    return {each.value: core[each.name].value for each in family_of(abi, family)}


def is_translated(abi: str, family: str) -> bool:
    return any(theirs != ours for theirs, ours in value_pairs(abi, family).items())


def permutation(pairs: dict[int, int]) -> dict[int, int]:
    """Swaps out each invalid value that would pass for a constant: it stays invalid, and reversibly."""
    displaced = sorted(set(pairs.values()) - set(pairs))
    vacated = sorted(set(pairs) - set(pairs.values()))
    return pairs | {value: vacated[index] for index, value in enumerate(displaced)}


def switch_function(name: str, c_type: str, pairs: dict[int, int]) -> str:
    cases = "".join(f" case {old}: return {new};" for old, new in sorted(pairs.items()) if old != new)
    if not cases:
        return f"ALWAYS_INLINE {c_type} {name}({c_type} value) {{ return value; }}"
    shortcut = " if (likely(value >= 0)) return value;" if max(pairs) < 0 else ""
    switch = f"switch (value) {{{cases} default: return value; }}"
    return f"CONVERSION {c_type} {name}({c_type} value) {{{shortcut} {switch} }}"


def bits_function(name: str, pairs: dict[int, int]) -> str:
    terms = [f"(value & {old} ? {new} : 0)" for old, new in pairs.items()]
    terms.append(f"(value & ~{sum(pairs)} ? {UNKNOWN_BIT} : 0)")
    return f"CONVERSION int {name}(int value) {{ return {' | '.join(terms)}; }}"


def family_functions(abi: str, family: str) -> Iterator[str]:
    pairs = value_pairs(abi, family)
    stem = "error_class" if family == "error" else family
    if family in BIT_FAMILIES and is_translated(abi, family):
        yield bits_function(f"{stem}_in", pairs)
        yield bits_function(f"{stem}_out", {new: old for old, new in pairs.items()})
    else:
        c_type = "int64_t" if family == "displacement" else "int"
        yield switch_function(f"{stem}_in", c_type, permutation(pairs))
        yield switch_function(f"{stem}_out", c_type, {new: old for old, new in permutation(pairs).items()})


def translation_header(abi: str) -> str:
    families = {kind.family for kind in KINDS.values() if kind.family} | {"flavor", "model"}
    return c_file(
        ["#pragma once", *(line for each in sorted(families) for line in family_functions(abi, each))]
    )


def predefined_source(abi: str) -> str:
    """A peer's predefined handles, as front/peers/predefined.h declares them."""
    core = read_constants("standard")
    handles = [each for family in HANDLE_FAMILIES for each in family_of(abi, family)]
    lines = ['#include "front/peers/predefined.h"', ""]
    if abi == "ompi":
        lines += [f"_Alignas(8) char {each.detail}[{OMPI_OBJECT_BYTES[each.family]}];" for each in handles]
    lines.append("const struct predefined predefined_by_index[PREDEFINED_LIMIT] = {")
    for each in handles:
        if each.name in core:
            fields = f"(uintptr_t){each.name}, (int){each.value:#x}, OBJECT_{each.family.upper()}"
            lines.append(f"    [{each.core_name}] = {{{fields}}},")
    return c_file([*lines, "};"])
