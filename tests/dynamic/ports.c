/* Ports and MPI_Comm_join between rank 0 and the other ranks of one job. */
// ranks: 3
#include "check.h"

#include <ctype.h>
#include <mpi.h>
#include <sys/socket.h>
#include <sys/un.h>

static int rank;
static MPI_Comm side;

static void open_port(char port[MPI_MAX_PORT_NAME])
{
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK(strlen(port) < 256);
}

static void check_and_disconnect(MPI_Comm inter, int expected_sum)
{
    int sum;
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQUAL(sum, expected_sum);
    MPI_Comm_disconnect(&inter);
}

static void meet(const char *port, const char *as_typed)
{
    MPI_Comm inter;
    if (rank == 0)
        CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &inter), MPI_SUCCESS);
    else
        CHECK_CLASS(MPI_Comm_connect(rank == 2 ? as_typed : NULL, MPI_INFO_NULL, 1, side, &inter),
                    MPI_SUCCESS);
    check_and_disconnect(inter, rank == 0 ? 2 + 3 : 1);
}

static void expect_refusal(const char *port, MPI_Info info)
{
    MPI_Comm inter;
    if (rank > 0)
        CHECK_CLASS(MPI_Comm_connect(port, info, 0, side, &inter), MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void test_ports(void)
{
    char port[MPI_MAX_PORT_NAME] = "", typed[MPI_MAX_PORT_NAME + 8];
    open_port(port);

    /* A client that gave up is not the one that the next accept meets. */
    MPI_Info impatient;
    MPI_Info_create(&impatient);
    MPI_Info_set(impatient, "timeout", "1");
    expect_refusal(port, impatient);
    MPI_Info_free(&impatient);
    meet(port, port);

    snprintf(typed, sizeof typed, "  %s\r\n", port);
    for (char *letter = typed; *letter; letter++)
        *letter = (char)toupper(*letter);
    meet(port, typed);

    for (size_t i = 0; port[i]; i += 7) {
        snprintf(typed, sizeof typed, "%s", port);
        typed[i] = typed[i] == '0' ? '1' : '0';
        expect_refusal(typed, MPI_INFO_NULL);
        typed[i] = '\0';
        expect_refusal(typed, MPI_INFO_NULL);
    }

    MPI_Comm inter;
    CHECK_CLASS(MPI_Close_port(port), rank == 0 ? MPI_SUCCESS : MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
    expect_refusal(port, MPI_INFO_NULL);
    CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &inter), MPI_ERR_PORT);
}

static void test_names(void)
{
    char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME], service[100];
    open_port(port);
    snprintf(service, sizeof service, "test of %.40s", port);
    if (rank == 0)
        CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_SUCCESS);
    meet(port, found);
    if (rank == 0) {
        CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
        CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
        CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
        MPI_Close_port(port);
    }
}

/* Between ranks 0 and 1, or -1 on the others, and on all if those two are on different hosts. */
static int make_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    int own = rank < 2 ? socket(AF_UNIX, SOCK_STREAM, 0) : -1;
    if (rank == 0) {
        CHECK(own >= 0 && bind(own, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
              listen(own, 1) == 0);
        CHECK(getsockname(own, (struct sockaddr *)&address, &length) == 0);
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Bcast(&length, sizeof length, MPI_BYTE, 0, MPI_COMM_WORLD);
    int is_connected = rank == 1 && connect(own, (struct sockaddr *)&address, length) == 0;
    MPI_Bcast(&is_connected, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (!is_connected)
        return -1;
    return rank == 0 ? accept(own, NULL, NULL) : own;
}

static void test_join(void)
{
    MPI_Comm inter;
    int descriptor = make_socket();
    CHECK_CLASS(MPI_Comm_join(descriptor, &inter), descriptor >= 0 ? MPI_SUCCESS : MPI_ERR_ARG);
    if (descriptor < 0)
        return;
    check_and_disconnect(inter, 2 - rank);
    /* The socket is left as it was found. */
    char heard = 0;
    CHECK(write(descriptor, "x", 1) == 1 && read(descriptor, &heard, 1) == 1);
    CHECK_EQUAL(heard, 'x');
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
    test_ports();
    test_names();
    test_join();
    MPI_Comm_free(&side);
    MPI_Finalize();
    return 0;
}
