/* Shared memory between the ranks of one host. */
#pragma once

struct shm_port {
    int lane;
};
