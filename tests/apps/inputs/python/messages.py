"""Pickled and buffer messages, a Python reduction, a window and a file through mpi4py."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
right, left = (rank + 1) % size, (rank - 1) % size
mine = numpy.sin(numpy.arange(100_000) + rank)
results = [sum(world.sendrecv({"values": mine}, right, source=left)["values"])]

total = numpy.empty_like(mine)
world.Iallreduce(mine, total).Wait()
results += [total.sum(), world.scan(rank + 1), world.allreduce(rank + 2, op=lambda a, b: a * b)]

dealt = numpy.empty_like(mine)
world.Alltoall(mine, dealt)
results.append(dealt @ mine)

window = MPI.Win.Create(total, comm=world)
window.Fence()
window.Accumulate(mine, right)
window.Fence()
window.Free()
results.append(total.sum())

file = MPI.File.Open(world, "values", MPI.MODE_CREATE | MPI.MODE_RDWR)
strided = MPI.DOUBLE.Create_vector(1000, 100, 100 * size).Commit()
file.Set_view(800 * rank, MPI.DOUBLE, strided)
file.Write_all(mine)
file.Close()
strided.Free()
world.Barrier()
results.append(numpy.fromfile("values")[rank::7].sum())

for row in world.gather(results) or []:
    print("result", *row)
