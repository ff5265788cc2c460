#include "jvm/frame_classes.h"

#include "base/text.h"

#include <libiberty/hashtab.h>

const char *source_name(struct heap *heap, const char *class_name, const char *method)
{
    method = text_equals(method, "invokeSuspend") ? "{lambda}" : method ? method : "";
    char *name = arena_allocate(&heap->arena, strlen(class_name) + strlen(method) + 2), *out = name;
    if (!name)
        return "";
    for (const char *part = class_name; *part; part += *part != 0) {
        size_t length = strcspn(part, "/$");
        if (length > strspn(part, "0123456789") &&
            !(part != class_name && text_starts_with(part - 1, "$inlined$"))) {
            out = mempcpy(out, part, length);
            *out++ = '.';
        }
        part += length;
    }
    // What follows tells the module of an internal function, or the value classes that it takes.
    size_t length = strcspn(method, "$-");
    out = mempcpy(out, method, length);
    out[!length && out > name ? -1 : 0] = 0;
    return name;
}

void site_set_place(struct ascope_site *site, const struct class_file *file, int32_t line)
{
    struct source_place place = line > 0 ? class_file_place(file, line) : (struct source_place){0};
    site->file = place.line ? place.file : file->source_file;
    site->line = place.file ? place.line : 0;
    // The copy of an inline function's object has a name of the program's.
    site->library |= place.class_name && class_name_is_library(place.class_name) &&
                     text_contains(file->name, "$$inlined$");
}

/// The class of this name that was loaded from the same place as `neighbour`, or NULL.
static struct heap_class *find_class(struct jvm_reader *reader, const char *name,
                                     struct heap_class *neighbour)
{
    if (text_equals(name, neighbour->name))
        return neighbour;
    struct word_map *by_name = &reader->class_by_name;
    if (!by_name->count)
        VECTOR_EACH (class, &reader->heap->classes)
            reader_check(reader,
                         word_map_set(by_name,
                                      mix_hash(class->domain_id, htab_hash_string(class->name)),
                                      (uintptr_t) class));
    struct heap_class *class =
        word_map_get_pointer(by_name, mix_hash(neighbour->domain_id, htab_hash_string(name)));
    if (class && text_equals(class->name, name))
        return class;
    VECTOR_EACH (other, &reader->heap->classes)
        if (text_equals(other->name, name))
            return other;
    return NULL;
}

static bool is_cleared(const struct suspension_code *code, const char *field)
{
    for (size_t i = 0; code && i < code->store_count; i++)
        if (text_equals(code->stores[i].field, field))
            return code->stores[i].is_cleared;
    return false;
}

static void list_spills(struct heap *heap, const struct heap_class *class,
                        struct frame_class *known)
{
    const struct debug_metadata *metadata = known->metadata;
    const int32_t *states = metadata->spill_states.items;
    size_t count = MIN(metadata->spill_states.count,
                       MIN(metadata->spill_fields.count, metadata->spill_names.count));
    struct spill *spills = arena_allocate(&heap->arena, count * sizeof *spills);
    // The variables of one suspension stand together.
    for (size_t i = 0; spills && i < count; i++) {
        const char *field = metadata->spill_fields.items[i], *name = metadata->spill_names.items[i];
        struct spill spill = {name, find_field(heap, class->fields, field)};
        if (!name || !spill.field || (size_t)states[i] >= known->suspension_count)
            continue;
        struct suspension *suspension = &known->suspensions[states[i]];
        if (!suspension->spill_count)
            suspension->spills = spills;
        if (suspension->spills + suspension->spill_count != spills)
            continue;
        spill.is_cleared = is_cleared(suspension->code, field);
        *spills++ = spill;
        suspension->spill_count++;
    }
}

static uint32_t add_site(struct jvm_reader *reader, const struct heap_class *class, int32_t label,
                         enum ascope_site_kind kind)
{
    const struct frame_class *known = class->frame_class;
    struct ascope_site site = {known->function, .state = label > 0 ? (uint32_t)label : ASCOPE_NONE,
                               .frame_size = kind == ASCOPE_SITE_PLACE ? 0 : class->size,
                               .kind = kind,
                               .library = class_path_is_library(&reader->class_path, class)};
    const struct suspension_code *code =
        (size_t)label - 1 < known->suspension_count ? known->suspensions[label - 1].code : NULL;
    if (known->code)
        site_set_place(&site, known->code, code ? (int32_t)code->line : 0);
    return builder_site(&reader->builder, site);
}

static bool is_guard(const struct spill *spill)
{
    return text_contains(spill->name, "$iv") && (text_starts_with(spill->name, "$this$withLock") ||
                                                 text_starts_with(spill->name, "$this$withPermit"));
}

enum { DEEPEST_NESTING = 16 };

/// The receiver of an inlined withLock() or withPermit() is held, except at the suspension that
/// lies in that function itself and so waits for it. `taken_at` has the site for each depth.
static size_t list_block_guards(struct jvm_reader *reader, const struct heap_class *class,
                                const struct suspension *suspension, uint32_t *taken_at,
                                struct guard *guards)
{
    size_t count = 0;
    for (size_t i = 0; i < suspension->spill_count && count < DEEPEST_NESTING; i++) {
        if (is_guard(&suspension->spills[i])) {
            guards[count] = (struct guard){suspension->spills[i].field, .site = taken_at[count]};
            count++;
        }
    }
    const char *origin =
        stratum_find(&class->frame_class->code->source_map.origins, suspension->code->line)
            .class_name;
    if (count && (!origin || text_ends_with(origin, "/sync/MutexKt") ||
                  text_ends_with(origin, "/sync/SemaphoreKt")))
        taken_at[--count] =
            add_site(reader, class, (int32_t)suspension->code->label, ASCOPE_SITE_PLACE);
    return count;
}

/// For a call of lock() or acquire(). False if the frame has no way to its receiver.
static bool find_call_guard(struct jvm_reader *reader, struct heap_class *class,
                            const struct suspension_code *code, const struct taken_lock *lock,
                            struct guard *guard)
{
    const struct object_route *route = &lock->route;
    *guard =
        (struct guard){.is_doubtful = !lock->is_paired,
                       .site = add_site(reader, class, (int32_t)lock->label, ASCOPE_SITE_PLACE),
                       .field_count = route->length,
                       .fields = route->fields};
    if (route->class_name) {
        const struct heap_class *owner = find_class(reader, route->class_name, class);
        guard->is_static = true;
        guard->fields++;
        return guard->field_count-- && owner &&
               (guard->start = find_field(reader->heap, owner->statics, *route->fields));
    }
    const char *field = route->variable == 1 && code->has_this ? "this$0" : NULL;
    if (field && text_equals(class->frame_class->code->name, class->name))
        return true;
    for (size_t i = 0; i < code->store_count; i++)
        field = code->stores[i].variable == route->variable ? code->stores[i].field : field;
    return (guard->start = find_field(reader->heap, class->fields, field));
}

static void list_guards(struct jvm_reader *reader, struct heap_class *class)
{
    const struct frame_class *known = class->frame_class;
    uint32_t taken_at[DEEPEST_NESTING];
    memset(taken_at, 0xff, sizeof taken_at);
    for (size_t i = 0; i < known->suspension_count; i++) {
        struct suspension *suspension = &known->suspensions[i];
        if (!suspension->code)
            continue;
        struct guard guards[DEEPEST_NESTING + MOST_HELD];
        size_t blocks = list_block_guards(reader, class, suspension, taken_at, guards),
               count = blocks;
        for (size_t j = 0; j < suspension->code->lock_count; j++) {
            bool is_new = find_call_guard(reader, class, suspension->code,
                                          &suspension->code->locks[j], &guards[count]);
            for (size_t k = 0; k < blocks; k++)
                is_new &= guards[k].start != guards[count].start;
            count += is_new;
        }
        if (count &&
            (suspension->guards = arena_copy(&reader->heap->arena, guards, count * sizeof *guards)))
            suspension->guard_count = count;
    }
}

static void list_suspensions(struct heap *heap, const struct heap_class *class,
                             struct frame_class *known)
{
    size_t count = 0;
    VECTOR_EACH (code, &known->code->suspensions)
        if (text_equals(code->frame_class, class->name))
            count = MAX(count, code->label);
    if (!(known->suspensions = arena_allocate(&heap->arena, count * sizeof *known->suspensions)))
        return;
    known->suspension_count = count;
    VECTOR_EACH (code, &known->code->suspensions)
        if (text_equals(code->frame_class, class->name))
            known->suspensions[code->label - 1].code = code;
}

struct frame_class *frame_class_of(struct jvm_reader *reader, struct heap_class *class)
{
    struct heap *heap = reader->heap;
    struct frame_class *known = class->frame_class;
    if (known || !(known = class->frame_class = arena_allocate(&heap->arena, sizeof *known)))
        return known;
    const struct class_file *file = class_path_find(&reader->class_path, class);
    const struct debug_metadata *metadata = file && file->metadata.owner ? &file->metadata : NULL;
    bool is_lambda = class->super && text_ends_with(class->super->name, "SuspendLambda");
    known->function = metadata ? source_name(heap, metadata->owner, metadata->method)
                               : source_name(heap, class->name, is_lambda ? "{lambda}" : NULL);
    struct heap_class *owner = metadata ? find_class(reader, metadata->owner, class) : NULL;
    if (!owner || !(known->code = class_path_find(&reader->class_path, owner)))
        return known;
    known->metadata = metadata;
    list_suspensions(heap, class, known);
    list_spills(heap, class, known);
    list_guards(reader, class);
    return known;
}

struct suspension *frame_suspension(struct jvm_reader *reader, uint32_t frame)
{
    const struct frame_class *known = frame_class_of(reader, class_of(reader->heap, frame));
    uint64_t index = (uint64_t)NUMBER(reader->heap, frame, label) - 1;
    return known && index < known->suspension_count ? &known->suspensions[index] : NULL;
}

uint32_t frame_site(struct jvm_reader *reader, uint32_t frame, bool yields)
{
    struct suspension *suspension = yields ? NULL : frame_suspension(reader, frame);
    if (suspension && suspension->site)
        return suspension->site - 1;
    struct heap_class *class = class_of(reader->heap, frame);
    int32_t label = (int32_t)NUMBER(reader->heap, frame, label);
    bool is_new = !label && HAS_MEMBER(reader->heap, frame, label);
    uint32_t site = !frame_class_of(reader, class) ? 0
                                                   : add_site(reader, class, label,
                                                              is_new   ? ASCOPE_SITE_START
                                                              : yields ? ASCOPE_SITE_YIELD
                                                                       : ASCOPE_SITE_AWAIT);
    if (suspension)
        suspension->site = site + 1;
    return site;
}
