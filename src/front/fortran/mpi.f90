! The mpi module: what mpif.h has, and an interface for each procedure.
module mpi
    use, intrinsic :: iso_c_binding, only: c_ptr
    use tern_mpi_shared
    implicit none
    private :: c_ptr

    include 'mpi.inc'

    interface
        subroutine MPI_F_sync_reg(buf)
            !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
            type(*) :: buf(*)
        end subroutine
    end interface
end module
