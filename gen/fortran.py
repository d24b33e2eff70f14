"""What the emitters of the Fortran bindings share: which functions and parameters Fortran has."""

from __future__ import annotations

from functions import Function, Parameter, forms

ABSENT_KINDS = {"argc": "NULL", "argv": "NULL", "argument_count": "0", "arguments": "NULL", "varargs": ""}


def fortran_functions(abi: str) -> list[Function]:
    return [each for each in forms(abi) if not each.is_tool and "c_only" not in each.marks]


def fortran_parameters(function: Function) -> list[Parameter]:
    return [each for each in function.parameters if each.kind.name not in ABSENT_KINDS]


def has_ierror(function: Function) -> bool:
    return "returns" not in function.marks and function.base != "Pcontrol"


def buffers_of(function: Function) -> list[Parameter]:
    return [each for each in function.parameters if each.kind.name == "buffer"]


def makes_request(function: Function) -> bool:
    return any(each.kind.name == "request" and each.direction == "out" for each in function.parameters)


def is_asynchronous(function: Function) -> bool:
    return "async" in function.marks or makes_request(function)


def is_in_f08(function: Function) -> bool:
    return not {"no_f08", "removed"} & set(function.marks)


def f08_name(function: Function) -> str:
    """The standard's name for the procedure behind the generic name."""
    return function.name + ("_f08ts" if buffers_of(function) else "_f08")


def number_type(function: Function, parameter: Parameter) -> str:
    """The C type of a Fortran integer. The calls of MPI 1 took addresses as default integers."""
    c_type = function.type_of(parameter)
    return "int" if "removed" in function.marks else c_type
