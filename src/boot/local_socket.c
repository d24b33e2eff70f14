/* Abstract Unix sockets, and passing descriptors over them. */
#include "boot/local_socket.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr aligned;
    char space[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = (size_t)smaller((int64_t)strlen(name), sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int give_up(int descriptor, int cause)
{
    close(descriptor);
    errno = cause;
    return -1;
}

static int keep_if_same_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid())
        return give_up(connection, EACCES);
    return connection;
}

int local_listen(const char *name, int flags)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (listener < 0)
        return -1;
    if (bind(listener, (struct sockaddr *)&address, length) != 0 || listen(listener, INT_MAX) != 0)
        return give_up(listener, errno);
    return listener;
}

int local_connect(const char *name, int flags)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (connection < 0)
        return -1;
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)) != 0)
        return give_up(connection, errno);
    return keep_if_same_user(connection);
}

int local_accept(int listener, int flags)
{
    int connection = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC | flags));
    return connection < 0 ? -1 : keep_if_same_user(connection);
}

int64_t local_send(int socket, const void *data, int64_t length, int descriptor)
{
    union control control = {.space = {0}};
    struct iovec part = {(void *)data, length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (descriptor >= 0) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(sizeof descriptor);
        control.aligned.cmsg_level = SOL_SOCKET;
        control.aligned.cmsg_type = SCM_RIGHTS;
        control.aligned.cmsg_len = CMSG_LEN(sizeof descriptor);
        memcpy(control.space + CMSG_LEN(0), &descriptor, sizeof descriptor);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

int64_t local_receive(int socket, void *data, int64_t length, int *descriptor, pid_t *sender)
{
    union control control;
    struct iovec part = {data, length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (descriptor) {
        *descriptor = -1;
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    int64_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (received < 0 || !descriptor)
        return received;
    for (struct cmsghdr *item = CMSG_FIRSTHDR(&message); item; item = CMSG_NXTHDR(&message, item)) {
        if (item->cmsg_type == SCM_RIGHTS)
            memcpy(descriptor, CMSG_DATA(item), sizeof *descriptor);
        if (item->cmsg_type == SCM_CREDENTIALS && sender)
            memcpy(sender, CMSG_DATA(item) + offsetof(struct ucred, pid), sizeof *sender);
    }
    if (message.msg_flags & MSG_CTRUNC) {
        /* The kernel drops a descriptor for which the receiver has no free number. */
        errno = EMFILE;
        return -1;
    }
    return received;
}
