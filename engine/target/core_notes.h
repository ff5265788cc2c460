/// The notes of a core file: its threads, file mappings and fatal signal.
#ifndef ENGINE_TARGET_CORE_NOTES_H
#define ENGINE_TARGET_CORE_NOTES_H

#include "target/target.h"

#include <gelf.h>

/// Adds what one PT_NOTE segment holds to `target`, passing over malformed notes.
/// False if out of memory.
bool core_read_notes(struct ascope_target *target, Elf *elf, const GElf_Phdr *segment);

#endif
