/* Every way to make a communicator: who ends up where, and that no two communicators share messages. */
// ranks: 1 2 5
// env: TEST_THREAD_MULTIPLE=1
#include "check.h"

#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum {
    MOST = 64
};

static int rank, size;
static MPI_Group world;

/* The peers of `comm` are these ranks of the world, by its groups and by the messages that arrive. */
static void verify_and_free(MPI_Comm comm, int count, const int expected[])
{
    int inter, peer_count, arrived[MOST];
    MPI_Group peers;
    CHECK(comm != MPI_COMM_NULL);
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &peers);
    MPI_Group_size(peers, &peer_count);
    CHECK_EQUAL(peer_count, count);
    MPI_Allgather(&rank, 1, MPI_INT, arrived, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) {
        int translated;
        MPI_Group_translate_ranks(peers, 1, &i, world, &translated);
        CHECK_EQUAL(translated, expected[i]);
        CHECK_EQUAL(arrived[i], expected[i]);
    }
    MPI_Group_free(&peers);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

static int every_other(int first, int members[])
{
    int count = 0;
    for (int member = first; member < size; member += 2)
        members[count++] = member;
    return count;
}

static void test_random_splits(void)
{
    static const int key_choices[] = {INT_MIN, -1, 0, INT_MAX};
    uint64_t seed = 5;
    for (int round = 0; round < 60; round++) {
        int colors[MOST], keys[MOST], members[MOST], count = 0;
        for (int i = 0; i < size; i++) {
            colors[i] = random_below(&seed, 5) ? random_below(&seed, 2) * INT_MAX : MPI_UNDEFINED;
            keys[i] = key_choices[random_below(&seed, COUNT_OF(key_choices))];
        }
        for (int k = 0; k < COUNT_OF(key_choices); k++)
            for (int i = 0; i < size; i++)
                if (colors[i] == colors[rank] && keys[i] == key_choices[k])
                    members[count++] = i;
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, colors[rank], keys[rank], &comm);
        if (colors[rank] == MPI_UNDEFINED)
            CHECK(comm == MPI_COMM_NULL);
        else
            verify_and_free(comm, count, members);
    }
}

static void test_from_groups(void)
{
    int members[MOST], count = every_other(rank % 2, members);
    MPI_Group half;
    MPI_Comm comms[5];
    MPI_Group_incl(world, count, members, &half);
    MPI_Comm_create(MPI_COMM_WORLD, half, &comms[0]);
    for (int again = 0; again < 2; again++) {
        MPI_Comm_create_group(MPI_COMM_WORLD, half, 3, &comms[1 + again]);
        MPI_Comm_create_from_group(half, "same tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comms[3 + again]);
    }
    MPI_Group_free(&half);
    int own, value;
    MPI_Comm_rank(comms[0], &own);
    CHECK(count > 0);
    for (int i = 0; i < COUNT_OF(comms); i++)
        MPI_Send(&i, 1, MPI_INT, (own + 1) % count, 0, comms[i]);
    for (int i = COUNT_OF(comms) - 1; i >= 0; i--) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
        verify_and_free(comms[i], count, members);
    }
}

static void test_inter(void)
{
    int own[MOST], others[MOST], merged[MOST], result;
    int own_count = every_other(rank % 2, own), other_count = every_other(1 - rank % 2, others);
    MPI_Comm half, inter, made;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, rank < 2 ? MPI_COMM_WORLD : MPI_COMM_NULL, 1 - rank % 2, INT_MAX, &inter);

    MPI_Comm_dup(inter, &made);
    MPI_Comm_compare(inter, made, &result);
    CHECK_EQUAL(result, MPI_CONGRUENT);
    MPI_Comm_compare(inter, half, &result);
    CHECK_EQUAL(result, MPI_UNEQUAL);
    verify_and_free(made, other_count, others);

    MPI_Comm_split(inter, rank / 2, 0, &made);
    if ((rank ^ 1) < size)
        verify_and_free(made, 1, (int[]){rank ^ 1});
    else
        CHECK(made == MPI_COMM_NULL);

    MPI_Intercomm_merge(inter, rank % 2 == 0, &made);
    every_other(0, merged + every_other(1, merged));
    verify_and_free(made, size, merged);

    MPI_Group local, remote;
    MPI_Comm_group(inter, &local);
    MPI_Comm_remote_group(inter, &remote);
    MPI_Comm_create(inter, local, &made);
    verify_and_free(made, other_count, others);
    MPI_Intercomm_create_from_groups(local, own_count - 1, remote, other_count - 1, "halves", MPI_INFO_NULL,
                                     MPI_ERRORS_RETURN, &made);
    verify_and_free(made, other_count, others);
    MPI_Group_free(&local);
    MPI_Group_free(&remote);

    /* Only the leaders can see this mistake, and their groups must hear of it. */
    MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, size, 0, &made), MPI_ERR_RANK);
    MPI_Comm_free(&half);
    verify_and_free(inter, other_count, others);
}

static void test_many_idups_at_once(void)
{
    enum {
        COUNT = 10
    };
    MPI_Comm extra = MPI_COMM_NULL, comms[COUNT];
    MPI_Request requests[2 * COUNT];
    int values[COUNT];
    if (rank == 0)
        MPI_Comm_dup(MPI_COMM_SELF, &extra);
    for (int i = 0; i < COUNT; i++) {
        values[i] = rank == i % size ? 100 + i : -1;
        MPI_Comm_idup(MPI_COMM_WORLD, &comms[i], &requests[i]);
        MPI_Ibcast(&values[i], 1, MPI_INT, i % size, MPI_COMM_WORLD, &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++) {
        MPI_Allreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comms[i]);
        CHECK_EQUAL(values[i], (100 + i) * size);
        MPI_Comm_free(&comms[i]);
    }
    if (rank == 0)
        MPI_Comm_free(&extra);
}

static void test_many_alive(void)
{
    enum {
        COUNT = 100000,
        USED_EVERY = 997
    };
    MPI_Comm *comms = calloc(COUNT, sizeof(MPI_Comm));
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_dup(i % 2 ? comms[i - 1] : MPI_COMM_WORLD, &comms[i]);
        if (i % USED_EVERY == 0)
            MPI_Send(&i, 1, MPI_INT, (rank + 1) % size, INT_MAX, comms[i]);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        int value = i;
        if (i % USED_EVERY == 0)
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, INT_MAX, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
        MPI_Comm_free(&comms[i]);
    }
    free(comms);
}

static void test_freed_while_in_use(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    int got = -1, stray = -2;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&got, 1, MPI_INT, (rank + 1) % size, 0, comm, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, comm, &requests[1]);
    MPI_Send(&stray, 1, MPI_INT, (rank + 1) % size, 1, comm);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(got, (rank + 1) % size);

    int flag;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Comm_free(&comm);
}

static MPI_Comm split_by(int type, const char *resource)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    if (resource)
        MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

static int split_size(int type, const char *resource)
{
    MPI_Comm comm = split_by(type, resource);
    int count = 0;
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &count);
        MPI_Comm_free(&comm);
    }
    return count;
}

static void test_hardware_splits(void)
{
    char value[8];
    int flag, processor = sched_getcpu(), processors[MOST], on_host, on_processor = 0;
    cpu_set_t before, one;
    sched_getaffinity(0, sizeof before, &before);
    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    sched_setaffinity(0, sizeof one, &one);

    MPI_Comm host = split_by(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Machine");
    MPI_Comm_size(host, &on_host);
    MPI_Allgather(&processor, 1, MPI_INT, processors, 1, MPI_INT, host);
    MPI_Comm_free(&host);
    for (int i = 0; i < on_host; i++)
        on_processor += processors[i] == processor;
    CHECK(on_host >= split_size(MPI_COMM_TYPE_SHARED, NULL));
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), on_processor);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_RESOURCE_GUIDED, "HWThread"), on_processor);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory"),
                split_size(MPI_COMM_TYPE_SHARED, NULL));
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, "teapot"), 0);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, NULL), 0);
    int part = split_size(MPI_COMM_TYPE_HW_UNGUIDED, NULL);
    CHECK(on_processor == size ? part == 0 : part >= on_processor && part < size);

    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get_string(info, "hwloc://PU", &(int){sizeof value}, value, &flag);
    CHECK(flag);
    CHECK_STRING(value, "true");
    MPI_Info_free(&info);
    sched_setaffinity(0, sizeof before, &before);
}

static void test_errors(void)
{
    MPI_Comm comm, made;
    int count;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Comm_split(comm, -5, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_remote_size(comm, &count), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_merge(comm, 0, &made), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(comm, 0, comm, 0, 0, &made), MPI_ERR_COMM);
    if (size > 1)
        CHECK_CLASS(MPI_Comm_create(comm, world, &made), MPI_ERR_GROUP);
    MPI_Comm_free(&comm);
    comm = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int tag;
};

static void *make_communicators(void *argument)
{
    struct worker *worker = argument;
    for (int round = 0; round < 20; round++) {
        MPI_Comm comms[3];
        MPI_Comm_dup(worker->comm, &comms[0]);
        MPI_Comm_split(worker->comm, 0, -rank, &comms[1]);
        MPI_Comm_create_group(MPI_COMM_WORLD, world, worker->tag, &comms[2]);
        for (int i = 0; i < COUNT_OF(comms); i++) {
            int sum;
            MPI_Allreduce(&worker->tag, &sum, 1, MPI_INT, MPI_SUM, comms[i]);
            CHECK_EQUAL(sum, worker->tag * size);
            MPI_Comm_free(&comms[i]);
        }
    }
    return NULL;
}

static void test_threads(void)
{
    struct worker workers[3];
    for (int i = 0; i < COUNT_OF(workers); i++) {
        workers[i].tag = i + 1;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        pthread_create(&workers[i].thread, NULL, make_communicators, &workers[i]);
    }
    for (int i = 0; i < COUNT_OF(workers); i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].comm);
    }
}

int main(void)
{
    int required = getenv("TEST_THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, provided;
    MPI_Init_thread(NULL, NULL, required, &provided);
    CHECK_EQUAL(provided, required);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    test_random_splits();
    test_from_groups();
    if (size > 1)
        test_inter();
    test_many_idups_at_once();
    test_many_alive();
    test_freed_while_in_use();
    test_hardware_splits();
    test_errors();
    if (provided == MPI_THREAD_MULTIPLE)
        test_threads();
    MPI_Group_free(&world);
    return MPI_Finalize();
}
