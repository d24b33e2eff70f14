"""Writes what comes from the tables in api/ into a build tree.

Usage: generate.py c|fortran|cxx BUILD_FOLDER ABI...
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

import emit_core
import emit_cxx
import emit_entries
import emit_fortran_calls
import emit_fortran_direct
import emit_fortran_modules
import emit_fortran_peers
import emit_header
import emit_tracing
import emit_translation
from functions import forms, read_functions
from text import ROOT


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an up-to-date file alone, so that what includes it is not compiled again."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def find_bodies() -> set[str]:
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.c"))
    return {name for source in sources for name in re.findall(r"^int (api_\w+)\(", source, re.MULTILINE)}


def front_files(abi: str, bodies: set[str]) -> dict[str, str]:
    files = {"mpi.h": emit_header.header(abi), "translation.h": emit_translation.translation_header(abi)}
    if abi != "standard":
        files["predefined.c"] = emit_translation.predefined_source(abi)
    entries = [each for each in forms(abi) if "manual" not in each.marks]
    for part in {each.chapter for each in read_functions()} | {"hot"}:
        members = [each for each in entries if part == ("hot" if "hot" in each.marks else each.chapter)]
        files[f"{part}.c"] = emit_entries.entries_source(abi, members, bodies, hot=part == "hot")
    return files


def c_files(abis: list[str]) -> dict[str, str]:
    bodies = find_bodies()
    files = {
        "generated/api/constants.h": emit_core.constants_header(),
        "generated/api/bodies.h": emit_core.bodies_header(),
        "generated/api/missing.h": emit_core.missing_header(bodies),
        "generated/api/traced.h": emit_tracing.wrappers_header(bodies),
        "generated/api/traced.c": emit_tracing.wrappers_source(bodies),
        "include/mpi.h": emit_header.header("standard"),
    }
    for abi in abis:
        files |= {f"generated/front/{abi}/{name}": text for name, text in front_files(abi, bodies).items()}
    return files


def fortran_files(abis: list[str]) -> dict[str, str]:
    files = {f"generated/fortran/{name}": text for name, text in emit_fortran_modules.module_parts().items()}
    files["generated/fortran/mpif.h"] = emit_fortran_modules.mpif_header()
    for abi in abis:
        files[f"generated/fortran/{abi}/direct.c"] = emit_fortran_direct.direct_source(abi)
        files[f"generated/fortran/{abi}/shortcuts.c"] = emit_fortran_calls.shortcuts_source(abi)
        files[f"generated/fortran/{abi}/calls.c"] = emit_fortran_calls.calls_source(abi, "")
        files[f"generated/fortran/{abi}/profiling_calls.c"] = emit_fortran_calls.calls_source(abi, "P")
        if abi != "standard":
            files[f"generated/fortran/{abi}/names.c"] = emit_fortran_peers.names_source(abi)
    return files


def cxx_files(abis: list[str]) -> dict[str, str]:
    emitters = {"classes.inc": emit_cxx.declarations, "definitions.inc": emit_cxx.definitions}
    return {f"generated/cxx/{abi}/{name}": emit(abi) for abi in abis for name, emit in emitters.items()}


def main() -> None:
    language, build, *abis = sys.argv[1:]
    for name, text in {"c": c_files, "fortran": fortran_files, "cxx": cxx_files}[language](abis).items():
        write_if_changed(Path(build) / name, text)


if __name__ == "__main__":
    main()
