#include "debuginfo/member_routes.h"

#include "base/text.h"

enum { DEEPEST_WRAPPER = 24, MOST_TRIES = 4000 };

static bool add_step(struct route *route, struct route_step step)
{
    if (route->step_count == LONGEST_ROUTE)
        return false;
    route->steps[route->step_count++] = step;
    return true;
}

static struct route into_member(struct route route, const struct member *member)
{
    route.type = member->type;
    route.offset += member->offset;
    return route;
}

bool route_enter(struct route *route, const struct variant *variant)
{
    const struct variant_part *part = type_variants(route->type);
    if (part->tag.type && !add_step(route, (struct route_step){route->offset + part->tag.offset,
                                                               variant_test(part, variant)}))
        return false;
    *route = into_member(*route, &variant->member);
    return true;
}

struct search {
    struct route *result;
    int tries_left;
};

static bool is_named(const struct member *member, const char *path)
{
    size_t length = strcspn(path, ".|");
    return member->name && !strncmp(member->name, path, length) && !member->name[length];
}

static const char *after_name(const char *path)
{
    path += strcspn(path, ".|");
    return path + (*path == '.');
}

static bool find_path(struct search *search, const struct route *from, const char *path);

static bool find_name(struct search *search, const struct route *from, const char *path,
                      bool may_follow, int depth)
{
    if (depth > DEEPEST_WRAPPER || search->tries_left-- <= 0)
        return false;
    struct route next = *from;
    if (from->type->kind == TYPE_POINTER) {
        next.type = next.object = type_target(from->type);
        next.offset = 0;
        return may_follow && add_step(&next, (struct route_step){from->offset}) &&
               find_name(search, &next, path, false, depth + 1);
    }
    if (from->type->kind != TYPE_STRUCT)
        return false;
    struct member_list members = type_members(from->type);
    VECTOR_EACH (member, &members) {
        next = into_member(*from, member);
        if (is_named(member, path) && find_path(search, &next, after_name(path)))
            return true;
    }
    VECTOR_EACH (member, &members) {
        next = into_member(*from, member);
        if (find_name(search, &next, path, may_follow, depth + 1))
            return true;
    }
    VECTOR_EACH (variant, type_variants(from->type)) {
        next = *from;
        if (route_enter(&next, variant) &&
            (is_named(&variant->member, path)
                 ? find_path(search, &next, after_name(path))
                 : find_name(search, &next, path, may_follow, depth + 1)))
            return true;
    }
    return false;
}

static bool find_path(struct search *search, const struct route *from, const char *path)
{
    if (*path && *path != '|')
        return find_name(search, from, path, false, 0) || find_name(search, from, path, true, 0);
    *search->result = *from;
    return true;
}

bool route_find(struct route *route, const char *path)
{
    struct route start = *route;
    while (!find_path(&(struct search){route, MOST_TRIES}, &start, path))
        if (!(path = strchr(path, '|')) || !*++path)
            return false;
    return true;
}

bool route_find_scalar(struct route *route)
{
    struct route at = *route;
    for (int depth = 0; at.type->kind == TYPE_STRUCT && depth < DEEPEST_WRAPPER; depth++) {
        struct member_list members = type_members(at.type);
        const struct member *member = members.items;
        while (members.count && !member->type->size)
            member++, members.count--;
        if (members.count)
            at = into_member(at, member);
        else
            VECTOR_EACH (variant, type_variants(at.type))
                if (text_equals(variant->member.name, "Some") && route_enter(&at, variant))
                    break;
    }
    if (at.type->kind == TYPE_UNKNOWN || at.type->kind > TYPE_POINTER || at.type->size > WORD_SIZE)
        return false;
    *route = at;
    return true;
}

bool route_find_number(struct route *route, const char *path)
{
    struct route at = *route;
    if (!route_find(&at, path) || !route_find_scalar(&at))
        return false;
    *route = at;
    return true;
}

uint64_t route_locate(const struct route *route, const struct program *program, uint64_t object)
{
    for (size_t i = 0; object && i < route->step_count; i++) {
        struct number_test test = route->steps[i].test;
        uint64_t number = 0;
        if (!program_read(program, object + route->steps[i].offset, &number,
                          test.size ? test.size : WORD_SIZE) ||
            (test.size && !number_passes(test, number)))
            return 0;
        object = test.size ? object : number;
    }
    return object ? object + route->offset : 0;
}

uint64_t route_read(const struct route *route, const struct program *program, uint64_t object)
{
    uint64_t address = route_locate(route, program, object), number = 0;
    return address && program_read(program, address, &number, MIN(route->type->size, WORD_SIZE))
               ? number
               : 0;
}
