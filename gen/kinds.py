"""The kinds of parameter that the function table may name, with their types in C and in a body."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from constants import HANDLE_FAMILIES


class Shape(Enum):
    """Kinds of one shape are converted alike."""

    INT = auto()  # an int in every form
    WIDE = auto()  # a count, address or offset: 64 bits in a body
    HANDLE = auto()
    STATUS = auto()
    BUFFER = auto()
    STRING = auto()
    CALLBACK = auto()
    ATTRIBUTE = auto()
    FIXED = auto()  # has the same C type in either direction


@dataclass(frozen=True)
class Kind:
    name: str
    shape: Shape
    c_type: str
    large_type: str = ""  # in a _c form, if that differs
    family: str = ""  # of the constants that it may hold, whose values depend on the ABI
    check: str = ""  # the function of src/front/checks.h that judges a value
    body_type: str = ""  # if the shape does not give it


ENUMERATIONS = (
    "amode", "assert", "bind", "combiner", "comparison", "darg", "distribution", "error", "keyval",
    "lock_type", "order", "pvar_class", "rank", "scope", "split_type", "thread_level", "topology",
    "typeclass", "verbosity", "whence",
)  # fmt: skip

TOOL_HANDLES = {
    "tool_enum": "MPI_T_enum",
    "cvar_handle": "MPI_T_cvar_handle",
    "pvar_handle": "MPI_T_pvar_handle",
    "pvar_session": "MPI_T_pvar_session",
    "event_registration": "MPI_T_event_registration",
    "event_instance": "MPI_T_event_instance",
}

_COPY = "int keyval, void *extra_state, void *value_in, void *value_out, int *flag"
_DELETE = "int keyval, void *value, void *extra_state"
_EVENT_END = "MPI_T_cb_safety cb_safety, void *user_data"
_REGISTRATION = "MPI_T_event_registration registration"

# Kind: the name of the function type, what it returns, and its parameters. COUNT is MPI_Count in a _c form.
CALLBACKS = {
    "reduction": ("MPI_User_function", "void", "void *in, void *inout, COUNT *len, MPI_Datatype *datatype"),
    "comm_copy": ("MPI_Comm_copy_attr_function", "int", f"MPI_Comm comm, {_COPY}"),
    "type_copy": ("MPI_Type_copy_attr_function", "int", f"MPI_Datatype datatype, {_COPY}"),
    "win_copy": ("MPI_Win_copy_attr_function", "int", f"MPI_Win win, {_COPY}"),
    "old_copy": ("MPI_Copy_function", "int", f"MPI_Comm comm, {_COPY}"),
    "comm_delete": ("MPI_Comm_delete_attr_function", "int", f"MPI_Comm comm, {_DELETE}"),
    "type_delete": ("MPI_Type_delete_attr_function", "int", f"MPI_Datatype datatype, {_DELETE}"),
    "win_delete": ("MPI_Win_delete_attr_function", "int", f"MPI_Win win, {_DELETE}"),
    "old_delete": ("MPI_Delete_function", "int", f"MPI_Comm comm, {_DELETE}"),
    "comm_handler": ("MPI_Comm_errhandler_function", "void", "MPI_Comm *comm, int *error_code, ..."),
    "win_handler": ("MPI_Win_errhandler_function", "void", "MPI_Win *win, int *error_code, ..."),
    "file_handler": ("MPI_File_errhandler_function", "void", "MPI_File *file, int *error_code, ..."),
    "session_handler": (
        "MPI_Session_errhandler_function",
        "void",
        "MPI_Session *session, int *error_code, ...",
    ),
    "grequest_query": ("MPI_Grequest_query_function", "int", "void *extra_state, MPI_Status *status"),
    "grequest_free": ("MPI_Grequest_free_function", "int", "void *extra_state"),
    "grequest_cancel": ("MPI_Grequest_cancel_function", "int", "void *extra_state, int complete"),
    "conversion": (
        "MPI_Datarep_conversion_function",
        "int",
        "void *userbuf, MPI_Datatype datatype, COUNT count, void *filebuf, MPI_Offset position, "
        "void *extra_state",
    ),
    "file_extent": (
        "MPI_Datarep_extent_function",
        "int",
        "MPI_Datatype datatype, MPI_Aint *extent, void *extra_state",
    ),
    "event_callback": (
        "MPI_T_event_cb_function",
        "void",
        f"MPI_T_event_instance instance, {_REGISTRATION}, {_EVENT_END}",
    ),
    "event_free": ("MPI_T_event_free_cb_function", "void", f"{_REGISTRATION}, {_EVENT_END}"),
    "event_dropped": (
        "MPI_T_event_dropped_cb_function",
        "void",
        f"MPI_Count count, {_REGISTRATION}, int source_index, {_EVENT_END}",
    ),
}

_KINDS = [
    Kind("int", Shape.INT, "int"),
    Kind("flag", Shape.INT, "int"),  # LOGICAL in Fortran
    Kind("index", Shape.INT, "int"),  # counts from 1 in Fortran
    Kind("length", Shape.INT, "int", check="check_count"),
    Kind("string_length", Shape.INT, "int"),  # of the string before it
    Kind("capacity", Shape.INT, "int"),  # of a string, counting the terminator in C but not in Fortran
    Kind("argument_count", Shape.INT, "int"),
    Kind("weight", Shape.INT, "int"),  # an array that may be MPI_UNWEIGHTED or MPI_WEIGHTS_EMPTY
    Kind("contents", Shape.INT, "int"),  # the integers that a datatype was made from
    Kind("spawn_code", Shape.INT, "int", body_type="struct spawn_codes {}"),
    Kind("destination", Shape.INT, "int", family="rank", check="check_destination"),
    Kind("source", Shape.INT, "int", family="rank", check="check_source"),
    Kind("root", Shape.INT, "int", family="rank", check="check_root"),
    Kind("tag", Shape.INT, "int", check="check_tag"),
    Kind("match_tag", Shape.INT, "int", family="tag", check="check_match_tag"),
    Kind("cb_safety", Shape.INT, "MPI_T_cb_safety", family="cb_safety"),
    Kind("source_order", Shape.INT, "MPI_T_source_order", family="source_order"),
    *(Kind(name, Shape.INT, "int", family=name) for name in ENUMERATIONS),
    Kind("count", Shape.WIDE, "int", "MPI_Count", check="check_count"),
    Kind("stride", Shape.WIDE, "int", "MPI_Count"),
    Kind("displacement", Shape.WIDE, "int", "MPI_Aint"),
    Kind("span", Shape.WIDE, "MPI_Aint", "MPI_Count"),
    Kind("aint", Shape.WIDE, "MPI_Aint"),
    Kind("offset", Shape.WIDE, "MPI_Offset"),
    Kind("view_start", Shape.WIDE, "MPI_Offset", family="displacement"),
    Kind("large_count", Shape.WIDE, "MPI_Count"),
    *(Kind(name, Shape.HANDLE, f"MPI_{name.title()}") for name in HANDLE_FAMILIES),
    *(Kind(name, Shape.HANDLE, c_type) for name, c_type in TOOL_HANDLES.items()),
    Kind("status", Shape.STATUS, "MPI_Status"),
    Kind("f_status", Shape.STATUS, "MPI_Fint"),
    Kind("f08_status", Shape.STATUS, "MPI_F08_status"),
    Kind("buffer", Shape.BUFFER, "void"),
    Kind("value", Shape.BUFFER, "void"),  # of a tool variable
    Kind("string", Shape.STRING, "char"),
    *(
        Kind(name, Shape.CALLBACK, c_type, f"{c_type}_c" if "COUNT" in parameters else "")
        for name, (c_type, _, parameters) in CALLBACKS.items()
    ),
    Kind("attribute", Shape.ATTRIBUTE, "void *"),
    Kind("old_attribute", Shape.ATTRIBUTE, "void *"),
    Kind("state", Shape.FIXED, "void *{}"),
    Kind("old_state", Shape.FIXED, "void *{}"),
    Kind("address", Shape.FIXED, "void *{}"),  # where the call stores a pointer
    Kind("detached", Shape.FIXED, "void *{}"),  # the same, and the pointer may be MPI_BUFFER_AUTOMATIC
    Kind("boolean", Shape.FIXED, "void *{}"),  # a LOGICAL of any size
    Kind("bound_object", Shape.FIXED, "void *{}", body_type="struct bound_object {}"),
    Kind("range", Shape.FIXED, "int {}[][3]"),
    Kind("argc", Shape.FIXED, "int *{}"),
    Kind("argv", Shape.FIXED, "char ***{}"),
    Kind("arguments", Shape.FIXED, "char *{}[]"),
    Kind("strings", Shape.FIXED, "char *{}[]"),
    Kind("string_lists", Shape.FIXED, "char **{}[]"),
    Kind("varargs", Shape.FIXED, "..."),
    Kind("double", Shape.FIXED, "double"),
]

KINDS = {kind.name: kind for kind in _KINDS}
