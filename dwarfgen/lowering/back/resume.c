#include "back/resume.h"

#include "back/names.h"
#include "front/types.h"

/// A frame is bytes, so that local types need not exist outside the function. A resident
/// variable's name is a pointer to it, which is there for its type and for debuggers.
static const char *spell_mention(const struct token *token)
{
    const struct variable *variable = token->variable;
    if (!variable || variable->storage != STORAGE_RESIDENT)
        return token->is_address ? format("&%s", variable->name) : NULL;
    if (token->is_address)
        return format("(void *)ascope_frame->%s", member_name(variable));
    return format("(*(__typeof__(%s))ascope_frame->%s)", variable->name, member_name(variable));
}

static void write_text(struct writer *writer, text code)
{
    VECTOR_EACH (token, &code)
        write_token(writer, *token, spell_mention(*token));
}

/// _Alignas may not be in a typedef, or ask less of a pointer than it needs.
static text without_alignas(text specifiers)
{
    text kept = {0};
    const struct token *skip_to = NULL;
    VECTOR_EACH (token, &specifiers) {
        if (token_is(*token, "_Alignas alignas"))
            skip_to = (*token)[1].partner;
        if (!skip_to)
            vector_push(&kept, *token);
        if (*token == skip_to)
            skip_to = NULL;
    }
    return kept;
}

/// `name` goes in place of the variable's.
static void write_declaration_as(struct writer *writer, const struct declaration *declaration,
                                 const char *name)
{
    write_text(writer,
               *name == '(' ? without_alignas(declaration->specifiers) : declaration->specifiers);
    write_code(writer, " ");
    write_text(writer, declaration->before);
    write_token(writer, declaration->variable->token, name);
    write_text(writer, declaration->after);
    if (declaration->initializer.count) {
        write_code(writer, " = ");
        write_text(writer, declaration->initializer);
    }
    write_code(writer, ";");
}

static void write_resident(struct writer *writer, const struct declaration *declaration)
{
    const char *name = declaration->variable->name;
    const char *member = member_name(declaration->variable);
    if (!declaration->initializer.count) {
        write_declaration_as(writer, declaration, format("(*%s)", name));
        write_code(writer, "\n*(void **)&%s = ascope_frame->%s;", name, member);
        return;
    }
    write_declaration_as(writer, declaration, format("%s__initial", name));
    write_code(writer,
               "\n__typeof__(%1$s__initial) *%1$s = __builtin_memcpy(ascope_frame->%2$s, "
               "(void *)&%1$s__initial, sizeof %1$s__initial);",
               name, member);
}

/// The comma drops the qualifiers, so that the variable can be reloaded.
static void write_without_const(struct writer *writer, const struct declaration *declaration)
{
    const char *name = declaration->variable->name;
    if (declaration->initializer.count) {
        write_declaration_as(writer, declaration, format("%s__initial", name));
        write_code(writer, "\n__typeof__(((void)0, %1$s__initial)) %1$s = %1$s__initial;", name);
    } else {
        write_declaration_as(writer, declaration, format("(*%s__written)", name));
        write_code(writer, "\n__typeof__(((void)0, *%1$s__written)) %1$s;", name);
    }
}

static void write_reload(struct writer *writer, const struct variable *variable)
{
    write_code(writer, "\n__builtin_memcpy((void *)&%1$s, ascope_frame->%2$s, sizeof %1$s);",
               variable->name, member_name(variable));
}

static bool is_kept(const struct suspension *suspension, const struct variable *variable)
{
    VECTOR_EACH (kept, &suspension->kept)
        if (*kept == variable)
            return true;
    return false;
}

static void write_declaration(struct writer *writer, const struct plan *plan,
                              const struct declaration *declaration)
{
    const struct variable *variable = declaration->variable;
    bool is_resident = variable->storage == STORAGE_RESIDENT;
    if (is_resident)
        write_resident(writer, declaration);
    else if (!variable->is_decayed && is_const(variable->type) &&
             (variable->is_in_frame || variable->is_initialized_apart))
        write_without_const(writer, declaration);
    else
        write_declaration_as(writer, declaration, variable->name);

    // The layout is libclang's, and the compiler's could differ.
    if (variable->is_in_frame) {
        const char *object = format(is_resident ? "*%s" : "%s", variable->name);
        write_code(writer, "\n_Static_assert(sizeof %s %s %zu%s, \"unexpected layout\");", object,
                   variable->is_temporary ? "<=" : "==", variable->size,
                   is_resident ? format(" && __alignof__(%s) <= %zu", object, variable->alignment)
                               : "");
    }
    if (!is_resident && variable->is_parameter && is_kept(plan->suspensions.items[0], variable))
        write_reload(writer, variable);
}

static void write_reloads(struct writer *writer, const struct suspension *suspension,
                          bool is_optimized)
{
    VECTOR_EACH (variable, &suspension->kept)
        if ((*variable)->storage == STORAGE_SAVED)
            write_reload(writer, *variable);
    for (const struct binding *binding = suspension->bindings; binding && !is_optimized;
         binding = binding->earlier) {
        const struct variable *variable = binding->variable;
        if (binding->name && variable && variable->storage == STORAGE_RESIDENT &&
            !variable->is_temporary && is_visible(suspension->bindings, variable))
            write_code(writer, "\n*(void **)&%s = ascope_frame->%s;", variable->name,
                       member_name(variable));
    }
}

/// The condition under which the function must suspend.
static const char *spell_poll(const struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    if (suspension->kind == SUSPENSION_OPERATION)
        return format("!%s_poll((void *)ascope_frame->awaited_%zu, ascope_run)", awaited->operation,
                      suspension->state);

    bool is_stream = suspension->kind == SUSPENSION_STREAM;
    bool is_embedded = is_stream ? awaited->is_embedded : suspension->kind == SUSPENSION_EMBEDDED;
    const char *poll = format("%s((void *)ascope_frame->%s, ascope_run)",
                              is_embedded ? awaited->function->name : "ascope_call_poll",
                              is_stream ? member_name(suspension->source)
                                        : format("awaited_%zu", suspension->state));
    if (is_stream)
        poll = format("(ascope_step_%zu = %s)", suspension->state, poll);
    return format("%s == ASCOPE_SUSPENDED", poll);
}

static void write_suspension(struct writer *writer, const struct suspension *suspension,
                             bool is_optimized)
{
    size_t state = suspension->state;
    if (writer->is_readable)
        write_code(writer, "/* %s:%u */\n", basename(suspension->at->file->path),
                   suspension->at->line);
    if (suspension->kind == SUSPENSION_STREAM)
        write_code(writer, "enum ascope_step ascope_step_%zu;\n", state);
    VECTOR_EACH (variable, &suspension->changed)
        write_code(writer, "__builtin_memcpy(ascope_frame->%2$s, &%1$s, sizeof %1$s);\n",
                   (*variable)->name, member_name(*variable));
    write_code(writer, "ascope_frame->state = %zu;\n", state);

    if (suspension->kind == SUSPENSION_YIELD) {
        write_code(writer, "return ASCOPE_YIELDED;\nascope_resume_%zu:;", state);
        write_reloads(writer, suspension, is_optimized);
        return;
    }
    // Reloading last spares the optimizer from keeping anything across the call. Reloading first
    // lets a debugger show the caller's variables while the child runs.
    write_code(writer, "ascope_resume_%zu:;", state);
    if (!is_optimized)
        write_reloads(writer, suspension, is_optimized);
    write_code(writer, "\nif (%s) return ASCOPE_SUSPENDED;", spell_poll(suspension));
    if (is_optimized)
        write_reloads(writer, suspension, is_optimized);
}

static void write_dispatch(struct writer *writer, const struct plan *plan)
{
    write_code(writer, "struct %s__frame *ascope_frame = ascope_address;\n", plan->function->name);
    write_code(writer, "switch (ascope_frame->state) {\ncase 0: break;\n");
    for (size_t state = 1; state < done_state(plan); state++)
        write_code(writer, "case %1$zu: goto ascope_resume_%1$zu;\n", state);
    write_code(writer, "default: return ASCOPE_RETURNED;\n}");
}

void write_resume_body(struct writer *writer, const struct plan *plan, bool is_optimized)
{
    VECTOR_EACH (item, &plan->steps) {
        const struct step *step = *item;
        if (!step->code.count && !step->declaration && !step->suspension)
            continue;
        begin_statement(writer, step->at, step->depth);
        if (step->declaration)
            write_declaration(writer, plan, step->declaration);
        else if (!step->suspension)
            write_text(writer, step->code);
        else if (step->suspension->kind == SUSPENSION_START)
            write_dispatch(writer, plan);
        else
            write_suspension(writer, step->suspension, is_optimized);
    }
}
