"""in_python.py LIBRARY: the sweep's program when the calls come from mpi4py. LIBRARY is its part in C."""

import ctypes
import sys

# Loaded first, it decides which Open MPI mpi4py finds.
server = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)

from mpi4py import MPI  # noqa: E402

WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.rank, WORLD.size
SEND, SENDRECV, BARRIER, BCAST, ALLREDUCE, ALLTOALL = range(6)


def repeat(number: int, iterations: int, out_address: int, in_address: int, count: int) -> None:
    """A `foreign_loop` of sweep.h."""
    size = count * {ALLREDUCE: 8, ALLTOALL: RANKS}.get(number, 1)
    datatype = MPI.DOUBLE if number == ALLREDUCE else MPI.BYTE
    out, into = ([MPI.memory.fromaddress(address, size), datatype] for address in (out_address, in_address))
    for turn in range(iterations):
        root = turn % 2 * (RANKS - 1)
        if number == SEND and root == RANK:
            WORLD.Send(out, 1 - RANK)
        elif number == SEND:
            WORLD.Recv(into, root)
        elif number == SENDRECV:
            WORLD.Sendrecv(out, (RANK + 1) % RANKS, 0, into, (RANK - 1) % RANKS)
        elif number == BARRIER:
            WORLD.Barrier()
        elif number == BCAST:
            WORLD.Bcast(out if root == RANK else into, root)
        elif number == ALLREDUCE:
            WORLD.Allreduce(out, into)
        else:
            WORLD.Alltoall(out, into)


integer, pointer = ctypes.c_int, ctypes.c_void_p
server.serve(ctypes.CFUNCTYPE(None, integer, integer, pointer, pointer, integer)(repeat))
