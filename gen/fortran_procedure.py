"""A Fortran procedure, in C: it converts its arguments and calls the C function of the same name. The helpers
that it calls are in src/front/fortran/."""

from __future__ import annotations

import fortran
from functions import Function, Parameter
from kinds import KINDS, Kind, Shape
from text import c_function

LENGTH_RULES = {
    "peers": "peers_of(comm_)",
    "senders": "(sendbuf_ == MPI_IN_PLACE ? 0 : peers_of(comm_))",
    "indegree": "degrees_of(comm_).in",
    "outdegree": "degrees_of(comm_).out",
    "count_at_root": "(is_root(comm_, *root) ? *count : 0)",
}
ONLY_TAKE_ADDRESSES = ("Get_address", "Free_mem", "Win_detach")
KEEPS_LEADING_BLANKS = ("comm_name", "type_name", "win_name", "string")


def stem_of(kind: str) -> str:
    return "Type" if kind == "datatype" else kind.title()


def follows_copies(function: Function, parameter: Parameter) -> bool:
    """A request may use copies of array sections, which follow it as it starts and completes."""
    return parameter.kind.name == "request" and parameter.is_read and function.chapter == "requests"


class Procedure:
    """The statements of one procedure. With `descriptors`, buffers arrive as gfortran's array descriptors."""

    def __init__(self, function: Function, *, f08: bool, descriptors: bool) -> None:
        self.function = function
        self.f08 = f08
        self.descriptors = descriptors
        self.dummies: list[str] = []
        self.lengths: list[str] = []
        self.setup: list[str] = []
        self.arrays: list[str] = []
        self.guards: list[str] = []
        self.results: list[str] = []
        self.cleanup: list[str] = []
        self.replaced: dict[str, str] = {}
        arguments = {each.name: self.convert(each) for each in function.parameters}
        self.arguments = list(filter(None, (arguments | self.replaced).values()))

    def convert(self, parameter: Parameter) -> str:
        """Adds what the parameter needs, and returns the C function's argument."""
        if parameter.kind.name in fortran.ABSENT_KINDS:
            return fortran.ABSENT_KINDS[parameter.kind.name]
        return {
            Shape.INT: self.number,
            Shape.WIDE: self.number,
            Shape.HANDLE: self.handle,
            Shape.STATUS: self.status,
            Shape.BUFFER: self.buffer,
            Shape.STRING: self.string,
            Shape.CALLBACK: self.callback,
            Shape.ATTRIBUTE: self.attribute,
            Shape.FIXED: self.fixed,
        }[parameter.kind.shape](parameter)

    def dummy(self, c_type: str, parameter: Parameter) -> str:
        self.dummies.append(f"{c_type} *{parameter.name}")
        return parameter.name

    def scratch(self, c_type: str, parameter: Parameter) -> str:
        """Declares the converted array, and returns the head of a loop over it."""
        name, length = parameter.name, parameter.length[0]
        self.arrays.append(f"SCRATCH({c_type}, {name}_, {LENGTH_RULES.get(length, '*' + length)});")
        self.cleanup.append(f"SCRATCH_FREE({name}_);")
        return f"for (int64_t i = 0; i < {name}_length; i++)"

    def number(self, parameter: Parameter) -> str:
        kind, c_type = parameter.kind.name, fortran.number_type(self.function, parameter)
        name = self.dummy(c_type, parameter)
        if c_type != self.function.type_of(parameter):
            return self.small_address(parameter)
        if kind == "index":
            self.results.append(f"count_from_one({name}, {'*outcount' if parameter.is_array else 1}, code);")
        if parameter.is_array:
            return {"weight": f"weights_from({name})", "spawn_code": f"errcodes_from({name})"}.get(kind, name)
        if kind == "capacity":
            self.setup.append(f"int {name}_ = *{name} > 0 ? *{name} + 1 : *{name};")
            self.cleanup.append(f"if ({self.found()}) *{name} = {name}_ - 1;")
            return f"&{name}_"
        if kind == "flag" and parameter.is_written:
            self.results.append(f"if (!code) *{name} = *{name} != 0;")
        if parameter.is_written:
            return name
        return f"keyval_from(*{name})" if kind == "keyval" else f"*{name}"

    def small_address(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.is_array:
            loop = self.scratch("MPI_Aint", parameter)
            self.arrays.append(f"{loop} {name}_[i] = {name}[i];")
            return f"{name}_"
        if not parameter.is_written:
            return f"*{name}"
        self.setup.append(f"MPI_Aint {name}_ = 0;")
        self.results.append(f"*{name} = (int){name}_;")
        return f"&{name}_"

    def found(self) -> str:
        return "!code && *flag" if self.function.find("flag") else "!code"

    def handle_from(self, kind: Kind, integer: str) -> str:
        return f"PMPI_{stem_of(kind.name)}_f2c({integer})"

    def handle_to(self, kind: Kind, handle: str) -> str:
        return f"PMPI_{stem_of(kind.name)}_c2f({handle})"

    def handle(self, parameter: Parameter) -> str:
        name, kind = self.dummy("MPI_Fint", parameter), parameter.kind
        null = f"MPI_{kind.name.upper()}_NULL"
        given = f"{name}[i]" if parameter.is_array else f"*{name}"
        initial = self.handle_from(kind, given) if parameter.is_read else null
        if parameter.is_array:
            loop = self.scratch(kind.c_type, parameter)
            self.arrays.append(f"{loop} {name}_[i] = {initial};")
            self.watch_requests(parameter, f"{name}_", f"{name}_length")
            if parameter.is_written:
                changed = f"{name}_[i] {'==' if parameter.is_read else '!='} {null}"
                self.results.append(
                    f"{loop} if ({changed}) {name}[i] = {self.handle_to(kind, name + '_[i]')};"
                )
            return f"{name}_"
        self.setup.append(f"{kind.c_type} {name}_ = {initial};")
        self.watch_requests(parameter, f"&{name}_", "1")
        if not parameter.is_written:
            return f"{name}_"
        changed = f"if ({name}_ == {null}) " if parameter.is_read else ""
        self.results.append(f"{changed}*{name} = {self.handle_to(kind, name + '_')};")
        return f"&{name}_"

    def watch_requests(self, parameter: Parameter, handles: str, count: str) -> None:
        if not follows_copies(self.function, parameter):
            return
        if self.function.base.startswith("Start"):
            self.arrays.append(f"if (copies_exist()) copies_start({parameter.name}, {count});")
        else:
            abandons = "true" if self.function.base == "Request_free" else "false"
            settle = f"copies_settle({parameter.name}, {handles}, {count}, {abandons})"
            self.results.append(f"if (copies_exist()) {settle};")

    def status(self, parameter: Parameter) -> str:
        name = self.dummy("void", parameter)
        return f"status_from({name})" if parameter.kind.name == "status" else name

    def buffer(self, parameter: Parameter) -> str:
        name, base = (
            self.dummy("struct descriptor" if self.descriptors else "void", parameter),
            self.function.base,
        )
        if self.descriptors and base not in ONLY_TAKE_ADDRESSES and not base.endswith("_end"):
            return self.section(parameter)
        self.setup.append(f"void *{name}_ = buffer_from({name}{'->base' if self.descriptors else ''});")
        return f"{name}_"

    def section(self, parameter: Parameter) -> str:
        function, name = self.function, parameter.name
        section, written = f"{name}_section", "true" if parameter.is_written else "false"
        is_asynchronous = fortran.is_asynchronous(function)
        count = function.find(parameter.length[0]) if len(parameter.length) == 2 else None
        if is_asynchronous and count and function.chapter != "collectives":
            datatype = parameter.length[1]
            described = f"section_describe({name}, *{count.name}, {datatype}_)"
            self.arrays.append(f"struct section {section} = {described};")
            self.replaced[count.name] = f"({function.type_of(count)}){section}.count"
            self.replaced[datatype] = f"{section}.type"
        else:
            self.setup.append(f"struct section {section} = section_copy({name});")
        self.arrays.append(f"void *{name}_ = {section}.address;")
        if fortran.makes_request(function) and not function.find("partitions"):
            persistent = "true" if function.base.endswith("_init") else "false"
            self.cleanup.append(f"section_keep(&{section}, {written}, request_, {persistent});")
        else:
            if is_asynchronous:
                self.guards.append(f'section_require_original(&{section}, "{function.name}")')
            self.cleanup.append(f"section_close(&{section}, {written});")
        return f"{name}_"

    def string(self, parameter: Parameter) -> str:
        name = self.dummy("char", parameter)
        self.lengths.append(f"size_t {name}_length")
        self.cleanup.append(f"free({name}_);")
        if not parameter.is_written:
            keeps = "true" if name in KEEPS_LEADING_BLANKS else "false"
            self.setup.append(f"char *{name}_ = string_from({name}, {name}_length, {keeps});")
            return f"{name}_"
        limit = parameter.length[0]
        is_constant = not self.function.find(limit)
        self.setup.append(f"char *{name}_ = string_room({limit if is_constant else '*' + limit});")
        wanted = "" if is_constant else f" && *{limit} > 0"
        self.results.append(f"if ({self.found()}{wanted}) string_to({name}, {name}_length, {name}_);")
        return f"{name}_"

    def announce(self, parameter: Parameter, key: str) -> None:
        language = "LANGUAGE_OLD_FORTRAN" if parameter.kind.name.startswith("old_") else "LANGUAGE_FORTRAN"
        self.arrays.append(f"tern_announce_language({language}, (uintptr_t){key});")
        self.cleanup.append("tern_announce_language(LANGUAGE_C, 0);")

    def callback(self, parameter: Parameter) -> str:
        c_type = self.function.type_of(parameter)
        name = self.dummy(c_type, parameter)
        if parameter.kind.name == "conversion":
            name = f"({c_type} *)conversion_from((user_function){name})"
        if parameter is next(each for each in self.function.parameters if each.kind.shape is Shape.CALLBACK):
            self.announce(parameter, name)
        return name

    def attribute(self, parameter: Parameter) -> str:
        c_type = "MPI_Fint" if parameter.kind.name == "old_attribute" else "MPI_Aint"
        name = self.dummy(c_type, parameter)
        self.announce(parameter, f"keyval_from(*{self.function.parameters[1].name})")
        if not parameter.is_written:
            return f"(void *)(intptr_t)*{name}"
        self.setup.append(f"void *{name}_ = NULL;")
        self.results.append(f"if ({self.found()}) *{name} = ({c_type})(intptr_t){name}_;")
        return f"&{name}_"

    def fixed(self, parameter: Parameter) -> str:
        kind = parameter.kind.name
        if kind in ("state", "old_state") and self.function.base != "Grequest_start":
            name = self.dummy("MPI_Aint" if kind == "state" else "MPI_Fint", parameter)
            return f"(void *)(intptr_t)*{name}"
        if kind in ("strings", "string_lists"):
            return self.strings(parameter)
        if kind == "detached" and not self.f08:
            self.dummy("UNUSED void", parameter)
            return "&(void *){NULL}"
        if kind == "detached":
            self.results.append(f"if (!code) detached_to({parameter.name});")
        return self.dummy("void", parameter)

    def strings(self, parameter: Parameter) -> str:
        name, at_root = self.dummy("char", parameter), LENGTH_RULES["count_at_root"]
        self.lengths.append(f"size_t {name}_length")
        if parameter.kind.name == "string_lists":
            self.arrays.append(f"char ***{name}_ = argument_lists_from({name}, {name}_length, {at_root});")
        elif parameter.length:
            self.arrays.append(f"char **{name}_ = strings_from({name}, {name}_length, {at_root}, 1);")
        else:
            converted = f"arguments_from({name}, {name}_length, 1)"
            self.arrays.append(f"char **{name}_ = is_root(comm_, *root) ? {converted} : NULL;")
        self.cleanup.append(f"{parameter.kind.name}_free({name}_);")
        return f"{name}_"

    def head(self, name: str) -> str:
        function = self.function
        ierror = ["MPI_Fint *ierror"] if fortran.has_ierror(function) else []
        returned = KINDS[function.marks["returns"]].c_type if "returns" in function.marks else "void"
        return f"{returned} {name}({', '.join([*self.dummies, *ierror, *self.lengths]) or 'void'})"

    def definition(self, storage: str, name: str, prefix: str) -> list[str]:
        """`prefix` comes before the name of the C function that it calls."""
        function = self.function
        call = f"{prefix}{function.name}({', '.join(self.arguments)})"
        if fortran.has_ierror(function):
            statements = [*self.setup, *self.arrays, f"int code = {' ?: '.join([*self.guards, call])};"]
            statements += [*self.results, *self.cleanup, "if (ierror) *ierror = code;"]
        else:
            statements = [f"{call};" if "returns" not in function.marks else f"return {call};"]
        return c_function(f"{storage} {self.head(name)}".strip(), statements)
