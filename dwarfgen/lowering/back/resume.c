#include "back/resume.h"

#include "back/frames.h"
#include "back/names.h"
#include "front/types.h"
#include "passes/layout.h"

/// A resident variable's name is a pointer to it, which is there for its type and for debuggers.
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

/// Declares a variable that has the user's type and initializer, or else a pointer to that type.
/// Gives an expression of the type.
static const char *write_model(struct writer *writer, const struct declaration *declaration)
{
    const char *model =
        format(declaration->initializer.count ? "ascope_initial_%s" : "(*ascope_type_of_%s)",
               member_name(declaration->variable));
    write_declaration_as(writer, declaration, model);
    return model;
}

static void write_resident(struct writer *writer, const struct declaration *declaration)
{
    const char *name = declaration->variable->name;
    const char *member = member_name(declaration->variable);
    const char *model = write_model(writer, declaration);
    // See driver/references.h.
    write_code(writer, "\ntypedef __typeof__(%s) *ascope_reference_%s __attribute__((aligned(2)));",
               model, member);
    write_code(writer, "\nascope_reference_%1$s %2$s = (void *)ascope_frame->%1$s;", member, name);
    if (declaration->initializer.count)
        write_code(writer, "\n__builtin_memcpy(ascope_frame->%1$s, (void *)&%2$s, sizeof %2$s);",
                   member, model);
}

/// The comma drops the qualifiers, so that the variable can be reloaded.
static void write_without_const(struct writer *writer, const struct declaration *declaration)
{
    const char *model = write_model(writer, declaration);
    write_code(writer, "\n__typeof__(((void)0, %s)) %s%s;", model, declaration->variable->name,
               declaration->initializer.count ? format(" = %s", model) : "");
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
    if (variable->is_in_frame && !member_type(variable)) {
        const char *object = format(is_resident ? "*%s" : "%s", variable->name);
        write_code(writer, "\n_Static_assert(sizeof %s %s %zu%s, \"unexpected layout\");", object,
                   variable->is_temporary ? "<=" : "==", variable->size,
                   is_resident ? format(" && __alignof__(%s) <= %zu", object, variable->alignment)
                               : "");
    }
    if (!is_resident && variable->is_parameter && is_kept(plan->suspensions.items[0], variable))
        write_code(writer, "\n%s", spell_reload(variable));
}

static void write_reloads(struct writer *writer, const struct suspension *suspension,
                          bool is_optimized)
{
    VECTOR_EACH (variable, &suspension->kept)
        if ((*variable)->storage == STORAGE_SAVED)
            write_code(writer, "\n%s", spell_reload(*variable));
    for (const struct binding *binding = suspension->bindings; binding && !is_optimized;
         binding = binding->earlier) {
        const struct variable *variable = binding->variable;
        if (binding->name && variable && variable->storage == STORAGE_RESIDENT &&
            !variable->is_temporary && is_visible(suspension->bindings, variable))
            write_code(writer, "\n%s = (void *)ascope_frame->%s;", variable->name,
                       member_name(variable));
    }
}

/// The condition under which the function must suspend.
static const char *spell_poll(const struct unit *unit, const struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    const struct function *callee = awaited->function;
    const char *place = format("ascope_frame->awaited_%zu", suspension->state);
    switch (suspension->kind) {
    case SUSPENSION_OPERATION:
        return format("!%s_poll((void *)%s, ascope_run)", awaited->operation, place);
    case SUSPENSION_EMBEDDED:
        return format("%s(%s, ascope_run) == ASCOPE_SUSPENDED", callee->name, place);
    case SUSPENSION_HEAP:
        return format("!ascope_call_finish%1$s((void *)%2$s, ascope_run, %2$s + %3$zu%4$s)",
                      callee->is_recursive ? "_inline" : "", place, heap_result_offset(callee),
                      callee->is_recursive ? format(", &%s", descriptor_symbol(unit, callee)) : "");
    default:
        return format(
            "(ascope_step_%zu = %s((void *)ascope_frame->%s, ascope_run)) == ASCOPE_SUSPENDED",
            suspension->state, awaited->is_embedded ? callee->name : "ascope_call_poll",
            member_name(suspension->source));
    }
}

static void write_suspension(struct writer *writer, const struct unit *unit,
                             const struct suspension *suspension)
{
    bool is_optimized = unit->parse.source->is_optimized;
    size_t state = suspension->state;
    if (writer->is_readable)
        write_code(writer, "/* %s:%u */\n", basename(suspension->at->file->path),
                   suspension->at->line);
    if (suspension->kind == SUSPENSION_STREAM)
        write_code(writer, "enum ascope_step ascope_step_%zu;\n", state);
    VECTOR_EACH (variable, &suspension->changed)
        write_code(writer, "%s\n", spell_save(*variable));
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
    write_code(writer, "\nif (%s) return ASCOPE_SUSPENDED;", spell_poll(unit, suspension));
    if (is_optimized)
        write_reloads(writer, suspension, is_optimized);
}

static void write_dispatch(struct writer *writer, const struct plan *plan)
{
    write_code(writer, "union %s__frame *ascope_frame = ascope_address;", plan->function->name);
    if (done_state(plan) == 1)
        return;
    write_code(writer, "\nswitch (ascope_frame->state) {\n");
    for (size_t state = 1; state < done_state(plan); state++)
        write_code(writer, "case %1$zu: goto ascope_resume_%1$zu;\n", state);
    write_code(writer, "}");
}

void write_resume_body(struct writer *writer, const struct unit *unit, const struct plan *plan)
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
            write_suspension(writer, unit, step->suspension);
    }
}
