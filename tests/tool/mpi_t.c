/* MPI_T: a setting written before MPI_Init takes effect, counters count, and events reach callbacks. */
// ranks: 1 2
#include "check.h"

#include <mpi.h>

enum {
    EAGER_LIMIT = 2048
};

static int rank, size;
static char out[2 * EAGER_LIMIT], in[2 * EAGER_LIMIT];

static MPI_T_cvar_handle open_cvar(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    CHECK_EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    return handle;
}

static void test_control_variables(void)
{
    MPI_T_cvar_handle limit = open_cvar("TERN_EAGER_LIMIT"), wait = open_cvar("TERN_WAIT");
    MPI_Count bytes;
    CHECK_EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){EAGER_LIMIT}), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){-1}), MPI_T_ERR_INVALID);
    MPI_T_cvar_read(limit, &bytes);
    CHECK_EQUAL(bytes, EAGER_LIMIT);
    CHECK_EQUAL(MPI_T_cvar_write(wait, &(int){3}), MPI_T_ERR_INVALID);

    char name[6];
    int index, length = sizeof name, count, value;
    MPI_T_enum choices;
    MPI_Datatype type;
    MPI_T_cvar_get_index("TERN_WAIT", &index);
    MPI_T_cvar_get_info(index, name, &length, NULL, &type, &choices, NULL, NULL, NULL, NULL);
    CHECK_STRING(name, "TERN_");
    CHECK(length == 10 && type == MPI_INT);
    MPI_T_enum_get_info(choices, &count, NULL, NULL);
    CHECK_EQUAL(count, 3);
    MPI_T_enum_get_item(choices, 2, &value, name, &(int){sizeof name});
    CHECK_STRING(name, "sleep");
    CHECK_EQUAL(MPI_T_cvar_get_index("TERN_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
    MPI_T_cvar_handle stale = wait;
    MPI_T_cvar_handle_free(&wait);
    CHECK_EQUAL(MPI_T_cvar_read(stale, &value), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_cvar_handle_free(&limit);
}

static void test_categories(void)
{
    int count, variables, listed = 0, events, events_listed = 0;
    MPI_T_category_get_num(&count);
    for (int i = 0; i < count; i++) {
        MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, &variables, NULL, NULL);
        MPI_T_category_get_num_events(i, &events);
        listed += variables;
        events_listed += events;
    }
    MPI_T_cvar_get_num(&variables);
    MPI_T_event_get_num(&events);
    CHECK(listed == variables && events_listed == events);
    CHECK_EQUAL(MPI_T_category_get_num_events(count, &events), MPI_T_ERR_INVALID_INDEX);
}

static void pass_round(int bytes)
{
    MPI_Sendrecv(out, bytes, MPI_CHAR, (rank + 1) % size, 0, in, bytes, MPI_CHAR, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static MPI_T_pvar_handle open_pvar(MPI_T_pvar_session session, const char *name, int variable_class)
{
    int index, count;
    MPI_T_pvar_handle handle;
    CHECK_EQUAL(MPI_T_pvar_get_index(name, variable_class, &index), MPI_SUCCESS);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    return handle;
}

static unsigned long long read_pvar(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    unsigned long long value;
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
}

static void test_performance_variables(void)
{
    MPI_T_pvar_session session, other;
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_session_create(&other);
    MPI_T_pvar_handle sent = open_pvar(session, "rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_T_pvar_handle posted = open_pvar(session, "posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle all_sent = open_pvar(other, "rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_T_pvar_start(other, all_sent);
    pass_round(EAGER_LIMIT + 1);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    pass_round(EAGER_LIMIT);
    pass_round(EAGER_LIMIT + 2);
    MPI_T_pvar_stop(session, sent);
    pass_round(EAGER_LIMIT + 4);
    CHECK_EQUAL(read_pvar(session, sent), EAGER_LIMIT + 2);
    MPI_T_pvar_reset(session, sent);
    CHECK_EQUAL(read_pvar(session, sent), 0);
    CHECK_EQUAL(read_pvar(other, all_sent), 3 * EAGER_LIMIT + 7);

    MPI_Request request;
    MPI_Irecv(in, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request);
    CHECK_EQUAL(read_pvar(session, posted), 1);
    MPI_Send(out, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(read_pvar(session, posted), 0);
    CHECK_EQUAL(MPI_T_pvar_stop(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQUAL(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
    CHECK_EQUAL(MPI_T_pvar_start(other, sent), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_pvar_handle_free(session, &sent);
    MPI_T_pvar_session_free(&session);
    MPI_T_pvar_session_free(&other);
}

struct log {
    MPI_T_event_registration registration;
    MPI_Count count, dropped, last[4], time;
    int freed;
};

static void note_event(MPI_T_event_instance instance, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *data)
{
    (void)safety;
    struct log *log = data;
    MPI_Count time, second;
    CHECK(registration == log->registration);
    MPI_T_event_copy(instance, log->last);
    MPI_T_event_read(instance, 1, &second);
    MPI_T_event_get_timestamp(instance, &time);
    CHECK(second == log->last[1] && time >= log->time);
    log->time = time;
    log->count++;
}

static void note_drops(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)source, (void)safety;
    ((struct log *)data)->dropped += count;
}

static void note_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)safety;
    ((struct log *)data)->freed++;
}

static void start_log(struct log *log, const char *event)
{
    int index;
    *log = (struct log){0};
    CHECK_EQUAL(MPI_T_event_get_index(event, &index), MPI_SUCCESS);
    MPI_T_source_get_timestamp(0, &log->time);
    MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &log->registration);
    MPI_T_event_register_callback(log->registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, log, note_event);
    MPI_T_event_set_dropped_handler(log->registration, note_drops);
}

static void test_events(void)
{
    enum {
        FLOOD = 5000
    };
    struct log created, unexpected, offered;
    MPI_Comm comm;
    MPI_Request request;
    start_log(&created, "communicator_created");
    start_log(&unexpected, "message_unexpected");
    start_log(&offered, "send_offered");
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    CHECK(created.count == 1 && created.last[1] == 0 && created.last[2] == 1);

    MPI_Isend(out, sizeof out, MPI_CHAR, 0, 17, comm, &request);
    MPI_Probe(0, 17, comm, MPI_STATUS_IGNORE);
    MPI_Recv(in, sizeof in, MPI_CHAR, 0, 17, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_T_event_handle_free(offered.registration, &offered, note_free);
    CHECK(offered.count == 1 && offered.freed == 1 && offered.last[1] == 17);
    CHECK_EQUAL(unexpected.count, 1);
    CHECK(unexpected.last[0] == created.last[0] && unexpected.last[2] == 17 &&
          unexpected.last[3] == sizeof out);

    for (int i = 0; i < FLOOD; i++)
        MPI_Send(out, 1, MPI_CHAR, 0, i, comm);
    MPI_Probe(0, FLOOD - 1, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < FLOOD; i++)
        MPI_Recv(in, 1, MPI_CHAR, 0, i, comm, MPI_STATUS_IGNORE);
    MPI_T_event_handle_free(unexpected.registration, NULL, NULL);
    CHECK_EQUAL(unexpected.count + unexpected.dropped, 1 + FLOOD);
    MPI_T_event_handle_free(created.registration, NULL, NULL);
    MPI_Comm_free(&comm);
}

int main(void)
{
    int provided, count;
    CHECK_EQUAL(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    test_control_variables();
    test_categories();
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_T_cvar_handle limit = open_cvar("TERN_EAGER_LIMIT");
    CHECK_EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){1}), MPI_T_ERR_CVAR_SET_NEVER);
    MPI_T_cvar_handle_free(&limit);
    test_performance_variables();
    test_events();
    MPI_Finalize();
    CHECK_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
