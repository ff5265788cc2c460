#include "back/output.h"

#include "back/frames.h"
#include "back/names.h"
#include "back/resume.h"
#include "front/types.h"

static const char HIDDEN[] = "__attribute__((visibility(\"hidden\")))";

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
    write_code(writer, "(%s%s", leading, has_any ? ", " : "");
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
    write_code(writer, "struct ascope_call *%s", heap_call_name(function));
    write_parameters(writer, function, parameters, "struct ascope_call *ascope_call");
}

static void write_resume_head(struct writer *writer, const struct function *function)
{
    write_code(writer, "\nstatic ");
    write_attributes(writer, function->code_attributes);
    write_code(writer, "enum ascope_step %s(void *ascope_address, struct ascope_run *ascope_run)",
               function->name);
}

/// All that a caller needs, in the place of the first declaration.
static void announce(struct writer *writer, const struct unit *unit,
                     const struct function *function)
{
    begin_statement(writer, function->announce_at, 0);
    write_code(writer, "typedef %s %s__result;", spell_type(function->result), function->name);
    if (function->is_called_on_heap) {
        write_call_head(writer, function, function->first_parameter_list);
        write_code(writer, ";");
    }
    if (!function->plan)
        return;
    write_frame_struct(writer, function->plan);
    if (function->is_recursive)
        write_code(writer, "\nextern %s const struct ascope_coroutine %s;", HIDDEN,
                   descriptor_symbol(unit, function));
    if (!function->is_embedded)
        return;
    if (function->needs_start) {
        write_start_head(writer, function, function->first_parameter_list);
        write_code(writer, ";");
    }
    write_code(writer, "\nstatic const struct ascope_cleanups %s__cleanups;", function->name);
    if (function->is_generator)
        write_code(writer, "\nstatic __inline__ void %s__cancel(void *);", function->name);
    write_resume_head(writer, function);
    write_code(writer, ";");
}

static void write_first_state(struct writer *writer, const struct plan *plan, const char *address)
{
    write_code(writer,
               "\n{\n    union %s__frame *ascope_frame = %s;\n    ascope_frame->state = 0;\n",
               plan->function->name, address);
    VECTOR_EACH (parameter, &plan->suspensions.items[0]->kept)
        write_code(writer, "    %s\n", spell_save(*parameter));
}

static void write_heap_call(struct writer *writer, const struct unit *unit,
                            const struct function *function)
{
    const struct plan *plan = function->plan;
    const char *descriptor = descriptor_symbol(unit, function);
    write_code(
        writer,
        "\n%7$s const struct ascope_coroutine %1$s = {\n"
        "    .resume = %2$s, .cleanups = &%2$s__cleanups, .size = %3$zu, .alignment = %4$zu,\n"
        "    .result_offset = %5$zu, .result_size = %6$zu};",
        descriptor, function->name, plan->size, plan->alignment, plan->result_offset,
        plan->result_size, HIDDEN);
    write_call_head(writer, function, function->parameter_list);
    write_first_state(writer, plan,
                      format("ascope_call_begin%s(ascope_call, &%s)",
                             function->is_recursive ? "_inline" : "", descriptor));
    write_code(writer, "    return ascope_call;\n}");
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
    write_resume_body(writer, unit, function->plan);
    begin_statement(writer, function->body->span.last, 0);
    write_code(writer, "}");

    begin_statement(writer, function->name_token, 0);
    if (function->is_embedded || function->is_called_on_heap)
        write_cleanups(writer, function->plan);
    if (function->needs_start) {
        write_start_head(writer, function, function->parameter_list);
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
    write_code(writer, "%s void *const %s[] = {", HIDDEN, spare_keys_symbol(unit));
    VECTOR_EACH (function, &unit->functions)
        write_code(writer, "%s, ",
                   (*function)->plan && !unit->parse.source->is_optimized ? (*function)->name
                                                                          : "0");
    write_code(writer, "0};");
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
            announce(&writer, unit, unit->functions.items[announced++]);
        if (defined) {
            write_definition(&writer, unit, defined);
            token = token->partner;
        }
        if (writer.is_in_statement)
            end_statements(&writer);
    }
    begin_statement(&writer, source->tokens.last, 0);
    write_spare_keys(&writer, unit);
    end_statements(&writer);
}
