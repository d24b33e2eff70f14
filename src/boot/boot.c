/* Finds out how this process was started, and keeps what all ways have in common. */
#include "boot/boot.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/frame.h"
#include "boot/method.h"
#include "boot/neighbours.h"
#include "boot/protocol.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

struct job job = {.segment = -1, .home_processor = -1};
int launcher_socket = -1;
bool boot_active;

static const struct boot_method *method;
static int *host_of;
static char **host_names;

int number_in_environment(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return -1;
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > INT_MAX ? -1 : (int)value;
}

void boot_set_hosts(int *host_of_rank, char **names, int count)
{
    host_of = host_of_rank;
    host_names = names;
    job.host_count = count;
    int *local_ranks = NEW_ARRAY(int, job.size);
    for (int rank = 0; rank < job.size; rank++) {
        if (rank == job.rank)
            job.local_index = job.local_count;
        if (host_of[rank] == host_of[job.rank])
            local_ranks[job.local_count++] = rank;
    }
    job.local_ranks = reallocate(local_ranks, (int64_t)sizeof(int) * job.local_count);
}

int boot_draw_identity(void)
{
    if (getentropy(&job.id, sizeof job.id) != 0 || getentropy(job.secret, sizeof job.secret) != 0)
        return fail(TN_ERR_OTHER, "cannot draw random bytes for the job's secret: %m");
    return 0;
}

int boot_make_segment(void)
{
    job.segment = memfd_create(SEGMENT_NAME, MFD_CLOEXEC);
    return job.segment < 0 ? fail(TN_ERR_OTHER, "cannot create shared memory: %m") : 0;
}

char *boot_own_host_name(void)
{
    struct utsname system;
    return copy_of_text(uname(&system) == 0 ? system.nodename : "localhost");
}

static struct bytes lone_card;

static int exchange_alone(const void *card, int bytes)
{
    bytes_append(&lone_card, card, bytes);
    return 0;
}

static int card_of_alone(UNUSED int rank, void *card)
{
    if (!lone_card.data)
        return -1;
    memcpy(card, lone_card.data, lone_card.length);
    return (int)lone_card.length;
}

static int start_alone(void)
{
    static const struct boot_method alone = {.exchange = exchange_alone, .card_of = card_of_alone};
    int error = boot_draw_identity();
    if (!error)
        error = boot_make_segment();
    if (error)
        return error;
    job.rank = 0;
    job.size = 1;
    job.universe_size = (int)larger(sysconf(_SC_NPROCESSORS_ONLN), 1);
    char **names = NEW(char *);
    names[0] = boot_own_host_name();
    boot_set_hosts(NEW(int), names, 1);
    method = &alone;
    return 0;
}

/* A launcher gives ranks a pipe, which stdio would buffer in blocks that are lost when the job is ended. */
static void flush_output_by_line(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    fflush(stdout);
}

static int join(void)
{
    int error = join_foreign_launcher(&method);
    if (!error && !method)
        error = join_launcher(&method);
    if (error)
        return error;
    if (!method)
        return start_alone();
    flush_output_by_line();
    return 0;
}

int boot_start(void)
{
    int error = method ? 0 : join();
    if (error)
        return error;
    error_set_process(job.rank, boot_abort);
    /* mpiexec has warned already. */
    return settings_load(launcher_socket < 0 && job.rank == 0);
}

int boot_host_of(int rank)
{
    return host_of[rank];
}

const char *boot_host_name(int host)
{
    return host_names[host];
}

int boot_exchange(const void *card, int bytes)
{
    if (bytes > BOOT_CARD_BYTES)
        return fail(TN_ERR_INTERN, "an address card of %d bytes is over the limit of %d", bytes,
                    BOOT_CARD_BYTES);
    return method->exchange(card, bytes);
}

int boot_card_of(int rank, void *card)
{
    return rank < 0 || rank >= job.size ? -1 : method->card_of(rank, card);
}

void boot_set_active(bool active)
{
    boot_active = active;
    neighbours_tell(active);
    if (launcher_socket >= 0)
        frame_send(launcher_socket, FRAME(RANK_ACTIVE, active), -1);
}

int boot_exit_status(int code)
{
    return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}

void boot_abort(int code)
{
    int status = boot_exit_status(code);
    flush_output();
    if (launcher_socket >= 0)
        frame_send(launcher_socket, FRAME(RANK_ABORT, status), -1);
    if (method && method->abort)
        method->abort(status);
    _exit(status);
}
