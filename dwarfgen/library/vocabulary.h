/// What the values of the public enums stand for. The library and the tool share it.
#ifndef DWARFGEN_LIBRARY_VOCABULARY_H
#define DWARFGEN_LIBRARY_VOCABULARY_H

#if defined(__aarch64__)
#define HOST_MACHINE ASCOPE_DWARFGEN_AARCH64
#elif defined(__x86_64__)
#define HOST_MACHINE ASCOPE_DWARFGEN_X86_64
#else
#error "dwarfgen runs on x86-64 and aarch64"
#endif

/// The words of the DWARF convention, indexed by the public enums. Each list ends with NULL.
extern const char *const dwarfgen_role_words[];
extern const char *const dwarfgen_shape_words[];
extern const char *const dwarfgen_state_words[];

#endif
