/* The program that the launcher's tests run. Each argument is a step, which "RANK:" limits to one rank. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank = -1;

static void initialize(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

/* Prints "RANK/SIZE app=APPNUM local=RANKS_ON_HOST sum=SUM_OF_RANKS". */
static void describe(void)
{
    int size;
    int local_size;
    int sum;
    int found;
    int *application;
    MPI_Comm local;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
    MPI_Comm_size(local, &local_size);
    MPI_Comm_free(&local);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
    printf("%d/%d app=%d local=%d sum=%d\n", rank, size, found ? *application : -1, local_size, sum);
}

static void print_library(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    puts(strstr(version, "Tern") ? "Tern" : "another MPI");
}

static void run_command(const char *command)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

static void fork_and_exit(void)
{
    pid_t child = fork();
    if (child == 0)
        exit(0);
    waitpid(child, NULL, 0);
}

static void take_step(const char *step, const char *value)
{
    int number = (int)strtol(value, NULL, 10);
    if (strcmp(step, "init") == 0)
        initialize();
    else if (strcmp(step, "finalize") == 0)
        MPI_Finalize();
    else if (strcmp(step, "barrier") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (strcmp(step, "describe") == 0)
        describe();
    else if (strcmp(step, "library") == 0)
        print_library();
    else if (strcmp(step, "say") == 0)
        puts(value);
    else if (strcmp(step, "run") == 0)
        run_command(value);
    else if (strcmp(step, "fork") == 0)
        fork_and_exit();
    else if (strcmp(step, "sleep") == 0)
        usleep(1000 * number);
    else if (strcmp(step, "raise") == 0)
        raise(number);
    else if (strcmp(step, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, number);
    else if (strcmp(step, "exit") == 0)
        exit(number);
    else
        abort();
}

int main(int count, char **arguments)
{
    const char *given_rank = getenv("PMI_RANK");
    if (given_rank)
        rank = (int)strtol(given_rank, NULL, 10);
    for (int i = 1; i < count; i++) {
        char *value;
        long only = strtol(arguments[i], &value, 10);
        if (*value == ':' && only != rank)
            continue;
        value += *value == ':';
        const char *step = strsep(&value, "=");
        take_step(step, value ? value : "");
    }
    return 0;
}
