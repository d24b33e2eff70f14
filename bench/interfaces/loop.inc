! The body of a routine that passes 8 bytes to and fro, or to itself.
integer, intent(in) :: rank, partner, count
double precision :: value
integer :: i, error

value = 0
do i = 1, count
  if (rank <= partner) call MPI_Send(value, 1, MPI_DOUBLE_PRECISION, partner, 0, MPI_COMM_WORLD, error)
  call MPI_Recv(value, 1, MPI_DOUBLE_PRECISION, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  if (rank > partner) call MPI_Send(value, 1, MPI_DOUBLE_PRECISION, partner, 0, MPI_COMM_WORLD, error)
end do
