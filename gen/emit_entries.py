"""Emits the entry layer: each function checks and converts its arguments, calls the body, converts the
results and raises any error. The helpers that it calls are in src/front/. A parameter's converted twin has
its name with an underscore after it."""

from __future__ import annotations

from collections.abc import Iterable

from constants import HANDLE_FAMILIES, read_constants
from emit_tracing import body_call
from emit_translation import is_translated
from functions import Function, Parameter
from kinds import Shape
from signatures import c_prototype, has_two_widths
from text import c_file, c_function

LENGTH_RULES = {
    "peers": "comm_peer_count(comm_)",
    "senders": "(sendbuf == MPI_IN_PLACE ? 0 : comm_peer_count(comm_))",
    "indegree": "indegree_of(comm_)",
    "outdegree": "outdegree_of(comm_)",
    "count_at_root": "(comm_->rank == root ? count : 0)",
}
SCOPES = ("comm", "win", "session")
NULL_IS_VALID = ("info", "request")


def scope_of(function: Function) -> str:
    """The object whose handler takes the function's errors."""
    inputs = [each for each in function.parameters if each.is_read and not each.is_array]
    by_kind = {each.kind.name: f"{each.name}_" for each in reversed(inputs)}
    if function.chapter == "files" or function.base.startswith("File_"):
        return f"file_scope({by_kind.get('file', 'NULL')})"
    for kind in SCOPES:
        if kind in by_kind:
            return f"(struct scope *){by_kind[kind]}"
    made = function.parameters[-1] if function.parameters else None
    if made and made.kind.name in SCOPES and "errhandler" in by_kind:
        kind = made.kind.name.upper()
        return f"UNBORN_SCOPE(OBJECT_{kind}, TN_{kind}_NULL, errhandler_)"
    return "NULL"


class Entry:
    """The statements of one entry, gathered parameter by parameter, in the order in which they run."""

    def __init__(self, abi: str, function: Function) -> None:
        self.abi = abi
        self.function = function
        self.setup: list[str] = []
        self.handle_checks: list[str] = []
        self.value_checks: list[str] = []
        self.buffer_checks: list[str] = []
        self.arrays: list[str] = []
        self.array_checks: list[str] = []
        self.results: list[str] = []
        self.cleanup: list[str] = []
        # A call that may find nothing leaves its other results alone.
        self.found = "(code || *flag)" if function.find("flag") else ""
        self.arguments = [self.convert(each) for each in function.body_parameters]
        if "records_form" in function.marks:
            self.arguments.append("true" if function.large else "false")

    def convert(self, parameter: Parameter) -> str:
        """Adds what the parameter needs, and returns the body's argument."""
        if parameter.large_only and not self.function.large:
            return self.absent(parameter)
        self.check_pointer(parameter)
        if parameter.is_array and parameter.kind.shape is not Shape.FIXED:
            return self.array(parameter)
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

    def result(self, statement: str, *conditions: str) -> None:
        condition = " && ".join(filter(None, conditions))
        self.results.append(f"if ({condition}) {statement}" if condition else statement)

    def length_of(self, parameter: Parameter) -> str:
        """How many elements the user's array has room for."""
        first = parameter.length[0]
        given = self.function.find(first)
        if not given:
            return LENGTH_RULES[first]
        if given.direction == "inout":
            return f"({first} ? *{first} : 0)"
        return "incount" if given.is_written else first

    def check_pointer(self, parameter: Parameter) -> None:
        name, kind = parameter.name, parameter.kind
        if parameter.unchecked or kind.shape in (Shape.STATUS, Shape.BUFFER):
            return
        if parameter.is_array:
            if parameter.length != ("*",) and kind.name not in ("weight", "strings", "string_lists"):
                self.value_checks.append(f'check_array({name}, {self.length_of(parameter)}, "{name}")')
        elif parameter.is_written or kind.shape is Shape.STRING:
            self.handle_checks.append(f'check_pointer({name}, "{name}")')

    def absent(self, parameter: Parameter) -> str:
        if parameter.is_array:
            return "NULL"
        self.value_checks.append("check_small_envelope(datatype_)")
        return "&(int64_t){0}" if parameter.is_written else "0"

    def number(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.kind
        if not parameter.is_written:
            if kind.check and not parameter.unchecked:
                against = ", comm_" if kind.family == "rank" else ""
                self.value_checks.append(f'{kind.check}({name}{against}, "{name}")')
            return f"{kind.family}_in({name})" if kind.family else name
        if kind.family:
            c_type, inward, outward = "int", f"{kind.family}_in", f"{kind.family}_out"
        elif kind.shape is Shape.WIDE and self.function.type_of(parameter) == "int":
            c_type, inward, outward = "int64_t", "", "narrow"
        else:
            return name
        self.setup.append(
            f"{c_type} {name}_ = " + (f"{name} ? {inward}(*{name}) : 0;" if parameter.is_read else "0;")
        )
        self.result(f"*{name} = {outward}({name}_);", "!code", name if parameter.unchecked else "")
        return f"&{name}_"

    def is_counted(self, kind: str) -> bool:
        """Whether --check looks for leaks of this handle here. It follows ordinary requests otherwise."""
        persistent = self.function.name.removesuffix("_c").endswith(("_init", "Request_free"))
        return kind in HANDLE_FAMILIES and (kind != "request" or persistent)

    def count_of_type(self, datatype: str) -> str | None:
        """The plain count that goes with this datatype in describing a buffer, if there is one."""
        for each in self.function.parameters:
            if each.kind.shape is Shape.BUFFER and list(each.length[1:2]) == [datatype]:
                count = self.function.find(each.length[0])
                if count and count.kind.name == "count" and not count.length and not count.is_written:
                    return count.name
        return None

    def handle(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.kind.name
        value = f"*{name}" if parameter.is_written else name
        if parameter.direction == "out":
            self.setup.append(f"struct {kind} *{name}_ = NULL;")
            self.result(f"{value} = {kind}_out(code ? NULL : {name}_);", name if parameter.unchecked else "")
            if self.is_counted(kind):
                self.result(f"handle_given((struct object *){name}_);", "!code")
            # The body makes an info object only for a caller that will free it.
            return f"{name} ? &{name}_ : NULL" if parameter.unchecked and kind == "info" else f"&{name}_"
        found = f"{name} ? {kind}_in({value}) : NULL" if parameter.is_written else f"{kind}_in({value})"
        if kind == "datatype" and (count := self.count_of_type(name)):
            found = f"data_type_in({name}, {count})"
        if name == "target_datatype":
            # The two are usually the same, and a lookup is a tenth of a small put.
            same = "target_datatype == origin_datatype && origin_count"
            found = f"likely({same}) ? origin_datatype_ : {found}"
        self.setup.append(f"struct {kind} *{name}_ = {found};")
        if kind in HANDLE_FAMILIES and not parameter.unchecked:
            takes_null = "takes_null" in self.function.marks and parameter is self.function.parameters[0]
            check = f"check_{kind}_or_null" if takes_null or kind in NULL_IS_VALID else f"check_{kind}"
            self.handle_checks.append(f'{check}({name}_, {value}, "{name}")')
            if kind == "datatype" and any(
                each.kind.shape is Shape.BUFFER for each in self.function.parameters
            ):
                self.buffer_checks.append(f'check_committed({name}_, "{name}")')
        if not parameter.is_written:
            return f"{name}_"
        if self.is_counted(kind):
            self.result(f"handle_freed((uintptr_t){value});", f"!code && !{name}_")
        self.result(f"{value} = {kind}_out(NULL);", f"!{name}_")
        return f"&{name}_"

    def status(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.is_read:
            self.value_checks.append(f"check_status({name})")
            self.arrays.append(f"struct status {name}_ = status_in({name});")
            if parameter.is_written:
                self.result(f"status_out({name}, &{name}_);", "!code")
            return f"&{name}_"
        self.arrays.append(f"struct status {name}_room, *{name}_ = statuses_clear({name}, &{name}_room, 1);")
        self.result(f"status_out({name}, {name}_);", f"{name}_", self.found)
        return f"{name}_"

    def buffer(self, parameter: Parameter) -> str:
        name = parameter.name
        converted = f"buffer_in({name})" if parameter.kind.name == "buffer" else name
        if not parameter.length or parameter.unchecked:
            return converted
        count, datatype = parameter.length[:2]
        # A collective's body knows where MPI_IN_PLACE is allowed. No other call takes it.
        is_collective = self.function.chapter == "collectives"
        check = "check_buffer" if is_collective else "check_ordinary_buffer"
        self.buffer_checks.append(f'{check}({name}, {count}, {datatype}_, "{name}")')
        return converted if is_collective else name

    def string(self, parameter: Parameter) -> str:
        name, limit = parameter.name, "".join(parameter.length)
        ours = read_constants("standard").get(limit)
        if not ours or read_constants(self.abi)[limit].value >= ours.value:
            return name
        self.setup.append(f"char {name}_[{ours.core_name}];")
        length = "*resultlen = " if self.function.find("resultlen") else ""
        self.result(f"{length}string_out({name}, {limit}, {name}_);", "!code")
        return f"{name}_"

    def callback(self, parameter: Parameter) -> str:
        first = next(each for each in self.function.parameters if each.kind.shape is Shape.CALLBACK)
        if parameter is first:
            large = "true" if self.function.large else "false"
            self.setup.append(
                f"const struct callers *callers = callers_for((uintptr_t){first.name}, {large});"
            )
        return f"callback_in((user_function){parameter.name}, callers)"

    def attribute(self, parameter: Parameter) -> str:
        name, keyval = parameter.name, self.function.parameters[1].name
        if not parameter.is_written:
            return f"attribute_in({name}, {keyval})"
        self.setup.append(f"const struct attribute_value *{name}_ = NULL;")
        self.result(f"*(void **){name} = attribute_out({name}_, {keyval});", "!code && *flag")
        return f"&{name}_"

    def fixed(self, parameter: Parameter) -> str:
        if parameter.kind.name == "detached":
            self.result(f"detached_out({parameter.name});", "!code")
        if parameter.kind.name == "bound_object":
            return f"(struct bound_object){{{parameter.name}, find_bound_object}}"
        return parameter.name

    def array(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.kind
        if has_two_widths(parameter):
            return f"(struct counts){{{name}, sizeof *{name}}}"
        if kind.shape is Shape.HANDLE:
            return self.handle_array(parameter)
        if kind.shape is Shape.STATUS:
            return self.status_array(parameter)
        if kind.name == "weight":
            return f"weights_in({name})"
        if kind.name == "spawn_code":
            return f"(struct spawn_codes){{{name}, MPI_ERR_SPAWN}}"
        if kind.name == "contents":
            self.result(f"contents_out(datatype_, {name});", "!code")
        if not kind.family or not is_translated(self.abi, kind.family):
            return name
        if parameter.is_written:
            filled = [LENGTH_RULES.get(each, each) for each in (parameter.length[0], parameter.length[-1])]
            self.result(
                f"translate({name}, {name}, smaller({', '.join(filled)}), {kind.family}_out);", "!code"
            )
            return name
        length = self.scratch("int", parameter, self.length_of(parameter))
        self.arrays.append(f"translate({name}_, {name}, {length}, {kind.family}_in);")
        return f"{name}_"

    def scratch(self, c_type: str, parameter: Parameter, length: str) -> str:
        name = parameter.name
        self.arrays.append(f"SCRATCH({c_type}, {name}_, {length});")
        self.cleanup.append(f"SCRATCH_FREE({name}_);")
        return f"{name}_length"

    def handle_array(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.kind.name
        length = self.length_of(parameter)
        length = self.scratch(f"struct {kind} *", parameter, f"{name} ? {length} : 0")
        if parameter.direction == "out":
            self.arrays.append(f"for (int64_t i = 0; i < {length}; i++) {name}_[i] = NULL;")
            self.result(f"{kind}_array_out({name}, {name}_, {length});", "!code")
        elif parameter.unchecked:
            self.arrays.append(f"for (int64_t i = 0; i < {length}; i++) {name}_[i] = {kind}_in({name}[i]);")
        else:
            null_is_valid = "true" if kind in NULL_IS_VALID else "false"
            self.array_checks.append(f'{kind}_array_in({name}_, {name}, {length}, {null_is_valid}, "{name}")')
            if parameter.is_written:
                self.result(f"{kind}_array_forget({name}, {name}_, {length});", self.found)
        return f"{name} ? {name}_ : NULL" if parameter.unchecked else f"{name}_"

    def status_array(self, parameter: Parameter) -> str:
        name = parameter.name
        length = self.scratch(
            "struct status", parameter, f"is_ignored({name}) ? 0 : {self.length_of(parameter)}"
        )
        filled = f"smaller(*outcount, {length})" if parameter.length == ("outcount",) else length
        self.result(
            f"statuses_out({name}, {name}_, {filled});", "(!code || code == TN_ERR_IN_STATUS)", self.found
        )
        return f"statuses_clear({name}, {name}_, {length})"

    def statements(self, has_body: bool) -> list[str]:
        function = self.function
        finish = f'finish({scope_of(function)}, "{function.name}", code)'
        checks = [*self.handle_checks, *self.value_checks, *self.buffer_checks]
        refuse = finish
        if function.is_tool:
            finish, refuse = "error_out(code)", "MPI_T_ERR_INVALID"
        elif "anytime" not in function.marks:
            checks.insert(0, "check_active()")
        if not has_body:
            checks.append("refuse_missing()")
            refuse = finish
        lines = [f'ENTER("{function.name}");', *self.setup, f"int code = {' ?: '.join(checks) or '0'};"]
        lines += [f"if (unlikely(code)) return {refuse};", *self.arrays]
        if self.array_checks:
            lines.append(f"code = {' ?: '.join(self.array_checks)};")
            lines.append(f"if (unlikely(code)) {{ {' '.join(self.cleanup)} return {refuse}; }}")
        call = body_call(function, self.arguments) if has_body else f"NO_BODY({', '.join(self.arguments)})"
        return [
            *lines,
            f"code = {call};",
            *self.results,
            *self.cleanup,
            f"return {finish};",
        ]


def entry_definition(abi: str, function: Function, head: str, *, has_body: bool) -> list[str]:
    return c_function(head, Entry(abi, function).statements(has_body))


def entries_source(abi: str, functions: Iterable[Function], bodies: set[str], *, hot: bool) -> str:
    lines = ["#define INLINE_CONVERSIONS"] if hot else []
    lines.append('#include "front/entry.h"')
    for function in functions:
        lines += entry_definition(abi, function, c_prototype(function, "P"), has_body=function.body in bodies)
        lines.append(f"PROFILED({function.name});")
        if hot and not function.large:
            lines.append(f"OWN_ENTRY({function.name});")
        if abi == "ompi" and "mpix" in function.marks and not function.large:
            lines += [f"SYNONYM({prefix}MPIX_{function.base}, P{function.name});" for prefix in ("", "P")]
    return c_file(lines)
