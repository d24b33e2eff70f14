/* A job as a user asks for it, on the command line or through MPI_Comm_spawn. */
#pragma once

#include "mpiexec/hosts.h"
#include "mpiexec/texts.h"

struct application {
    int count;                /* of ranks; 0 means as many as the hosts have slots */
    struct texts arguments;   /* from the program on */
    struct texts environment; /* NAME=VALUE, on top of mpiexec's */
    const char *directory;    /* or NULL */
    const char *path;         /* folders that are searched before PATH, or NULL */
    struct hosts hosts;       /* if empty, the job's */
};

enum binding {
    BIND_SHARE, /* each rank to its share of the cores */
    BIND_NONE,
    BIND_THREAD,
    BIND_CORE,
    BIND_CACHE,
    BIND_NUMA,
    BIND_PACKAGE,
    BINDING_KINDS
};

struct placement {
    enum binding binding;
    int cores_per_rank; /* 0 if not given */
    bool report;
};

struct request {
    struct application *applications;
    int application_count;
    const char *origin;      /* the directory that relative paths start from, or NULL */
    const char *parent_port; /* or NULL */
    int ranks_per_host;      /* 0 if not given */
    bool by_host;            /* consecutive ranks go to different hosts */
    int universe_size;       /* 0 if not given */
    struct placement placement;
};

/* Appends an empty application. Earlier ones may move. */
struct application *request_add_application(struct request *request);
void request_free(struct request *request);
