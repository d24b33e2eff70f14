"""Reads the function table, api/functions/*.txt, whose format api/README.md describes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from kinds import KINDS, Kind, Shape
from text import ROOT, rows

PARAMETER = re.compile(r"(large )?(?:(out|inout) )?(\w+)(\?)?(?: (\w+))?(?:\[(.+)\])?")
BORROWED = re.compile(r"as (\w+)(?: without (\w+))?")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    direction: str  # "in", "out" or "inout"
    length: tuple[str, ...]
    unchecked: bool
    large_only: bool

    @property
    def is_array(self) -> bool:
        return bool(self.length) and self.kind.shape not in (Shape.BUFFER, Shape.STRING)

    @property
    def is_read(self) -> bool:
        return self.direction != "out"

    @property
    def is_written(self) -> bool:
        return self.direction != "in"


@dataclass(frozen=True)
class Function:
    """One form of a function: MPI_Send and MPI_Send_c are two, which share `base` and a body."""

    base: str
    chapter: str
    marks: dict[str, str]
    body_parameters: tuple[Parameter, ...]
    large: bool = False  # takes the large types
    suffix: str = ""

    @property
    def name(self) -> str:
        return f"MPI_{self.base}{self.suffix}"

    @property
    def body(self) -> str:
        return "api_" + self.marks.get("body", self.base).lower()

    @property
    def parameters(self) -> list[Parameter]:
        return [each for each in self.body_parameters if self.large or not each.large_only]

    @property
    def is_tool(self) -> bool:
        return self.base.startswith("T_")

    def find(self, name: str) -> Parameter | None:
        return next((each for each in self.body_parameters if each.name == name), None)

    def type_of(self, parameter: Parameter) -> str:
        return (self.large and parameter.kind.large_type) or parameter.kind.c_type


def parse_parameters(text: str, signatures: dict[str, str]) -> Iterator[Parameter]:
    for item in filter(None, map(str.strip, text.split(","))):
        if borrowed := BORROWED.fullmatch(item):
            others = parse_parameters(signatures[borrowed[1]], signatures)
            yield from (each for each in others if each.name != borrowed[2])
        elif (match := PARAMETER.fullmatch(item)) and match[3] in KINDS:
            large, direction, kind, unchecked, name, length = match.groups("")
            lengths = tuple(length.split())
            yield Parameter(
                name or kind, KINDS[kind], direction or "in", lengths, bool(unchecked), bool(large)
            )
        else:
            raise SystemExit(f"api/functions: cannot read the parameter '{item}'")


@cache
def read_functions() -> list[Function]:
    """Every function of the table in its plain form."""
    signatures: dict[str, str] = {}
    headings = []
    for path in sorted((ROOT / "api" / "functions").glob("*.txt")):
        for row in rows(path):
            heading, _, signature = row.partition(":")
            marks = dict(re.findall(r"@(\w+)=?(\w*)", heading))
            for base in heading.partition("@")[0].split():
                signatures[base] = signature
                headings.append((base, path.stem, marks))
    return [
        Function(base, chapter, marks, tuple(parse_parameters(signatures[base], signatures)))
        for base, chapter, marks in headings
    ]


def forms(abi: str) -> Iterator[Function]:
    """Every form of every function, as this ABI has it."""
    for function in read_functions():
        is_wide = "wide_in_peers" in function.marks and abi != "standard"
        yield replace(function, large=is_wide)
        if "small" not in function.marks and any(each.kind.large_type for each in function.body_parameters):
            yield replace(function, large=True, suffix="_c")
