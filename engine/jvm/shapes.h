/// The classes and members of the JDK and of Kotlin's libraries that have a meaning here. All are
/// found by name in the dump's own descriptions.
#ifndef ENGINE_JVM_SHAPES_H
#define ENGINE_JVM_SHAPES_H

#include <stdbool.h>

/// A field's name counts without a leading `_` or a trailing `$volatile`, which come and go.
// clang-format off
#define EACH_MEMBER(F) \
    F(acquirers) F(array) F(availablePermits) F(block) F(buffer) F(capacity) F(cen) F(channel) \
    F(clauseObject) F(clauses) F(coder) F(codesource) F(completion) F(completion_) F(cont) \
    F(context) F(continuation) F(data) F(decision) F(decisionAndIndex) F(delegate) F(dispatcher) \
    F(disposableHandleOrSegment) F(element) F(elementData) F(flow) F(group) F(head) F(holder) \
    F(id) F(intercepted) F(isCompleting) F(item) F(job) F(key) F(label) \
    F(lastScheduledTask) F(left) F(location) F(locked) F(map) F(name) F(nanoTime) F(next) \
    F(nextStep) F(owner) F(parallelism) F(parentHandle) F(path) F(permits) F(queue) F(receivers) \
    F(result) F(runnable) F(select) F(size) F(slots) F(state) F(table) F(task) F(threadStatus) \
    F(suspensions) F(tid) F(timeNow) F(timestamp) F(uCont) F(val) F(value) F(waiter)
// clang-format on

enum member_name {
    NO_MEMBER,
#define DECLARE(name) MEMBER_##name,
    EACH_MEMBER(DECLARE)
#undef DECLARE
        MEMBER_COUNT,
};

/// A class has the role of its nearest ancestor that has one.
enum role {
    NO_ROLE,
    ROLE_STRING,
    ROLE_BOX, ///< of a primitive
    ROLE_ENUM,
    ROLE_LIST,
    ROLE_VARIABLE, ///< one that a lambda captures and changes
    ROLE_WEAK_REFERENCE,
    ROLE_SOFT_REFERENCE,
    ROLE_LINK,       ///< a continuation that only passes its result on
    ROLE_SYMBOL,     ///< the library's mark for "no value"
    ROLE_PENDING,    ///< the state of a cancellable continuation that has not been resumed
    ROLE_INCOMPLETE, ///< the state of a job
    ROLE_CONTEXT_PAIR,
    ROLE_COROUTINE_NAME,
    ROLE_COMPLETED, ///< what a frame has in place of its dispatcher once it has returned
    ROLE_MAIN,      ///< what a suspending main() returns to
    ROLE_CHANNEL,

    /// The instances of those that follow are listed.
    FIRST_LISTED_ROLE,
    ROLE_FRAME = FIRST_LISTED_ROLE,
    ROLE_COROUTINE, ///< the job that a coroutine's outermost frame returns to
    ROLE_SCOPE,     ///< the job of a block within a coroutine
    ROLE_TIMEOUT,   ///< a scope with a timer
    ROLE_JOB,       ///< that is no coroutine
    ROLE_CANCELLABLE,
    ROLE_DISPATCHED,
    ROLE_CALLBACK, ///< the continuation that suspendCoroutine() hands out
    ROLE_SEQUENCE,
    ROLE_RECURSION,
    ROLE_PIPELINE, ///< the continuation that all steps of one of Ktor's pipelines return to
    ROLE_JOB_NODE,
    ROLE_CHANNEL_SEGMENT,
    ROLE_LINKED_CHANNEL, ///< one that keeps its waiters in a list, as before kotlinx.coroutines 1.7
    ROLE_SEMAPHORE,
    ROLE_MUTEX,
    ROLE_SHARED_FLOW,
    ROLE_SELECT,
    ROLE_EMITTER, ///< waits for room in a shared flow
    ROLE_TIMER,
    ROLE_TIMER_QUEUE,
    ROLE_FUTURE_HANDLER,
    ROLE_RUN_QUEUE, ///< or a part of one
    ROLE_CODE_SOURCE,
    ROLE_OPEN_JAR,
    ROLE_COUNT,
};

struct shape {
    enum role role;
    enum member_name link; ///< leads to the continuation that gets its result, or to what it runs
};

/// A zeroed shape for a class that has none of its own. `name` has slashes.
struct shape shape_of_class(const char *name);

/// A member without which instances of the role cannot be understood, or NO_MEMBER.
enum member_name role_key_member(enum role role);

enum member_name member_of_field(const char *name);

/// Whether a class is that of Kotlin's libraries, also where a fat jar has moved its package.
bool class_name_is(const char *name, const char *known);

/// Whether a class is the JDK's or Kotlin's.
bool class_name_is_library(const char *name);

#endif
