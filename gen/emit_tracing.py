"""Emits a wrapper for each body, which entries call while the profile or the trace is on. A wrapper tells
src/tool/trace/ when the call begins and ends, and what it sent, received, started or completed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from functions import Function, read_functions
from kinds import Shape
from signatures import body_prototype
from text import c_file, c_function

# These decide whether anything is recorded, so their wrappers always run. True if they make the world.
STARTS = {"Init": "true", "Init_thread": "true", "Session_init": "false"}
ENDS = ("Finalize", "Session_finalize")

SENT, RECEIVED = "bytes_of(sendcount, sendtype)", "bytes_of(recvcount, recvtype)"
PEERS, NEIGHBOURS = "comm->peer_count", "comm->topology->destination_count"
# The bytes that are a rank's own share of a collective, whichever of its arguments matter.
SHARES = {
    "barrier": "0",
    "gather": f"sendbuf == TN_IN_PLACE ? {RECEIVED} : {SENT}",
    "gatherv": f"sendbuf == TN_IN_PLACE ? bytes_of(counts_at(recvcounts, comm->rank), recvtype) : {SENT}",
    "scatter": f"recvbuf == TN_IN_PLACE ? {SENT} : {RECEIVED}",
    "scatterv": f"recvbuf == TN_IN_PLACE ? bytes_of(counts_at(sendcounts, comm->rank), sendtype)"
    f" : {RECEIVED}",
    "alltoall": f"{PEERS} * (sendbuf == TN_IN_PLACE ? {RECEIVED} : {SENT})",
    "alltoallv": f"sendbuf == TN_IN_PLACE ? bytes_of_all(recvcounts, {PEERS}, recvtype)"
    f" : bytes_of_all(sendcounts, {PEERS}, sendtype)",
    "alltoallw": f"sendbuf == TN_IN_PLACE ? bytes_of_mixed(recvcounts, {PEERS}, recvtypes)"
    f" : bytes_of_mixed(sendcounts, {PEERS}, sendtypes)",
    "reduce_scatter": "bytes_of_all(recvcounts, comm->size, datatype)",
    "reduce_scatter_block": "comm->size * bytes_of(recvcount, datatype)",
    "neighbor_allgather": SENT,
    "neighbor_allgatherv": SENT,
    "neighbor_alltoall": f"{NEIGHBOURS} * {SENT}",
    "neighbor_alltoallv": f"bytes_of_all(sendcounts, {NEIGHBOURS}, sendtype)",
    "neighbor_alltoallw": f"bytes_of_mixed(sendcounts, {NEIGHBOURS}, sendtypes)",
}
SHARES |= {"allgather": SHARES["gather"], "allgatherv": SHARES["gatherv"]}
SHARES |= dict.fromkeys(("bcast", "reduce", "allreduce", "scan", "exscan"), "bytes_of(count, datatype)")


@dataclass
class Wrapper:
    """The statements around the call of a body."""

    before: list[str] = field(default_factory=list)
    on_success: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    operation: str = ""  # that the call does, or that its request stands for


def buffer_bytes(function: Function) -> str:
    """The size of the function's first buffer, by the table's rule."""
    first = next(each for each in function.parameters if each.kind.shape is Shape.BUFFER)
    count, datatype, *factors = first.length
    return f"bytes_of({' * '.join([count, *factors])}, {datatype})"


def tag_of(function: Function, side: str) -> str:
    return f"{side}tag" if function.find(f"{side}tag") else "tag"


def point_to_point(function: Function) -> Wrapper:
    wrapper = Wrapper()
    blocks = not function.find("request")
    if function.find("dest"):
        size = buffer_bytes(function)
        role = f"standard_send_role({size})"
        if re.match(r"i?ssend", function.base.lower()):
            role = "TRACE_SEND_SYNCHRONOUS"
        wrapper.before.append(
            f"struct operation send = operation_on(comm, {role}, dest, {tag_of(function, 'send')}, {size});"
        )
        if function.find("source"):
            wrapper.on_success.append("trace_did(tracer, send);")
        else:
            wrapper.operation = "send"
            wrapper.before += ["trace_aim(tracer, send);"] if blocks else []
    if function.find("source"):
        receive = f"operation_on(comm, TRACE_RECEIVE, source, {tag_of(function, 'recv')}, 0)"
        if not blocks:
            wrapper.operation = receive
            return wrapper
        wrapper.before.append(f"trace_aim(tracer, {receive});")
        # A matched probe takes its message out of the queue, so it counts as the receive.
        if function.base not in ("Probe", "Iprobe"):
            wrapper.before.append("status = STATUS_OR_OWN(status);")
            taken = "(!code || code == TN_ERR_TRUNCATE)" + (" && *flag" if function.find("flag") else "")
            wrapper.after.append(f"if ({taken}) trace_did(tracer, operation_received(comm, status));")
    return wrapper


def collective(function: Function) -> Wrapper:
    name = function.base.lower().removesuffix("_init")
    share = SHARES[name if name in SHARES else name.removeprefix("i")]
    root = "TN_ANY_SOURCE"
    if function.find("root"):
        root = "root"
        # In the root's group of an inter-communicator, only a broadcast's root has a share.
        share = f"{'root == TN_PROC_NULL' if 'bcast' in name else 'root < 0'} ? 0 : ({share})"
    return Wrapper(
        before=[f"trace_aim(tracer, operation_on(comm, TRACE_COLLECTIVE, {root}, 0, 0));"],
        operation=f"operation_on(comm, TRACE_COLLECTIVE, {root}, 0, {share})",
    )


def one_sided(function: Function) -> Wrapper:
    if function.base == "Win_fence":
        return Wrapper(operation="operation_on(win->comm, TRACE_COLLECTIVE, TN_ANY_SOURCE, 0, 0)")
    if not function.find("target_rank"):
        return Wrapper()
    role = "TRACE_GET" if function.base in ("Get", "Rget") else "TRACE_PUT"
    size = "target_count, target_datatype" if function.find("target_count") else "1, datatype"
    return Wrapper(operation=f"operation_on(win->comm, {role}, target_rank, 0, bytes_of({size}))")


def file_access(function: Function) -> Wrapper:
    if not function.find("count"):
        return Wrapper()
    return Wrapper(operation=f"operation_of_data({buffer_bytes(function)})")


def requests(function: Function) -> Wrapper:
    length = next((name for name in ("count", "incount") if function.find(name)), "1")
    given = "request" if length == "1" else "array_of_requests"
    if function.base.startswith("Start"):
        return Wrapper(on_success=[f"trace_started(tracer, {given}, {length});"])
    if not re.fullmatch(r"(Wait|Test)(any|all|some)?", function.base):
        return Wrapper()
    statuses, room = ("status", "1") if function.find("status") else ("array_of_statuses", length)
    completed = "*outcount" if function.find("outcount") else room
    if function.find("flag"):
        completed = f"(*flag ? {completed} : 0)"
    indices = next((name for name in ("index", "array_of_indices") if function.find(name)), "NULL")
    ended = "!code || code == TN_ERR_IN_STATUS || code == TN_ERR_TRUNCATE"
    return Wrapper(
        before=[
            "struct awaited awaited;",
            f"trace_await(tracer, &awaited, {given}, {length}, {statuses}, {room});",
            f"{statuses} = awaited.statuses;",
        ],
        after=[f"trace_conclude(tracer, &awaited, {ended} ? {completed} : 0, {indices});"],
    )


CHAPTERS = {
    "point_to_point": point_to_point,
    "collectives": collective,
    "one_sided": one_sided,
    "files": file_access,
    "requests": requests,
}


def empty_poll_test(function: Function) -> str:
    if function.base in ("Testsome", "Request_get_status_some"):
        return "*outcount == 0"
    polls = r"Test(any|all)?|Im?probe|Request_get_status.*|Win_test|Parrived"
    return "!*flag" if re.fullmatch(polls, function.base) else ""


def describe(function: Function) -> Wrapper:
    wrapper = CHAPTERS[function.chapter](function) if function.chapter in CHAPTERS else Wrapper()
    request = function.find("request")
    if request and request.direction == "out":
        operation = wrapper.operation or "(struct operation){.peer = TRACE_NO_PEER}"
        tell = "trace_planned(" if function.base.endswith("_init") else "trace_posted(tracer, "
        wrapper.on_success.append(f"{tell}*request, {operation});")
    elif wrapper.operation:
        wrapper.on_success.append(f"trace_did(tracer, {wrapper.operation});")
    if test := empty_poll_test(function):
        wrapper.on_success.append(f"if ({test}) trace_found_nothing(tracer);")
    if function.base == "Comm_set_name":
        wrapper.on_success.append("trace_describe_comm(comm);")
    return wrapper


def statements(function: Function) -> list[str]:
    names = [each.name for each in function.body_parameters] + ["large"] * ("records_form" in function.marks)
    call = f"int code = {function.body}({', '.join(names)});"
    name = f'static const char function[] = "{function.name}";'
    if function.base in STARTS:
        start = f"trace_after_start(function, {STARTS[function.base]})"
        return [name, "trace_before_start();", call, f"return code ? code : {start};"]
    wrapper = describe(function)
    form = "_inline" if "hot" in function.marks else ""
    return [
        name,
        f"struct tracer *tracer = trace_enter{form}(function);",
        *wrapper.before,
        call,
        *([f"if (likely(!code)) {{ {' '.join(wrapper.on_success)} }}"] if wrapper.on_success else []),
        *wrapper.after,
        f"trace_leave{form}(tracer);",
        *(["trace_after_end();"] if function.base in ENDS else []),
        "return code;",
    ]


def body_call(function: Function, arguments: list[str]) -> str:
    """How an entry calls its body."""
    if function.is_tool:
        return f"{function.body}({', '.join(arguments)})"
    if function.base in STARTS:
        return f"traced_{function.body}({', '.join(arguments)})"
    return f"CALL_BODY({function.body}, {', '.join(arguments)})"


def wrapped(bodies: set[str]) -> list[Function]:
    own = (each for each in read_functions() if not {"manual", "body"} & set(each.marks))
    return [each for each in own if each.body in bodies and not each.is_tool]


def prototype(function: Function) -> str:
    return body_prototype(function).replace("int ", "int traced_", 1)


def wrappers_header(bodies: set[str]) -> str:
    prototypes = [f"{prototype(each)};" for each in wrapped(bodies)]
    return c_file(["#pragma once", "", '#include "api/bodies.h"', "", *prototypes])


def wrappers_source(bodies: set[str]) -> str:
    lines = ['#include "api/traced.h"', '#include "tool/trace/operations.h"']
    for function in wrapped(bodies):
        lines += c_function(prototype(function), statements(function))
    return c_file(lines)
