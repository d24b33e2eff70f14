// ranks: 2
/* What the entry layer refuses, and with which class. Also built with each peer's header. */
#include "check.h"

#include <mpi.h>

static void check_numbers(void)
{
    int data = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_CLASS(MPI_Send(&data, 1, MPI_INT, 2, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(&data, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Isend(&data, 1, MPI_INT, 1, 0, MPI_COMM_SELF, &request), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Recv(&data, 1, MPI_INT, MPI_ROOT, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(&data, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Startall(-1, &request), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(&data, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Irecv(&data, 1, MPI_INT, 0, -7, MPI_COMM_WORLD, &request), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Bcast(&data, 1, MPI_INT, 2, MPI_COMM_WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(&data, 1, MPI_INT, MPI_ROOT, MPI_COMM_WORLD), MPI_ERR_ROOT);
    CHECK(request == MPI_REQUEST_NULL);
#if MPI_VERSION >= 5
    CHECK_CLASS(MPI_Abi_get_fortran_booleans(3, &data, &data, &(int){0}), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(0, &data, &data), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(sizeof data, &data, &data), MPI_ERR_ABI);
#endif
}

static void check_pointers(void)
{
    int data = 0;
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
#ifdef MPI_BUFFER_AUTOMATIC
    CHECK_CLASS(MPI_Send(MPI_BUFFER_AUTOMATIC, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
#endif
    CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Recv(MPI_IN_PLACE, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce_local(MPI_IN_PLACE, &data, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Pack(MPI_IN_PLACE, 1, MPI_INT, &data, sizeof data, &(int){0}, MPI_COMM_WORLD),
                MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Pack(&data, 1, MPI_INT, MPI_IN_PLACE, sizeof data, &(int){0}, MPI_COMM_WORLD),
                MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Comm_rank(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Isend(&data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &data), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_set_name(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
}

static void check_handles(void)
{
    int data[2] = {0};
    MPI_Datatype pair, stale_type;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    CHECK_CLASS(MPI_Send(data, 1, pair, 0, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    stale_type = pair;
    MPI_Type_free(&pair);
    CHECK_CLASS(MPI_Type_size(stale_type, data), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Send(data, 1, (MPI_Datatype)MPI_SUM, 0, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Barrier((MPI_Comm)0x12345678), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Group_size(MPI_GROUP_NULL, data), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
    CHECK_CLASS(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE);

    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Irecv(data, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
    requests[1] = (MPI_Request)MPI_COMM_WORLD;
    MPI_Status statuses[2];
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Wait(&requests[0], statuses), MPI_SUCCESS);
}

static void check_failed_spawn(void)
{
    MPI_Comm children;
    int codes[2] = {0};
    CHECK_CLASS(MPI_Comm_spawn("./no such program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                               &children, codes),
                MPI_ERR_SPAWN);
    CHECK_CLASS(codes[1], MPI_ERR_SPAWN);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    check_numbers();
    check_pointers();
    check_handles();
    check_failed_spawn();
    return MPI_Finalize();
}
