/* Spawning, and communicators that span three jobs, two of which never met. */
// ranks: 1 2
#include "check.h"

#include <mpi.h>

enum {
    LONG_COUNT = 100000
};

static char *program;

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static void check_every_pair(MPI_Comm comm)
{
    static int out[LONG_COUNT], in[LONG_COUNT];
    int rank = rank_in(comm), size = size_of(comm);
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size;
        out[0] = out[LONG_COUNT - 1] = rank;
        MPI_Sendrecv(out, LONG_COUNT, MPI_INT, (rank + step) % size, 0, in, LONG_COUNT, MPI_INT, from, 0,
                     comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(in[0], from);
        CHECK_EQUAL(in[LONG_COUNT - 1], from);
    }
}

/* One side is the parents with their first children, and the other their second children. */
static void join_three_jobs(MPI_Comm side, MPI_Comm bridge, int is_second)
{
    MPI_Comm inter, all;
    MPI_Intercomm_create(side, 0, bridge, 0, 5, &inter);
    MPI_Intercomm_merge(inter, is_second, &all);
    int second_count;
    MPI_Allreduce(&is_second, &second_count, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQUAL(second_count, 3);
    check_every_pair(all);
    MPI_Comm_disconnect(&all);
    MPI_Comm_disconnect(&inter);
}

/* Disconnecting completes operations whose requests were freed. */
static void pass_with_freed_requests(MPI_Comm *inter, int is_sender)
{
    static int data[LONG_COUNT];
    MPI_Request request;
    int takes_part = rank_in(*inter) == 0;
    data[LONG_COUNT - 1] = is_sender ? 77 : 0;
    if (takes_part) {
        if (is_sender)
            MPI_Isend(data, LONG_COUNT, MPI_INT, 0, 1, *inter, &request);
        else
            MPI_Irecv(data, LONG_COUNT, MPI_INT, 0, 1, *inter, &request);
        MPI_Request_free(&request);
    }
    MPI_Comm_disconnect(inter);
    CHECK(*inter == MPI_COMM_NULL);
    CHECK(!takes_part || data[LONG_COUNT - 1] == 77);
}

static void be_first_child(MPI_Comm parent)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(parent, name, &length);
    CHECK_STRING(name, "MPI_COMM_PARENT");
    const char *family = getenv("FAMILY");
    CHECK_STRING(family ? family : "not set", "a b");
    MPI_Comm side;
    MPI_Intercomm_merge(parent, 1, &side);
    join_three_jobs(side, MPI_COMM_NULL, 0);
    MPI_Comm_free(&side);
    pass_with_freed_requests(&parent, 0);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

static void be_second_child(MPI_Comm parent, const char *argument)
{
    int *application, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
    CHECK(found);
    CHECK_EQUAL(*application, rank_in(MPI_COMM_WORLD) > 0);
    CHECK_STRING(argument, *application ? "and 'more'" : "one");
    join_three_jobs(MPI_COMM_WORLD, parent, 1);
    MPI_Comm_disconnect(&parent);
}

static void check_refusals(void)
{
    MPI_Comm inter;
    int codes[2] = {0};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(
        MPI_Comm_spawn("/no/such/program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter, codes),
        MPI_ERR_SPAWN);
    CHECK_EQUAL(codes[1], MPI_ERR_SPAWN);
    CHECK_CLASS(MPI_Comm_spawn(program, MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                               MPI_ERRCODES_IGNORE),
                MPI_ERR_ARG);
    MPI_Comm world = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Comm_disconnect(&world), MPI_ERR_COMM);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void be_parent(void)
{
    check_refusals();
    MPI_Comm first, second, side;
    MPI_Info info, infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    int root = size_of(MPI_COMM_WORLD) - 1, codes[] = {-1, -1, -1};
    MPI_Info_create(&info);
    MPI_Info_set(info, "env", "OTHER=1\r\nFAMILY=a b\n");
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, info, root, MPI_COMM_WORLD, &first, codes);
    MPI_Info_free(&info);
    CHECK(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS && codes[2] == -1);
    char **arguments[] = {(char *[]){"one", NULL}, (char *[]){"and 'more'", NULL}};
    MPI_Comm_spawn_multiple(2, (char *[]){program, program}, arguments, (int[]){1, 2}, infos, 0,
                            MPI_COMM_WORLD, &second, codes);
    CHECK_EQUAL(codes[2], MPI_SUCCESS);

    MPI_Intercomm_merge(first, 0, &side);
    CHECK_EQUAL(size_of(side), size_of(MPI_COMM_WORLD) + 2);
    join_three_jobs(side, second, 0);
    MPI_Comm_free(&side);
    pass_with_freed_requests(&first, 1);
    MPI_Comm_disconnect(&second);
}

int main(int argc, char *argv[])
{
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    program = argv[0];
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL)
        be_parent();
    else if (argc == 1)
        be_first_child(parent);
    else
        be_second_child(parent, argv[1]);
    MPI_Finalize();
    return 0;
}
