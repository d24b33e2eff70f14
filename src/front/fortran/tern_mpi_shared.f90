! What the mpi and mpi_f08 modules both have: numbers, the handle and status types, and MPI_Sizeof.
module tern_mpi_shared
    use, intrinsic :: iso_c_binding, only: c_int
    implicit none
    private :: c_int

    type, bind(C) :: MPI_Status
        integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
        integer(c_int), private :: internal(5)
    end type

    include 'shared_declarations.inc'
contains
    include 'shared_procedures.inc'
end module
