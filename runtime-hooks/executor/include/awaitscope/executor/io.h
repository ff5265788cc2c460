/// Sockets, pipes and whatever else epoll takes. Any number of tasks may wait on one descriptor,
/// which need not be non-blocking. Nothing here raises SIGPIPE.
#ifndef AWAITSCOPE_EXECUTOR_IO_H
#define AWAITSCOPE_EXECUTOR_IO_H

#include <awaitscope/executor/waiters.h>
#include <sys/socket.h>
#include <sys/types.h>

enum ascope_io_kind {
    ASCOPE_IO_READABLE,
    ASCOPE_IO_READ,
    ASCOPE_IO_ACCEPT,
    ASCOPE_IO_WRITABLE,
    ASCOPE_IO_WRITE,
    ASCOPE_IO_WRITE_ALL,
    ASCOPE_IO_CONNECT,
};

/// Gives what the system call would, or a negative error number. A read, write or accept that is
/// cancelled has had no effect.
struct ascope_io {
    struct ascope_waiter waiter;
    void *data;
    size_t size;
    ssize_t result;
    int descriptor;
    uint8_t kind;
    bool is_ready;
    bool is_closed;
};
bool ascope_io_poll(struct ascope_io *io, struct ascope_run *run);
void ascope_io_cancel(struct ascope_io *io);
ASCOPE_OPERATION(ascope_io)

static inline struct ascope_io ascope_io_of(enum ascope_io_kind kind, int descriptor,
                                            const void *data, size_t size)
{
    return (struct ascope_io){{NULL, NULL, NULL}, (void *)(uintptr_t)data, size,  0,
                              descriptor,         (uint8_t)kind,           false, false};
}

/// These give 0 once a read or a write would not block.
static inline struct ascope_io ascope_readable(int descriptor)
{
    return ascope_io_of(ASCOPE_IO_READABLE, descriptor, NULL, 0);
}

static inline struct ascope_io ascope_writable(int descriptor)
{
    return ascope_io_of(ASCOPE_IO_WRITABLE, descriptor, NULL, 0);
}

static inline struct ascope_io ascope_read(int descriptor, void *buffer, size_t size)
{
    return ascope_io_of(ASCOPE_IO_READ, descriptor, buffer, size);
}

static inline struct ascope_io ascope_write(int descriptor, const void *data, size_t size)
{
    return ascope_io_of(ASCOPE_IO_WRITE, descriptor, data, size);
}

/// Gives `size` once all is written. If it fails or is cancelled, a part may have been.
static inline struct ascope_io ascope_write_all(int descriptor, const void *data, size_t size)
{
    return ascope_io_of(ASCOPE_IO_WRITE_ALL, descriptor, data, size);
}

/// Gives a socket that is non-blocking and closed on exec. It makes the listener non-blocking.
static inline struct ascope_io ascope_accept(int listener)
{
    return ascope_io_of(ASCOPE_IO_ACCEPT, listener, NULL, 0);
}

/// Makes the socket non-blocking. If it is cancelled, the socket is fit only to be closed. A
/// Unix socket whose listener has a full backlog gives -EAGAIN.
static inline struct ascope_io ascope_connect(int descriptor, const struct sockaddr *address,
                                              socklen_t size)
{
    return ascope_io_of(ASCOPE_IO_CONNECT, descriptor, address, size);
}

/// Closes a descriptor, and ends all waits on it with -EBADF. When nobody waits, close() will do.
int ascope_close(int descriptor);

#endif
