/// What the decoder and the emulator, the only users of Capstone, share.
#ifndef ENGINE_CODE_X86_OPERANDS_H
#define ENGINE_CODE_X86_OPERANDS_H

#include "code/instruction.h"

#include <capstone.h>

/// Whether it is AH, BH, CH or DH, which are translated to the whole register.
bool x86_is_high_byte(const cs_x86_op *op);

struct operand x86_translate_operand(const cs_insn *insn, const cs_x86_op *op);

#endif
