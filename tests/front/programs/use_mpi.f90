! The mpi module: callbacks, attributes, arrays of handles, MPI_BOTTOM and MPI_Sizeof.
program use_mpi
    use mpi
    implicit none
    integer :: ierror, rank, op, keyval, copy, handler, absolute, bytes, handled
    integer :: sent(2), received(2), types(2)
    integer, volatile :: value
    integer(MPI_ADDRESS_KIND) :: attribute, address(1)
    logical :: flag
    common /errors/ handled
    external :: multiply, add_state, note_error

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Op_create(multiply, .true., op, ierror)
    sent = [rank + 2, 5]
    call MPI_Allreduce(sent, received, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    if (any(received /= [6, 25])) stop 1
    call MPI_Op_free(op, ierror)

    types = MPI_INTEGER
    call MPI_Alltoallw(sent, [1, 1], [0, 0], types, received, [1, 1], [4, 0], types, MPI_COMM_WORLD, ierror)
    if (any(received /= [3, 2])) stop 2

    value = 10 + rank
    call MPI_Get_address(value, address(1), ierror)
    call MPI_Type_create_struct(1, [1], address, types, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
    if (value /= 11) stop 3
    call MPI_Type_free(absolute, ierror)

    call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN, keyval, 2_MPI_ADDRESS_KIND**40, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, 5_MPI_ADDRESS_KIND, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Comm_get_attr(copy, keyval, attribute, flag, ierror)
    if (.not. flag .or. attribute /= 2_MPI_ADDRESS_KIND**40 + 5) stop 4
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, attribute, flag, ierror)
    if (.not. flag .or. attribute /= MPI_ANY_SOURCE) stop 5

    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(copy, handler, ierror)
    call MPI_Send(sent, 1, MPI_INTEGER, 2, 0, copy, ierror)
    if (ierror /= MPI_ERR_RANK .or. handled /= copy + MPI_ERR_RANK) stop 6
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Comm_free(copy, ierror)

    call MPI_Sizeof(1.0d0, bytes, ierror)
    if (bytes /= 8) stop 7
    call MPI_Finalize(ierror)
end program

subroutine multiply(in, inout, count, datatype)
    use mpi
    integer :: count, datatype, in(count), inout(count)
    if (datatype /= MPI_INTEGER) stop 8
    inout = inout * in
end subroutine

subroutine add_state(comm, keyval, state, value, copy, flag, ierror)
    use mpi
    integer :: comm, keyval, ierror
    integer(MPI_ADDRESS_KIND) :: state, value, copy
    logical :: flag
    copy = value + state
    flag = comm == MPI_COMM_WORLD
    ierror = MPI_SUCCESS
end subroutine

subroutine note_error(comm, code)
    integer :: comm, code, handled
    common /errors/ handled
    handled = comm + code
end subroutine
