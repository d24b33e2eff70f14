/* Hands out context ids. Successive ones propose successive lanes. */
#include "comm/context.h"

#include "comm/communicator.h"
#include "core/process.h"

uint64_t context_hash_text(uint64_t seed, const char *text)
{
    uint64_t hash = seed;
    for (const char *letter = text; *letter; letter++)
        hash = context_hash(hash, (unsigned char)*letter);
    return hash;
}

uint64_t context_hash_process(uint64_t seed, int process)
{
    struct process_name name = process_name_of(process);
    return context_hash(context_hash(seed, name.job), name.rank);
}

uint64_t context_fresh(void)
{
    static _Atomic uint64_t count;
    uint64_t number = atomic_fetch_add(&count, 1) + 1;
    return context_on_lane(context_hash_process(number, job.rank), number);
}

uint64_t context_next_child(struct comm *parent)
{
    uint64_t number = ++communicator_of(parent)->child_count;
    return context_on_lane(context_hash(parent->context, number), parent->context + number);
}
