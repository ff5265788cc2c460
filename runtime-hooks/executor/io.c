/// Each operation tries its system call in a way that cannot block, and waits if that says EAGAIN.
#include "descriptors.h"
#include "turn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static ssize_t or_error(ssize_t result)
{
    return result < 0 ? -errno : result;
}

static ssize_t try_ready(const struct ascope_io *io)
{
    struct pollfd query = {.fd = io->descriptor, .events = io_is_output(io) ? POLLOUT : POLLIN};
    if (poll(&query, 1, 0) < 0)
        return -errno;
    if (io->descriptor < 0 || query.revents & POLLNVAL)
        return -EBADF;
    return query.revents ? 0 : -EAGAIN;
}

static int make_non_blocking(int descriptor)
{
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || (!(flags & O_NONBLOCK) && fcntl(descriptor, F_SETFL, flags | O_NONBLOCK) < 0))
        return -errno;
    return 0;
}

/// A terminal or a pipe may be shared with other programs, so its mode is left as it is.
static bool would_block(int descriptor, int direction)
{
    int flags = fcntl(descriptor, F_GETFL);
    int access = flags & O_ACCMODE;
    return !(flags & O_NONBLOCK) && (access == direction || access == O_RDWR);
}

static ssize_t try_read(const struct ascope_io *io)
{
    if (io->size == 0)
        return 0;
    ssize_t result = or_error(recv(io->descriptor, io->data, io->size, MSG_DONTWAIT));
    if (result != -ENOTSOCK)
        return result;
    if (would_block(io->descriptor, O_RDONLY) && (result = try_ready(io)) < 0)
        return result;
    return or_error(read(io->descriptor, io->data, io->size));
}

static ssize_t write_without_signal(int descriptor, const void *data, size_t size)
{
    sigset_t broken_pipe, former;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &former);
    ssize_t result = or_error(write(descriptor, data, size));
    if (result == -EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return result;
}

static ssize_t try_write(const struct ascope_io *io)
{
    const char *data = (const char *)io->data + io->result;
    size_t size = io->size - io->result;
    ssize_t result = or_error(send(io->descriptor, data, size, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (result != -ENOTSOCK)
        return result;
    if (would_block(io->descriptor, O_WRONLY)) {
        if ((result = try_ready(io)) < 0)
            return result;
        // A pipe that is writable has room for this much, and would block on more.
        struct stat status;
        if (size > PIPE_BUF && fstat(io->descriptor, &status) == 0 && !S_ISREG(status.st_mode))
            size = PIPE_BUF;
    }
    return write_without_signal(io->descriptor, data, size);
}

/// Until it ends, `result` counts what has been written.
static ssize_t try_write_all(struct ascope_io *io)
{
    while ((size_t)io->result < io->size) {
        ssize_t written = try_write(io);
        if (written <= 0)
            return written ? written : -EIO;
        io->result += written;
    }
    return io->result;
}

static ssize_t try_accept(const struct ascope_io *io)
{
    ssize_t result = make_non_blocking(io->descriptor);
    if (result == 0)
        result = or_error(accept4(io->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    // A client that gave up while it was queued is no fault of the listener.
    return result == -ECONNABORTED ? -EINTR : result;
}

/// A second connect() gives the outcome of the first.
static ssize_t try_connect(const struct ascope_io *io)
{
    ssize_t result = make_non_blocking(io->descriptor);
    if (result == 0)
        result = or_error(connect(io->descriptor, (const struct sockaddr *)io->data, io->size));
    return result == -EALREADY ? -EINPROGRESS : result;
}

static ssize_t try_io(struct ascope_io *io)
{
    switch (io->kind) {
    case ASCOPE_IO_READ:
        return try_read(io);
    case ASCOPE_IO_ACCEPT:
        return try_accept(io);
    case ASCOPE_IO_WRITE:
        return try_write(io);
    case ASCOPE_IO_WRITE_ALL:
        return try_write_all(io);
    case ASCOPE_IO_CONNECT:
        return try_connect(io);
    default:
        return try_ready(io);
    }
}

bool ascope_io_poll(struct ascope_io *io, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    if (!io->waiter.job || ascope_descriptor_end_wait(io, false)) {
        ssize_t result = io->is_closed ? -EBADF : -EINTR;
        while (result == -EINTR)
            result = try_io(io);
        // EAGAIN from connect() means a full backlog, and no event would tell of its end.
        bool must_wait = result == (io->kind == ASCOPE_IO_CONNECT ? -EINPROGRESS : -EAGAIN);
        if (!must_wait || (result = ascope_descriptor_begin_wait(io, run->job)) != 0) {
            io->result = result;
            return true;
        }
    }
    ascope_run_wait_for(run, io_is_output(io) ? ASCOPE_WAIT_WRITABLE : ASCOPE_WAIT_READABLE,
                        io->descriptor);
    return false;
}

void ascope_io_cancel(struct ascope_io *io)
{
    if (io->waiter.job)
        ascope_descriptor_end_wait(io, true);
}
