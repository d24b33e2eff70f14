/* Spawns and uses names, as its arguments say, and prints what happened.
 *   spawn COUNT PROGRAM ARGUMENT [KEY VALUE]    the child is this program with "child" or "crash"
 *   publish NAME PORT    keeps the name until standard input ends
 *   lookup NAME */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_error(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    int error_class;
    MPI_Error_class(code, &error_class);
    MPI_Error_string(code, text, &length);
    printf("%s: %s\n",
           error_class == MPI_ERR_SPAWN  ? "MPI_ERR_SPAWN"
           : error_class == MPI_ERR_NAME ? "MPI_ERR_NAME"
                                         : "other",
           text);
}

static void spawn(char **arguments)
{
    MPI_Info info;
    MPI_Comm children;
    MPI_Info_create(&info);
    if (arguments[3])
        MPI_Info_set(info, arguments[3], arguments[4]);
    int code =
        MPI_Comm_spawn(arguments[1], (char *[]){arguments[2], NULL}, (int)strtol(arguments[0], NULL, 10),
                       info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    if (code != MPI_SUCCESS) {
        print_error(code);
        return;
    }
    MPI_Barrier(children);
    MPI_Comm_disconnect(&children);
}

static void be_child(int crash)
{
    MPI_Comm parent;
    char host[256] = "";
    char folder[4096];
    int rank;
    MPI_Comm_get_parent(&parent);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (crash)
        raise(SIGKILL);
    MPI_Barrier(parent);
    MPI_Comm_disconnect(&parent);
    /* Late, so that the parent has finished. */
    usleep(50000);
    gethostname(host, sizeof host - 1);
    printf("child %d on %s in %s\n", rank, host, getcwd(folder, sizeof folder));
}

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    char port[MPI_MAX_PORT_NAME];
    if (strcmp(arguments[1], "spawn") == 0) {
        spawn(arguments + 2);
    } else if (strcmp(arguments[1], "publish") == 0) {
        puts(MPI_Publish_name(arguments[2], MPI_INFO_NULL, arguments[3]) == MPI_SUCCESS ? "published"
                                                                                        : "refused");
        fflush(stdout);
        getchar();
    } else if (strcmp(arguments[1], "lookup") == 0) {
        int code = MPI_Lookup_name(arguments[2], MPI_INFO_NULL, port);
        if (code == MPI_SUCCESS)
            puts(port);
        else
            print_error(code);
    } else {
        be_child(strcmp(arguments[1], "crash") == 0);
    }
    return MPI_Finalize();
}
