/* Welcomes ranks, hands them their host's segment, and relays their requests to the head. */
#include "mpiexec/service.h"

#include "base/memory.h"
#include "boot/local_socket.h"
#include "mpiexec/channel.h"
#include "mpiexec/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct client {
    struct channel channel;
    struct rank *rank; /* NULL until it is welcome */
};

/* The segments of one round, which the agent holds until all its ranks have them. */
struct round {
    struct link link;
    int number, joined;
    int *segments; /* by host; 0 until made, which as standard input is never one */
};

static int door = -1; /* the ranks' end */
static char socket_name[64];
static char *mark;

static struct round *find_round(struct local_job *local, int number)
{
    for (struct link *link = local->rounds.next; link != &local->rounds; link = link->next) {
        if (CONTAINER_OF(link, struct round, link)->number == number)
            return CONTAINER_OF(link, struct round, link);
    }
    struct round *round = NEW(struct round);
    round->number = number;
    round->segments = NEW_ARRAY(int, local->plan.host_names.count);
    list_append(&local->rounds, &round->link);
    tree_send(TO_HEAD, FRAME(HEAD_JOINED, local->plan.number, number));
    return round;
}

static void free_round(const struct local_job *local, struct round *round)
{
    for (int host = 0; host < local->plan.host_names.count; host++) {
        if (round->segments[host] > 0)
            close(round->segments[host]);
    }
    list_remove(&round->link);
    free(round->segments);
    free(round);
}

void service_forget(struct local_job *local)
{
    for (struct link *link = local->rounds.next, *next; link != &local->rounds; link = next) {
        next = link->next;
        free_round(local, CONTAINER_OF(link, struct round, link));
    }
}

static struct frame make_welcome(const struct rank *rank)
{
    const struct plan *plan = &rank->job->plan;
    struct frame frame = FRAME(RANK_WELCOME, rank->process.id, rank->home_processor, plan->size, rank->number,
                               plan_application_of(plan, rank->number), plan->request.universe_size,
                               rank->job->oversubscribed);
    uint64_t id = plan->id + (uint64_t)rank->rounds;
    frame_put_bytes(&frame, &id, sizeof id);
    frame_put_bytes(&frame, plan->secret, sizeof plan->secret);
    frame_put_text(&frame, plan->request.parent_port);
    frame_put_list(&frame, plan->host_names.items);
    for (int number = 0; number < plan->size; number++)
        frame_put_int(&frame, plan->host_of[number]);
    return frame;
}

static void welcome(struct client *client, struct rank *rank)
{
    struct local_job *local = rank->job;
    struct round *round = find_round(local, rank->rounds);
    int *segment = &round->segments[local->plan.host_of[rank->number]];
    if (*segment <= 0)
        *segment = memfd_create(SEGMENT_NAME, MFD_CLOEXEC);
    if (*segment < 0) {
        tree_report_failure("cannot create shared memory on %s: %m", own_host);
        return;
    }
    channel_reply(&client->channel, make_welcome(rank), *segment);
    client->rank = rank;
    rank->client = client;
    rank->rounds++;
    if (++round->joined == local->count)
        free_round(local, round);
}

static void greet(struct client *client, struct frame *frame)
{
    if (frame_get_int(frame) != PROTOCOL_VERSION) {
        tree_report_failure("a rank on %s uses another version of Tern's library than mpiexec, " TERN_VERSION,
                            own_host);
        return;
    }
    int number_of_job = frame_get_int(frame);
    struct rank *rank = agent_find_rank(number_of_job, frame_get_int(frame));
    if (rank)
        service_catch_up(rank);
    if (!rank || rank->client)
        channel_reply(&client->channel, FRAME(RANK_TAKEN), -1);
    else if (!rank->active) /* else the last program failed, and the job is about to end */
        welcome(client, rank);
}

static void from_client(struct channel *channel, struct frame *frame)
{
    struct client *client = CONTAINER_OF(channel, struct client, channel);
    struct rank *rank = client->rank;
    if (!rank) {
        if (frame_type(frame) == RANK_HELLO)
            greet(client, frame);
    } else if (frame_type(frame) == RANK_ACTIVE) {
        rank->active = frame_get_int(frame);
    } else if (frame_type(frame) == RANK_ABORT) {
        agent_report_departure(rank, DEPARTURE_ABORT, frame_get_int(frame));
    } else {
        struct frame request = FRAME(HEAD_REQUEST, rank->job->plan.number, rank->number, frame_type(frame));
        frame_put_rest(&request, frame);
        tree_send(TO_HEAD, request);
    }
}

static void client_ended(struct channel *channel)
{
    struct client *client = CONTAINER_OF(channel, struct client, channel);
    if (client->rank)
        agent_lost_client(client->rank);
    free(client);
}

static struct client *add_client(int connection)
{
    struct client *client = NEW(struct client);
    client->channel = (struct channel){.received = from_client, .ended = client_ended};
    channel_open(&client->channel, connection, connection, NULL);
    return client;
}

void service_adopt(struct rank *rank, int connection)
{
    rank->client = add_client(connection);
    rank->client->rank = rank;
}

void service_catch_up(struct rank *rank)
{
    if (rank->client)
        channel_catch_up(&rank->client->channel);
}

static void check_refusal(struct watch *watch)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
        tree_report_failure("cannot accept a rank on %s: %m; raise ulimit -n", own_host);
        watch_stop(watch);
    }
}

static void answer_socket(struct watch *watch)
{
    int connection = local_accept(watch->descriptor, 0);
    if (connection >= 0)
        add_client(connection);
    else
        check_refusal(watch);
}

static void report_foreign_program(pid_t sender)
{
    char *link = format_text("/proc/%d/exe", sender);
    char *program = realpath(link, NULL);
    tree_report_failure(
        "%s on %s uses another MPI that cannot be replaced by Tern, as happens when that is linked "
        "statically; link it dynamically, or build it with Tern's mpicc",
        program ? program : "a rank", own_host);
    free(program);
    free(link);
}

static void answer_door(struct watch *watch)
{
    char message[256];
    int connection;
    pid_t sender = 0;
    if (local_receive(watch->descriptor, message, sizeof message, &connection, &sender) < 0)
        check_refusal(watch);
    else if (connection >= 0)
        add_client(connection);
    else
        report_foreign_program(sender);
}

bool service_start(void)
{
    static struct watch door_watch = {.events = POLLIN, .ready = answer_door};
    static struct watch socket_watch = {.events = POLLIN, .ready = answer_socket};
    if (mark)
        return true;
    int ends[2];
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    door = ends[1];
    door_watch.descriptor = ends[0];
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    watch_start(&door_watch);

    /* Where abstract sockets are forbidden, the door alone serves. */
    snprintf(socket_name, sizeof socket_name, "tern-mpiexec-%d-%016" PRIx64, getpid(), random);
    socket_watch.descriptor = local_listen(socket_name, SOCK_NONBLOCK);
    if (socket_watch.descriptor >= 0)
        watch_start(&socket_watch);
    mark = format_text(VARIABLE_SOCKET "=%s", socket_name);
    return true;
}

const char *service_mark(void)
{
    return mark;
}

void service_export(void)
{
    struct stat status = {0};
    fstat(door, &status);
    door = process_pass_on(door);
    putenv(mark);
    putenv(format_text(VARIABLE_DOOR "=%d:%ju", door, (uintmax_t)status.st_ino));
    /* An MPI that was not redirected would run as many copies of rank 0. With these, one of MPICH's family
     * speaks to the door and is found out, and Open MPI stops with a message that quotes the value. */
    putenv(format_text("PMI_FD=%d", door));
    setenv("OMPI_MCA_pml", "Tern-cannot-replace-a-statically-linked-Open-MPI", true);
    /* Otherwise that message goes through a daemon, which often loses it. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", true);
}

void service_pass_cards(struct frame *frame)
{
    struct local_job *local = agent_find_job(frame_get_int(frame));
    if (!local || local->count == 0)
        return;
    int length;
    const char *cards = frame_get_bytes(frame, &length);
    int table = memfd_create("tern-cards", MFD_CLOEXEC);
    if (table < 0 || write(table, cards, length) != length) {
        tree_report_failure("cannot store the ranks' addresses on %s: %m", own_host);
    } else {
        for (struct rank *rank = local->ranks; rank < local->ranks + local->count; rank++) {
            if (rank->client)
                channel_reply(&rank->client->channel, FRAME(RANK_CARDS), table);
        }
    }
    if (table >= 0)
        close(table);
}

void service_pass_answer(struct frame *frame)
{
    int number_of_job = frame_get_int(frame);
    struct rank *rank = agent_find_rank(number_of_job, frame_get_int(frame));
    if (!rank || !rank->client)
        return;
    struct frame answer = FRAME(RANK_ANSWER);
    frame_put_rest(&answer, frame);
    channel_reply(&rank->client->channel, answer, -1);
}
