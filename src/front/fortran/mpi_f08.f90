! The mpi_f08 module: its special variables and callbacks here, and its handles and procedures generated.
module mpi_f08
    use, intrinsic :: iso_c_binding, only: c_char, c_int, c_ptr
    use tern_mpi_shared
    implicit none
    private :: c_char, c_int, c_ptr

    logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .true., MPI_ASYNC_PROTECTS_NONBLOCKING = .true.

    integer(c_int), target, bind(C, name='tern_f08_bottom') :: MPI_BOTTOM
    integer(c_int), target, bind(C, name='tern_f08_in_place') :: MPI_IN_PLACE
    integer(c_int), target, bind(C, name='tern_f08_buffer_automatic') :: MPI_BUFFER_AUTOMATIC
    integer(c_int), target, bind(C, name='tern_f08_errcodes_ignore') :: MPI_ERRCODES_IGNORE(1)
    integer(c_int), target, bind(C, name='tern_f08_unweighted') :: MPI_UNWEIGHTED(1)
    integer(c_int), target, bind(C, name='tern_f08_weights_empty') :: MPI_WEIGHTS_EMPTY(1)
    type(MPI_Status), target, bind(C, name='tern_f08_status_ignore') :: MPI_STATUS_IGNORE
    type(MPI_Status), target, bind(C, name='tern_f08_statuses_ignore') :: MPI_STATUSES_IGNORE(1)
    character(kind=c_char), target, bind(C, name='tern_f08_argv_null') :: MPI_ARGV_NULL(1)
    character(kind=c_char), target, bind(C, name='tern_f08_argvs_null') :: MPI_ARGVS_NULL(1, 1)

    abstract interface
        subroutine MPI_User_function(invec, inoutvec, len, datatype)
            import
            type(c_ptr), value :: invec, inoutvec
            integer :: len
            type(MPI_Datatype) :: datatype
        end subroutine

        subroutine MPI_User_function_c(invec, inoutvec, len, datatype)
            import
            type(c_ptr), value :: invec, inoutvec
            integer(MPI_COUNT_KIND) :: len
            type(MPI_Datatype) :: datatype
        end subroutine

        subroutine MPI_Comm_copy_attr_function(owner, keyval, extra_state, value_in, value_out, flag, ierror)
            import
            type(MPI_Comm) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: extra_state, value_in, value_out
            logical :: flag
        end subroutine

        subroutine MPI_Comm_delete_attr_function(owner, keyval, attribute_val, extra_state, ierror)
            import
            type(MPI_Comm) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
        end subroutine

        subroutine MPI_Type_copy_attr_function(owner, keyval, extra_state, value_in, value_out, flag, ierror)
            import
            type(MPI_Datatype) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: extra_state, value_in, value_out
            logical :: flag
        end subroutine

        subroutine MPI_Type_delete_attr_function(owner, keyval, attribute_val, extra_state, ierror)
            import
            type(MPI_Datatype) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
        end subroutine

        subroutine MPI_Win_copy_attr_function(owner, keyval, extra_state, value_in, value_out, flag, ierror)
            import
            type(MPI_Win) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: extra_state, value_in, value_out
            logical :: flag
        end subroutine

        subroutine MPI_Win_delete_attr_function(owner, keyval, attribute_val, extra_state, ierror)
            import
            type(MPI_Win) :: owner
            integer :: keyval, ierror
            integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
        end subroutine

        subroutine MPI_Comm_errhandler_function(comm, error_code)
            import
            type(MPI_Comm) :: comm
            integer :: error_code
        end subroutine

        subroutine MPI_Win_errhandler_function(win, error_code)
            import
            type(MPI_Win) :: win
            integer :: error_code
        end subroutine

        subroutine MPI_File_errhandler_function(file, error_code)
            import
            type(MPI_File) :: file
            integer :: error_code
        end subroutine

        subroutine MPI_Session_errhandler_function(session, error_code)
            import
            type(MPI_Session) :: session
            integer :: error_code
        end subroutine

        subroutine MPI_Grequest_query_function(extra_state, status, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            type(MPI_Status) :: status
            integer :: ierror
        end subroutine

        subroutine MPI_Grequest_free_function(extra_state, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            integer :: ierror
        end subroutine

        subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            logical :: complete
            integer :: ierror
        end subroutine

        subroutine MPI_Datarep_extent_function(datatype, extent, extra_state, ierror)
            import
            type(MPI_Datatype) :: datatype
            integer(MPI_ADDRESS_KIND) :: extent, extra_state
            integer :: ierror
        end subroutine

        subroutine MPI_Datarep_conversion_function(userbuf, datatype, count, filebuf, position, extra_state, &
                                                   ierror)
            import
            type(c_ptr), value :: userbuf, filebuf
            type(MPI_Datatype) :: datatype
            integer :: count
            integer(MPI_OFFSET_KIND) :: position
            integer(MPI_ADDRESS_KIND) :: extra_state
            integer :: ierror
        end subroutine

        subroutine MPI_Datarep_conversion_function_c(userbuf, datatype, count, filebuf, position, extra_state, &
                                                   ierror)
            import
            type(c_ptr), value :: userbuf, filebuf
            type(MPI_Datatype) :: datatype
            integer(MPI_COUNT_KIND) :: count
            integer(MPI_OFFSET_KIND) :: position
            integer(MPI_ADDRESS_KIND) :: extra_state
            integer :: ierror
        end subroutine
    end interface

    procedure(MPI_Comm_copy_attr_function) :: MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN
    procedure(MPI_Comm_delete_attr_function) :: MPI_COMM_NULL_DELETE_FN
    procedure(MPI_Type_copy_attr_function) :: MPI_TYPE_NULL_COPY_FN, MPI_TYPE_DUP_FN
    procedure(MPI_Type_delete_attr_function) :: MPI_TYPE_NULL_DELETE_FN
    procedure(MPI_Win_copy_attr_function) :: MPI_WIN_NULL_COPY_FN, MPI_WIN_DUP_FN
    procedure(MPI_Win_delete_attr_function) :: MPI_WIN_NULL_DELETE_FN
    procedure(MPI_Datarep_conversion_function) :: MPI_CONVERSION_FN_NULL
    procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C

    interface MPI_F_sync_reg
        subroutine MPI_F_sync_reg_f08ts(buf)
            type(*), dimension(..), asynchronous :: buf
        end subroutine
    end interface

    include 'mpi_f08.inc'
end module
