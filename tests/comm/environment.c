/* Info objects, error codes and handlers, attributes, names, sessions, and the order of MPI_Finalize. */
// ranks: 1 3
#include "check.h"

#include <limits.h>
#include <mpi.h>

static const char *value_of(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int flag;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &flag);
    return flag ? value : "(none)";
}

static void test_info_before_init(const char *program)
{
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY];
    int length = 4, flag, count;
    MPI_Info_create(&info);
    MPI_Info_set(info, "first", "1");
    MPI_Info_set(info, "second", "2");
    MPI_Info_set(info, "third", "3");
    MPI_Info_set(info, "second", "changed");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "first");
    MPI_Info_get_nthkey(info, 0, text);
    CHECK_STRING(text, "second");
    MPI_Info_get_string(info, "second", &length, text, &flag);
    CHECK_STRING(text, "cha");
    CHECK_EQUAL(length, 8);
    MPI_Info_get_nkeys(copy, &count);
    CHECK_EQUAL(count, 3);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);

    CHECK_STRING(value_of(MPI_INFO_ENV, "command"), program);
    MPI_Info_create_env(3, (char *[]){"solver", "-x", "7", NULL}, &info);
    CHECK_STRING(value_of(info, "command"), "solver");
    CHECK_STRING(value_of(info, "argv"), "-x 7");
    MPI_Info_free(&info);
}

static void test_session(void)
{
    MPI_Session session;
    MPI_Info info;
    MPI_Group group;
    MPI_Comm comm, shared;
    int rank, size, sum, *limit, flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_CLASS(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_SERIALIZED");
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "cuda:device,mpi:alloc_mem");
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    CHECK_STRING(value_of(info, "thread_level"), "MPI_THREAD_SERIALIZED");
    CHECK_STRING(value_of(info, "mpi_memory_alloc_kinds"), "mpi,system,mpi:alloc_mem");
    CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);

    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, size * (size - 1) / 2);
    MPI_Comm_get_attr(comm, MPI_TAG_UB, &limit, &flag);
    CHECK(flag && *limit == INT_MAX);
    MPI_Info_set(info, "mpi_pset_name", "mpi://SELF");
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &shared);
    MPI_Comm_size(shared, &size);
    CHECK_EQUAL(size, 1);
    MPI_Info_free(&info);
    MPI_Comm_free(&shared);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

static int last_used_code(void)
{
    int *value, flag;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &flag);
    return *value;
}

static void test_error_codes(void)
{
    char text[MPI_MAX_ERROR_STRING];
    int error_class, code, length, before = last_used_code();
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    MPI_Add_error_string(code, "the matrix is singular");
    CHECK_EQUAL(last_used_code(), error_class);
    CHECK_CLASS(code, error_class);
    MPI_Error_string(code, text, &length);
    CHECK_STRING(text, "the matrix is singular");
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(error_class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_CLASS(MPI_Remove_error_class(error_class), MPI_SUCCESS);
    CHECK_EQUAL(last_used_code(), before);
    CHECK_CLASS(MPI_Error_class(code, &error_class), MPI_ERR_ARG);

    MPI_Comm comm;
    MPI_Error_string(MPI_Comm_split(MPI_COMM_SELF, -7, 0, &comm), text, &length);
    CHECK(strstr(text, "invalid argument: color -7"));
    CHECK_CLASS(MPI_Info_delete(MPI_INFO_ENV, "absent"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
}

static MPI_Comm handled_on;
static int handled_code;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    handled_on = *comm;
    handled_code = *code;
}

static void test_handlers(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent, child;
    MPI_Comm_create_errhandler(note_error, &handler);
    CHECK_CLASS(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ERRHANDLER);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 0, -9, child), MPI_ERR_TAG);
    CHECK(handled_on == child && handled_code == MPI_ERR_TAG);
    CHECK_EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    CHECK_EQUAL(handled_code, MPI_ERR_IO);
    MPI_Comm_free(&child);
}

static void test_names_and_hints(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm comm, copy;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", " True ");
    MPI_Info_set(info, "unheard_of", "1");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_free(&info);
    MPI_Comm_set_name(comm, " rows  ");
    MPI_Comm_dup(comm, &copy);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_get_name(i ? copy : comm, name, &length);
        CHECK_STRING(name, i ? "" : " rows");
        MPI_Comm_get_info(i ? copy : comm, &info);
        CHECK_STRING(value_of(info, "mpi_assert_no_any_tag"), i ? "false" : "true");
        CHECK_STRING(value_of(info, "unheard_of"), "(none)");
        MPI_Info_free(&info);
    }
    MPI_Comm_free(&comm);
    MPI_Comm_free(&copy);
}

/* The letters that are the values of deleted attributes, in order. */
static char deleted[32];
static int refusal;

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *extra)
{
    (void)keyval, (void)extra;
    int finalized;
    MPI_Finalized(&finalized);
    CHECK(!finalized);
    MPI_Barrier(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm);
    if (!refusal)
        deleted[strlen(deleted)] = *(char *)value;
    return refusal;
}

static int copy_next_letter(MPI_Comm comm, int keyval, void *extra, void *value, void *copy, int *flag)
{
    (void)comm, (void)keyval, (void)extra;
    *(char **)copy = (char *)value + 1;
    *flag = 1;
    return refusal;
}

static void test_attributes(void)
{
    MPI_Comm comm, copy;
    int copied, kept, of_types, flag;
    char *value;
    MPI_Comm_create_keyval(copy_next_letter, note_deletion, &copied, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &kept, NULL);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &of_types, NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_attr(comm, kept, "a");
    MPI_Comm_set_attr(comm, copied, "bc");
    MPI_Comm_set_attr(comm, kept, "d");
    CHECK_CLASS(MPI_Comm_set_attr(comm, of_types, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);

    refusal = MPI_ERR_QUOTA;
    CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPI_ERR_QUOTA);
    CHECK(copy == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_QUOTA);
    refusal = MPI_SUCCESS;

    MPI_Comm_dup(comm, &copy);
    MPI_Comm_get_attr(copy, kept, &value, &flag);
    CHECK(!flag);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&copy);
    CHECK_STRING(deleted, "adbc");

    MPI_Datatype type;
    MPI_Type_set_attr(MPI_INT, of_types, "int");
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_delete_attr(MPI_INT, of_types);
    MPI_Type_get_attr(type, of_types, &value, &flag);
    CHECK_STRING(value, "int");
    MPI_Type_free(&type);
    MPI_Type_free_keyval(&of_types);

    /* For MPI_Finalize, with keyvals that are already freed. */
    MPI_Comm_set_attr(MPI_COMM_SELF, kept, "x");
    MPI_Comm_set_attr(MPI_COMM_SELF, copied, "y");
    MPI_Comm_free_keyval(&kept);
    MPI_Comm_free_keyval(&copied);
    CHECK_EQUAL(kept, MPI_KEYVAL_INVALID);
}

int main(int argc, char **argv)
{
    int flag;
    test_info_before_init(argv[0]);
    test_session();
    test_session();
    MPI_Initialized(&flag);
    CHECK(!flag);

    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_session();
    test_error_codes();
    test_handlers();
    test_names_and_hints();
    test_attributes();
    MPI_Finalize();
    CHECK_STRING(deleted, "adbcyx");
    MPI_Finalized(&flag);
    CHECK(flag);
    test_session();
    return 0;
}
