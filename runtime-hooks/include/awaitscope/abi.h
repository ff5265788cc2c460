/// The tables that the hooks keep, as a reader in another process finds them. A runtime needs only
/// the wait kinds from here. docs/reference/hooks-abi.md says how the tables are read.
#ifndef AWAITSCOPE_ABI_H
#define AWAITSCOPE_ABI_H

#include <stdint.h>

/// Changes only when an older reader would misread the tables. Records may grow at their ends
/// without that, since each table gives its record size.
#define ASCOPE_ABI_VERSION 1

/// Each copy of the library has one ELF note, which holds the distance from its contents to the
/// copy's `struct ascope_registry` as a signed 32-bit number.
#define ASCOPE_NOTE_NAME "awaitscope"
#define ASCOPE_NOTE_REGISTRY 1
#define ASCOPE_REGISTRY_MAGIC UINT64_C(0x3165706f63736121)

/// What a task waits for or holds. Each kind says what the value beside it is.
enum ascope_wait_kind {
    ASCOPE_WAIT_UNKNOWN,    ///< no value
    ASCOPE_WAIT_REASON,     ///< the address of a string that is never changed or freed
    ASCOPE_WAIT_KEY,        ///< any key of the runtime's parking registry, usually an address
    ASCOPE_WAIT_TASK,       ///< the id of a task that is to finish
    ASCOPE_WAIT_TIMER,      ///< a deadline on CLOCK_MONOTONIC, in microseconds
    ASCOPE_WAIT_READABLE,   ///< a file descriptor
    ASCOPE_WAIT_WRITABLE,   ///< likewise
    ASCOPE_WAIT_NOTHING,    ///< no value: the runtime knows that the task has left no waker
    ASCOPE_WAIT_MUTEX,      ///< for this and all that follow, the object's address
    ASCOPE_WAIT_READ_LOCK,  ///< a read-write lock, shared
    ASCOPE_WAIT_WRITE_LOCK, ///< the same, exclusively
    ASCOPE_WAIT_SEMAPHORE,
    ASCOPE_WAIT_SEND,    ///< room in a channel; held, its sending end
    ASCOPE_WAIT_RECEIVE, ///< a message in a channel; held, its receiving end
    ASCOPE_WAIT_EVENT,   ///< a condition, a notification, a gate or the like
    ASCOPE_WAIT_KIND_COUNT,
};

/// A wait is one word, so that one store changes it: the kind in the top byte, then the value.
enum {
    ASCOPE_WAIT_KIND_SHIFT = 56,
    ASCOPE_WAIT_ANY_OF = 0xfe, ///< in place of a kind: the value is a `struct ascope_wait_list`
    ASCOPE_WAIT_ALL_OF = 0xff,
};

/// Followed by `count` waits.
struct ascope_wait_list {
    uint32_t capacity;
    uint32_t count;
};

/// A place in the source. It and its strings are never changed or freed.
struct ascope_place {
    const char *function;
    const char *file;
    uint32_t line;
};

/// Followed by `size` bytes of strings that each end in a zero: one name, or keys and their values
/// in turn. It never changes while a record points at it.
struct ascope_strings {
    uint32_t references;
    uint32_t size;
};

/// Every record starts with a status word, which one release store replaces to publish a change.
enum {
    ASCOPE_STATUS_STATE_MASK = 7, ///< 0 in a free record; in a task's, an ascope_record_state
    ASCOPE_STATUS_SECOND_FRAME = 8,
    ASCOPE_STATUS_SEQUENCE_SHIFT = 4, ///< counts the changes
    ASCOPE_STATUS_TICK_SHIFT = 26,    ///< when the task last began to run, or else was spawned
};

/// A tick is CLOCK_MONOTONIC_COARSE as `seconds << 10 | nanoseconds >> 20`.
enum { ASCOPE_TICK_SECONDS_SHIFT = 10, ASCOPE_TICK_NANOSECONDS_SHIFT = 20 };

enum ascope_record_state {
    ASCOPE_RECORD_FREE,
    ASCOPE_RECORD_NEW, ///< also the state of every other kind of record that is in use
    ASCOPE_RECORD_QUEUED,
    ASCOPE_RECORD_RUNNING,
    ASCOPE_RECORD_PARKED,
    ASCOPE_RECORD_FINISHED,
};

/// `queued` is the queue's number in the top 16 bits, then the order as a signed number.
enum { ASCOPE_QUEUE_NUMBER_SHIFT = 48 };

struct ascope_task_record {
    uint64_t status;
    uint64_t id;      ///< from 1, and never used again by this copy of the library
    uint64_t wait;    ///< while parked
    uint64_t queued;  ///< while queued; the library has another use for it while running
    uint64_t resumed; ///< while running: the frame that the runtime resumed, or 0 for `frames`'
    uint32_t thread;  ///< while running
    uint32_t is_woken;
    struct ascope_frame_reference {
        uint64_t address;
        uint64_t type;
    } frames[2];      ///< the status says which is current
    uint64_t spawner; ///< an id, or 0
    uint64_t site;    ///< a struct ascope_place, or 0
    uint64_t name;    ///< a struct ascope_strings, or 0
    uint64_t context; ///< likewise
    uint64_t spare_wait_list;
};

struct ascope_queue_record {
    uint64_t status;
    uint64_t name;   ///< a struct ascope_strings, or 0
    uint64_t number; ///< from 1
    int64_t back;
    int64_t front;
};

struct ascope_resource_record {
    uint64_t status;
    uint64_t name; ///< a struct ascope_strings, or 0
    uint64_t address;
    uint64_t capacity;
};

struct ascope_hold_record {
    uint64_t status;
    uint64_t holder; ///< a task's id, or 0 for the thread
    uint64_t held;   ///< in the form of a wait
    uint64_t site;   ///< a struct ascope_place, or 0
    uint32_t amount;
    uint32_t thread;
};

/// Followed by `capacity` records, of which none past `used` has been touched. A chunk never moves
/// and is never freed.
struct ascope_chunk {
    uint64_t older; ///< the next chunk, or 0
    uint32_t capacity;
    uint32_t used;
};

enum ascope_table_kind {
    ASCOPE_TABLE_TASKS,
    ASCOPE_TABLE_QUEUES,
    ASCOPE_TABLE_RESOURCES,
    ASCOPE_TABLE_HOLDS,
    ASCOPE_TABLE_COUNT,
};

struct ascope_registry {
    uint64_t magic;
    uint32_t version;
    uint32_t table_count;
    uint64_t dropped; ///< how often something went unrecorded for want of memory
    struct ascope_table {
        uint64_t newest; ///< a struct ascope_chunk, or 0
        uint64_t record_size;
    } tables[ASCOPE_TABLE_COUNT];
};

#endif
