/* Hands each thread a record, and takes it back when the thread ends. */
#include "base/thread.h"

#include "base/memory.h"

#include <pthread.h>

static struct thread nobody;
THREAD_LOCAL struct thread *this_thread = &nobody;
THREAD_LOCAL struct call_site current_call;

static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *free_records;
static pthread_key_t ending;
static pthread_once_t ending_once = PTHREAD_ONCE_INIT;

static void take_back(void *record)
{
    struct thread *thread = record;
    this_thread = &nobody;
    pthread_mutex_lock(&records_lock);
    thread->is_helper = false;
    thread->call = NULL;
    thread->next_free = free_records;
    free_records = thread;
    pthread_mutex_unlock(&records_lock);
}

static void watch_endings(void)
{
    pthread_key_create(&ending, take_back);
}

struct thread *thread_register(void)
{
    if (this_thread != &nobody)
        return this_thread;
    pthread_once(&ending_once, watch_endings);
    pthread_mutex_lock(&records_lock);
    struct thread *thread = free_records ? free_records : allocate_aligned(sizeof *thread);
    free_records = thread->next_free;
    pthread_mutex_unlock(&records_lock);
    pthread_setspecific(ending, thread);
    thread->call = &current_call;
    this_thread = thread;
    return thread;
}
