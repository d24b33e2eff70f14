/* What MPICH's library exports beside the standard's functions. */
#include "front/callers.h"
#include "front/peers/extensions.h"

/* These three are variables in MPICH's header, and hold the values that api/constants/mpich.txt gives. */
EXPORTED int *const unweighted __asm__("MPI_UNWEIGHTED") = MPI_UNWEIGHTED;
EXPORTED int *const weights_empty __asm__("MPI_WEIGHTS_EMPTY") = MPI_WEIGHTS_EMPTY;
EXPORTED const MPI_T_pvar_handle all_handles __asm__("MPI_T_PVAR_ALL_HANDLES") = MPI_T_PVAR_ALL_HANDLES;

static int duplicate(MPI_Comm owner, int keyval, void *extra, void *value, void *copy, int *copied)
{
    return duplicate_attribute(owner, keyval, extra, value, copy, copied);
}
SYNONYM(MPIR_Dup_fn, duplicate);

static int query_gpu(UNUSED int type, int *is_supported)
{
    *is_supported = false;
    return MPI_SUCCESS;
}
SYNONYM(MPIX_GPU_query_support, query_gpu);
SYNONYM(PMPIX_GPU_query_support, query_gpu);

ANSWERS_NO(MPIX_Query_hip_support);
ANSWERS_NO(MPIX_Query_ze_support);

UNSUPPORTED(MPIX_Allreduce_enqueue);
UNSUPPORTED(MPIX_Allreduce_enqueue_c);
UNSUPPORTED(MPIX_Async_get_state);
UNSUPPORTED(MPIX_Async_spawn);
UNSUPPORTED(MPIX_Async_start);
UNSUPPORTED(MPIX_Comm_create_errhandler_x);
UNSUPPORTED(MPIX_Comm_get_stream);
UNSUPPORTED(MPIX_Comm_test_threadcomm);
UNSUPPORTED(MPIX_Delete_error_class);
UNSUPPORTED(MPIX_Delete_error_code);
UNSUPPORTED(MPIX_Delete_error_string);
UNSUPPORTED(MPIX_File_create_errhandler_x);
UNSUPPORTED(MPIX_Grequest_class_allocate);
UNSUPPORTED(MPIX_Grequest_class_create);
UNSUPPORTED(MPIX_Grequest_start);
UNSUPPORTED(MPIX_Info_set_hex);
UNSUPPORTED(MPIX_Irecv_enqueue);
UNSUPPORTED(MPIX_Irecv_enqueue_c);
UNSUPPORTED(MPIX_Isend_enqueue);
UNSUPPORTED(MPIX_Isend_enqueue_c);
UNSUPPORTED(MPIX_Op_create_x);
UNSUPPORTED(MPIX_Recv_enqueue);
UNSUPPORTED(MPIX_Recv_enqueue_c);
UNSUPPORTED(MPIX_Request_is_complete);
UNSUPPORTED(MPIX_Send_enqueue);
UNSUPPORTED(MPIX_Send_enqueue_c);
UNSUPPORTED(MPIX_Session_create_errhandler_x);
UNSUPPORTED(MPIX_Start_progress_thread);
UNSUPPORTED(MPIX_Stop_progress_thread);
UNSUPPORTED(MPIX_Stream_comm_create);
UNSUPPORTED(MPIX_Stream_comm_create_multiplex);
UNSUPPORTED(MPIX_Stream_create);
UNSUPPORTED(MPIX_Stream_free);
UNSUPPORTED(MPIX_Stream_irecv);
UNSUPPORTED(MPIX_Stream_irecv_c);
UNSUPPORTED(MPIX_Stream_isend);
UNSUPPORTED(MPIX_Stream_isend_c);
UNSUPPORTED(MPIX_Stream_progress);
UNSUPPORTED(MPIX_Stream_recv);
UNSUPPORTED(MPIX_Stream_recv_c);
UNSUPPORTED(MPIX_Stream_send);
UNSUPPORTED(MPIX_Stream_send_c);
UNSUPPORTED(MPIX_Threadcomm_finish);
UNSUPPORTED(MPIX_Threadcomm_free);
UNSUPPORTED(MPIX_Threadcomm_init);
UNSUPPORTED(MPIX_Threadcomm_start);
UNSUPPORTED(MPIX_Type_iov);
UNSUPPORTED(MPIX_Type_iov_len);
UNSUPPORTED(MPIX_Wait_enqueue);
UNSUPPORTED(MPIX_Waitall_enqueue);
UNSUPPORTED(MPIX_Win_create_errhandler_x);
