// ranks: 2
/* Every kind of value that a front converts, in and out. Also built with each peer's header. */
#include "check.h"

#include <mpi.h>

enum {
    MANY = 1000 /* more than fit on the stack */
};

static int rank;

static void check_statuses(void)
{
    static int values[MANY];
    static MPI_Request requests[MANY];
    static MPI_Status statuses[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&values[i], 1, MPI_INT, i ? MPI_ANY_SOURCE : MPI_PROC_NULL, MPI_ANY_TAG, MPI_COMM_WORLD,
                  &requests[i]);
        statuses[i].MPI_ERROR = 12345;
    }
    for (int i = 1; i < MANY; i++)
        MPI_Send(&i, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD);
    MPI_Waitall(MANY, requests, statuses);
    for (int i = 0, count; i < MANY; i++) {
        MPI_Get_count(&statuses[i], MPI_INT, &count);
        CHECK_EQUAL(count, i != 0);
        CHECK_EQUAL(statuses[i].MPI_SOURCE, i ? 1 - rank : MPI_PROC_NULL);
        CHECK_EQUAL(statuses[i].MPI_TAG, i ? i : MPI_ANY_TAG);
        CHECK_EQUAL(statuses[i].MPI_ERROR, 12345);
        CHECK(requests[i] == MPI_REQUEST_NULL && values[i] == i);
    }

    MPI_Count huge = ((MPI_Count)5 << 32) + 0x80000001, elements;
    int count, cancelled;
    MPI_Status_set_elements_x(&statuses[0], MPI_BYTE, huge);
    MPI_Status_set_cancelled(&statuses[0], 1);
    MPI_Get_elements_x(&statuses[0], MPI_BYTE, &elements);
    MPI_Get_count(&statuses[0], MPI_BYTE, &count);
    MPI_Test_cancelled(&statuses[0], &cancelled);
    CHECK(elements == huge && count == MPI_UNDEFINED && cancelled && statuses[0].MPI_SOURCE == MPI_PROC_NULL);
}

static void check_ranks_and_topologies(void)
{
    MPI_Group world;
    MPI_Comm line, graph;
    int from[] = {MPI_PROC_NULL, 1}, to[2], result, weighted;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(world, 2, from, MPI_GROUP_EMPTY, to);
    CHECK(to[0] == MPI_PROC_NULL && to[1] == MPI_UNDEFINED);
    MPI_Group_free(&world);

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Cart_shift(line, 0, 1, &to[0], &to[1]);
    CHECK_EQUAL(to[rank], MPI_PROC_NULL);
    MPI_Topo_test(line, &result);
    CHECK_EQUAL(result, MPI_CART);
    MPI_Comm_compare(line, MPI_COMM_WORLD, &result);
    CHECK_EQUAL(result, MPI_CONGRUENT);
    MPI_Comm_free(&line);

    int other = 1 - rank, *volatile unweighted = MPI_UNWEIGHTED;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &other, unweighted, 1, &other, unweighted,
                                   MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &to[0], &to[1], &weighted);
    CHECK(!weighted);
    to[1] = -2;
    MPI_Dist_graph_neighbors(graph, 2, to, unweighted, 0, from, unweighted);
    CHECK(to[0] == other && to[1] == -2);
    MPI_Comm_free(&graph);
    CHECK(graph == MPI_COMM_NULL);
}

static void check_datatypes(void)
{
    /* 19 is MPI_DISTRIBUTE_DFLT_DARG in the standard ABI, and an ordinary block size in the others. */
    int block = MPI_DISTRIBUTE_DFLT_DARG == 19 ? 20 : 19, integers[12], size, counts[3], combiner;
    MPI_Datatype type, inner;
    MPI_Type_create_darray(2, 0, 2, (int[]){30, 3}, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE},
                           (int[]){block, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2, 1}, MPI_ORDER_FORTRAN,
                           MPI_DOUBLE_INT, &type);
    MPI_Type_size(type, &size);
    CHECK_EQUAL(size, block * 3 * 12);
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK_EQUAL(combiner, MPI_COMBINER_DARRAY);
    MPI_Type_get_contents(type, 12, 0, 1, integers, (MPI_Aint[1]){0}, &inner);
    int expected[] = {2,
                      0,
                      2,
                      30,
                      3,
                      MPI_DISTRIBUTE_CYCLIC,
                      MPI_DISTRIBUTE_NONE,
                      block,
                      MPI_DISTRIBUTE_DFLT_DARG,
                      2,
                      1,
                      MPI_ORDER_FORTRAN};
    CHECK(memcmp(integers, expected, sizeof expected) == 0 && inner == MPI_DOUBLE_INT);
    CHECK(MPI_Type_f2c(MPI_Type_c2f(type)) == type && MPI_Type_f2c(MPI_Type_c2f(MPI_LONG)) == MPI_LONG);
    MPI_Type_free(&type);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    MPI_Type_size(type, &size);
    CHECK_EQUAL(size, 8);
}

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_2INT);
    for (int i = 0; i < 2 * *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static int handled_code;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    CHECK(*comm == MPI_COMM_WORLD);
    handled_code = *code;
}

static void check_callbacks(void)
{
    MPI_Op op;
    int pair[] = {rank, 10}, keyval, flag, *value, added_class, added_code;
    MPI_Op_create(add_pairs, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, op, MPI_COMM_WORLD);
    CHECK(pair[0] == 1 && pair[1] == 20);
    MPI_Op_free(&op);

    MPI_Comm copy;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_get_attr(copy, keyval, &value, &flag);
    CHECK(flag && value == &rank);
    MPI_Comm_free(&copy);
    MPI_Comm_free_keyval(&keyval);
    CHECK_EQUAL(keyval, MPI_KEYVAL_INVALID);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Add_error_class(&added_class);
    MPI_Add_error_code(added_class, &added_code);
    CHECK(added_class > MPI_ERR_LASTCODE);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, added_code);
    CHECK_CLASS(handled_code, added_class);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_TRUNCATE);
    CHECK_EQUAL(handled_code, MPI_ERR_TRUNCATE);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &flag);
    CHECK(flag && *value >= added_class && *value <= added_code);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

static void check_windows(void)
{
    MPI_Win win;
    int *base, *value, flag, fetched;
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &value, &flag);
    CHECK(flag && *value == MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &value, &flag);
    CHECK(flag && (*value == MPI_WIN_UNIFIED || *value == MPI_WIN_SEPARATE));
    *base = 40 + rank;
    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, MPI_MODE_NOCHECK, win);
    MPI_Fetch_and_op(NULL, &fetched, MPI_INT, 1 - rank, 0, MPI_NO_OP, win);
    MPI_Win_unlock(1 - rank, win);
    CHECK_EQUAL(fetched, 41 - rank);
    MPI_Win_free(&win);
}

static void check_files(void)
{
    char path[64];
    snprintf(path, sizeof path, "conversions-%d.tmp", getpid());
    int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, reported;
    MPI_File file;
    MPI_Offset position;
    CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, path, amode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_get_amode(file, &reported);
    MPI_File_write(file, "abcdef", 6, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_seek(file, -2, MPI_SEEK_END);
    MPI_File_get_position(file, &position);
    CHECK(reported == amode && position == 4 && MPI_File_f2c(MPI_File_c2f(file)) == file);
    MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL);
}

static void check_names(void)
{
    struct {
        char name[MPI_MAX_OBJECT_NAME], guard;
    } out = {.guard = 'g'};
    char long_name[300] = {0};
    int length, flag, *host;
    memset(long_name, 'n', sizeof long_name - 1);
    MPI_Comm_set_name(MPI_COMM_SELF, long_name);
    MPI_Comm_get_name(MPI_COMM_SELF, out.name, &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && strlen(out.name) == (size_t)length && out.guard == 'g');
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &host, &flag);
    CHECK(flag && *host == MPI_ANY_SOURCE);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    CHECK(provided == MPI_THREAD_SERIALIZED || provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    check_statuses();
    check_ranks_and_topologies();
    check_datatypes();
    check_callbacks();
    check_windows();
    check_files();
    check_names();
    return MPI_Finalize();
}
