/* Bells on futexes and datagram sockets. A stray datagram only wakes a sleeper early. */
#include "transport/shm/bell.h"

#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int sockets[SLEEPER_KINDS];
static pthread_once_t sockets_once = PTHREAD_ONCE_INIT;

static _Atomic uint32_t *word_of(struct shm_rank *rank, enum shm_sleeper sleeper)
{
    return sleeper == SLEEPER_HELPER ? &rank->helper_bell : &rank->bell;
}

static socklen_t address_of(struct shm_rank *rank, enum shm_sleeper sleeper, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "tern-bell-%" PRIx64 "-%d",
                          rank->cookie, sleeper);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static void open_sockets(void)
{
    for (enum shm_sleeper sleeper = 0; sleeper < SLEEPER_KINDS; sleeper++) {
        struct sockaddr_un address;
        socklen_t length = address_of(segment.own, sleeper, &address);
        sockets[sleeper] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (sockets[sleeper] < 0 || bind(sockets[sleeper], (struct sockaddr *)&address, length) != 0)
            die("cannot open a wake-up socket: %s; see `ulimit -n`", strerror(errno));
    }
}

void bell_arm(struct bell_sleep *sleep)
{
    if (sleep->descriptor_count)
        pthread_once(&sockets_once, open_sockets);
    uint32_t flag = sleep->descriptor_count ? BELL_ON_SOCKET : BELL_ON_FUTEX;
    /* Also the fence between setting the flag and the sleeper's last look for work. */
    sleep->armed_value = atomic_fetch_or(word_of(segment.own, sleep->sleeper), flag) | flag;
}

void bell_listen_with_helper(void)
{
    atomic_fetch_or(&segment.own->bell, BELL_FOR_HELPER);
}

void bell_sleep(const struct bell_sleep *sleep, int64_t nanoseconds)
{
    struct timespec span = clock_span(nanoseconds);
    int count = sleep->descriptor_count;
    if (count == 0) {
        syscall(SYS_futex, word_of(segment.own, sleep->sleeper), FUTEX_WAIT, sleep->armed_value, &span, NULL,
                0);
        return;
    }
    struct pollfd watched[BELL_DESCRIPTOR_LIMIT + 1];
    for (int i = 0; i < count; i++)
        watched[i] = (struct pollfd){sleep->descriptors[i], POLLIN, 0};
    watched[count] = (struct pollfd){sockets[sleep->sleeper], POLLIN, 0};
    char ring;
    if (ppoll(watched, count + 1, &span, NULL) > 0 && watched[count].revents)
        recv(watched[count].fd, &ring, 1, 0);
    else
        atomic_fetch_and(word_of(segment.own, sleep->sleeper), ~(uint32_t)BELL_ON_SOCKET);
}

static void wake_one_kind(struct shm_rank *rank, enum shm_sleeper sleeper, uint32_t *flags)
{
    _Atomic uint32_t *word = word_of(rank, sleeper);
    uint32_t value = atomic_load(word);
    /* Counting the ring makes a sleeper that armed before it refuse to sleep, whoever arms next. */
    while (value & BELL_FLAGS && !atomic_compare_exchange_weak(word, &value, (value | BELL_FLAGS) + 1))
        continue;
    *flags = value & BELL_FLAGS;
    if (value & BELL_ON_FUTEX)
        syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    if (value & BELL_ON_SOCKET) {
        pthread_once(&sockets_once, open_sockets);
        struct sockaddr_un address;
        socklen_t length = address_of(rank, sleeper, &address);
        sendto(sockets[sleeper], "", 1, 0, (struct sockaddr *)&address, length);
    }
}

void bell_wake(struct shm_rank *rank, enum shm_sleeper sleeper)
{
    uint32_t flags;
    wake_one_kind(rank, sleeper, &flags);
    if (flags & BELL_FOR_HELPER)
        wake_one_kind(rank, SLEEPER_HELPER, &flags);
}
