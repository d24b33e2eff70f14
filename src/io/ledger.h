/* What a file's ranks share: the shared pointer, and the lock of atomic mode. Rank 0 keeps both. Ranks that
 * can map its memory move the pointer there, and take the lock there if all can. Otherwise they ask by active
 * messages, which rank 0 answers even while it computes. */
#pragma once

#include "base/list.h"
#include "rma/heap.h"

struct file;

struct ledger {
    struct ledger_page *page; /* NULL where it is out of reach */
    bool mapped;              /* by all ranks */
    struct place place;
    int keeper_handle;   /* rank 0's handle of the file */
    struct link lockers; /* on rank 0: who asked for the lock, the holder first */
};

/* Collective. The shared pointer starts where rank 0's individual one is. */
int ledger_open(struct file *file);

/* Once no rank will use it again. */
void ledger_close(struct file *file);

int ledger_add_to_pointer(struct file *file, int64_t etypes, int64_t *before);

/* On rank 0, while the others wait in a collective. */
void ledger_set_pointer(struct file *file, int64_t etypes);

int ledger_lock(struct file *file);
int ledger_unlock(struct file *file);
