#include "back/frames.h"

#include "front/types.h"
#include "passes/layout.h"

#include <stdlib.h>

struct member {
    size_t offset, size;
    const char *name;
    const char *type; ///< NULL for bytes
    bool is_written;
};

typedef VECTOR(struct member) member_list;

const char *spell_save(const struct variable *variable)
{
    return format(member_type(variable)
                      ? "ascope_frame->%2$s = %1$s;"
                      : "__builtin_memcpy(ascope_frame->%2$s, (void *)&%1$s, sizeof %1$s);",
                  variable->name, member_name(variable));
}

const char *spell_reload(const struct variable *variable)
{
    return format(member_type(variable)
                      ? "%1$s = ascope_frame->%2$s;"
                      : "__builtin_memcpy((void *)&%1$s, ascope_frame->%2$s, sizeof %1$s);",
                  variable->name, member_name(variable));
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : strcmp(a->name, b->name);
}

static member_list members_of(const struct plan *plan)
{
    member_list members = {0};
    const char *state_type = plan->state_size == 1   ? "unsigned char"
                             : plan->state_size == 2 ? "unsigned short"
                                                     : "unsigned";
    vector_push(&members, (struct member){0, plan->state_size, "state", state_type});
    if (plan->result_offset)
        vector_push(&members, (struct member){plan->result_offset, plan->result_size, "result",
                                              scalar_stand_in(plan->function->result)});
    VECTOR_EACH (item, &plan->variables) {
        const struct variable *variable = *item;
        if (variable->is_in_frame)
            vector_push(&members, (struct member){variable->offset, variable->size,
                                                  member_name(variable), member_type(variable)});
    }
    VECTOR_EACH (item, &plan->suspensions) {
        const struct suspension *suspension = *item;
        if (suspension->offset)
            vector_push(&members, (struct member){suspension->offset, suspension->size,
                                                  format("awaited_%zu", suspension->state)});
    }
    qsort(members.items, members.count, sizeof *members.items, compare_members);
    return members;
}

/// Writes as many as do not overlap, and gives their number.
static size_t write_layer(struct writer *writer, member_list members)
{
    size_t end = 0;
    size_t count = 0;
    write_code(writer, "    struct __attribute__((packed)) {\n");
    VECTOR_EACH (member, &members) {
        if (member->is_written || member->offset < end)
            continue;
        if (member->offset > end)
            write_code(writer, "        char before_%s[%zu];\n", member->name,
                       member->offset - end);
        if (member->type)
            write_code(writer, "        %s %s;\n", member->type, member->name);
        else
            write_code(writer, "        char %s[%zu];\n", member->name, member->size);
        member->is_written = true;
        end = member->offset + member->size;
        count++;
    }
    write_code(writer, "    };\n");
    return count;
}

void write_frame_struct(struct writer *writer, const struct plan *plan)
{
    const char *name = plan->function->name;
    write_code(writer, "\nenum { %s__done = %zu };\n", name, done_state(plan));
    write_code(writer, "union __attribute__((may_alias, aligned(%zu))) %s__frame {\n",
               plan->alignment, name);
    member_list members = members_of(plan);
    for (size_t written = 0; written < members.count;)
        written += write_layer(writer, members);
    write_code(writer, "};\n_Static_assert(sizeof(union %s__frame) == %zu", name, plan->size);
    if (plan->result_offset)
        write_code(writer,
                   " && sizeof(%1$s__result) == %2$zu && %3$zu %% __alignof__(%1$s__result) == 0",
                   name, plan->result_size, plan->result_offset);
    write_code(writer, ", \"unexpected layout\");");
}

static const char *spell_entry(size_t state, size_t offset, const char *function,
                               const struct function *embedded)
{
    if (embedded)
        return format("{%zu, %zu, 0, &%s__cleanups}", state, offset, embedded->name);
    return format("{%zu, %zu, (void (*)(void *))%s}", state, offset, function);
}

static void add_entries(string_list *entries, const struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    if (suspension->offset)
        vector_push(
            entries,
            spell_entry(suspension->state, suspension->offset,
                        awaited->operation ? format("%s_cancel", awaited->operation)
                                           : "ascope_call_destroy",
                        suspension->kind == SUSPENSION_EMBEDDED ? awaited->function : NULL));
    for (const struct binding *due = suspension->bindings; due; due = due->earlier) {
        const struct variable *variable = due->variable;
        if (due->name || variable->storage != STORAGE_RESIDENT)
            continue;
        const struct awaitable *generator = variable->generator;
        vector_push(entries,
                    spell_entry(suspension->state, variable->offset, variable->cleanup,
                                generator && generator->is_embedded ? generator->function : NULL));
    }
}

void write_cleanups(struct writer *writer, const struct plan *plan)
{
    const char *name = plan->function->name;
    string_list entries = {0};
    VECTOR_EACH (suspension, &plan->suspensions)
        add_entries(&entries, *suspension);

    write_code(writer,
               "\nstatic const struct ascope_cleanups %1$s__cleanups = {%2$zu, %1$s__done, %3$zu",
               name, plan->state_size, entries.count);
    if (entries.count) {
        write_code(writer, ", (const struct ascope_cleanup[]){\n");
        VECTOR_EACH (entry, &entries)
            write_code(writer, "    %s,\n", *entry);
        write_code(writer, "}");
    }
    write_code(writer, "};");

    // With nothing to clean up the frame's address goes nowhere, so it can dissolve into registers.
    if (plan->function->is_generator && plan->function->is_embedded)
        write_code(writer, "\nstatic __inline__ void %s__cancel(void *ascope_address) { %s}", name,
                   entries.count
                       ? format("ascope_frame_cancel(&%s__cleanups, ascope_address); ", name)
                       : "");
}
