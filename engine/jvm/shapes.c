#include "jvm/shapes.h"

#include "base/bytes.h"
#include "base/text.h"

#define STANDARD "kotlin/coroutines/"
#define KOTLINX "kotlinx/coroutines/"

static const struct {
    const char *name;
    struct shape shape;
} shapes[] = {
    {"java/lang/String", {ROLE_STRING}},
    {"java/lang/Boolean", {ROLE_BOX}},
    {"java/lang/Byte", {ROLE_BOX}},
    {"java/lang/Character", {ROLE_BOX}},
    {"java/lang/Double", {ROLE_BOX}},
    {"java/lang/Float", {ROLE_BOX}},
    {"java/lang/Integer", {ROLE_BOX}},
    {"java/lang/Long", {ROLE_BOX}},
    {"java/lang/Short", {ROLE_BOX}},
    {"java/lang/Enum", {ROLE_ENUM}},
    {"java/lang/ref/PhantomReference", {ROLE_WEAK_REFERENCE}},
    {"java/lang/ref/SoftReference", {ROLE_SOFT_REFERENCE}},
    {"java/lang/ref/WeakReference", {ROLE_WEAK_REFERENCE}},
    {"java/security/CodeSource", {ROLE_CODE_SOURCE}},
    {"java/util/ArrayList", {ROLE_LIST}},
    {"java/util/concurrent/ConcurrentLinkedQueue$Node", {ROLE_RUN_QUEUE, MEMBER_item}},
    {"java/util/concurrent/Executors$RunnableAdapter", {ROLE_RUN_QUEUE, MEMBER_task}},
    {"java/util/concurrent/ForkJoinTask$RunnableExecuteAction", {ROLE_RUN_QUEUE, MEMBER_runnable}},
    {"java/util/concurrent/LinkedBlockingQueue$Node", {ROLE_RUN_QUEUE, MEMBER_item}},
    {"java/util/zip/ZipFile$Source", {ROLE_OPEN_JAR}},

    {"kotlin/DeepRecursiveScopeImpl", {ROLE_RECURSION}},
    {"kotlin/sequences/SequenceBuilderIterator", {ROLE_SEQUENCE}},
    {STANDARD "CombinedContext", {ROLE_CONTEXT_PAIR}},
    {STANDARD "SafeContinuation", {ROLE_CALLBACK, MEMBER_delegate}},
    {STANDARD "jvm/internal/BaseContinuationImpl", {ROLE_FRAME, MEMBER_completion}},
    {STANDARD "jvm/internal/CompletedContinuation", {ROLE_COMPLETED}},
    {STANDARD "jvm/internal/RunSuspend", {ROLE_MAIN}},
    {STANDARD "jvm/internal/TailCallBaseContinuationImpl", {ROLE_LINK, MEMBER_completion}},

    {KOTLINX "AbstractCoroutine", {ROLE_COROUTINE}},
    {KOTLINX "Active", {ROLE_PENDING}},
    {KOTLINX "CancelHandler", {ROLE_PENDING}},
    {KOTLINX "CancellableContinuationImpl", {ROLE_CANCELLABLE, MEMBER_delegate}},
    {KOTLINX "CoroutineName", {ROLE_COROUTINE_NAME}},
    {KOTLINX "Empty", {ROLE_INCOMPLETE}},
    {KOTLINX "EventLoopImplBase", {ROLE_RUN_QUEUE, MEMBER_queue}},
    {KOTLINX "EventLoopImplBase$DelayedTask", {ROLE_TIMER}},
    {KOTLINX "EventLoopImplBase$DelayedTaskQueue", {ROLE_TIMER_QUEUE}},
    {KOTLINX "InactiveNodeList", {ROLE_INCOMPLETE}},
    {KOTLINX "JobNode", {ROLE_JOB_NODE}},
    {KOTLINX "JobSupport", {ROLE_JOB}},
    {KOTLINX "JobSupport$Finishing", {ROLE_INCOMPLETE}},
    {KOTLINX "NodeList", {ROLE_INCOMPLETE}},
    {KOTLINX "ResumeUndispatchedRunnable", {ROLE_TIMER}},
    {KOTLINX "TimeoutCoroutine", {ROLE_TIMEOUT, MEMBER_uCont}},
    {KOTLINX "channels/AbstractSendChannel", {ROLE_LINKED_CHANNEL}},
    {KOTLINX "channels/BufferedChannel", {ROLE_CHANNEL}},
    {KOTLINX "channels/ChannelSegment", {ROLE_CHANNEL_SEGMENT}},
    {KOTLINX "debug/internal/DebugProbesImpl$CoroutineOwner", {ROLE_LINK, MEMBER_delegate}},
    {KOTLINX "flow/SharedFlowImpl$Emitter", {ROLE_EMITTER}},
    {KOTLINX "flow/internal/AbstractSharedFlow", {ROLE_SHARED_FLOW}},
    {KOTLINX "flow/internal/SafeCollector", {ROLE_LINK, MEMBER_completion_}},
    {KOTLINX "flow/internal/StackFrameContinuation", {ROLE_LINK, MEMBER_uCont}},
    {KOTLINX "future/ContinuationHandler", {ROLE_FUTURE_HANDLER}},
    {KOTLINX "internal/DispatchedContinuation", {ROLE_DISPATCHED, MEMBER_continuation}},
    {KOTLINX "internal/LockFreeTaskQueueCore", {ROLE_RUN_QUEUE, MEMBER_array}},
    {KOTLINX "internal/ScopeCoroutine", {ROLE_SCOPE, MEMBER_uCont}},
    {KOTLINX "internal/Segment", {ROLE_PENDING}},
    {KOTLINX "internal/Symbol", {ROLE_SYMBOL}},
    {KOTLINX "scheduling/WorkQueue", {ROLE_RUN_QUEUE, MEMBER_buffer}},
    {KOTLINX "selects/SelectImplementation", {ROLE_SELECT}},
    {KOTLINX "sync/MutexImpl", {ROLE_MUTEX}},
    {KOTLINX "sync/SemaphoreAndMutexImpl", {ROLE_SEMAPHORE}},
    {KOTLINX "sync/SemaphoreImpl", {ROLE_SEMAPHORE}},
};

bool class_name_is(const char *name, const char *known)
{
    if (!text_ends_with(name, known))
        return false;
    size_t start = strlen(name) - strlen(known);
    return !start || name[start - 1] == '/';
}

bool class_name_is_library(const char *name)
{
    static const char *const packages[] = {"java/",    "javax/",  "jdk/",     "sun/",
                                           "com/sun/", "kotlin/", "kotlinx/", NULL};
    return text_matches_any(text_starts_with, name, packages) || text_contains(name, "/" KOTLINX) ||
           text_contains(name, "/" STANDARD);
}

struct shape shape_of_class(const char *name)
{
    if (class_name_is(name, "SuspendFunctionGun$continuation$1"))
        return (struct shape){ROLE_PIPELINE};
    if (!text_starts_with(name, "java/") && !text_contains(name, "kotlin"))
        return (struct shape){0};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (class_name_is(name, shapes[i].name))
            return shapes[i].shape;
    // A dump does not say which interfaces a class has, and CancelHandler may be one.
    if (text_contains(name, KOTLINX) &&
        (text_ends_with(name, "OnCancel") || text_contains(name, "/CancelHandler$")))
        return (struct shape){ROLE_PENDING};
    if (text_contains(name, "kotlin/DeepRecursiveScopeImpl$crossFunctionCompletion$"))
        return (struct shape){ROLE_LINK, MEMBER_cont};
    if (text_contains(name, "kotlin/jvm/internal/Ref$"))
        return (struct shape){ROLE_VARIABLE};
    return (struct shape){0};
}

enum member_name role_key_member(enum role role)
{
    static const enum member_name members[ROLE_COUNT] = {
        [ROLE_FRAME] = MEMBER_completion,
        [ROLE_COROUTINE] = MEMBER_state,
        [ROLE_SCOPE] = MEMBER_uCont,
        [ROLE_TIMEOUT] = MEMBER_uCont,
        [ROLE_JOB] = MEMBER_state,
        [ROLE_CANCELLABLE] = MEMBER_delegate,
        [ROLE_DISPATCHED] = MEMBER_continuation,
        [ROLE_CALLBACK] = MEMBER_delegate,
        [ROLE_SEQUENCE] = MEMBER_nextStep,
        [ROLE_RECURSION] = MEMBER_cont,
        [ROLE_JOB_NODE] = MEMBER_job,
        [ROLE_CHANNEL_SEGMENT] = MEMBER_data,
        [ROLE_LINKED_CHANNEL] = MEMBER_queue,
        [ROLE_SEMAPHORE] = MEMBER_head,
        [ROLE_SHARED_FLOW] = MEMBER_slots,
    };
    return members[role];
}

enum member_name member_of_field(const char *name)
{
    static const char *const names[] = {
#define QUOTE(name) #name,
        EACH_MEMBER(QUOTE)
#undef QUOTE
    };
    // An inlined object has what it captures as `$name$inlined`.
    name += *name == '_' || (*name == '$' && text_ends_with(name, "$inlined"));
    size_t length = strcspn(name, "$");
    if (name[length] && !text_equals(name + length, "$volatile") &&
        !text_equals(name + length, "$inlined"))
        return NO_MEMBER;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*names[i] == *name && !strncmp(names[i], name, length) && !names[i][length])
            return i + 1;
    return NO_MEMBER;
}
