/* The shared pointer and the lock, in shared memory or by messages. Every question gets an answer that its
 * asker waits for, so none can arrive after the file is closed. */
#include "base/memory.h"
#include "coll/coll.h"
#include "core/active.h"
#include "core/process.h"
#include "core/wait.h"
#include "io/file.h"

/* All sequentially consistent: a waiter counts itself and then tries the lock, and the holder lets go and
 * then reads the count, so one of them sees the other. */
struct ledger_page {
    _Atomic int64_t pointer;
    _Atomic int holder; /* its rank + 1, or 0 */
    _Atomic int waiters;
};

enum topic {
    TOPIC_ADD,
    TOPIC_LOCK,
    TOPIC_UNLOCK,
    TOPIC_ANSWER
};

struct question {
    struct wait wait;
    struct file *file;
    int64_t value;
    bool answered;
};

struct note {
    enum topic topic;
    int file_handle;
    int64_t value;
    struct question *question; /* an address in the asker */
};

struct locker {
    struct link link;
    int process;
    struct question *question;
};

static void send_note(int process, uint64_t context, struct note note)
{
    active_send(process, &(struct active_message){ACTIVE_FILE, context, &note, sizeof note, .type = NULL});
}

static void answer(int process, uint64_t context, struct question *question, int64_t value)
{
    send_note(process, context, (struct note){TOPIC_ANSWER, 0, value, question});
}

static void serve_lock(struct link *lockers, int process, uint64_t context, const struct note *note)
{
    if (note->topic == TOPIC_LOCK) {
        bool unlocked = list_is_empty(lockers);
        struct locker *locker =
            copy_of(&(struct locker){.process = process, .question = note->question}, sizeof *locker);
        list_append(lockers, &locker->link);
        if (unlocked)
            answer(process, context, note->question, 0);
        return;
    }
    struct link *holder = lockers->next, *next = holder->next;
    list_remove(holder);
    free(holder);
    if (next != lockers)
        answer(((struct locker *)next)->process, context, ((struct locker *)next)->question, 0);
    answer(process, context, note->question, 0);
}

static void on_note(int process, uint64_t context, const void *payload, int bytes UNUSED)
{
    struct note note;
    memcpy(&note, payload, sizeof note);
    if (note.topic == TOPIC_ANSWER) {
        note.question->value = note.value;
        note.question->answered = true;
        active_expect(lane_of_context(context), process, -1);
        wait_wake_threads();
        return;
    }
    struct file *file = object_find(note.file_handle, OBJECT_FILE);
    if (note.topic == TOPIC_ADD)
        answer(process, context, note.question, atomic_fetch_add(&file->ledger.page->pointer, note.value));
    else
        serve_lock(&file->ledger.lockers, process, context, &note);
}

static bool is_answered(struct wait *wait)
{
    return ((struct question *)wait)->answered;
}

static int ask_keeper(struct file *file, enum topic topic, int64_t value, int64_t *reply)
{
    struct comm *comm = file->comm;
    int keeper = group_process(comm->group, 0);
    struct question *question = NEW(struct question);
    question->wait = (struct wait){.is_over = is_answered, .comm = comm, .external = true};
    lane_lock(comm->lane);
    active_expect(comm->lane, keeper, 1);
    send_note(keeper, comm->context, (struct note){topic, file->ledger.keeper_handle, value, question});
    lane_unlock(comm->lane);
    int error = wait_until(&question->wait);
    /* After a failed wait the question stays, in case its answer does come. */
    if (error)
        return error;
    if (reply)
        *reply = question->value;
    free(question);
    return TN_SUCCESS;
}

int ledger_add_to_pointer(struct file *file, int64_t etypes, int64_t *before)
{
    if (!file->ledger.page)
        return ask_keeper(file, TOPIC_ADD, etypes, before);
    *before = atomic_fetch_add(&file->ledger.page->pointer, etypes);
    return TN_SUCCESS;
}

void ledger_set_pointer(struct file *file, int64_t etypes)
{
    file->ledger.page->pointer = etypes;
}

static bool try_to_lock(struct wait *wait)
{
    struct question *attempt = (struct question *)wait;
    _Atomic int *holder = &attempt->file->ledger.page->holder;
    int nobody = 0;
    if (!attempt->answered && *holder == nobody)
        attempt->answered = atomic_compare_exchange_strong(holder, &nobody, wait->comm->rank + 1);
    return attempt->answered;
}

int ledger_lock(struct file *file)
{
    if (!file->ledger.mapped)
        return ask_keeper(file, TOPIC_LOCK, 0, NULL);
    struct question attempt = {{.is_over = try_to_lock, .comm = file->comm, .external = true}, .file = file};
    file->ledger.page->waiters++;
    int error = wait_until(&attempt.wait);
    file->ledger.page->waiters--;
    return error;
}

int ledger_unlock(struct file *file)
{
    if (!file->ledger.mapped)
        return ask_keeper(file, TOPIC_UNLOCK, 0, NULL);
    file->ledger.page->holder = 0;
    for (int rank = 0; rank < file->comm->size && file->ledger.page->waiters; rank++)
        process_wake(group_process(file->comm->group, rank));
    return TN_SUCCESS;
}

static int create_page(struct file *file)
{
    struct ledger *ledger = &file->ledger;
    void *address;
    int error = heap_allocate(sizeof *ledger->page, NULL, &address);
    if (error)
        return error;
    ledger->page = address;
    *ledger->page = (struct ledger_page){.pointer = file->pointer};
    ledger->place = heap_locate(address, sizeof *ledger->page);
    ledger->keeper_handle = file->scope.object.handle;
    return TN_SUCCESS;
}

int ledger_open(struct file *file)
{
    struct ledger *ledger = &file->ledger;
    struct comm *comm = file->comm;
    list_init(&ledger->lockers);
    int error = file_agree(file, comm->rank == 0 ? create_page(file) : TN_SUCCESS);
    if (!error)
        error = coll_broadcast(comm, &ledger->place, sizeof ledger->place, 0, NULL);
    if (!error)
        error = coll_broadcast(comm, &ledger->keeper_handle, sizeof ledger->keeper_handle, 0, NULL);
    if (error)
        return error;
    if (comm->rank != 0 && process_is_local(group_process(comm->group, 0)))
        ledger->page = mapping_acquire(&ledger->place);
    ledger->mapped = ledger->page;
    return coll_allreduce(comm, TN_IN_PLACE, &ledger->mapped, 1, TN_C_BOOL, TN_LAND, NULL);
}

void ledger_close(struct file *file)
{
    if (file->ledger.page && file->comm->rank == 0)
        heap_free(file->ledger.page);
    else if (file->ledger.page)
        mapping_release(&file->ledger.place);
}

AT_LOAD static void register_ledger(void)
{
    active_register(ACTIVE_FILE, on_note);
}
