! The sweep's program when the calls come from Fortran. It uses mpif.h, since a peer's modules can be read only
! by the compiler that made them.

! A `foreign_loop` of sweep.h.
subroutine repeat_in_fortran(number, iterations, out, in, count) bind(c)
  use iso_c_binding, only: c_int, c_int8_t
  implicit none
  include 'mpif.h'
  integer(c_int), value :: number, iterations, count
  integer(c_int8_t) :: out(*), in(*)
  integer :: rank, ranks, root, i, error

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do i = 0, iterations - 1
    root = mod(i, 2) * (ranks - 1)
    select case (number)
    case (0)
      if (rank == root) call MPI_Send(out, count, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, error)
      if (rank /= root) call MPI_Recv(in, count, MPI_BYTE, root, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    case (1)
      call MPI_Sendrecv(out, count, MPI_BYTE, modulo(rank + 1, ranks), 0, in, count, MPI_BYTE, &
                        modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    case (2)
      call MPI_Barrier(MPI_COMM_WORLD, error)
    case (3)
      if (rank == root) call MPI_Bcast(out, count, MPI_BYTE, root, MPI_COMM_WORLD, error)
      if (rank /= root) call MPI_Bcast(in, count, MPI_BYTE, root, MPI_COMM_WORLD, error)
    case (4)
      call MPI_Allreduce(out, in, count, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    case (5)
      call MPI_Alltoall(out, count, MPI_BYTE, in, count, MPI_BYTE, MPI_COMM_WORLD, error)
    end select
  end do
end subroutine

program sweep
  use iso_c_binding, only: c_funloc, c_funptr, c_int, c_int8_t
  implicit none
  interface
    subroutine serve(loop) bind(c)
      import :: c_funptr
      type(c_funptr), value :: loop
    end subroutine
    subroutine repeat_in_fortran(number, iterations, out, in, count) bind(c)
      import :: c_int, c_int8_t
      integer(c_int), value :: number, iterations, count
      integer(c_int8_t) :: out(*), in(*)
    end subroutine
  end interface
  integer :: error

  call MPI_Init(error)
  call serve(c_funloc(repeat_in_fortran))
  call MPI_Finalize(error)
end program
