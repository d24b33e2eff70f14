/* Queues that match messages with receives in MPI's order. A queue is a list, oldest first. A search looks
 * at the head, then walks, and builds a hash index once walking has cost more than that would. */
#pragma once

#include "api/constants.h"
#include "base/list.h"

/* An entry's memory must stay readable after it leaves a queue, because indices forget it lazily. */
struct match_entry {
    struct link link;
    uint64_t context;
    uint64_t sequence; /* nonzero only while it is queued, and never the same twice */
    int source, tag;
};

enum {
    MATCH_PATTERNS = 4 /* the source and the tag are each given or wild */
};

struct match_queue {
    struct link entries;
    int64_t length;
    uint64_t last_sequence;
    int64_t steps; /* taken by searches that had no index */
    bool indexed;
    struct match_index *indices[MATCH_PATTERNS];
};

void match_init(struct match_queue *queue);
void match_drop_indices(struct match_queue *queue);
struct match_entry *match_search_receives(struct match_queue *posted, uint64_t context, int source, int tag);
struct match_entry *match_search_messages(struct match_queue *unexpected, uint64_t context, int source,
                                          int tag);

/* Whether a receive for (`source`, `tag`), which may be wild, takes a message with the other two. */
ALWAYS_INLINE bool match_accepts(int source, int tag, int message_source, int message_tag)
{
    return (source == message_source || source == TN_ANY_SOURCE) && (tag == message_tag || tag == TN_ANY_TAG);
}

ALWAYS_INLINE bool match_takes(const struct match_entry *receive, uint64_t context, int source, int tag)
{
    return receive->context == context && match_accepts(receive->source, receive->tag, source, tag);
}

ALWAYS_INLINE void match_append(struct match_queue *queue, struct match_entry *entry)
{
    entry->sequence = ++queue->last_sequence;
    list_append(&queue->entries, &entry->link);
    queue->length++;
}

ALWAYS_INLINE void match_remove(struct match_queue *queue, struct match_entry *entry)
{
    entry->sequence = 0;
    list_remove(&entry->link);
    if (--queue->length == 0 && unlikely(queue->indexed))
        match_drop_indices(queue);
}

/* The oldest posted receive that takes this message, or NULL. */
ALWAYS_INLINE struct match_entry *match_find_receive(struct match_queue *posted, uint64_t context, int source,
                                                     int tag)
{
    if (posted->length == 0)
        return NULL;
    struct match_entry *head = (struct match_entry *)posted->entries.next;
    if (likely(match_takes(head, context, source, tag)))
        return head;
    return match_search_receives(posted, context, source, tag);
}

/* The oldest unexpected message that this receive takes, or NULL. */
ALWAYS_INLINE struct match_entry *match_find_message(struct match_queue *unexpected, uint64_t context,
                                                     int source, int tag)
{
    return likely(unexpected->length == 0) ? NULL : match_search_messages(unexpected, context, source, tag);
}
