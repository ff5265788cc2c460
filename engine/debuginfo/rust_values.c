/// Rust's values, as `{:?}` would write them.
#include "base/text.h"
#include "debuginfo/member_routes.h"
#include "debuginfo/rust_entries.h"
#include "debuginfo/value_printer.h"

#include <unistr.h>

/// Pointers and wrappers do not show, so they do not count as nesting. The budget bounds them.
static void print_in_place(struct printer *printer, struct object object)
{
    if (printer->budget < -MOST_SCALARS) {
        fputs("...", printer->out);
        return;
    }
    printer->depth--;
    print_object(printer, object);
    printer->depth++;
}

static void print_name(struct printer *printer, const char *name)
{
    text_write_escaped(printer->out, name, strcspn(name, "<"), 0);
}

/// Finds a number that is in the object itself.
static bool find_number(struct printer *printer, struct object whole, const char *path,
                        struct object *part)
{
    struct type_note *note = printer_note(printer, whole.type, path);
    if (note->type != whole.type || note->path != path) {
        struct route route = {whole.type};
        bool is_found = route_find_number(&route, path) && !route.step_count;
        *note = (struct type_note){whole.type, path, .member = is_found ? route.type : NULL,
                                   .offset = route.offset};
    }
    *part = object_part(whole, note->member, note->offset);
    return note->member;
}

static bool fetch(struct printer *printer, struct object object, uint64_t *number)
{
    return printer_fetch(printer, object, 0, object.type->size, number);
}

/// `element` is NULL for text. `skipped` is the size of what comes before the first.
static bool print_run(struct printer *printer, struct object object, const struct type *element,
                      uint64_t skipped)
{
    struct object start, count;
    uint64_t address, length;
    if (!find_number(printer, object, "data_ptr|buf.ptr", &start) ||
        !find_number(printer, object, "length|len", &count))
        return false;
    if (!fetch(printer, start, &address) || !fetch(printer, count, &length))
        return true;
    if (element)
        print_elements(printer, (struct object){element, address + skipped}, length);
    else
        print_text(printer, (struct object){.base = address + skipped}, length, false);
    return true;
}

static bool print_string(struct printer *printer, struct object object)
{
    return print_run(printer, object, NULL, 0);
}

static bool print_vector(struct printer *printer, struct object object)
{
    const struct type *element =
        rust_generic_argument(object.type->module, object.type->entry, "T");
    return element && print_run(printer, object, element, 0);
}

/// A pointer with a length, which goes by the pointer's own name, such as `&str` or `Box<[u8]>`.
static bool print_slice(struct printer *printer, struct object object)
{
    struct member data;
    if (!type_find_member(object.type, "data_ptr", &data) || data.type->kind != TYPE_POINTER)
        return false;
    const struct type *element = type_target(data.type);
    const char *name = object.type->name;
    bool is_text =
        !text_contains(name, "[") && (text_contains(name, "str") || text_ends_with(name, "::Path"));
    if (element->kind == TYPE_STRUCT && !text_contains(name, "[") && !is_text)
        return false;
    return print_run(printer, object, is_text ? NULL : element, 0);
}

static bool print_shared(struct printer *printer, struct object object)
{
    struct object pointer;
    struct member value;
    uint64_t address;
    if (!find_number(printer, object, "ptr", &pointer) || pointer.type->kind != TYPE_POINTER ||
        !(type_find_member(type_target(pointer.type), "data", &value) ||
          type_find_member(type_target(pointer.type), "value", &value)))
        return false;
    const char *argument = strchrnul(object.type->name, '<');
    bool is_text = text_starts_with(argument, "<str,") || text_equals(argument, "<str>");
    if (is_text || (text_starts_with(argument, "<[") && object.type->size > WORD_SIZE))
        return print_run(printer, object, is_text ? NULL : value.type, value.offset);
    if (!fetch(printer, pointer, &address))
        return true;
    if (object.type->size > WORD_SIZE)
        text_write_hex(printer->out, address);
    else
        print_in_place(printer, (struct object){value.type, address + value.offset});
    return true;
}

/// Prints the last member that takes up room.
static bool print_content(struct printer *printer, struct object object)
{
    struct member_list members = type_members(object.type);
    while (members.count && !members.items[members.count - 1].type->size)
        members.count--;
    if (members.count)
        print_in_place(printer, object_part(object, vector_last(&members)->type,
                                            vector_last(&members)->offset));
    return members.count;
}

static bool print_duration(struct printer *printer, struct object object)
{
    struct object whole, fraction;
    uint64_t seconds, nanoseconds;
    if (!find_number(printer, object, "secs", &whole) ||
        !find_number(printer, object, "nanos", &fraction))
        return false;
    if (fetch(printer, whole, &seconds) && fetch(printer, fraction, &nanoseconds))
        fprintf(printer->out, "%.12gs", (double)seconds + (double)nanoseconds / 1e9);
    return true;
}

static bool print_without_fields(struct printer *printer, struct object object)
{
    print_name(printer, object.type->name);
    fputs(" { .. }", printer->out);
    return true;
}

static const struct {
    const char *prefix; ///< of the path
    object_printing *print;
} printers[] = {
    {"alloc::string::String", print_string},
    {"std::path::PathBuf", print_string},
    {"alloc::vec::Vec", print_vector},
    {"alloc::sync::Arc", print_shared},
    {"alloc::rc::Rc", print_shared},
    {"core::time::Duration", print_duration},
    {"core::pin::Pin", print_content},
    {"core::cell::UnsafeCell", print_content},
    {"core::cell::Cell", print_content},
    {"core::sync::atomic::", print_content},
    {"core::num::n", print_content},
    {"core::ptr::", print_content},
    {"core::mem::", print_content},
    // Their insides are long, and say nothing.
    {"std::collections::", print_without_fields},
    {"alloc::collections::", print_without_fields},
    {"tokio::net::", print_without_fields},
    {"tokio::runtime::", print_without_fields},
    {"tokio::sync::", print_without_fields},
    {"tokio::time::", print_without_fields},
};

static bool print_fields(struct printer *printer, struct object object)
{
    struct member_list members = type_members(object.type);
    bool is_nameless = *object.type->name == '(';
    bool is_tuple = is_nameless || (members.count && text_equals(members.items->name, "__0"));
    if (!is_nameless)
        print_name(printer, object.type->name);
    if (!members.count && !is_tuple)
        return true;
    fputs(is_tuple ? "(" : " { ", printer->out);
    VECTOR_EACH (member, &members) {
        fputs(member == members.items ? "" : ", ", printer->out);
        if (printer->budget <= 0) {
            fputs("..", printer->out);
            break;
        }
        if (!is_tuple && member->name) {
            print_name(printer, member->name);
            fputs(": ", printer->out);
        }
        print_object(printer, object_part(object, member->type, member->offset));
    }
    fputs(is_tuple ? ")" : " }", printer->out);
    return true;
}

static bool print_enum(struct printer *printer, struct object object)
{
    const struct variant_part *part = type_variants(object.type);
    if (!part->count)
        return false;
    uint64_t tag = 0;
    if (part->tag.type && !printer_fetch(printer, object, part->tag.offset,
                                         MIN(part->tag.type->size, WORD_SIZE), &tag))
        return true;
    VECTOR_EACH (variant, part) {
        if (variant->member.type->name &&
            (!part->tag.type || number_passes(variant_test(part, variant), tag)))
            return print_fields(printer,
                                object_part(object, variant->member.type, variant->member.offset));
    }
    fputs("<invalid>", printer->out);
    return true;
}

static bool print_code(struct printer *printer, struct object object)
{
    bool is_future = rust_type_is_coroutine(object.type);
    if (!is_future && *object.type->name != '{')
        return false;
    fputs(is_future ? "<future>" : "<closure>", printer->out);
    return true;
}

static bool print_trait_object(struct printer *printer, struct object object)
{
    struct member vtable;
    struct object pointer;
    uint64_t address;
    if (!type_find_member(object.type, "vtable", &vtable) ||
        !text_contains(object.type->name, "dyn ") ||
        !find_number(printer, object, "pointer", &pointer))
        return false;
    if (fetch(printer, pointer, &address))
        text_write_hex(printer->out, address);
    return true;
}

/// Returns the way that has served.
static object_printing *print_in_first_way(struct printer *printer, struct object object)
{
    static object_printing *const by_shape[] = {print_code, print_enum, print_trait_object,
                                                print_slice};
    for (size_t i = 0; i < COUNT_OF(by_shape); i++)
        if (by_shape[i](printer, object))
            return by_shape[i];
    const char *path = rust_type_path(object.type);
    for (size_t i = 0; i < COUNT_OF(printers); i++)
        if (text_starts_with(path, printers[i].prefix) && printers[i].print(printer, object))
            return printers[i].print;
    print_fields(printer, object);
    return print_fields;
}

static void print_struct(struct printer *printer, struct object object)
{
    struct type_note *note = printer_note(printer, object.type, NULL);
    if (note->type == object.type && !note->path)
        note->print(printer, object);
    else
        *note = (struct type_note){object.type, .print = print_in_first_way(printer, object)};
}

static void print_character(struct printer *printer, uint64_t code)
{
    uint8_t text[sizeof(uint32_t)];
    int length = u8_uctomb(text, code, sizeof text);
    if (length < 0) {
        fputs("<invalid>", printer->out);
        return;
    }
    fputc('\'', printer->out);
    text_write_escaped(printer->out, (const char *)text, length, '\'');
    fputc('\'', printer->out);
}

bool print_rust_object(struct printer *printer, struct object object)
{
    const struct type *type = object.type;
    uint64_t number;
    if (!type->is_rust || !type->name)
        return false;
    if (type->kind == TYPE_STRUCT) {
        print_struct(printer, object);
    } else if (type->kind == TYPE_POINTER &&
               (*type->name == '&' || text_starts_with(type->name, "alloc::boxed::Box<"))) {
        if (fetch(printer, object, &number))
            print_in_place(printer, (struct object){type_target(type), number});
    } else if (text_equals(type->name, "char")) {
        if (fetch(printer, object, &number))
            print_character(printer, number);
    } else if (text_equals(type->name, "()")) {
        fputs("()", printer->out);
    } else {
        return false;
    }
    return true;
}
