/* The PMI-1 text protocol, which Hydra, Flux and `srun --mpi=pmi2` speak on the descriptor PMI_FD. */
#include "base/error.h"
#include "base/memory.h"
#include "boot/local_socket.h"
#include "boot/method.h"
#include "boot/store.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Slurm drops a request of over 1,024 bytes and Hydra cuts long values, so a value goes in pieces. A piece is
 * a letter that says whether it is the last, and then hexadecimal digits. */
enum {
    PIECE_BYTES = 250,
    LINE_BYTES = 2048,
    MORE_PIECES = 'm',
    LAST_PIECE = 'z',
    ABORT_MILLISECONDS = 2000
};

static int connection;
static char *space; /* the launcher's name for the job's store */
static char reply[LINE_BYTES];

const char *pmi_field(const char *line, const char *name)
{
    size_t length = strlen(name);
    for (; *line; line += strcspn(line, " ")) {
        line += strspn(line, " ");
        if (strncmp(line, name, length) == 0 && line[length] == '=')
            return line + length + 1;
    }
    return NULL;
}

int pmi_decode_piece(const char *piece, struct bytes *value)
{
    if (!piece || (*piece != MORE_PIECES && *piece != LAST_PIECE))
        return -1;
    const char *digits = piece + 1;
    for (; isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1]); digits += 2) {
        uint8_t byte = (uint8_t)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
        bytes_append(value, &byte, 1);
    }
    return *digits && *digits != ' ' ? -1 : *piece == MORE_PIECES;
}

static bool send_line(const char *line)
{
    int64_t length = (int64_t)strlen(line);
    return local_send(connection, line, length, -1) == length;
}

/* The launcher only ever answers, so nothing follows the newline. */
static bool receive_reply(void)
{
    int64_t length = 0;
    while (length == 0 || reply[length - 1] != '\n') {
        poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, -1);
        int64_t received = local_receive(connection, reply + length, LINE_BYTES - length, NULL, NULL);
        if (received <= 0)
            return false;
        length += received;
    }
    reply[length - 1] = '\0';
    return true;
}

static int reply_number(const char *name, int otherwise)
{
    const char *value = pmi_field(reply, name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

PRINTF_LIKE(1) static int ask(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int command_length = (int)strcspn(line, " \n");
    if (!send_line(line) || !receive_reply())
        return fail(TN_ERR_OTHER, "the launcher did not answer the PMI request %.*s", command_length, line);
    if (!pmi_field(reply, "cmd") || reply_number("rc", 0) != 0)
        return fail(TN_ERR_OTHER, "the launcher refused the PMI request %.*s: %.200s", command_length, line,
                    reply);
    return 0;
}

static int start(void)
{
    connection = number_in_environment("PMI_FD");
    fcntl(connection, F_SETFD, FD_CLOEXEC);
    job.rank = number_in_environment("PMI_RANK");
    job.size = number_in_environment("PMI_SIZE");
    if (job.rank < 0 || job.rank >= job.size)
        return fail(TN_ERR_OTHER, "the launcher set PMI_FD without a valid PMI_RANK and PMI_SIZE");
    int error = ask("cmd=init pmi_version=1 pmi_subversion=1\n");
    if (!error)
        error = ask("cmd=get_my_kvsname\n");
    if (error)
        return error;
    const char *name = pmi_field(reply, "kvsname");
    if (!name)
        return fail(TN_ERR_OTHER, "the launcher's PMI reply has no kvsname: %.200s", reply);
    space = format_text("%.*s", (int)smaller((int64_t)strcspn(name, " "), 256), name);
    if (ask("cmd=get_appnum\n") == 0)
        job.application = (int)larger(reply_number("appnum", 0), 0);
    if (ask("cmd=get_universe_size\n") == 0)
        job.universe_size = reply_number("size", 0);
    return 0;
}

static int put(const char *key, const void *value, int bytes)
{
    int error = 0;
    for (int piece = 0, done = 0; !error && (piece == 0 || done < bytes); piece++) {
        char digits[2 * PIECE_BYTES + 1] = "";
        for (int64_t i = 0; i < PIECE_BYTES && done < bytes; i++)
            snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)value)[done++]);
        error = ask("cmd=put kvsname=%s key=%s-%d-%d value=%c%s\n", space, key, job.rank, piece,
                    done < bytes ? MORE_PIECES : LAST_PIECE, digits);
    }
    return error;
}

static int fence(void)
{
    return ask("cmd=barrier_in\n");
}

static int get(int rank, const char *key, struct bytes *value)
{
    for (int piece = 0, more = 1; more; piece++) {
        int error = ask("cmd=get kvsname=%s key=%s-%d-%d\n", space, key, rank, piece);
        if (error)
            return error;
        more = pmi_decode_piece(pmi_field(reply, "value"), value);
        if (more < 0)
            return fail(TN_ERR_OTHER, "the launcher's PMI reply is malformed: %.200s", reply);
    }
    return 0;
}

static void abort_job(int status)
{
    char line[64];
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    /* A launcher that sees the exit before the request reports a crash instead of the status. */
    if (send_line(line))
        poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ABORT_MILLISECONDS);
}

static void finish(void)
{
    ask("cmd=finalize\n");
}

const struct store pmi_store = {start, put, fence, get, abort_job, finish};
