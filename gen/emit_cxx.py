"""Emits the classes and constants of a peer's C++ bindings from api/cxx_methods.txt. A method passes its
object and its arguments to a C function in order, and returns the one result that has no argument."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from constants import HANDLE_FAMILIES, read_constants
from functions import Function, Parameter, read_functions
from kinds import KINDS, Shape
from text import ROOT, c_file, rows

ROW = re.compile(r"(\S+) +(\S+) +(static )?(\w+ [*&]?)(\w+)\((.*)\)( const)?(?: = (\w+))?")
FREE_FUNCTIONS = "MPI"
CONSTANT_NAMES = {
    "CXX_BOOL": "BOOL",
    "CXX_FLOAT_COMPLEX": "COMPLEX",
    "CXX_DOUBLE_COMPLEX": "DOUBLE_COMPLEX",
    "CXX_LONG_DOUBLE_COMPLEX": "LONG_DOUBLE_COMPLEX",
    "COMPLEX": "F_COMPLEX",
    "DOUBLE_COMPLEX": "F_DOUBLE_COMPLEX",
}


@dataclass(frozen=True)
class Method:
    slot: str
    static: str
    returned: str
    name: str
    parameters: str
    const: str
    target: str


@dataclass(frozen=True)
class Class:
    name: str
    base: str
    kind: str  # of the handle that it holds
    methods: list[Method]


def read_classes(abi: str) -> list[Class]:
    classes: dict[str, Class] = {}
    for row in rows(ROOT / "api" / "cxx_methods.txt"):
        if row.startswith("["):
            name, _, base = row.strip("[]").partition(" ")
            classes[name] = Class(name, base, classes[base].kind if base else name.lower(), [])
        elif match := ROW.fullmatch(row):
            slot = match[1 if abi == "mpich" else 2]
            if slot != "-":
                classes[name].methods.append(Method(slot, *match.groups("")[2:]))
        else:
            raise SystemExit(f"api/cxx_methods.txt: cannot read '{row}'")
    return list(classes.values())


def class_declaration(abi: str, each: Class) -> Iterator[str]:
    base = "Comm_Null" if each.name == "Comm" and abi == "ompi" else each.base
    if base:
        yield f"struct {each.name} : {base} {{\n    using {base}::{base};"
    else:
        yield f"struct {each.name} {{\n    HOLDS({each.name}, {KINDS[each.kind].c_type})"
    # The compiler gives out the slots of a virtual table in the order of declaration.
    for method in sorted(each.methods, key=lambda method: method.slot.zfill(3)):
        keyword = "virtual " if method.slot != "." else method.static
        pure = " = 0" if method.target == "0" else ""
        yield f"    {keyword}{method.returned}{method.name}({method.parameters}){method.const}{pure};"
    yield "};"


def declarations(abi: str) -> str:
    classes = [each for each in read_classes(abi) if each.name != FREE_FUNCTIONS]
    return c_file(line for each in classes for line in class_declaration(abi, each))


def c_function(owner: Class, method: Method) -> Function:
    stem = "Type" if owner.kind == "datatype" else owner.kind.title()
    functions = {each.base: each for each in read_functions()}
    return functions.get(method.target or f"{stem}_{method.name.lower()}") or functions[method.name]


def result_of(parameter: Parameter, method: Method) -> tuple[str, str]:
    """The declaration of the result, and the argument that receives it."""
    if parameter.kind.shape is Shape.HANDLE:
        return f"{method.returned}result;", "&result.handle"
    return f"{'int ' if parameter.kind.name == 'flag' else method.returned}result{{}};", "&result"


def argument_for(name: str, cxx_type: str) -> str:
    if cxx_type.endswith("&") and not cxx_type.startswith("const"):
        return f"address_of({name})"
    return f"Address{{{name}}}" if cxx_type.endswith(("*", "]")) else f"value_of({name})"


def method_body(owner: Class, method: Method, passed: list[str]) -> str:
    function = c_function(owner, method)
    this = next((each for each in function.parameters if each.kind.name == owner.kind and each.is_read), None)
    remaining, arguments, result = list(passed), [], ""
    for parameter in function.parameters:
        if parameter is this:
            by_address = parameter.is_written or owner.kind == "status"
            arguments.append("Address{&handle}" if by_address else "handle")
        elif remaining and not (parameter.kind.name == "flag" and parameter.is_written):
            arguments.append(remaining.pop(0))
        elif parameter.kind.name in ("status", "spawn_code"):
            arguments.append("nullptr")
        else:
            result, argument = result_of(parameter, method)
            arguments.append(argument)
    return f"{result} {function.name}({', '.join(arguments)}); {'return result;' if result else ''}"


def method_definition(owner: Class, method: Method) -> str:
    types = list(filter(None, method.parameters.split(", ")))
    names = [f"a{index}" for index in range(len(types))]
    parameters = ", ".join(f"Same<{cxx_type}> a{index}" for index, cxx_type in enumerate(types))
    scope = "" if owner.name == FREE_FUNCTIONS else f"{owner.name}::"
    body = method_body(owner, method, list(map(argument_for, names, types)))
    return f"{method.returned}{scope}{method.name}({parameters}){method.const} {{ {body} }}"


def constant_definitions(abi: str) -> Iterator[str]:
    for each in read_constants(abi).values():
        if not each.name.startswith("MPI_"):
            continue
        name = each.name.removeprefix("MPI_")
        name = CONSTANT_NAMES.get(name, name).replace("2", "TWO", name.startswith("2"))
        if each.family in HANDLE_FAMILIES and each.family not in ("comm", "message", "session"):
            yield f"{each.family.title()} {name}({each.name});"
        elif abi == "mpich" and each.family not in HANDLE_FAMILIES and not each.detail:
            yield f"extern const int {name} = {each.name};"


def definitions(abi: str) -> str:
    lines = [
        method_definition(owner, method)
        for owner in read_classes(abi)
        for method in owner.methods
        if method.target not in ("0", "manual")
    ]
    return c_file([*lines, *constant_definitions(abi)])
