"""How a function is declared in C, and how its body is."""

from __future__ import annotations

from functions import Function, Parameter
from kinds import KINDS, Shape


def declare(c_type: str, parameter: Parameter, *, by_address: bool = False, const: bool = True) -> str:
    qualifier = "const " if const and not parameter.is_written else ""
    gap = "" if c_type.endswith("*") else " "
    # GCC warns when a constant address such as MPI_UNWEIGHTED is passed for a parameter with brackets.
    if parameter.is_array and parameter.kind.name != "weight":
        return f"{qualifier}{c_type}{gap}{parameter.name}[]"
    if by_address or parameter.is_array or parameter.is_written:
        return f"{qualifier}{c_type}{gap}*{parameter.name}"
    return f"{c_type}{gap}{parameter.name}"


def c_parameter(function: Function, parameter: Parameter) -> str:
    c_type, shape = function.type_of(parameter), parameter.kind.shape
    if shape is Shape.FIXED:
        return c_type.format(parameter.name)
    if shape is Shape.ATTRIBUTE:
        return f"void *{parameter.name}"
    if shape is Shape.CALLBACK:
        return f"{c_type} *{parameter.name}"
    return declare(c_type, parameter, by_address=shape in (Shape.STATUS, Shape.BUFFER, Shape.STRING))


def c_prototype(function: Function, prefix: str = "") -> str:
    returned = KINDS[function.marks.get("returns", "int")].c_type
    parameters = ", ".join(c_parameter(function, each) for each in function.parameters)
    return f"{returned} {prefix}{function.name}({parameters or 'void'})"


def has_two_widths(parameter: Parameter) -> bool:
    return parameter.is_array and parameter.kind.shape is Shape.WIDE and bool(parameter.kind.large_type)


def body_parameter(function: Function, parameter: Parameter) -> str:
    kind, name = parameter.kind, parameter.name
    if kind.body_type:
        return kind.body_type.format(name)
    if has_two_widths(parameter):
        return f"struct counts {name}"
    if kind.shape is Shape.INT:
        return declare("int", parameter)
    if kind.shape is Shape.WIDE:
        return declare("int64_t", parameter)
    if kind.shape is Shape.HANDLE:
        return declare(f"struct {kind.name} *", parameter, const=False)
    if kind.shape is Shape.STATUS:
        return declare("struct status", parameter, by_address=True)
    if kind.shape is Shape.CALLBACK:
        return f"struct callback {name}"
    if kind.shape is Shape.ATTRIBUTE:
        return (
            f"const struct attribute_value **{name}"
            if parameter.is_written
            else f"struct attribute_value {name}"
        )
    return c_parameter(function, parameter)


def body_prototype(function: Function) -> str:
    parameters = [body_parameter(function, each) for each in function.body_parameters]
    if "records_form" in function.marks:
        parameters.append("bool large")
    return f"int {function.body}({', '.join(parameters) or 'void'})"
