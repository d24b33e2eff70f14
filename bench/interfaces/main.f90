! Times an 8-byte message from C, mpif.h and mpi_f08: between two ranks, or from one rank to itself.
! The languages take turns every few microseconds, so all meet the same distance between the cores.

subroutine round_trips_in_mpif(rank, partner, count)
  implicit none
  include 'mpif.h'
  include 'loop.inc'
end subroutine

subroutine round_trips_in_f08(rank, partner, count)
  use mpi_f08
  implicit none
  include 'loop.inc'
end subroutine

program interfaces
  use mpi_f08
  implicit none
  interface
    subroutine round_trips_in_c(rank, partner, count) bind(c)
      use iso_c_binding, only: c_int
      integer(c_int), value :: rank, partner, count
    end subroutine
  end interface
  integer, parameter :: turns = 201, trips = 200
  character(7), parameter :: names(3) = ['C      ', 'mpif.h ', 'mpi_f08']
  double precision :: seconds(turns, 3), start
  integer :: rank, ranks, turn, language

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks > 2) error stop 'run this on one rank or two'
  do turn = 1, turns
    do language = 1, 3
      start = MPI_Wtime()
      if (language == 1) call round_trips_in_c(rank, ranks - 1 - rank, trips)
      if (language == 2) call round_trips_in_mpif(rank, ranks - 1 - rank, trips)
      if (language == 3) call round_trips_in_f08(rank, ranks - 1 - rank, trips)
      seconds(turn, language) = (MPI_Wtime() - start) / (trips * ranks)
    end do
  end do
  if (rank == 0) print '(3(a, f7.1, " ns   "))', (names(language), 1d9 * median(seconds(:, language)), language = 1, 3)
  call MPI_Finalize()

contains

  double precision function median(values)
    double precision, intent(in) :: values(:)
    integer :: i
    median = minval(values, [(2 * count(values <= values(i)) > size(values), i = 1, size(values))])
  end function
end program
