/* Fills the hash table of predefined handles. */
#include "front/peers/predefined.h"

uint16_t predefined_slots[PREDEFINED_SLOTS];

AT_LOAD static void hash_predefined_handles(void)
{
    for (int index = 0; index < PREDEFINED_LIMIT; index++) {
        if (predefined_by_index[index].kind == OBJECT_NONE)
            continue;
        unsigned slot = predefined_first_slot(predefined_by_index[index].handle);
        while (predefined_slots[slot])
            slot = (slot + 1) % PREDEFINED_SLOTS;
        predefined_slots[slot] = (uint16_t)index;
    }
}
