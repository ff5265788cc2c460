#include "dialects/rustc/known_futures.h"

#include <fnmatch.h>

#define TOKIO_SOCKET "tokio::@(net|io::async_fd)::*::"

static const struct known_future known[] = {
    // Nothing can be polled through a shared pointer, and nothing is known of a raw one.
    {"core::ptr::*", KNOWN_WRAPPER},
    {"alloc::@(sync|rc)::*", KNOWN_WRAPPER},
    {"alloc::vec::Vec", KNOWN_VECTOR, .member = "buf.ptr", .other = "len"},

    {"tokio::time::sleep::Sleep", KNOWN_LEAF, ASCOPE_WAIT_TIMER, "deadline", "waker.data"},
    {"tokio::time::timeout::Timeout", KNOWN_TIMEOUT, .join = JOIN_ANY},
    {"tokio::future::maybe_done::MaybeDone", .join = JOIN_ALL},

    {"tokio::io::poll_evented::PollEvented", KNOWN_SOURCE, ASCOPE_WAIT_READABLE, "io.fd",
     "registration.waiters.reader.data"},
    {"tokio::io::poll_evented::PollEvented", KNOWN_SOURCE, ASCOPE_WAIT_WRITABLE, "io.fd",
     "registration.waiters.writer.data"},
    {"tokio::io::util::@(read*|fill_buf|lines)::*", .wait = ASCOPE_WAIT_READABLE},
    {"tokio::io::util::@(write*|flush|shutdown)::*", .wait = ASCOPE_WAIT_WRITABLE},
    {"tokio::net::*::OwnedReadHalf", KNOWN_WRAPPER, ASCOPE_WAIT_READABLE, "inner.data"},
    {"tokio::net::*::OwnedWriteHalf", KNOWN_WRAPPER, ASCOPE_WAIT_WRITABLE, "inner.data"},
    {"tokio::net::*::ReadHalf", KNOWN_WRAPPER, ASCOPE_WAIT_READABLE, "io"},
    {"tokio::net::*::WriteHalf", KNOWN_WRAPPER, ASCOPE_WAIT_WRITABLE, "io"},
    {"tokio::io::split::ReadHalf", KNOWN_WRAPPER, ASCOPE_WAIT_READABLE, "inner.stream"},
    {"tokio::io::split::WriteHalf", KNOWN_WRAPPER, ASCOPE_WAIT_WRITABLE, "inner.stream"},
    {TOKIO_SOCKET "@(accept|recv*|peek*|readable*)", KNOWN_METHOD, ASCOPE_WAIT_READABLE, "self.fd"},
    {TOKIO_SOCKET "@(send*|writable*)", KNOWN_METHOD, ASCOPE_WAIT_WRITABLE, "self.fd"},

    {"tokio::sync::batch_semaphore::Acquire", KNOWN_LEAF, ASCOPE_WAIT_SEMAPHORE, "semaphore"},
    {"tokio::sync::mutex::Mutex::*", .wait = ASCOPE_WAIT_MUTEX},
    {"tokio::sync::rwlock::RwLock::read*", .wait = ASCOPE_WAIT_READ_LOCK},
    {"tokio::sync::rwlock::RwLock::write*", .wait = ASCOPE_WAIT_WRITE_LOCK},
    {"tokio::sync::mpsc::bounded::Sender::@(send|reserve)*", .wait = ASCOPE_WAIT_SEND},
    // A channel goes by its semaphore, which is all that a sender's wait has.
    {"tokio::sync::mpsc::chan::Rx", KNOWN_SOURCE, ASCOPE_WAIT_RECEIVE,
     "&inner.semaphore.semaphore|inner.semaphore", "rx_waker.data"},
    {"tokio::sync::oneshot::Receiver", KNOWN_LEAF, ASCOPE_WAIT_RECEIVE, "inner"},
    {"tokio::sync::broadcast::Recv", KNOWN_LEAF, ASCOPE_WAIT_RECEIVE, "receiver.shared"},
    {"tokio::sync::watch::@(changed_impl|Receiver::*)", .wait = ASCOPE_WAIT_RECEIVE},
    {"tokio::sync::notify::?(Owned)Notified", KNOWN_LEAF, ASCOPE_WAIT_EVENT, "notify"},
    {"tokio::runtime::task::join::JoinHandle", KNOWN_SOURCE, ASCOPE_WAIT_TASK, "raw"},
    {"tokio::task::join_set::JoinSet", KNOWN_LIST, .member = "lists.idle.head",
     .other = "pointers.next", .item = "value"},
    {"tokio::task::join_set::JoinSet", KNOWN_LIST, .member = "lists.notified.head",
     .other = "pointers.next", .item = "value"},
    // Their channel is fed by the operating system.
    {"tokio::signal::RxFuture", KNOWN_WRAPPER},
    {"tokio_util::*::ReusableBoxFuture", KNOWN_WRAPPER, .member = "boxed.pointer|boxed"},

    {"futures_util::stream::futures_unordered::FuturesUnordered", KNOWN_LIST, .member = "head_all",
     .other = "next_all", .item = "future"},
    {"futures_util::*::@(?(Try)MaybeDone|?(Try)Collect)", .join = JOIN_ALL},
    {"futures_util::future::@(select::Select|future::fuse::Fuse)", .join = JOIN_ANY},
    {"futures_channel::oneshot::Receiver", KNOWN_LEAF, ASCOPE_WAIT_RECEIVE, "inner"},
    {"futures_channel::mpsc::?(Unbounded)Receiver", KNOWN_SOURCE, ASCOPE_WAIT_RECEIVE, "inner"},

    {"async_task::task::Task", KNOWN_SOURCE, ASCOPE_WAIT_TASK, "ptr"},
    {"async_io::Timer", KNOWN_LEAF, ASCOPE_WAIT_TIMER, "when"},
    // With no kind of their own, these are waited on only where the way to them has one.
    {"async_io::Async", KNOWN_SOURCE, .member = "source.raw"},
    {"async_io::reactor::Ready", KNOWN_SOURCE, .member = "handle.source.raw"},
    {"async_io::reactor::Readable*", .wait = ASCOPE_WAIT_READABLE},
    {"async_io::reactor::Writable*", .wait = ASCOPE_WAIT_WRITABLE},
    {"futures_@(lite|util)::io::*@(Read|Fill|Lines)*", .wait = ASCOPE_WAIT_READABLE},
    {"futures_@(lite|util)::io::*@(Write|Flush|Close)*", .wait = ASCOPE_WAIT_WRITABLE},
    {"async_channel::Recv?(Inner)", KNOWN_LEAF, ASCOPE_WAIT_RECEIVE, "receiver.channel"},
    {"async_channel::Send?(Inner)", KNOWN_LEAF, ASCOPE_WAIT_SEND, "sender.channel"},
    {"event_listener::EventListener", KNOWN_SOURCE, ASCOPE_WAIT_EVENT, "event|inner"},
    {"async_lock::mutex::*", .wait = ASCOPE_WAIT_MUTEX},
    {"async_lock::rwlock::*@(read|Read)*", .wait = ASCOPE_WAIT_READ_LOCK},
    {"async_lock::rwlock::*@(write|Write)*", .wait = ASCOPE_WAIT_WRITE_LOCK},
    {"async_lock::semaphore::*", .wait = ASCOPE_WAIT_SEMAPHORE},
    // The executor's loop runs beside the future that it is given, and is no part of it.
    {"async_executor::*::run::{async_fn#0}::{async_block_env#*", KNOWN_WRAPPER},
};

const struct known_future *known_futures_next(const char *name, const struct known_future *last)
{
    for (const struct known_future *entry = last ? last + 1 : known;
         entry < known + COUNT_OF(known); entry++)
        if (*entry->pattern == *name &&
            !strncmp(entry->pattern, name, strcspn(entry->pattern, "*?@")) &&
            !fnmatch(entry->pattern, name, FNM_EXTMATCH))
            return entry;
    return NULL;
}
