/// aarch64's loads and stores.
#include "code/aarch64/translation.h"

struct access {
    uint8_t count; ///< of registers; 0 for an instruction that is no plain access
    uint8_t size;  ///< of each, or 0 for that of the register
    bool is_store, is_signed;
    bool has_status; ///< the first operand says whether an exclusive store took place
};

static struct access classify(unsigned id)
{
    // clang-format off
    switch (id) {
#define SIZES(name, ...)                                                                           \
    case ARM64_INS_##name: return (struct access){1, 0, __VA_ARGS__};                              \
    case ARM64_INS_##name##B: return (struct access){1, 1, __VA_ARGS__};                           \
    case ARM64_INS_##name##H: return (struct access){1, 2, __VA_ARGS__};
    SIZES(LDR, false) SIZES(LDUR, false) SIZES(LDAR, false) SIZES(LDXR, false) SIZES(LDAXR, false)
    SIZES(STR, true) SIZES(STUR, true) SIZES(STLR, true)
    SIZES(STXR, true, .has_status = true) SIZES(STLXR, true, .has_status = true)
    case ARM64_INS_LDRSB: case ARM64_INS_LDURSB: return (struct access){1, 1, .is_signed = true};
    case ARM64_INS_LDRSH: case ARM64_INS_LDURSH: return (struct access){1, 2, .is_signed = true};
    case ARM64_INS_LDRSW: case ARM64_INS_LDURSW: return (struct access){1, 4, .is_signed = true};
    case ARM64_INS_LDPSW: return (struct access){2, 4, .is_signed = true};
    case ARM64_INS_LDP: case ARM64_INS_LDNP: case ARM64_INS_LDXP: case ARM64_INS_LDAXP:
        return (struct access){2};
    case ARM64_INS_STP: case ARM64_INS_STNP: return (struct access){2, 0, true};
    case ARM64_INS_STXP: case ARM64_INS_STLXP: return (struct access){2, 0, true, .has_status = true};
    case ARM64_INS_LD1: case ARM64_INS_LD1R: return (struct access){1};
    case ARM64_INS_ST1: return (struct access){1, 0, true};
    default: return (struct access){0};
    }
    // clang-format on
}

static struct operand translate_place(struct translation *translation, size_t position,
                                      uint8_t size)
{
    const cs_arm64_op *op = &translation->detail->operands[position];
    if (op->type == ARM64_OP_IMM)
        return memory_operand(NO_REGISTER, op->imm, size);
    struct operand place =
        memory_operand(translate_register(op->mem.base).base, op->mem.disp, size);
    if (op->mem.index) {
        struct operand index = translation_adjust(translation, translate_register(op->mem.index),
                                                  &(cs_arm64_op){.ext = op->ext}, WORD_SIZE);
        place.index = index.base;
        place.scale = 1 << op->shift.value;
    } else if (place.base < FIRST_LANE && translation->pages[place.base]) {
        return memory_operand(NO_REGISTER, (int64_t)translation->pages[place.base] + op->mem.disp,
                              size);
    }
    return place;
}

/// The base moves by an operand that follows the place, or else by the displacement.
static void write_back(struct translation *translation, size_t position)
{
    const cs_arm64_op *op = &translation->detail->operands[position];
    if (!translation->detail->writeback)
        return;
    struct operand base = translate_register(op->mem.base);
    struct operand step = translation_operand(translation, position + 1);
    EMIT(translation, OP_ADD, base, base,
         step.kind ? step : number_operand(op->mem.disp, WORD_SIZE));
}

bool translate_access(struct translation *translation)
{
    const cs_arm64 *detail = translation->detail;
    struct access access = classify(translation->id);
    size_t first = access.has_status, position = first + access.count;
    if (!access.count || position >= detail->op_count ||
        detail->operands[position].type == ARM64_OP_REG)
        return false;
    bool is_element = detail->operands[first].vess, is_repeated = translation->id == ARM64_INS_LD1R;
    uint8_t size = is_repeated   ? WORD_SIZE
                   : access.size ? access.size
                                 : translation_operand(translation, first).size;
    if (!size || (is_repeated && detail->operands[0].vas != ARM64_VAS_2D))
        return false;

    struct operand place = translate_place(translation, position, size);
    // A load into the base register must not move the other one of its pair.
    bool is_reversed =
        !access.is_store && translation_operand(translation, first).base == place.base;
    for (size_t i = 0; i < access.count; i++) {
        size_t nth = is_reversed ? access.count - 1 - i : i;
        struct operand held = translation_operand(translation, first + nth), here = place;
        here.number += (int64_t)nth * size;
        if (access.is_store)
            EMIT(translation, OP_MOVE, here, resized(held, size));
        else
            EMIT(translation, access.is_signed ? OP_MOVE_SIGNED : OP_MOVE,
                 is_element ? held : as_destination(held), here);
        if (is_repeated)
            EMIT(translation, OP_MOVE, lane_of(held, 1), lane_of(held, 0));
        if (!access.is_store && place.base == NO_REGISTER && held.base < FIRST_LANE)
            translation->slots[held.base] = here.number;
    }
    if (access.has_status)
        EMIT(translation, OP_MOVE, translation_operand(translation, 0), number_operand(0, 4));
    write_back(translation, position);
    return true;
}

/// What is left moves several vector registers, or a small element of one.
void translate_unknown_access(struct translation *translation, size_t position, uint32_t word)
{
    const cs_arm64_op *first = &translation->detail->operands[0];
    uint8_t each =
        first->vess ? 1 << (first->vess - ARM64_VESS_B) : translation_operand(translation, 0).size;
    struct instruction part = {.writes_memory = !field(word, 22, 1)};
    part.operands[!part.writes_memory] = translate_place(translation, position, position * each);
    for (size_t i = 0; !part.writes_memory && i < position; i++) {
        unsigned loaded = translate_register(translation->detail->operands[i].reg).base;
        part.clobbers |= loaded == NO_REGISTER ? 0 : register_bits(loaded);
    }
    translation_emit(translation, part);
    write_back(translation, position);
}

/// Capstone 4 lacks the atomic instructions of Armv8.1 and 8.3.
bool translate_atomic(struct translation *translation, uint32_t word)
{
    enum { ADD, CLEAR, FLIP, SET, SWAP = 8, LOAD = 12 };
    uint8_t size = 1 << field(word, 30, 2);
    unsigned base = field(word, 5, 5), kind = field(word, 12, 4);
    struct operand place = memory_operand(
        base == AARCH64_ZERO_OR_STACK ? STACK_POINTER : general_register(base, 8).base, 0, size);
    struct operand given = general_register(field(word, 16, 5), size);
    struct operand other = general_register(field(word, 0, 5), size);
    struct operand old = register_operand(FIRST_SCRATCH, WORD_SIZE);
    struct operand new = register_operand(SECOND_SCRATCH, WORD_SIZE);
    bool compares = (word & 0x3fa07c00) == 0x08a07c00;
    if (!compares &&
        ((word & 0x3f200c00) != 0x38200000 || (kind > SET && kind != SWAP && kind != LOAD)))
        return false;

    EMIT(translation, OP_MOVE, old, place);
    if (compares) {
        translation_emit(translation, (struct instruction){.writes_memory = true,
                                                           .exchanges = true,
                                                           .operands = {place, other, given}});
    } else if (kind == SWAP) {
        EMIT(translation, OP_MOVE, place, given);
    } else if (kind != LOAD) {
        static const uint8_t operations[] = {
            [ADD] = OP_ADD, [CLEAR] = OP_AND, [FLIP] = OP_XOR, [SET] = OP_OR};
        if (kind == CLEAR)
            EMIT(translation, OP_XOR, new, given, number_operand(-1, size));
        EMIT(translation, operations[kind], new, old, kind == CLEAR ? new : given);
        EMIT(translation, OP_MOVE, place, resized(new, size));
    }
    EMIT(translation, OP_MOVE, resized(compares ? given : other, WORD_SIZE), old);
    return true;
}
