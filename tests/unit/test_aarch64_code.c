/// The machine runs aarch64's real encodings, and C's own arithmetic says what must come of them.
#include "code/machine.h"
#include "debuginfo/program.h"
#include "unit_test.h"

enum { ROUNDS = 200, CODE_ADDRESS = 0x1000 };

/// Returns the effect of the last part of the last instruction.
static struct effect run(struct machine *machine, const uint32_t *words, size_t count)
{
    static const struct module module;
    struct machine_context context = {&module, &architecture_aarch64, NO_INSTRUCTION};
    AUTO_VECTOR instruction_list code = {0};
    uint64_t address = CODE_ADDRESS, end = address + count * sizeof *words;
    assert_true(aarch64_decode((const uint8_t *)words, (struct range){address, end}, &code));
    struct effect effect = {0};
    for (size_t i = 0; i < code.count; i++) {
        assert_int_equal(code.items[i].address, address);
        address += code.items[i].length;
        effect = machine_step(machine, &context, &code.items[i], i);
    }
    assert_int_equal(address, end);
    word_map_deinit(&context.steady_slots);
    return effect;
}

#define RUN(machine, ...)                                                                          \
    run(machine, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static struct machine holding(uint64_t x0, uint64_t x1, uint64_t x2)
{
    struct machine machine;
    machine_init(&machine);
    machine.registers[FIRST_ARGUMENT] = value_number((int64_t)x0);
    machine.registers[SECOND_ARGUMENT] = value_number((int64_t)x1);
    machine.registers[THIRD_ARGUMENT] = value_number((int64_t)x2);
    return machine;
}

/// Half of these are next to a power of two, where flags change.
static uint64_t edgy_number(struct dice *dice)
{
    return dice_below(dice, 2)
               ? dice_word(dice)
               : (UINT64_C(1) << 31 << 32 * dice_below(dice, 2) << dice_below(dice, 2)) +
                     dice_below(dice, 3) - 1;
}

enum { EQUAL = 0, HIGHER_OR_SAME = 2, HIGHER = 8, GREATER_OR_EQUAL = 10, GREATER = 12 };

static void assert_branch(uint32_t comparison, uint64_t a, uint64_t b, unsigned condition,
                          bool holds)
{
    for (unsigned negated = 0; negated < 2; negated++) {
        struct machine machine = holding(a, b, 0);
        struct effect effect = RUN(&machine, comparison, 0x54000000 | condition | negated);
        assert_true(effect.is_decided);
        assert_int_equal(effect.is_taken, holds != negated);
    }
}

TEST(comparisons_decide_branches_as_in_c)
{
    const uint32_t cmp_x0_x1 = 0xeb01001f, cmp_w0_w1 = 0x6b01001f, cmn_x0_x1 = 0xab01001f;
    struct dice dice = {{1}};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t a = edgy_number(&dice), b = edgy_number(&dice);
        assert_branch(cmp_x0_x1, a, b, EQUAL, a == b);
        assert_branch(cmp_x0_x1, a, b, HIGHER_OR_SAME, a >= b);
        assert_branch(cmp_x0_x1, a, b, GREATER, (int64_t)a > (int64_t)b);
        assert_branch(cmp_w0_w1, a, b, HIGHER, (uint32_t)a > (uint32_t)b);
        assert_branch(cmp_w0_w1, a, b, GREATER_OR_EQUAL, (int32_t)a >= (int32_t)b);
        assert_branch(cmn_x0_x1, a, b, HIGHER_OR_SAME, a + b < a);
    }
}

static void assert_x2(struct machine machine, uint32_t word, uint64_t expected)
{
    RUN(&machine, word);
    assert_int_equal(machine.registers[THIRD_ARGUMENT].kind, VALUE_NUMBER);
    assert_int_equal(machine.registers[THIRD_ARGUMENT].number, expected);
}

TEST(extended_and_shifted_operands_and_fields_give_the_results_of_c)
{
    struct dice dice = {{2}};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t a = edgy_number(&dice), b = edgy_number(&dice), c = dice_word(&dice);
        struct machine machine = holding(a, b, c);
        // add x2, x0, w1, sxth #2
        assert_x2(machine, 0x8b21a802, a + (uint64_t)(int64_t)(int16_t)b * 4);
        // sub w2, w0, w1, lsr #3
        assert_x2(machine, 0x4b410c02, (uint32_t)a - ((uint32_t)b >> 3));
        // ubfx x2, x0, #5, #9
        assert_x2(machine, 0xd3453402, a >> 5 & 0x1ff);
        // bfi x2, x0, #12, #7
        assert_x2(machine, 0xb3741802, (c & ~UINT64_C(0x7f000)) | (a & 0x7f) << 12);
        // movk x2, #0x1234, lsl #32
        assert_x2(machine, 0xf2c24682, (c & ~UINT64_C(0xffff00000000)) | UINT64_C(0x123400000000));
    }
}

TEST(a_frame_is_followed_through_the_stack_and_an_updated_base)
{
    struct machine machine;
    machine_init(&machine);
    RUN(&machine,
        0xa9be7bfd,  // stp x29, x30, [sp, #-32]!
        0xf9000be0,  // str x0, [sp, #16]
        0xd63f0100,  // blr x8
        0xf9400be1,  // ldr x1, [sp, #16]
        0x52800068,  // mov w8, #3
        0x38020c28,  // strb w8, [x1, #32]!
        0xa8c27bfd); // ldp x29, x30, [sp], #32
    struct value stored =
        machine_peek(&machine, &(struct machine_context){0}, value_in_frame(32), 1);
    assert_int_equal(stored.kind, VALUE_NUMBER);
    assert_int_equal(stored.number, 3);
    assert_int_equal(machine.registers[SECOND_ARGUMENT].kind, VALUE_FRAME);
    assert_int_equal(machine.registers[SECOND_ARGUMENT].number, 32);
    assert_int_not_equal(machine.registers[FIRST_ARGUMENT].kind, VALUE_FRAME);
    assert_int_equal(machine.registers[STACK_POINTER].kind, VALUE_STACK);
    assert_int_equal(machine.registers[STACK_POINTER].number, 0);
}

TEST(any_words_decode_without_gaps_and_run)
{
    struct dice dice = {{3}};
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t words[256];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = dice_word(&dice);
        struct machine machine = holding(dice_word(&dice), edgy_number(&dice), 0);
        run(&machine, words, COUNT_OF(words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons_decide_branches_as_in_c),
        cmocka_unit_test(extended_and_shifted_operands_and_fields_give_the_results_of_c),
        cmocka_unit_test(a_frame_is_followed_through_the_stack_and_an_updated_base),
        cmocka_unit_test(any_words_decode_without_gaps_and_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
