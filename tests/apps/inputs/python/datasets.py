"""Ranks write one HDF5 file together, and rank 0 reads it back without MPI."""

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
SIDE = 240
values = numpy.sin(numpy.arange(SIDE * SIDE).reshape(SIDE, SIDE))
rows = slice(rank * SIDE // size, (rank + 1) * SIDE // size)

with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    file.create_dataset("independent", values.shape, "f8")[rows] = values[rows]
    for name, layout in (
        ("columns", {}),
        ("chunks", {"chunks": (50, 50)}),
        ("packed", {"compression": "gzip"}),
    ):
        dataset = file.create_dataset(name, values.shape, "f8", **layout)
        with dataset.collective:
            dataset[:, rank::size] = values[:, rank::size]
    file.atomic = True
    file.create_dataset("atomic", values.shape, "f8")[:, rows] = values[:, rows]

world.Barrier()
if rank == 0:
    with h5py.File("data.h5", "r") as file:
        for dataset in file.values():
            assert (dataset[...] == values).all(), dataset.name
            print("result", dataset[...].sum())
