/* Fills the hash table of predefined handles. */
#include "front/peers/predefined.h"

struct predefined_slots predefined_slots;

/* Datatypes have the highest indices, so going down gives them their first slots. */
AT_LOAD static void hash_predefined_handles(void)
{
    for (int index = PREDEFINED_LIMIT - 1; index >= 0; index--) {
        if (predefined_by_index[index].kind == OBJECT_NONE)
            continue;
        unsigned slot = predefined_slot(predefined_by_index[index].handle);
        predefined_slots.handles[slot] = predefined_by_index[index].handle;
        if (!predefined_slots.indices[slot])
            predefined_slots.indices[slot] = (uint16_t)index;
    }
}
