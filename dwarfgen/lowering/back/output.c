#include "back/output.h"

#include "back/names.h"
#include "back/resume.h"
#include "front/types.h"

static void write_member(struct writer *writer, const char *name, size_t offset, size_t size)
{
    write_code(writer, "    struct { char before_%1$s[%2$zu], %1$s[%3$zu]; };\n", name, offset,
               size);
}

static void write_frame(struct writer *writer, const struct plan *plan)
{
    const char *name = plan->function->name;
    write_code(writer, "\nenum { %s__done = %zu };\n", name, done_state(plan));
    write_code(writer, "struct __attribute__((may_alias, aligned(%zu))) %s__frame { union {\n",
               plan->alignment, name);
    write_code(writer, "    unsigned %s state;\n    char all[%zu];\n",
               plan->state_size == 1   ? "char"
               : plan->state_size == 2 ? "short"
                                       : "int",
               plan->size);
    if (plan->result_offset)
        write_member(writer, "result", plan->result_offset, plan->result_size);
    VECTOR_EACH (variable, &plan->variables)
        if ((*variable)->is_in_frame)
            write_member(writer, member_name(*variable), (*variable)->offset, (*variable)->size);
    VECTOR_EACH (suspension, &plan->suspensions)
        if ((*suspension)->offset)
            write_member(writer, format("awaited_%zu", (*suspension)->state), (*suspension)->offset,
                         (*suspension)->size);
    write_code(writer, "}; };");
    if (plan->result_offset)
        write_code(writer,
                   "\n_Static_assert(sizeof(%1$s__result) == %2$zu && %3$zu %% "
                   "__alignof__(%1$s__result) == 0, "
                   "\"unexpected layout\");",
                   name, plan->result_size, plan->result_offset);
}

static void write_attributes(struct writer *writer, span_list attributes)
{
    VECTOR_EACH (attribute, &attributes) {
        write_code(writer, "__attribute__((");
        write_span(writer, *attribute);
        write_code(writer, ")) ");
    }
}

static void write_parameters(struct writer *writer, const struct function *function,
                             struct span parameters, const char *leading)
{
    bool has_any = clang_Cursor_getNumArguments(function->cursor) > 0;
    write_code(writer, "(%s%s", leading ?: has_any ? "" : "void", leading && has_any ? ", " : "");
    SPAN_EACH (token, parameters)
        if (has_any && !token_is(token, "register"))
            write_token(writer, token, NULL);
    write_code(writer, ")");
}

static void write_start_head(struct writer *writer, const struct function *function,
                             struct span parameters)
{
    write_code(writer, "\nstatic __inline__ void %s__start", function->name);
    write_parameters(writer, function, parameters, "void *ascope_address");
}

static void write_call_head(struct writer *writer, const struct function *function,
                            struct span parameters)
{
    write_code(writer, function->is_exported ? "\n" : "\nstatic __inline__ ");
    if (function->is_exported)
        write_attributes(writer, function->link_attributes);
    // Any number of units may define an inline function.
    if (function->is_weak ||
        (function->is_exported && clang_Cursor_isFunctionInlined(function->cursor)))
        write_code(writer, "__attribute__((weak)) ");
    write_code(writer, "struct ascope_call %s", heap_call_name(function));
    write_parameters(writer, function, parameters, NULL);
}

static void write_resume_head(struct writer *writer, const struct function *function)
{
    write_code(writer, "\nstatic ");
    write_attributes(writer, function->code_attributes);
    write_code(writer, "enum ascope_step %s(void *ascope_address, struct ascope_run *ascope_run)",
               function->name);
}

/// All that a caller needs, in the place of the first declaration.
static void announce(struct writer *writer, const struct function *function)
{
    begin_statement(writer, function->announce_at, 0);
    write_code(writer, "typedef %s %s__result;", spell_type(function->result), function->name);
    if (function->is_called_on_heap) {
        write_call_head(writer, function, function->first_parameter_list);
        write_code(writer, ";");
    }
    if (!function->plan)
        return;
    write_frame(writer, function->plan);
    if (function->is_called_in_place) {
        write_start_head(writer, function, function->first_parameter_list);
        write_code(writer, ";\nstatic __inline__ void %s__cancel(void *);", function->name);
        write_resume_head(writer, function);
        write_code(writer, ";");
    }
}

static void write_first_state(struct writer *writer, const struct plan *plan, const char *address)
{
    write_code(writer, "    struct %s__frame *ascope_frame = %s;\n    ascope_frame->state = 0;\n",
               plan->function->name, address);
    VECTOR_EACH (parameter, &plan->suspensions.items[0]->kept)
        write_code(writer, "    __builtin_memcpy(ascope_frame->%s, (void *)&%s, %zu);\n",
                   member_name(*parameter), (*parameter)->name, (*parameter)->size);
}

static const char *spell_cancellation(const struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    const char *callee =
        suspension->kind == SUSPENSION_OPERATION  ? format("%s_cancel", awaited->operation)
        : suspension->kind == SUSPENSION_EMBEDDED ? format("%s__cancel", awaited->function->name)
        : suspension->kind == SUSPENSION_HEAP     ? "ascope_call_destroy"
                                                  : NULL;
    const char *code =
        callee ? format("%s((void *)ascope_frame->awaited_%zu); ", callee, suspension->state) : "";
    for (const struct binding *due = suspension->bindings; due; due = due->earlier)
        if (!due->name && due->variable->storage == STORAGE_RESIDENT)
            code = format("%s%s((void *)ascope_frame->%s); ", code, due->variable->cleanup,
                          member_name(due->variable));
    return code;
}

static void write_cancel(struct writer *writer, const struct plan *plan)
{
    const char *name = plan->function->name;
    write_code(writer, "\nstatic __inline__ void %s__cancel(void *ascope_address)\n{\n", name);
    write_code(writer, "    struct %s__frame *ascope_frame = ascope_address;\n", name);
    write_code(writer, "    switch (ascope_frame->state) {\n");
    VECTOR_EACH (suspension, &plan->suspensions) {
        const char *code = spell_cancellation(*suspension);
        if (*code)
            write_code(writer, "    case %zu: %sbreak;\n", (*suspension)->state, code);
    }
    write_code(writer, "    }\n    ascope_frame->state = %s__done;\n}", name);
}

static void write_heap_call(struct writer *writer, const struct unit *unit,
                            const struct function *function)
{
    const struct plan *plan = function->plan;
    const char *descriptor = descriptor_symbol(unit, function);
    write_code(writer,
               "\n__attribute__((visibility(\"hidden\"))) const struct ascope_coroutine %1$s = {\n"
               "    .resume = %2$s, .cancel = %2$s__cancel, .size = %3$zu, .alignment = %4$zu,\n"
               "    .result_offset = %5$zu, .result_size = %6$zu};",
               descriptor, function->name, plan->size, plan->alignment, plan->result_offset,
               plan->result_size);
    write_call_head(writer, function, function->parameter_list);
    write_code(writer, "\n{\n    struct ascope_call ascope_made = ascope_call_create(&%s);\n",
               descriptor);
    write_first_state(writer, plan, "ascope_made.frame");
    write_code(writer, "    return ascope_made;\n}");
}

static void write_definition(struct writer *writer, const struct unit *unit,
                             const struct function *function)
{
    const struct source *source = unit->parse.source;
    begin_statement(writer, function->name_token, 0);
    // A label's address, kept across a suspension, must be of the one copy of the code.
    if (function->plan->takes_label_addresses)
        write_code(writer, "__attribute__((noinline%s))", source->is_clang ? "" : ", noclone");
    write_resume_head(writer, function);
    write_code(writer, "\n{");
    write_resume_body(writer, function->plan, source->is_optimized);
    begin_statement(writer, function->body->span.last, 0);
    write_code(writer, "}");

    begin_statement(writer, function->name_token, 0);
    if (function->is_called_in_place || function->is_called_on_heap)
        write_cancel(writer, function->plan);
    if (function->is_called_in_place) {
        write_start_head(writer, function, function->parameter_list);
        write_code(writer, "\n{\n");
        write_first_state(writer, function->plan, "ascope_address");
        write_code(writer, "}");
    }
    if (function->is_called_on_heap)
        write_heap_call(writer, unit, function);
}

/// Like a descriptor, each starts with the resume function, so that a debugger can tell which frame
/// is running. When optimizing it is null: a function that is only embedded is better dissolved.
static void write_spare_keys(struct writer *writer, const struct unit *unit)
{
    write_code(writer, "__attribute__((visibility(\"hidden\"))) void *const %s[] = {",
               spare_keys_symbol(unit));
    VECTOR_EACH (function, &unit->functions)
        write_code(writer, "%s, ",
                   (*function)->plan && !unit->parse.source->is_optimized ? (*function)->name
                                                                          : "0");
    write_code(writer, "0};\n");
}

void write_unit(FILE *file, const struct unit *unit, bool is_readable)
{
    const struct source *source = unit->parse.source;
    struct writer writer = {.file = file, .is_readable = is_readable, .is_line_empty = true};
    // The first line marker names the unit.
    if (!is_readable && *source->text == '#')
        fprintf(file, "%.*s\n", (int)strcspn(source->text, "\n"), source->text);

    // Functions are listed in the order in which they are first declared.
    size_t announced = 0;
    SPAN_EACH (token, source->tokens) {
        const struct function *defined = token->node ? token->node->defines : NULL;
        write_token(&writer, token, defined ? ";" : NULL);
        while (announced < unit->functions.count &&
               unit->functions.items[announced]->announce_at == token)
            announce(&writer, unit->functions.items[announced++]);
        if (defined) {
            write_definition(&writer, unit, defined);
            token = token->partner;
        }
        if (writer.is_in_statement)
            end_statements(&writer);
    }
    begin_statement(&writer, source->tokens.last, 0);
    write_spare_keys(&writer, unit);
    write_code(&writer,
               "_Static_assert(sizeof(struct ascope_call) == %d, \"awaitscope-cc and its "
               "headers are of different versions\");",
               CALL_SIZE);
    end_statements(&writer);
}
