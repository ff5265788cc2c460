/// The ELF file around the DWARF: an object for a linker, or an image for gdb's JIT interface.
#include "sections.h"

#include <libelf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/// A JIT's functions share a section if no more than their alignment lies between them.
enum { CODE_ALIGNMENT = 16, CODE_SECTION_LIMIT = 65000 };

struct machine {
    Elf64_Half number;
    Elf64_Word absolute_32, absolute_64;
    Elf64_Word feature_property, features;
};

static const struct machine MACHINES[] = {
    [ASCOPE_DWARFGEN_X86_64] = {EM_X86_64, R_X86_64_32, R_X86_64_64, GNU_PROPERTY_X86_FEATURE_1_AND,
                                GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK},
    [ASCOPE_DWARFGEN_AARCH64] = {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64,
                                 GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                                 GNU_PROPERTY_AARCH64_FEATURE_1_BTI |
                                     GNU_PROPERTY_AARCH64_FEATURE_1_PAC},
};

struct writer {
    struct ascope_dwarfgen *gen;
    const struct machine *machine;
    Elf *elf;
    Elf64_Sym *symbols;
    size_t symbol_count, local_count;
    FILE *names; ///< of sections and symbols alike, as they go into `name_bytes`
    struct bytes name_bytes;
    size_t names_size;
};

static bool report(struct writer *writer)
{
    return dwarfgen_fail(writer->gen, "libelf: %s", elf_errmsg(-1));
}

static Elf64_Word add_name(struct writer *writer, const char *name)
{
    size_t size = strlen(name) + 1;
    if (fwrite(name, size, 1, writer->names) != 1)
        dwarfgen_no_memory(writer->gen);
    writer->names_size += size;
    return writer->names_size - size;
}

/// Returns the section's index. `contents` must last until the file is written.
static Elf64_Half add_section(struct writer *writer, Elf64_Shdr header, void *contents)
{
    Elf_Scn *section = elf_newscn(writer->elf);
    Elf64_Shdr *own_header = section ? elf64_getshdr(section) : NULL;
    Elf_Data *data = own_header ? elf_newdata(section) : NULL;
    if (!data)
        return report(writer);
    *own_header = header;
    // Both machines and both hosts are little-endian, so no bytes need translating.
    data->d_type = ELF_T_BYTE;
    data->d_buf = contents;
    data->d_size = header.sh_size;
    data->d_align = header.sh_addralign ?: 1;
    return elf_ndxscn(section);
}

static Elf64_Shdr header_of(struct writer *writer, const char *name, Elf64_Word type,
                            Elf64_Xword flags, size_t size, size_t alignment)
{
    return (Elf64_Shdr){.sh_name = add_name(writer, name),
                        .sh_type = type,
                        .sh_flags = flags,
                        .sh_size = size,
                        .sh_addralign = alignment};
}

static void add_symbol(struct writer *writer, const char *name, Elf64_Sym symbol)
{
    symbol.st_name = name ? add_name(writer, name) : 0;
    writer->symbols[writer->symbol_count++] = symbol;
}

/// Every section gets its symbol, so that a reference's `target` is the index of a symbol.
static void add_debug_sections(struct writer *writer,
                               const struct debug_section sections[DEBUG_SECTION_COUNT])
{
    add_symbol(writer, NULL, (Elf64_Sym){0});
    for (size_t index = 0; index < DEBUG_SECTION_COUNT; index++) {
        const struct bytes *contents = &sections[index].contents;
        Elf64_Half section = add_section(
            writer,
            header_of(writer, dwarfgen_section_names[index], SHT_PROGBITS, 0, contents->size, 1),
            contents->start);
        add_symbol(
            writer, NULL,
            (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION), .st_shndx = section});
    }
    writer->local_count = writer->symbol_count;
}

/// The object has no code. Without these notes, a linker would take it for code that needs an
/// executable stack and lacks branch protection, and would weaken the whole program to suit it.
static void add_hardening_notes(struct writer *writer)
{
    add_section(writer, header_of(writer, ".note.GNU-stack", SHT_PROGBITS, 0, 0, 1), NULL);

    struct property_note {
        Elf64_Nhdr header;
        char owner[sizeof ELF_NOTE_GNU];
        Elf64_Word property[4];
    } *note = dwarfgen_allocate(writer->gen, sizeof *note);
    if (!note)
        return;
    *note = (struct property_note){
        {sizeof note->owner, sizeof note->property, NT_GNU_PROPERTY_TYPE_0},
        ELF_NOTE_GNU,
        {writer->machine->feature_property, sizeof(Elf64_Word), writer->machine->features},
    };
    add_section(writer,
                header_of(writer, NOTE_GNU_PROPERTY_SECTION_NAME, SHT_NOTE, SHF_ALLOC, sizeof *note,
                          POINTER_SIZE),
                note);
}

static void add_linker_symbols(struct writer *writer)
{
    const struct ascope_dwarfgen *gen = writer->gen;
    for (size_t index = 0; index < gen->keys.count; index++) {
        const struct key *key = gen->sorted_keys[index];
        if (DEBUG_SECTION_COUNT + key->symbol_number == writer->symbol_count)
            add_symbol(writer, key->symbol,
                       (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)});
    }

    // With --gc-sections, GNU ld drops the DWARF of an object of which it keeps nothing else.
    static char retained_byte;
    Elf64_Half retained = add_section(
        writer,
        header_of(writer, ".rodata.ascope_frames", SHT_PROGBITS, SHF_ALLOC | SHF_GNU_RETAIN, 1, 1),
        &retained_byte);
    if (gen->options.anchor)
        add_symbol(writer, gen->options.anchor,
                   (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_WEAK, STT_OBJECT),
                               .st_other = STV_HIDDEN,
                               .st_shndx = retained,
                               .st_size = 1});
}

/// Debuggers name only code that lies in a section, and ignore sections that overlap another
/// image's. So each run of adjacent functions has a section, without contents.
static void add_code_symbols(struct writer *writer)
{
    struct ascope_dwarfgen *gen = writer->gen;
    struct key **keys = gen->sorted_keys;
    for (size_t first = 0, next; first < gen->keys.count && !gen->error; first = next) {
        next = first + 1;
        if (!keys[first]->code_size)
            continue;
        uint64_t start = keys[first]->address, end = start + keys[first]->code_size;
        for (; next < gen->keys.count && keys[next]->address < end + CODE_ALIGNMENT; next++)
            if (keys[next]->code_size)
                end = MAX(end, keys[next]->address + keys[next]->code_size);

        Elf64_Shdr header =
            header_of(writer, ".text", SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, end - start, 1);
        header.sh_addr = start;
        Elf64_Half section = add_section(writer, header, NULL);
        if (section > CODE_SECTION_LIMIT)
            dwarfgen_fail(gen, "the code lies in over %d separate ranges: register it in parts",
                          CODE_SECTION_LIMIT);
        for (struct key **key = keys + first; key < keys + next; key++)
            if ((*key)->code_size)
                add_symbol(writer, (*key)->frame->coroutine->name,
                           (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                       .st_shndx = section,
                                       .st_value = (*key)->address,
                                       .st_size = (*key)->code_size});
    }
}

static void add_relocations(struct writer *writer, const struct debug_section *section,
                            size_t section_index, Elf64_Half symbol_table)
{
    size_t size = section->reference_count * sizeof(Elf64_Rela);
    Elf64_Rela *relocations = dwarfgen_allocate(writer->gen, size);
    const char *name =
        dwarfgen_format(writer->gen, ".rela%s", dwarfgen_section_names[section_index]);
    if (!relocations || !name)
        return;
    for (size_t index = 0; index < section->reference_count; index++) {
        const struct reference *reference = &section->references[index];
        Elf64_Word type = reference->size == POINTER_SIZE ? writer->machine->absolute_64
                                                          : writer->machine->absolute_32;
        relocations[index] = (Elf64_Rela){reference->offset, ELF64_R_INFO(reference->target, type)};
        // Some readers add the word in place to the addend, and linkers ignore it, so it moves.
        char *word = section->contents.start + reference->offset;
        memcpy(&relocations[index].r_addend, word, reference->size);
        memset(word, 0, reference->size);
    }
    Elf64_Shdr header = header_of(writer, name, SHT_RELA, SHF_INFO_LINK, size, POINTER_SIZE);
    header.sh_link = symbol_table;
    header.sh_info = 1 + section_index;
    header.sh_entsize = sizeof(Elf64_Rela);
    add_section(writer, header, relocations);
}

static bool lay_out(struct writer *writer, enum elf_kind kind,
                    const struct debug_section sections[DEBUG_SECTION_COUNT])
{
    Elf64_Ehdr *file_header = elf64_newehdr(writer->elf);
    if (!file_header)
        return report(writer);
    file_header->e_ident[EI_DATA] = ELFDATA2LSB;
    // SHF_GNU_RETAIN means nothing under another ABI.
    file_header->e_ident[EI_OSABI] = ELFOSABI_GNU;
    file_header->e_type = kind == JIT_IMAGE ? ET_EXEC : ET_REL;
    file_header->e_machine = writer->machine->number;
    file_header->e_version = EV_CURRENT;

    add_name(writer, "");
    add_debug_sections(writer, sections);
    if (kind == JIT_IMAGE) {
        add_code_symbols(writer);
    } else {
        add_hardening_notes(writer);
        add_linker_symbols(writer);
    }

    Elf64_Shdr symbols = header_of(writer, ".symtab", SHT_SYMTAB, 0,
                                   writer->symbol_count * sizeof(Elf64_Sym), POINTER_SIZE);
    symbols.sh_info = writer->local_count;
    symbols.sh_entsize = sizeof(Elf64_Sym);
    Elf64_Half symbol_table = add_section(writer, symbols, writer->symbols);
    for (size_t index = 0; kind == RELOCATABLE_OBJECT && index < DEBUG_SECTION_COUNT; index++)
        if (sections[index].reference_count)
            add_relocations(writer, &sections[index], index, symbol_table);

    Elf64_Shdr names = header_of(writer, ".strtab", SHT_STRTAB, 0, 0, 1);
    if (fflush(writer->names) != 0)
        return dwarfgen_no_memory(writer->gen);
    names.sh_size = writer->name_bytes.size;
    file_header->e_shstrndx = add_section(writer, names, writer->name_bytes.start);
    if (writer->gen->error)
        return false;
    elf64_getshdr(elf_getscn(writer->elf, symbol_table))->sh_link = file_header->e_shstrndx;
    return true;
}

static bool read_back(struct writer *writer, int descriptor, struct bytes *file)
{
    int64_t size = elf_update(writer->elf, ELF_C_WRITE);
    if (size < 0)
        return report(writer);
    char *start = malloc(size);
    if (!start)
        return dwarfgen_no_memory(writer->gen);
    if (pread(descriptor, start, size, 0) != size) {
        free(start);
        return dwarfgen_fail(writer->gen, "cannot read the object back: %m");
    }
    *file = (struct bytes){start, size};
    return true;
}

static void set_elf_version(void)
{
    elf_version(EV_CURRENT);
}

bool dwarfgen_wrap_in_elf(struct ascope_dwarfgen *gen, enum elf_kind kind,
                          struct debug_section sections[DEBUG_SECTION_COUNT], struct bytes *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_elf_version);

    // libelf writes only to descriptors.
    int descriptor = memfd_create("dwarfgen", MFD_CLOEXEC);
    if (descriptor < 0)
        return dwarfgen_fail(gen, "cannot make a file in memory: %m");

    struct writer writer = {.gen = gen, .machine = &MACHINES[gen->options.machine]};
    // Beside the sections and the keys, there are the null symbol and the anchor.
    writer.symbols = calloc(DEBUG_SECTION_COUNT + gen->keys.count + 2, sizeof *writer.symbols);
    writer.names = open_memstream(&writer.name_bytes.start, &writer.name_bytes.size);
    writer.elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
    if (!writer.symbols || !writer.names)
        dwarfgen_no_memory(gen);
    else if (!writer.elf)
        report(&writer);
    else if (lay_out(&writer, kind, sections))
        read_back(&writer, descriptor, file);

    elf_end(writer.elf);
    if (writer.names)
        fclose(writer.names);
    free(writer.name_bytes.start);
    free(writer.symbols);
    close(descriptor);
    return !gen->error;
}
