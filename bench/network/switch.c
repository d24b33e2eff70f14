/* Times single calls of a collective that crowds a switch, in standard MPI.
 * usage: switch alltoall|gather BYTES CALLS [old-kernel].
 * Prints the mean and the longest time in milliseconds, and how many
 * calls took over 200. A call's time is its slowest rank's. No call is left out, not even the first. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    STALL_MILLISECONDS = 200,
    OPTION_LEAST_RETRANSMISSION_TIME = 45
};

/* Refuses TCP_RTO_MIN_US, as Linux did before 6.15, so that a lost segment can cost 200 ms. */
static void act_as_old_kernel(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setsockopt, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OPTION_LEAST_RETRANSMISSION_TIME, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOPROTOOPT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
        perror("switch: seccomp");
        exit(1);
    }
}

static void report(const double times[], int calls)
{
    double sum = 0, longest = 0;
    int stalls = 0;
    for (int call = 0; call < calls; call++) {
        sum += times[call];
        longest = times[call] > longest ? times[call] : longest;
        stalls += times[call] > STALL_MILLISECONDS;
    }
    printf("%.1f %.1f %d\n", sum / calls, longest, stalls);
}

int main(int argc, char *argv[])
{
    int rank, size;
    if (argc == 5 && strcmp(argv[4], "old-kernel") == 0)
        act_as_old_kernel();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int bytes = argc >= 4 ? (int)strtol(argv[2], NULL, 10) : 0,
        calls = argc >= 4 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (bytes < 1 || calls < 1) {
        fprintf(stderr, "usage: switch alltoall|gather BYTES CALLS [old-kernel]\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
        return 2;
    }
    char *out = calloc(size, bytes), *in = calloc(size, bytes);
    double *times = calloc(calls, sizeof *times);
    for (int call = 0; call < calls; call++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        if (strcmp(argv[1], "gather") == 0)
            MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        else
            MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
        times[call] = (MPI_Wtime() - start) * 1000;
    }
    MPI_Reduce(rank == 0 ? MPI_IN_PLACE : times, times, calls, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        report(times, calls);
    free(out);
    free(in);
    free(times);
    MPI_Finalize();
    return 0;
}
