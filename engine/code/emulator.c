#include "code/emulator.h"

#include <capstone.h>

static const struct architecture *architecture_of(const struct emulator *emulator)
{
    return emulator->memory.program->target->architecture;
}

void emulator_deinit(struct emulator *emulator)
{
    if (emulator->capstone)
        cs_close(&emulator->capstone);
    word_map_deinit(&emulator->decoded);
    sandbox_deinit(&emulator->memory);
}

uint64_t emulator_load(struct emulator *emulator, uint64_t address, size_t size)
{
    uint64_t value;
    emulator->has_failed |= !sandbox_load(&emulator->memory, address, size, &value);
    if (!emulator->has_failed)
        emulator->observe(emulator, address, size, value, value, false);
    return value;
}

void emulator_store(struct emulator *emulator, uint64_t address, size_t size, uint64_t value)
{
    uint64_t before;
    emulator->has_failed |= !sandbox_load(&emulator->memory, address, size, &before);
    if (emulator->has_failed)
        return;
    emulator->observe(emulator, address, size, before, low_bits(value, 8 * size), true);
    emulator->has_failed = !sandbox_store(&emulator->memory, address, size, value);
}

void emulator_begin_call(struct emulator *emulator, uint64_t argument)
{
    memset(emulator->registers, 0, sizeof emulator->registers);
    emulator->registers[FIRST_ARGUMENT] = argument;
    emulator->registers[STACK_POINTER] =
        SANDBOX_STACK_END - architecture_call_depth(architecture_of(emulator));
    emulator->unpushed_calls = architecture_of(emulator)->has_link_register;
    emulator->has_failed = false;
}

void emulator_set_result(struct emulator *emulator, uint64_t value)
{
    emulator->registers[architecture_of(emulator)->result] = value;
}

void emulator_return(struct emulator *emulator)
{
    if (architecture_of(emulator)->has_link_register) {
        emulator->unpushed_calls--;
        emulator->next = emulator->registers[LINK_REGISTER];
    } else {
        emulator->next = emulator_load(emulator, emulator->registers[STACK_POINTER], WORD_SIZE);
        emulator->registers[STACK_POINTER] += WORD_SIZE;
    }
}

enum emulated emulator_step(struct emulator *emulator)
{
    enum emulated result = architecture_of(emulator) == &architecture_aarch64
                               ? aarch64_emulate(emulator)
                               : x86_emulate(emulator);
    return emulator->has_failed ? EMULATED_NOTHING : result;
}
