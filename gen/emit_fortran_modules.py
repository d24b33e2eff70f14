"""Emits what Fortran programs compile against: mpif.h, and the parts of the modules that repeat. The modules
in src/front/fortran/ include those parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

import fortran
from constants import HANDLE_FAMILIES, Constant, read_constants
from functions import Function, Parameter
from kinds import KINDS, Shape
from text import NOTICE

INTEGERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
}
ADDRESS = INTEGERS["MPI_Aint"]
TYPES_BY_KIND = {
    "flag": "logical",
    "boolean": "logical",
    "attribute": ADDRESS,
    "state": ADDRESS,
    "old_attribute": "integer",
    "old_state": "integer",
    "range": "integer",
    "f_status": "integer",
    "f08_status": "type(MPI_Status)",
    "string": "character(len=*)",
    "strings": "character(len=*)",
    "string_lists": "character(len=*)",
}
BOUNDS_BY_KIND = {
    "range": "(3, *)",
    "strings": "(*)",
    "string_lists": "(count, *)",
    "f_status": "(MPI_STATUS_SIZE)",
}
C_ONLY_FAMILIES = ("address", "function", "fortran_status", "internal")
KIND_PARAMETERS = {"MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
STATUS_PARAMETERS = {"MPI_STATUS_SIZE": 8, "MPI_SOURCE": 1, "MPI_TAG": 2, "MPI_ERROR": 3}
SENTINELS = {
    "MPI_BOTTOM": "INTEGER {}",
    "MPI_IN_PLACE": "INTEGER {}",
    "MPI_BUFFER_AUTOMATIC": "INTEGER {}",
    "MPI_STATUS_IGNORE": "INTEGER {}(MPI_STATUS_SIZE)",
    "MPI_STATUSES_IGNORE": "INTEGER {}(MPI_STATUS_SIZE,1)",
    "MPI_ERRCODES_IGNORE": "INTEGER {}(1)",
    "MPI_UNWEIGHTED": "INTEGER {}(1)",
    "MPI_WEIGHTS_EMPTY": "INTEGER {}(1)",
    "MPI_ARGV_NULL": "CHARACTER {}(1)",
    "MPI_ARGVS_NULL": "CHARACTER {}(1,1)",
}


def fortran_file(lines: Iterable[str]) -> str:
    return "\n".join([f"! {NOTICE}", *lines, ""])


def constants_of(*, handles: bool) -> list[Constant]:
    return [
        each
        for each in read_constants("standard").values()
        if each.family not in C_ONLY_FAMILIES
        and not each.name.startswith("MPI_T_")
        and (each.family.removeprefix("removed_") in HANDLE_FAMILIES) == handles
    ]


def parameter_lines(name: str, value: object, declared: str = "INTEGER") -> list[str]:
    """Right in both fixed and free source form."""
    return [f"      {declared} {name}", f"      PARAMETER ({name}={value})"]


def numbers() -> Iterator[str]:
    for name, value in (KIND_PARAMETERS | STATUS_PARAMETERS).items():
        yield from parameter_lines(name, value)
    for each in constants_of(handles=False):
        declared = "INTEGER(MPI_OFFSET_KIND)" if each.detail else "INTEGER"
        # C's limits on strings count the terminator.
        yield from parameter_lines(each.name, each.value - each.name.startswith("MPI_MAX_"), declared)


def old_declarations() -> Iterator[str]:
    """What mpif.h and the mpi module have, and the mpi_f08 module has in other types."""
    for each in constants_of(handles=True):
        yield from parameter_lines(each.name, each.value)
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        yield from parameter_lines(name, ".FALSE.", "LOGICAL")
    for name, declaration in SENTINELS.items():
        block = name.replace("MPI_", "TERN_")
        yield f"      {declaration.format(name)}"
        yield from (f"      COMMON /{block}/ {name}", f"      SAVE /{block}/")
    for each in read_constants("standard").values():
        if each.family == "function" and not each.name.endswith("_C"):
            yield f"      EXTERNAL {each.name}"


def returned_type(function: Function) -> str:
    return {"double": "double precision", "aint": ADDRESS}[function.marks["returns"]]


def mpif_header() -> str:
    lines = [*numbers(), *old_declarations()]
    for function in fortran.fortran_functions("standard"):
        if "returns" in function.marks:
            names = f"{function.name}, P{function.name}".upper()
            lines += [f"      {returned_type(function).upper()} {names}", f"      EXTERNAL {names}"]
    return fortran_file(lines)


def type_in_both(function: Function, parameter: Parameter) -> str:
    return TYPES_BY_KIND.get(parameter.kind.name) or INTEGERS[fortran.number_type(function, parameter)]


def bounds_of(parameter: Parameter) -> str:
    return BOUNDS_BY_KIND.get(parameter.kind.name, "(*)" if parameter.is_array else "")


def old_dummy(function: Function, parameter: Parameter, pointer_type: str) -> str:
    name, kind = parameter.name, parameter.kind
    if kind.name in ("buffer", "detached"):
        return f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\ntype(*) :: {name}(*)"
    if kind.name == "status":
        return f"integer :: {name}(MPI_STATUS_SIZE{', *' if parameter.is_array else ''})"
    if kind.shape is Shape.CALLBACK:
        return f"external :: {name}"
    if kind.name == "address":
        return f"{pointer_type} :: {name}"
    declared = "integer" if kind.shape is Shape.HANDLE else type_in_both(function, parameter)
    return f"{declared} :: {name}{bounds_of(parameter)}"


def f08_dummy(function: Function, parameter: Parameter) -> str:
    name, kind = parameter.name, parameter.kind
    if kind.shape is Shape.CALLBACK:
        return f"procedure({function.type_of(parameter)}) :: {name}"
    # An argument that may be a special constant, or that the call may leave alone, has no intent.
    may_stay = parameter.is_array or kind.shape in (Shape.STATUS, Shape.BUFFER, Shape.STRING, Shape.ATTRIBUTE)
    attributes = [] if parameter.is_written and may_stay else [f"intent({parameter.direction})"]
    if kind.name == "buffer":
        declared = "type(*), dimension(..)"
        if function.base == "Get_address":
            attributes = ["asynchronous"]
    elif kind.name in ("address", "detached"):
        declared = "type(c_ptr)"
    elif kind.shape is Shape.HANDLE or kind.name == "status":
        declared = f"type({kind.c_type})"
    else:
        declared = type_in_both(function, parameter)
    if kind.name == "buffer" and fortran.is_asynchronous(function):
        attributes.append("asynchronous")
    if function.base == "Grequest_start" and kind.name == "state":
        attributes = []
    return f"{', '.join([declared, *attributes])} :: {name}{bounds_of(parameter)}"


def interface_body(function: Function, name: str, dummies: list[str], ierror: str) -> list[str]:
    names = [each.name for each in fortran.fortran_parameters(function)]
    if fortran.has_ierror(function):
        names, dummies = [*names, "ierror"], [*dummies, f"{ierror} :: ierror"]
    procedure = "function" if "returns" in function.marks else "subroutine"
    result = [f"{returned_type(function)} :: {name}"] if procedure == "function" else []
    return [f"{procedure} {name}({', '.join(names)})", "import", *dummies, *result, f"end {procedure}"]


def old_interfaces(function: Function, prefix: str) -> Iterator[str]:
    name, parameters = prefix + function.name, fortran.fortran_parameters(function)
    pointer_types = {"": ADDRESS}
    if any(each.kind.name == "address" for each in parameters):
        pointer_types["_cptr"] = "type(c_ptr)"
    yield f"interface {name if len(pointer_types) > 1 else ''}"
    for suffix, pointer_type in pointer_types.items():
        dummies = [old_dummy(function, each, pointer_type) for each in parameters]
        yield from interface_body(function, name + suffix, dummies, "integer")
    yield "end interface"


def generic_name(function: Function) -> str:
    """A large form shares the plain name if an integer's kind tells the two apart."""
    differs = any(each.kind.c_type == "int" and each.kind.large_type for each in function.parameters)
    return f"MPI_{function.base}" if differs else function.name


def f08_interfaces(functions: list[Function], prefix: str) -> Iterator[str]:
    for generic, members in groupby(functions, generic_name):
        yield f"interface {prefix}{generic}"
        for function in members:
            dummies = [f08_dummy(function, each) for each in fortran.fortran_parameters(function)]
            name = prefix + fortran.f08_name(function)
            yield from interface_body(function, name, dummies, "integer, optional, intent(out)")
        yield "end interface"


def handle_types() -> Iterator[str]:
    for kind in HANDLE_FAMILIES:
        yield from (f"type, bind(C) :: {KINDS[kind].c_type}", "integer(c_int) :: MPI_VAL", "end type")
        for operator, word in (("==", "equal"), ("/=", "unequal")):
            yield from (f"interface operator({operator})", f"module procedure {kind}_{word}", "end interface")
            yield f"private :: {kind}_{word}"


def handle_operators() -> Iterator[str]:
    for kind in HANDLE_FAMILIES:
        for operator, word in (("==", "equal"), ("/=", "unequal")):
            yield f"elemental logical function {kind}_{word}(a, b)"
            yield f"type({KINDS[kind].c_type}), intent(in) :: a, b"
            yield from (f"{kind}_{word} = a%MPI_VAL {operator} b%MPI_VAL", "end function")


SIZED_TYPES = {"character": (1,), "real": (4, 8, 16), "complex": (4, 8, 16)}
SIZED_TYPES |= {"logical": (1, 2, 4, 8), "integer": (1, 2, 4, 8)}


def sizeof_interface() -> Iterator[str]:
    names = ", ".join(f"sizeof_{name}_{kind}" for name, kinds in SIZED_TYPES.items() for kind in kinds)
    yield from ("interface MPI_Sizeof", f"module procedure {names}", "end interface", f"private :: {names}")


def sizeof_procedures() -> Iterator[str]:
    for name, kinds in SIZED_TYPES.items():
        for kind in kinds:
            yield f"subroutine sizeof_{name}_{kind}(x, size, ierror)"
            yield f"{name}({'len=*, ' if name == 'character' else ''}kind={kind}), intent(in) :: x(..)"
            yield from ("integer, intent(out) :: size", "integer, optional, intent(out) :: ierror")
            yield "size = storage_size(x) / 8"
            yield from ("if (present(ierror)) ierror = MPI_SUCCESS", "end subroutine")


def module_parts() -> dict[str, str]:
    functions = fortran.fortran_functions("standard")
    old, f08 = list(old_declarations()), []
    for each in constants_of(handles=True):
        c_type = KINDS[each.family.removeprefix("removed_")].c_type
        f08.append(f"type({c_type}), parameter :: {each.name} = {c_type}({each.value})")
    for prefix in ("", "P"):
        old += [line for each in functions if not each.suffix for line in old_interfaces(each, prefix)]
        f08 += f08_interfaces([each for each in functions if fortran.is_in_f08(each)], prefix)
    return {
        "shared_declarations.inc": fortran_file([*numbers(), *handle_types(), *sizeof_interface()]),
        "shared_procedures.inc": fortran_file([*handle_operators(), *sizeof_procedures()]),
        "mpi.inc": fortran_file(old),
        "mpi_f08.inc": fortran_file(f08),
    }
