"""A Poisson problem through PETSc's own multigrid, hypre, and the direct solvers MUMPS and SuperLU_DIST."""

from petsc4py import PETSc

grid = PETSc.DMDA().create([40, 40], stencil_width=1)
matrix = grid.createMat()
(left, right), (bottom, top) = grid.getRanges()
row, column = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
for x in range(left, right):
    for y in range(bottom, top):
        row.index = (x, y)
        for column.index in (x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if column.i in range(40) and column.j in range(40):
                matrix.setValueStencil(row, column, 4 if column.index == row.index else -1)
matrix.assemble()
solution, load = matrix.createVecs()
load.set(1)

for method, package in ("gamg", None), ("hypre", None), ("lu", "mumps"), ("lu", "superlu_dist"):
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-12)
    solver.getPC().setType(method)
    if package:
        solver.getPC().setFactorSolverType(package)
    solver.solve(load, solution)
    PETSc.Sys.Print("result", solution.norm(), solution.sum())
