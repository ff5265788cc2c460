#include "code/instruction_set.h"

#include "debuginfo/program.h"

const struct instruction_set *module_instruction_set(const struct module *module)
{
    return module->program->target->architecture == &architecture_aarch64 ? &aarch64_instructions
                                                                          : &x86_instructions;
}

bool module_decode(const struct module *module, struct range code, instruction_list *instructions)
{
    const uint8_t *bytes = module_bytes(module, code.start, code.end - code.start);
    return !bytes || module_instruction_set(module)->decode(bytes, code, instructions);
}

bool module_code_mentions(const struct module *module, struct range code, uint64_t address)
{
    const uint8_t *bytes = module_bytes(module, code.start, code.end - code.start);
    return bytes && module_instruction_set(module)->mentions(bytes, code, address);
}
