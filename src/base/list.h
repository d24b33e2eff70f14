/* Circular doubly linked lists whose links live inside their members. */
#pragma once

#include "base/compiler.h"

struct link {
    struct link *next, *previous;
};

static inline void list_init(struct link *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool list_is_empty(const struct link *list)
{
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}
