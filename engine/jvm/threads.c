/// The JVM's threads, and the coroutines that they run. A running frame's label is stale, so its
/// line comes from the thread's stack.
#include "base/text.h"
#include "jvm/frame_classes.h"

/// Of Thread.threadStatus, and of a call's line.
enum { STATUS_RUNNABLE = 0x4, LINE_OF_NATIVE_METHOD = -3 };

/// The library's calls between a job that starts at once and its code are fewer.
enum { START_DEPTH = 8 };

typedef struct {
    const struct stack_root *items;
    size_t count;
} root_span;

/// What the calls from `depth` on, `count` of them, still use.
static root_span roots_at(const struct heap *heap, const struct java_thread *thread, uint32_t depth,
                          uint32_t count)
{
    uint64_t first = (uint64_t)thread->serial << 32 | depth;
    const struct stack_root *before = first ? vector_floor(&heap->stack_roots, first - 1) : NULL,
                            *last = vector_floor(&heap->stack_roots, first + count - 1),
                            *start = before ? before + 1 : heap->stack_roots.items;
    // No call has so many variables, and candidates are compared in pairs.
    return (root_span){start, last && last >= start ? MIN(last + 1 - start, 1024) : 0};
}

static bool is_resumption(struct heap *heap, struct java_call call)
{
    return call.class->shape.role == ROLE_FRAME &&
           text_equals(heap_name(heap, call.method), "invokeSuspend");
}

/// The frames of `Owner.name()` are of the class `Owner$name$1`, or with an inlined object's
/// method, `Owner$1`.
static bool is_code_of(struct heap *heap, struct java_call call, const struct heap_class *class)
{
    if (call.class == class)
        return is_resumption(heap, call);
    const char *method = heap_name(heap, call.method), *rest = class->name;
    size_t length = strcspn(method, "$-");
    if (!text_starts_with(rest, call.class->name) || *(rest += strlen(call.class->name)) != '$' ||
        !class->super || text_ends_with(class->super->name, "SuspendLambda"))
        return false;
    if (!strncmp(rest + 1, method, length) && rest[length + 1] == '$')
        rest += length + 1;
    else if (!text_contains(call.class->name, "$$inlined$"))
        return false;
    return !rest[1 + strspn(rest + 1, "0123456789")];
}

/// The frame whose code the call at `depth` runs, or 0.
static uint32_t find_frame(struct jvm_reader *reader, const struct java_thread *thread,
                           uint32_t depth)
{
    struct heap *heap = reader->heap;
    struct java_call call = thread_call(heap, thread, depth);
    root_span roots = roots_at(heap, thread, depth, is_resumption(heap, call) ? 2 : 1);
    uint32_t best = 0;
    VECTOR_EACH (root, &roots) {
        uint32_t frame = object_index_find(&heap->index, root->id);
        // In a recursion, the call also has its caller's frame.
        if (role_of(heap, frame) == ROLE_FRAME && !reader->owners[frame] &&
            is_code_of(heap, call, class_of(heap, frame)) && MEMBER(heap, frame, completion) &&
            role_of(heap, MEMBER(heap, frame, intercepted)) != ROLE_COMPLETED &&
            (!best || MEMBER(heap, frame, completion) == best))
            best = frame;
    }
    return best;
}

static uint32_t find_job(struct jvm_reader *reader, const struct java_thread *thread,
                         uint32_t depth, uint32_t count)
{
    root_span roots = roots_at(reader->heap, thread, depth, count);
    VECTOR_EACH (root, &roots) {
        uint32_t job = object_index_find(&reader->heap->index, root->id);
        if (is_job(reader->heap, job) && role_of(reader->heap, job) != ROLE_JOB)
            return job;
    }
    return 0;
}

static void find_activations(struct jvm_reader *reader, const struct java_thread *thread)
{
    struct heap *heap = reader->heap;
    for (uint32_t depth = 0, innermost = 0; depth < thread->call_count; depth++) {
        uint32_t frame = find_frame(reader, thread, depth), leaf = frame;
        if (!frame && is_resumption(heap, thread_call(heap, thread, depth)))
            leaf = find_job(reader, thread, depth + 1, START_DEPTH);
        struct coroutine *coroutine = reader_claim(reader, leaf, ASCOPE_TASK_RUNNING);
        if (!coroutine)
            continue;
        // A named function is resumed through its frame's class, which has no lines.
        bool is_relay =
            frame && depth > innermost && is_resumption(heap, thread_call(heap, thread, depth)) &&
            is_code_of(heap, thread_call(heap, thread, depth - 1), class_of(heap, frame));
        if (reader_check(reader, vector_push(&reader->activations,
                                             {thread - heap->threads.items, depth - is_relay,
                                              innermost, frame != 0})))
            coroutine->activation = reader->activations.count;
        reader_add_task(reader);
        innermost = depth + 1;
    }
}

void reader_find_running(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    VECTOR_EACH (thread, &heap->threads) {
        uint32_t object = object_index_find(&heap->index, thread->id);
        reader_check(reader, vector_push(&reader->builder.threads,
                                         {(int)NUMBER(heap, object, tid), .task = ASCOPE_NONE,
                                          .top = ASCOPE_NONE, .wanted = ASCOPE_NONE,
                                          .joined = ASCOPE_NONE}));
        find_activations(reader, thread);
    }
}

/// `function` is that of a running coroutine, or NULL.
static uint32_t call_site(struct jvm_reader *reader, struct java_call call, const char *function)
{
    struct heap *heap = reader->heap;
    const char *file = heap_name(heap, call.file);
    char name[1024];
    snprintf(name, sizeof name, "%s.%s", call.class->name, heap_name(heap, call.method));
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    bool is_kotlin = text_ends_with(file, ".kt") || text_ends_with(file, ".kts");
    struct ascope_site site = {function ? function : name,
                               strchr(file, '.') ? file : NULL,
                               .line = is_kotlin || !strchr(file, '.') ? 0 : MAX(call.line, 0),
                               .state = ASCOPE_NONE,
                               .kind = function ? ASCOPE_SITE_RUNNING : ASCOPE_SITE_NATIVE,
                               .library = class_path_is_library(&reader->class_path, call.class)};
    // Without the class file, a line of inlined code would pass for one of this file.
    const struct class_file *code =
        is_kotlin && call.line > 0 ? class_path_find(&reader->class_path, call.class) : NULL;
    if (code)
        site_set_place(&site, code, call.line);
    return builder_site(&reader->builder, site);
}

/// Adds the calls before `end` down to `first`, and returns the innermost frame.
static uint32_t add_calls(struct jvm_reader *reader, const struct java_thread *thread,
                          uint32_t first, uint32_t end, uint32_t parent)
{
    for (uint32_t depth = end; depth-- > first;)
        parent = reader_add_frame(
            reader, 0, call_site(reader, thread_call(reader->heap, thread, depth), NULL), parent);
    return parent;
}

void reader_add_activation(struct jvm_reader *reader, const struct java_activation *activation,
                           uint32_t frame, uint32_t parent)
{
    struct heap *heap = reader->heap;
    const struct java_thread *thread = &heap->threads.items[activation->thread];
    struct java_call call = thread_call(heap, thread, activation->outermost);
    uint32_t site =
        call_site(reader, call, source_name(heap, call.class->name, heap_name(heap, call.method)));
    uint32_t top = add_calls(reader, thread, activation->innermost, activation->outermost,
                             reader_add_frame(reader, object_address(heap, frame), site, parent));
    if (!activation->innermost) {
        reader->builder.threads.items[activation->thread].task = reader->builder.tasks.count;
        reader->builder.threads.items[activation->thread].top = top;
    }
}

static bool is_call_of(struct heap *heap, struct java_call call, const char *class_name,
                       const char *method)
{
    return class_name_is(call.class->name, class_name) &&
           text_equals(heap_name(heap, call.method), method);
}

/// The task that a thread waits for in runBlocking() or a suspending main(), or 0.
static uint32_t find_joined(struct jvm_reader *reader, const struct java_thread *thread,
                            uint32_t depth)
{
    struct heap *heap = reader->heap;
    struct java_call call = thread_call(heap, thread, depth);
    if (is_call_of(heap, call, "kotlinx/coroutines/BlockingCoroutine", "joinBlocking"))
        return owner_of(reader, find_job(reader, thread, depth, 1));
    if (!is_call_of(heap, call, "kotlin/coroutines/jvm/internal/RunSuspend", "await"))
        return 0;
    root_span roots = roots_at(heap, thread, depth, 1);
    VECTOR_EACH (root, &roots)
        if (role_of(heap, object_index_find(&heap->index, root->id)) == ROLE_MAIN)
            return owner_of(reader, object_index_find(&heap->index, root->id));
    return 0;
}

static bool waits_for_work(struct heap *heap, struct java_call call)
{
    static const char *const loops[][2] = {
        {"java/util/concurrent/ForkJoinPool", "awaitWork"},
        {"java/util/concurrent/ThreadPoolExecutor", "getTask"},
        {"kotlinx/coroutines/DefaultExecutor", "run"},
        {"kotlinx/coroutines/scheduling/CoroutineScheduler$Worker", "park"},
    };
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        if (is_call_of(heap, call, loops[i][0], loops[i][1]))
            return true;
    return false;
}

/// Looks at what a parked thread waits for, in the library calls at the top of its stack.
static void explain_parking(struct jvm_reader *reader, const struct java_thread *thread,
                            struct ascope_thread *shown)
{
    struct heap *heap = reader->heap;
    for (uint32_t depth = 0; depth < thread->call_count; depth++) {
        struct java_call call = thread_call(heap, thread, depth);
        // A scheduled executor's worker may be waiting for a timer of the program's.
        if (!call.class->is_library || text_contains(call.class->name, "DelayedWorkQueue") ||
            is_resumption(heap, call))
            return;
        uint32_t joined = find_joined(reader, thread, depth);
        if (joined) {
            shown->joined = joined - 1;
            reader->details[joined - 1].blocked_thread = shown->id;
        }
        if (joined || (shown->is_idle_worker = waits_for_work(heap, call)))
            return;
    }
}

void reader_add_threads(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    CLEANUP(word_map_deinit) struct word_map backlogs = {0};
    VECTOR_EACH (coroutine, &reader->coroutines)
        if (coroutine->state == ASCOPE_TASK_READY)
            reader_check(reader, word_map_set(&backlogs, coroutine->dispatcher, true));
    VECTOR_EACH (thread, &heap->threads) {
        struct ascope_thread *shown = &reader->builder.threads.items[thread - heap->threads.items];
        uint32_t object = object_index_find(&heap->index, thread->id),
                 fields =
                     HAS_MEMBER(heap, object, threadStatus) ? object : MEMBER(heap, object, holder),
                 group = MEMBER(heap, MEMBER(heap, fields, group), name);
        bool is_parked = fields && !(NUMBER(heap, fields, threadStatus) & STATUS_RUNNABLE);
        if (is_parked)
            explain_parking(reader, thread, shown);
        shown->is_idle_worker |= string_equals(heap, group, "system") ||
                                 string_equals(heap, group, "InnocuousThreadGroup");
        // To block is what some dispatchers are for. It counts where others wait for the same one.
        shown->is_blocked =
            shown->task != ASCOPE_NONE &&
            word_map_get(&backlogs, reader->coroutines.items[shown->task].dispatcher) &&
            (is_parked || thread_call(heap, thread, 0).line == LINE_OF_NATIVE_METHOD);
        if (!reader->options->threads && !reader->options->causes)
            continue;
        shown->frames.first = reader->builder.frames.count;
        uint32_t top = add_calls(reader, thread, 0, thread->call_count, ASCOPE_NONE);
        shown->frames.count = reader->builder.frames.count - shown->frames.first;
        shown->top = shown->top == ASCOPE_NONE ? top : shown->top;
    }
}
