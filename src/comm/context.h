/* Context ids. Members that share a parent compute a child's id alone, by hashing; others take a fresh one
 * from a leader. 59 bits are hash, so with a million live communicators the chance of any clash is one in a
 * million. The lane bits of an id are a proposal, which `comm_create` may decline. */
#pragma once

#include "core/comm.h"

/* The finalizer of splitmix64, applied to both inputs in turn. */
static inline uint64_t context_hash(uint64_t seed, uint64_t value)
{
    uint64_t bits = seed;
    for (int round = 0; round < 2; round++) {
        bits += UINT64_C(0x9e3779b97f4a7c15);
        bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
        bits ^= bits >> 31;
        bits += round == 0 ? value : 0;
    }
    return bits;
}

static inline uint64_t context_on_lane(uint64_t hash, uint64_t lane)
{
    return hash - hash % CONTEXT_STEP + lane % LANE_COUNT;
}

/* Another id on the same lane: for one of the disjoint communicators that a call makes. */
static inline uint64_t context_variant(uint64_t context, uint64_t variant)
{
    return context_on_lane(context_hash(context, variant), context);
}

uint64_t context_hash_text(uint64_t seed, const char *text);

/* Hashes a process's name, which is the same in every job. */
uint64_t context_hash_process(uint64_t seed, int process);

/* An id that no other call, in any process, returns. */
uint64_t context_fresh(void);

/* The id of the parent's next child. Every member calls it in its turn among the collectives. */
uint64_t context_next_child(struct comm *parent);
