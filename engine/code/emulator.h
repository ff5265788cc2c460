/// Running the target's code on real values, in a sandbox. It knows the integer instructions and
/// the vector moves that compilers use for pointers and counters. Other vector results are 0,
/// and at any other instruction it stops.
#ifndef ENGINE_CODE_EMULATOR_H
#define ENGINE_CODE_EMULATOR_H

#include "code/machine.h"
#include "code/sandbox.h"

enum emulated { EMULATED_PLAIN, EMULATED_CALL, EMULATED_JUMP, EMULATED_RETURN, EMULATED_NOTHING };

struct emulator {
    struct sandbox memory;
    uint64_t registers[MACHINE_REGISTERS];
    uint64_t next; ///< instruction
    struct flags flags;
    /// Called for each access of at most a word that an instruction is about to make. A load has
    /// `after` equal to `before`.
    void (*observe)(struct emulator *emulator, uint64_t address, size_t size, uint64_t before,
                    uint64_t after, bool is_store);
    bool has_failed;
    uint64_t unpushed_calls; ///< those under way whose return address a register took
    size_t capstone;
    struct word_map decoded; ///< by address
};

void emulator_deinit(struct emulator *emulator);

/// Runs one instruction. After EMULATED_NOTHING the state is not to be trusted.
enum emulated emulator_step(struct emulator *emulator);

/// Sets the registers as for a function that has just been called. The caller sets `next`.
void emulator_begin_call(struct emulator *emulator, uint64_t argument);

void emulator_set_result(struct emulator *emulator, uint64_t value);

/// Returns from a function that has just been called.
void emulator_return(struct emulator *emulator);

/// The stack pointer as it would be if every call pushed its return address. It is
/// SANDBOX_STACK_END once the first function has returned.
static inline uint64_t emulator_stack(const struct emulator *emulator)
{
    return emulator->registers[STACK_POINTER] - emulator->unpushed_calls * WORD_SIZE;
}

// For each architecture's own part.

uint64_t emulator_load(struct emulator *emulator, uint64_t address, size_t size);
void emulator_store(struct emulator *emulator, uint64_t address, size_t size, uint64_t value);
enum emulated x86_emulate(struct emulator *emulator);
enum emulated aarch64_emulate(struct emulator *emulator);

#endif
