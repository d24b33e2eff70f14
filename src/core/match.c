/* Searches past the head of a queue. An index maps a key to the entries that have it, oldest first. It is
 * brought up to date by each search, and entries that have left the queue are dropped when met, so queueing
 * and removing never pay for it.
 *
 * Posted receives are indexed by their own key, wildcards included, and a message looks up the four keys
 * that could take it. Messages get one index for each pattern of wildcards that receives have used. */
#include "core/match.h"

#include "base/memory.h"

enum {
    WILD_SOURCE = 1,
    WILD_TAG = 2,
    SHORT_QUEUE = 16,
    WALKS_BEFORE_INDEX = 3
};

struct key {
    uint64_t context;
    int source, tag;
};

/* Nodes are named by their place in one array, and place 0 means none. */
struct node {
    struct match_entry *entry;
    uint64_t sequence;
    uint32_t next;
};

struct bucket {
    struct key key;
    uint32_t first, last; /* `last` is 0 only in an unused bucket */
};

struct match_index {
    struct bucket *buckets;
    uint32_t bucket_count, key_count;
    struct node *nodes;
    uint32_t node_count, node_capacity;
    uint64_t newest_sequence;
};

void match_init(struct match_queue *queue)
{
    *queue = (struct match_queue){0};
    list_init(&queue->entries);
}

static void drop_index(struct match_index **index)
{
    if (!*index)
        return;
    free((*index)->buckets);
    free((*index)->nodes);
    free(*index);
    *index = NULL;
}

void match_drop_indices(struct match_queue *queue)
{
    for (int pattern = 0; pattern < MATCH_PATTERNS; pattern++)
        drop_index(&queue->indices[pattern]);
    queue->indexed = false;
    queue->steps = 0;
}

static struct key key_of(uint64_t context, int source, int tag, int pattern)
{
    return (struct key){context, pattern & WILD_SOURCE ? TN_ANY_SOURCE : source,
                        pattern & WILD_TAG ? TN_ANY_TAG : tag};
}

/* The bucket that has this key, or the unused one where it would go. */
static struct bucket *bucket_for(const struct match_index *index, struct key key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (key.context * odd + ((uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.tag)) * odd;
    hash = (hash ^ hash >> 32) * odd;
    for (uint32_t place = (uint32_t)(hash >> 32);; place++) {
        struct bucket *bucket = &index->buckets[place & (index->bucket_count - 1)];
        if (!bucket->last || (bucket->key.tag == key.tag && bucket->key.source == key.source &&
                              bucket->key.context == key.context))
            return bucket;
    }
}

static void grow_buckets(struct match_index *index)
{
    struct bucket *old = index->buckets;
    uint32_t old_count = index->bucket_count;
    index->bucket_count = old_count ? (old_count < 4096 ? 16 : 2) * old_count : 64;
    index->buckets = NEW_ARRAY(struct bucket, index->bucket_count);
    for (uint32_t place = 0; place < old_count; place++)
        if (old[place].last)
            *bucket_for(index, old[place].key) = old[place];
    free(old);
}

static void add_entry(struct match_index *index, struct match_entry *entry, int pattern)
{
    if (index->node_count >= index->node_capacity) {
        index->node_capacity = 2 * index->node_count;
        index->nodes = reallocate(index->nodes, (int64_t)sizeof(struct node) * index->node_capacity);
    }
    if (2 * index->key_count >= index->bucket_count)
        grow_buckets(index);
    uint32_t node = index->node_count++;
    index->nodes[node] = (struct node){entry, entry->sequence, 0};
    struct key key = key_of(entry->context, entry->source, entry->tag, pattern);
    struct bucket *bucket = bucket_for(index, key);
    index->key_count += !bucket->last;
    if (bucket->first)
        index->nodes[bucket->last].next = node;
    else
        *bucket = (struct bucket){key, node, node};
    bucket->last = node;
}

/* The index for this pattern, with every entry of the queue in it. */
static struct match_index *current_index(struct match_queue *queue, int pattern)
{
    struct match_index **index = &queue->indices[pattern];
    if (*index && (*index)->node_count > 4 * queue->length + 4096)
        drop_index(index);
    if (!*index) {
        *index = NEW(struct match_index);
        (*index)->node_count = 1;
        (*index)->node_capacity = (uint32_t)queue->length + 1;
        (*index)->nodes = allocate((int64_t)sizeof(struct node) * (*index)->node_capacity);
        queue->indexed = true;
    }
    struct link *link = queue->entries.previous;
    while (link != &queue->entries && ((struct match_entry *)link)->sequence > (*index)->newest_sequence)
        link = link->previous;
    for (link = link->next; link != &queue->entries; link = link->next)
        add_entry(*index, (struct match_entry *)link, pattern);
    (*index)->newest_sequence = queue->last_sequence;
    return *index;
}

static struct match_entry *oldest_with_key(struct match_index *index, struct key key)
{
    struct bucket *bucket = bucket_for(index, key);
    for (; bucket->first; bucket->first = index->nodes[bucket->first].next) {
        struct node *node = &index->nodes[bucket->first];
        if (node->entry->sequence == node->sequence)
            return node->entry;
    }
    return NULL;
}

static bool should_walk(const struct match_queue *queue, int pattern)
{
    return queue->length <= SHORT_QUEUE ||
           (!queue->indices[pattern] && queue->steps < WALKS_BEFORE_INDEX * queue->length);
}

ALWAYS_INLINE struct match_entry *walk(struct match_queue *queue, struct key key, bool entries_are_receives)
{
    int64_t steps = 0;
    struct match_entry *found = NULL;
    for (struct link *link = queue->entries.next; link != &queue->entries && !found; link = link->next) {
        struct match_entry *entry = (struct match_entry *)link;
        steps++;
        if (entry->context == key.context &&
            (entries_are_receives ? match_accepts(entry->source, entry->tag, key.source, key.tag)
                                  : match_accepts(key.source, key.tag, entry->source, entry->tag)))
            found = entry;
    }
    if (steps > SHORT_QUEUE)
        queue->steps += steps;
    return found;
}

struct match_entry *match_search_receives(struct match_queue *posted, uint64_t context, int source, int tag)
{
    if (should_walk(posted, 0))
        return walk(posted, (struct key){context, source, tag}, true);
    struct match_index *index = current_index(posted, 0);
    struct match_entry *oldest = NULL;
    for (int pattern = 0; pattern < MATCH_PATTERNS; pattern++) {
        struct match_entry *entry = oldest_with_key(index, key_of(context, source, tag, pattern));
        if (entry && (!oldest || entry->sequence < oldest->sequence))
            oldest = entry;
    }
    return oldest;
}

struct match_entry *match_search_messages(struct match_queue *unexpected, uint64_t context, int source,
                                          int tag)
{
    struct key key = {context, source, tag};
    int pattern = (source == TN_ANY_SOURCE ? WILD_SOURCE : 0) | (tag == TN_ANY_TAG ? WILD_TAG : 0);
    if (should_walk(unexpected, pattern))
        return walk(unexpected, key, false);
    return oldest_with_key(current_index(unexpected, pattern), key);
}
