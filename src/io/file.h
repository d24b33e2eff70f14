/* Open files. Every rank has its own descriptor, and uses only pread and pwrite on it. No lock and no other
 * file is ever made, and no rank writes a byte that was not given to be written. */
#pragma once

#include "base/error.h"
#include "core/comm.h"
#include "io/hints.h"
#include "io/ledger.h"
#include "io/view.h"

struct file {
    struct scope scope;
    struct comm *comm; /* private */
    char *name;
    char *path_to_delete; /* on rank 0, for MPI_MODE_DELETE_ON_CLOSE */
    int descriptor, mode;
    bool atomic;
    _Atomic bool unsynced;
    _Atomic int64_t pointer; /* the individual one, in etypes */
    struct view view;
    struct hints hints;
    struct info *memory_kinds; /* the keys about them that MPI_File_get_info reports */
    struct ledger ledger;

    /* Collective accesses run one at a time, oldest first. Changed under the lane's lock. */
    struct link collectives;
    char *window; /* an aggregator's buffer, kept between them */

    /* The split collective that has begun. */
    struct request *split;
    int split_kind;
};

/* Requests hold their file's memory, but not its handle. */
void file_release(struct file *file);

/* Waits for this rank's collective accesses. Any other collective on the file must call it first. */
int file_settle(struct file *file);

/* Collective: returns this rank's error, or else that of another rank, if any has one. */
int file_agree(struct file *file, int error);

/* Collective: as `file_agree`, and fails with MPI_ERR_NOT_SAME if the ranks' values differ. */
int file_agree_on(struct file *file, int error, int64_t value, const char *what);

/* Fails with the class and the text for a system call's `errno`, as in "cannot `action` `name`". */
int fail_on_file(int number, const char *action, const char *name);

/* Returns an errno. What is not a regular file has no end to stop a read at, and gives INT64_MAX. */
int file_readable_bytes(const struct file *file, int64_t *bytes);

int file_get_size(const struct file *file, int64_t *bytes);

/* Fails if the file was opened with MPI_MODE_SEQUENTIAL. */
int file_check_random_access(const struct file *file);
