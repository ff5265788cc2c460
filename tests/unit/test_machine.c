/// The machine runs real encodings, and C's own arithmetic says what must come of them.
#include "code/machine.h"
#include "debuginfo/program.h"
#include "unit_test.h"

#include <inttypes.h>

enum { ROUNDS = 300, CODE_ADDRESS = 0x1000, STATE_OFFSET = 0x20 };

static const unsigned widths[] = {8, 16, 32, 64};

static instruction_list decode(const void *code, size_t size)
{
    instruction_list list = {0};
    assert_true(x86_decode(code, (struct range){CODE_ADDRESS, CODE_ADDRESS + size}, &list));
    return list;
}

#define DECODE(literal) decode(literal, sizeof(literal) - 1)

/// `opcode` is that of the 8-bit form; the wider forms have the next one.
static instruction_list decode_at_width(unsigned bits, uint8_t opcode, uint8_t operands)
{
    uint8_t prefix = bits == 16 ? 0x66 : bits == 64 ? 0x48 : 0x40;
    uint8_t code[] = {prefix, opcode + (bits > 8), operands};
    return decode(code, sizeof code);
}

/// Returns the effect of the last instruction.
static struct effect run(struct machine *machine, const instruction_list *code)
{
    static const struct module module;
    struct machine_context context = {&module, &architecture_x86_64, NO_INSTRUCTION};
    struct effect effect = {0};
    for (size_t i = 0; i < code->count; i++)
        effect = machine_step(machine, &context, &code->items[i], i);
    word_map_deinit(&context.steady_slots);
    return effect;
}

static struct machine machine_holding(uint64_t rax, uint64_t rcx)
{
    struct machine machine;
    machine_init(&machine);
    machine.registers[RAX] = value_number((int64_t)rax);
    machine.registers[RCX] = value_number((int64_t)rcx);
    return machine;
}

/// Half of these are next to a power of two, where flags change.
static uint64_t interesting_number(struct dice *dice)
{
    if (dice_below(dice, 2))
        return dice_word(dice);
    uint64_t power = UINT64_C(0x80) << 8 * dice_below(dice, 8) << dice_below(dice, 2);
    return power + dice_below(dice, 3) - 1;
}

static int64_t as_signed(uint64_t number, unsigned bits)
{
    return bits == 8    ? (int8_t)number
           : bits == 16 ? (int16_t)number
           : bits == 32 ? (int32_t)number
                        : (int64_t)number;
}

static uint64_t as_unsigned(uint64_t number, unsigned bits)
{
    return number & UINT64_MAX >> (64 - bits);
}

static void assert_branch(struct machine *machine, unsigned condition, bool holds)
{
    for (unsigned negated = 0; negated < 2; negated++) {
        struct instruction branch = {.operation = OP_BRANCH, .condition = condition + negated};
        struct effect effect = run(machine, &(instruction_list){&branch, 1});
        assert_true(effect.is_decided);
        if (effect.is_taken != (negated ? !holds : holds))
            fail_msg("condition %u goes the wrong way with rax %" PRIx64 " and rcx %" PRIx64,
                     branch.condition, machine->registers[RAX].number,
                     machine->registers[RCX].number);
    }
}

TEST(comparisons_decide_branches_as_in_c)
{
    struct dice dice = {{5}};
    for (const unsigned *bits = widths; bits < widths + COUNT_OF(widths); bits++) {
        AUTO_VECTOR instruction_list compare = decode_at_width(*bits, 0x38, 0xc8); // cmp rax, rcx
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t a = interesting_number(&dice), b = interesting_number(&dice);
            struct machine machine = machine_holding(a, b);
            run(&machine, &compare);
            __int128 difference = (__int128)as_signed(a, *bits) - as_signed(b, *bits);
            assert_branch(&machine, IF_EQUAL, difference == 0);
            assert_branch(&machine, IF_LESS, difference < 0);
            assert_branch(&machine, IF_LESS_OR_EQUAL, difference <= 0);
            assert_branch(&machine, IF_BELOW, as_unsigned(a, *bits) < as_unsigned(b, *bits));
            assert_branch(&machine, IF_BELOW_OR_EQUAL,
                          as_unsigned(a, *bits) <= as_unsigned(b, *bits));
            assert_branch(&machine, IF_NEGATIVE, as_signed(a - b, *bits) < 0);
            assert_branch(&machine, IF_OVERFLOW, as_signed(a - b, *bits) != difference);
        }
    }
}

static void assert_result(unsigned bits, uint8_t opcode, uint8_t operands, uint64_t rax,
                          uint64_t rcx, uint64_t expected)
{
    AUTO_VECTOR instruction_list code = decode_at_width(bits, opcode, operands);
    struct machine machine = machine_holding(rax, rcx);
    run(&machine, &code);
    struct value result = machine.registers[RAX];
    assert_int_equal(result.kind, VALUE_NUMBER);
    assert_int_equal(result.number, as_unsigned(expected, bits));
    assert_int_equal(result.width, bits >= 32 ? 8 : bits / 8);
}

TEST(arithmetic_and_shifts_give_the_results_of_c)
{
    struct dice dice = {{6}};
    for (int round = 0; round < ROUNDS; round++) {
        unsigned bits = widths[round % COUNT_OF(widths)];
        uint64_t a = interesting_number(&dice), b = interesting_number(&dice);
        unsigned count = b % (bits == 64 ? 64 : 32);
        assert_result(bits, 0x00, 0xc8, a, b, a + b);
        assert_result(bits, 0x28, 0xc8, a, b, a - b);
        assert_result(bits, 0x20, 0xc8, a, b, a & b);
        assert_result(bits, 0x08, 0xc8, a, b, a | b);
        assert_result(bits, 0x30, 0xc8, a, b, a ^ b);
        assert_result(bits, 0xd2, 0xe0, a, b, a << count);
        assert_result(bits, 0xd2, 0xe8, a, b, as_unsigned(a, bits) >> count);
        assert_result(bits, 0xd2, 0xf8, a, b, as_signed(a, bits) >> count);
    }
}

TEST(bit_test_finds_the_bit_that_c_does)
{
    struct dice dice = {{7}};
    AUTO_VECTOR instruction_list code = DECODE("\x48\x0f\xa3\xc8"); // bt rax, rcx
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t mask = dice_word(&dice), bit = dice_word(&dice);
        struct machine machine = machine_holding(mask, bit);
        run(&machine, &code);
        assert_branch(&machine, IF_BELOW, mask >> bit % 64 & 1);
    }
}

TEST(branch_on_a_bit_that_was_shifted_out_is_not_decided_wrongly)
{
    AUTO_VECTOR instruction_list code = DECODE("\xd1\xe8"   // shr eax, 1
                                               "\x72\x00"); // jc
    struct machine machine = machine_holding(1, 0);
    struct effect effect = run(&machine, &code);
    assert_true(!effect.is_decided || effect.is_taken);
}

TEST(short_and_near_branches_give_their_condition_and_target)
{
    for (uint8_t condition = 0; condition < 16; condition++) {
        uint8_t code[] = {0x70 + condition, 0x16, 0x0f, 0x80 + condition, 0x10, 0, 0, 0};
        AUTO_VECTOR instruction_list branches = decode(code, sizeof code);
        assert_int_equal(branches.count, 2);
        VECTOR_EACH (branch, &branches) {
            assert_int_equal(branch->operation, OP_BRANCH);
            assert_int_equal(branch->condition, condition);
            assert_int_equal(branch->operands[0].number, CODE_ADDRESS + 0x18);
        }
    }
}

TEST(dispatch_is_decided_only_by_a_seeded_state)
{
    AUTO_VECTOR instruction_list code = DECODE("\x48\x89\xfb"     // mov rbx, rdi
                                               "\x0f\xb7\x43\x20" // movzx eax, word [rbx + 0x20]
                                               "\x66\x83\xf8\x04" // cmp ax, 4
                                               "\x77\x00");       // ja
    struct machine machine;
    machine_init(&machine);
    assert_false(run(&machine, &code).is_decided);
    for (int number = 0; number < 8; number++) {
        struct value seed = value_number(number);
        seed.is_seeded = true;
        machine_init(&machine);
        machine_seed(&machine, STATE_OFFSET, 2, seed);
        struct effect effect = run(&machine, &code);
        assert_true(effect.is_decided && effect.is_seeded);
        assert_int_equal(effect.is_taken, number > 4);
    }
}

TEST(frame_survives_a_call_only_where_the_abi_keeps_it)
{
    AUTO_VECTOR instruction_list code = DECODE("\x48\x89\xfb" // mov rbx, rdi
                                               "\x57"         // push rdi
                                               "\xff\xd0"     // call rax
                                               "\x5e");       // pop rsi
    struct machine machine;
    machine_init(&machine);
    run(&machine, &code);
    assert_true(value_is_frame(machine.registers[RBX]));
    assert_true(value_is_frame(machine.registers[RSI]));
    assert_false(value_is_frame(machine.registers[RDI]));
}

TEST(decoding_stays_in_step_after_avx512)
{
    // The encodings are GNU as's.
    static const struct {
        const char *assembly;
        uint8_t length;
        uint8_t bytes[16];
    } encodings[] = {
        {"vmovdqu64 zmm0, [rdi+0x40]", 7, "\x62\xf1\xfe\x48\x6f\x47\x01"},
        {"vmovdqu8 [rsp+0x21]{k1}, ymm16", 11, "\x62\xe1\x7f\x29\x7f\x84\x24\x21\x00\x00\x00"},
        {"vpternlogd zmm1, zmm2, zmm3, 0x96", 7, "\x62\xf3\x6d\x48\x25\xcb\x96"},
        {"vpcmpub k1, zmm0, [rip+0x100], 4", 11, "\x62\xf3\x7d\x48\x3e\x0d\x00\x01\x00\x00\x04"},
        {"vptestnmb k0, ymm17, [rax*8+0x10]", 11, "\x62\xf2\x76\x20\x26\x04\xc5\x10\x00\x00\x00"},
        {"vpermb zmm0, zmm1, [rax+rcx]", 7, "\x62\xf2\x75\x48\x8d\x04\x08"},
        {"vprold zmm0, zmm1, 7", 7, "\x62\xf1\x7d\x48\x72\xc9\x07"},
        {"vpbroadcastb zmm16, esi", 6, "\x62\xe2\x7d\x48\x7a\xc6"},
        {"kmovd eax, k1", 4, "\xc5\xfb\x93\xc1"},
        {"kortestq k0, k1", 5, "\xc4\xe1\xf8\x98\xc1"},
        {"kshiftrq k1, k2, 32", 6, "\xc4\xe3\xf9\x31\xca\x20"},
    };
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        uint8_t code[sizeof encodings->bytes];
        memset(code, 0xc3, sizeof code); // ret
        memcpy(code, encodings[i].bytes, encodings[i].length);
        AUTO_VECTOR instruction_list list = decode(code, sizeof code);
        if (list.items[0].length != encodings[i].length)
            fail_msg("%s is taken to have %u bytes", encodings[i].assembly, list.items[0].length);
        assert_int_equal(list.items[1].operation, OP_RETURN);
    }
}

TEST(any_bytes_decode_without_gaps_or_overlaps)
{
    struct dice dice = {{8}};
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t code[61];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = dice_word(&dice);
        AUTO_VECTOR instruction_list list = decode(code, sizeof code);
        uint64_t address = CODE_ADDRESS;
        VECTOR_EACH (instruction, &list) {
            assert_int_equal(instruction->address, address);
            address += instruction->length;
        }
        assert_int_equal(address, CODE_ADDRESS + sizeof code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons_decide_branches_as_in_c),
        cmocka_unit_test(arithmetic_and_shifts_give_the_results_of_c),
        cmocka_unit_test(bit_test_finds_the_bit_that_c_does),
        cmocka_unit_test(branch_on_a_bit_that_was_shifted_out_is_not_decided_wrongly),
        cmocka_unit_test(short_and_near_branches_give_their_condition_and_target),
        cmocka_unit_test(dispatch_is_decided_only_by_a_seeded_state),
        cmocka_unit_test(frame_survives_a_call_only_where_the_abi_keeps_it),
        cmocka_unit_test(decoding_stays_in_step_after_avx512),
        cmocka_unit_test(any_bytes_decode_without_gaps_or_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
