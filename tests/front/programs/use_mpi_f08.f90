! The mpi_f08 module: typed handles, optional errors, callbacks, pointers, and, where the module has them,
! array sections in nonblocking calls and large counts.
module checks
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    integer :: rank
contains
    subroutine add(invec, inoutvec, len, datatype)
        type(c_ptr), value :: invec, inoutvec
        integer :: len
        type(MPI_Datatype) :: datatype
        integer, pointer :: in(:), inout(:)
        if (datatype /= MPI_INTEGER) stop 1
        call c_f_pointer(invec, in, [len])
        call c_f_pointer(inoutvec, inout, [len])
        inout = inout + in
    end subroutine

    subroutine check_basics()
        type(MPI_Op) :: op
        type(MPI_Status) :: status
        type(MPI_Win) :: win
        type(c_ptr) :: base
        integer, pointer :: cell
        integer :: values(6), count
        call MPI_Op_create(add, .true., op)
        values = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, values(1:6:2), 3, MPI_INTEGER, op, MPI_COMM_WORLD)
        if (any(values(1:6:2) /= 3) .or. any(values(2:6:2) /= rank + 1)) stop 2
        call MPI_Op_free(op)
        if (op /= MPI_OP_NULL) stop 3
        call MPI_Sendrecv(rank, 1, MPI_INTEGER, 1 - rank, 4, values, 6, MPI_INTEGER, MPI_ANY_SOURCE, 4, &
                          MPI_COMM_WORLD, status)
        call MPI_Get_count(status, MPI_INTEGER, count)
        if (count /= 1 .or. status%MPI_SOURCE /= 1 - rank) stop 4
        call MPI_Win_allocate(4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win)
        call c_f_pointer(base, cell)
        call MPI_Win_fence(0, win)
        call MPI_Put(rank, 1, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        if (cell /= 1 - rank) stop 5
        call MPI_Win_free(win)
    end subroutine

#ifdef SECTIONS
    ! Every count, so that a message ends in the middle of each dimension.
    subroutine check_sections()
        integer, asynchronous :: from(5, 4, 3), to(9, 8)
        integer :: expected(9, 8), flat(20), i, count
        type(MPI_Request) :: requests(2)
        from = reshape([(i, i=1, size(from))], shape(from))
        flat(1:16) = reshape(from(2:3, 4:1:-1, 1:3:2), [16])
        do count = 0, 16
            to = -1
            expected = -1
            expected(1:9:2, 2:8:2) = reshape(flat(1:count), [5, 4], pad=[-1])
            call MPI_Irecv(to(1:9:2, 2:8:2), 20, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
            call MPI_Isend(from(2:3, 4:1:-1, 1:3:2), count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
            if (any(to /= expected)) stop 6
        end do
    end subroutine

    ! No datatype can stand for these sections, so they are copied.
    subroutine check_copied_sections()
        integer, asynchronous :: from(2, 4), to(2, 4)
        integer :: round
        type(MPI_Request) :: request
        call MPI_Allreduce_init(from(1, :), to(2, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
        do round = 1, 2
            from = round + rank
            to = 0
            call MPI_Start(request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            if (any(to(1, :) /= 0) .or. any(to(2, :) /= 2 * round + 1)) stop 7
        end do
        call MPI_Request_free(request)
        call MPI_Isend(from(1, :), 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request)
        call MPI_Request_free(request)
        call MPI_Irecv(to(1, :), 2, MPI_2INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        if (any(to(1, :) /= 3 - rank) .or. any(to(2, :) /= 5)) stop 8
    end subroutine

    subroutine check_large_counts()
        type(MPI_Datatype) :: large
        integer(MPI_COUNT_KIND) :: bytes
        integer :: small_bytes
        call MPI_Type_contiguous(2_MPI_COUNT_KIND**33, MPI_INTEGER, large)
        call MPI_Type_size(large, bytes)
        call MPI_Type_size(large, small_bytes)
        if (bytes /= 2_MPI_COUNT_KIND**35 .or. small_bytes /= MPI_UNDEFINED) stop 9
        call MPI_Type_free(large)
    end subroutine
#endif
end module

program use_mpi_f08
    use checks
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call check_basics()
#ifdef SECTIONS
    call check_sections()
    call check_copied_sections()
    call check_large_counts()
#endif
    call MPI_Finalize()
end program
