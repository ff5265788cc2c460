/// aarch64 through Capstone.
#include "code/aarch64/translation.h"
#include "target/architecture.h"

/// What follows a call or a jump may be reached from anywhere.
static void transfer(struct translation *translation, enum operation operation,
                     struct operand target)
{
    if (target.kind == OPERAND_REGISTER && target.base < FIRST_LANE &&
        translation->slots[target.base])
        target = memory_operand(NO_REGISTER, (int64_t)translation->slots[target.base], WORD_SIZE);
    EMIT(translation, operation, target);
    memset(translation->pages, 0, sizeof translation->pages);
    memset(translation->slots, 0, sizeof translation->slots);
}

static void branch(struct translation *translation, uint8_t condition, struct operand tested,
                   struct operand mask)
{
    struct operand target = translation_operand(translation, translation->detail->op_count - 1);
    translation_emit(translation, (struct instruction){.operation = OP_BRANCH,
                                                       .condition = condition,
                                                       .operands = {target, tested, mask}});
}

static bool translate_control(struct translation *translation)
{
    struct operand first = translation_operand(translation, 0), none = {0};
    unsigned id = translation->id;
    // clang-format off
    switch (id) {
    case ARM64_INS_B:
        if (translate_condition(translation->detail->cc) == IF_UNKNOWN)
            transfer(translation, OP_JUMP, first);
        else
            branch(translation, translate_condition(translation->detail->cc), none, none);
        return true;
    case ARM64_INS_CBZ: case ARM64_INS_CBNZ:
        branch(translation, IF_EQUAL | (id == ARM64_INS_CBNZ), first, first);
        return true;
    case ARM64_INS_TBZ: case ARM64_INS_TBNZ:
        branch(translation, IF_EQUAL | (id == ARM64_INS_TBNZ), first,
               number_operand((int64_t)(UINT64_C(1) << translation_operand(translation, 1).number),
                              first.size));
        return true;
    case ARM64_INS_BR: transfer(translation, OP_JUMP, first); return true;
    case ARM64_INS_BL: case ARM64_INS_BLR: transfer(translation, OP_CALL, first); return true;
    case ARM64_INS_RET: transfer(translation, OP_RETURN, general_register(30, 8)); return true;
    case ARM64_INS_BRK: case ARM64_INS_HLT: transfer(translation, OP_TRAP, none); return true;
    // Landing marks, and the signing of return addresses, are hints.
    case ARM64_INS_NOP: case ARM64_INS_HINT: case ARM64_INS_YIELD: case ARM64_INS_DMB:
    case ARM64_INS_DSB: case ARM64_INS_ISB: case ARM64_INS_PRFM: case ARM64_INS_PRFUM:
    case ARM64_INS_CLREX:
        EMIT(translation, OP_NOTHING, none);
        return true;
    default: return false;
    }
    // clang-format on
}

static void translate_other(struct translation *translation, uint32_t word)
{
    const cs_arm64 *detail = translation->detail;
    for (size_t i = 0; i < detail->op_count; i++) {
        if (detail->operands[i].type == ARM64_OP_MEM) {
            translate_unknown_access(translation, i, word);
            return;
        }
    }
    bool has_register = detail->op_count && detail->operands[0].type == ARM64_OP_REG;
    struct operand result = word == SUPERVISOR_CALL ? general_register(0, WORD_SIZE)
                            : has_register          ? translate_register(detail->operands[0].reg)
                                                    : (struct operand){0};
    const uint32_t read_thread_pointer = 0xd53bd040;
    if (word - field(word, 0, 5) == read_thread_pointer) {
        struct operand thread_data = memory_operand(NO_REGISTER, 0, WORD_SIZE);
        thread_data.is_opaque = true;
        EMIT(translation, OP_ADDRESS, result, thread_data);
        return;
    }
    bool is_followed = result.kind == OPERAND_REGISTER && result.base != NO_REGISTER;
    translation_emit(translation,
                     (struct instruction){.spoils_flags = detail->update_flags,
                                          .clobbers = is_followed ? register_bits(result.base) : 0,
                                          .operands = {result}});
}

/// Capstone 4 knows Armv8.0 alone.
static void translate_newer(struct translation *translation, uint32_t word)
{
    static const uint8_t transfers[] = {OP_JUMP, OP_CALL, OP_RETURN, OP_TRAP};
    bool is_authenticated_transfer = (word & 0xfe9ff800) == 0xd61f0800;
    bool is_signing = (word & 0xffff8000) == 0xdac10000;
    if (is_authenticated_transfer) {
        enum operation operation = transfers[field(word, 21, 2)];
        transfer(translation, operation,
                 general_register(operation == OP_RETURN ? 30 : field(word, 5, 5), WORD_SIZE));
    } else if (is_signing) {
        EMIT(translation, OP_NOTHING, {0});
    } else if (!field(word, 16, 16)) {
        transfer(translation, OP_TRAP, (struct operand){0});
    } else if (!translate_atomic(translation, word)) {
        struct operand result = general_register(field(word, 0, 5), WORD_SIZE);
        uint64_t vectors = UINT64_MAX << FIRST_LANE;
        translation_emit(
            translation,
            (struct instruction){
                .spoils_flags = true,
                .clobbers =
                    vectors | (result.base == NO_REGISTER ? 0 : register_bits(result.base))});
    }
}

bool aarch64_decode(const uint8_t *bytes, struct range range, instruction_list *instructions)
{
    csh handle;
    if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle))
        return false;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *insn = cs_malloc(handle);
    struct translation translation = {instructions, .failed = !insn};
    for (size_t at = 0; !translation.failed && at + INSTRUCTION_BYTES <= range.end - range.start;
         at += INSTRUCTION_BYTES) {
        const uint8_t *code = bytes + at;
        uint32_t word = load_unsigned(code, INSTRUCTION_BYTES);
        uint64_t address = translation.address = range.start + at;
        if (cs_disasm_iter(handle, &code, &(size_t){INSTRUCTION_BYTES}, &address, insn)) {
            translation.id = insn->id;
            translation.detail = &insn->detail->arm64;
            if (!translate_access(&translation) && !translate_control(&translation) &&
                !translate_arithmetic(&translation))
                translate_other(&translation, word);
        } else {
            translate_newer(&translation, word);
        }
        if (!translation.failed)
            vector_last(instructions)->length = INSTRUCTION_BYTES;
    }
    if (insn)
        cs_free(insn, 1);
    cs_close(&handle);
    return !translation.failed;
}
