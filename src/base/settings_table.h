/* Every setting, once: SETTING(field, NAME, kind, default, unit or choices, meaning).
 * The environment variable is TERN_NAME and the code reads settings.field. Defaults are written as a user
 * would type them. A CHOICE reads as the position of its word among the choices. */

SETTING(wait, WAIT, CHOICE, "auto", "auto|spin|sleep",
        "How a rank waits: spin, then yield, then sleep (auto); never sleep (spin); or sleep at once (sleep)")
SETTING(
    eager_limit, EAGER_LIMIT, SIZE, "64K", "bytes",
    "Standard sends up to this size are eager: they complete without a receive. Larger ones use rendezvous")
SETTING(unexpected_limit, UNEXPECTED_LIMIT, SIZE, "64M", "bytes",
        "Data that a rank buffers for messages it has not asked for yet; past it, eager sends wait")
SETTING(transports, TRANSPORTS, TEXT, "auto", "list of shm, tcp, ofi",
        "The transports that a job may use; without shm, ranks on one host use the network too")
SETTING(helper, HELPER, SWITCH, "on", "on|off",
        "Whether a helper thread moves transfers and collectives while a rank computes outside MPI")
SETTING(one_copy, ONE_COPY, SWITCH, "on", "on|off",
        "Whether ranks may read and write each other's memory directly, where the kernel allows it")
SETTING(direct, DIRECT, CHOICE, "auto", "auto|timed|always|never",
        "Which messages of over 32 KiB the kernel copies once: the longest and those that prove faster so "
        "(timed), all, or none. auto is timed on Intel's processors; on others it tries only long messages "
        "between chiplets. The same on all ranks")
SETTING(cc, CC, TEXT, "cc", "command", "The compiler that mpicc runs")
SETTING(cxx, CXX, TEXT, "c++", "command", "The compiler that mpicxx runs")
SETTING(fc, FC, TEXT, "gfortran", "command", "The compiler that mpifort runs")
SETTING(vectors, VECTORS, CHOICE, "auto", "auto|avx2|portable",
        "The widest vector instructions that packing and reductions use; auto takes what the processor has")
SETTING(interfaces, INTERFACES, TEXT, "auto", "list of names, patterns or subnets",
        "The interfaces at which other hosts reach a rank by TCP, best first, such as ib*,10.1.0.0/16")
SETTING(preconnect, PRECONNECT, CHOICE, "tree", "tree|all|none",
        "The TCP connections that are made in the background from MPI_Init; others are made on first use")
SETTING(streaming_copy, STREAMING_COPY, SIZE, "16M", "bytes",
        "Messages of this size or more are written past the caches, so that they do not evict the program's "
        "data, unless the kernel copies them")
SETTING(
    fake_hosts, FAKE_HOSTS, TEXT, "", "a count, or ranks per host",
    "For tests: mpiexec splits one machine into hosts that share no memory. 3 makes three blocks of ranks; "
    "2,1,3 deals out that many to each host, round after round, so 1,1,1 is cyclic")
SETTING(fake_cores, FAKE_CORES, NUMBER, "0", "cores",
        "For tests: ranks choose algorithms and wait as if the machine had this many cores; 0 counts them")
SETTING(fake_far, FAKE_FAR, SWITCH, "off", "on|off",
        "For tests: ranks act as if their cores shared no cache, whatever they measure")
SETTING(ssh, SSH, TEXT, "ssh", "command", "How mpiexec reaches other hosts: a program and its options")
SETTING(
    tuning, TUNING, TEXT, "auto", "auto, off or a file",
    "The values that `tern tune` stored: this hardware's file in ~/.config/tern (auto), none, or this file")
SETTING(
    connect_timeout, CONNECT_TIMEOUT, NUMBER, "180", "seconds",
    "How long MPI_Comm_connect waits for an accept, and a spawn for its children's MPI_Init; 0 is for ever")
SETTING(algorithms, ALGORITHMS, TEXT, "auto", "list of collective=algorithm[:from-to][@ranks]",
        "Algorithms to use wherever they are valid, such as allreduce=doubling; the same on all ranks. "
        "allreduce=split:4K-1M@8 is only for those sizes, on 8 ranks of one host")
SETTING(deadlock, DEADLOCK, SWITCH, "on", "on|off",
        "Whether ranks look for deadlocks, and end the job with a report when they prove one")
SETTING(rescue_limit, RESCUE_LIMIT, SIZE, "1G", "bytes",
        "Data that a rank buffers for a program that would deadlock without more buffering; 0 reports the "
        "deadlock")
SETTING(leases, LEASES, SWITCH, "on", "on|off",
        "Whether TCP senders ask a host before they send it much, so that switch queues do not overflow")
SETTING(check, CHECK, SWITCH, "off", "on|off",
        "Slow checks for development, as with mpiexec --check: type signatures, buffers in use, leaks, and "
        "sends with no buffering")
SETTING(profile, PROFILE, SWITCH, "off", "on|off",
        "Whether MPI_Finalize prints where the time in MPI went; the same on all ranks")
SETTING(trace, TRACE, TEXT, "", "folder",
        "Records every call there, for `tern report`; the same on all ranks")
