"""Reads an ABI's table of constants, api/constants/ABI.txt."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from text import ROOT, rows

HANDLE_FAMILIES = (
    "comm", "datatype", "errhandler", "file", "group", "info", "message", "op", "request", "session", "win",
)  # fmt: skip


@dataclass(frozen=True)
class Constant:
    name: str
    family: str
    value: int
    detail: str  # the rest of the row: a C type, or the object that Open MPI exports
    synonym: bool

    @property
    def core_name(self) -> str:
        return "TN_" + self.name.partition("_")[2]


@cache
def read_constants(abi: str) -> dict[str, Constant]:
    constants: dict[str, Constant] = {}
    family = ""
    for line in rows(ROOT / "api" / "constants" / f"{abi}.txt"):
        if line.startswith("["):
            family = line.strip("[]")
            continue
        name, value, *rest = line.split(maxsplit=2)
        if value in constants:
            constants[name] = Constant(name, family, constants[value].value, constants[value].detail, True)
        else:
            constants[name] = Constant(name, family, int(value, 0), "".join(rest), False)
    return constants


def family_of(abi: str, family: str) -> list[Constant]:
    """The family's constants without synonyms."""
    return [each for each in read_constants(abi).values() if each.family == family and not each.synonym]
