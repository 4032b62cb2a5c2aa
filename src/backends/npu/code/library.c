#include "backends/npu/code/library.h"

#include "backends/npu/code/embedding.h"
#include "backends/npu/code/families.h"
#include "backends/npu/protocol/control_code.h"

#include <gelf.h>
#include <stdio.h>

#if defined(__aarch64__)
#define RELATIVE_RELOCATION R_AARCH64_RELATIVE
#else
#define RELATIVE_RELOCATION R_X86_64_RELATIVE
#endif

_Static_assert(sizeof(ingot_kernel_args) <= INGOT_NPU_PARAMETER_WORDS * sizeof(uint64_t),
               "a command holds any kernel's arguments");

/* A NULL `family` finds any. */
static const ingot_npu_library_file *find_file(const char *family, ingot_isa isa) {
    for (const ingot_npu_library_file *file = ingot_npu_library_files; file->family; file++) {
        if ((!family || strcmp(file->family, family) == 0) &&
            strcmp(file->isa, ingot_isa_name(isa)) == 0) {
            return file;
        }
    }
    return NULL;
}

ingot_isa ingot_npu_library_isa(ingot_isa cap) {
    while (cap > INGOT_ISA_SCALAR && !(find_file(NULL, cap) && ingot_isa_runs(cap))) {
        cap--;
    }
    return cap;
}

bool ingot_npu_isa_of(const ingot_npu_manifest *manifest, ingot_isa *isa) {
    for (*isa = 0; *isa < INGOT_ISA_COUNT; ++*isa) {
        if (strncmp(manifest->isa, ingot_isa_name(*isa), sizeof manifest->isa) == 0) {
            return manifest->machine == INGOT_NPU_MACHINE;
        }
    }
    return false;
}

/* Each addend goes into the word that it is for, so only its place remains to be stored. */
static ingot_status take_relocations(ingot_npu_linker *linker, Elf_Data *table,
                                     ingot_npu_kernel *kernel) {
    char *image = linker->parts[INGOT_NPU_TEXT].data + kernel->offset;
    GElf_Rela row;
    for (int i = 0; gelf_getrela(table, i, &row); i++, kernel->relocation_count++) {
        uint32_t place = (uint32_t)row.r_offset;
        if (GELF_R_TYPE(row.r_info) != RELATIVE_RELOCATION ||
            row.r_offset + sizeof row.r_addend > kernel->size) {
            return ingot_fail(INGOT_UNSUPPORTED, "it is not position-independent");
        }
        memcpy(image + place, &row.r_addend, sizeof row.r_addend);
        INGOT_TRY(ingot_buffer_append(&linker->parts[INGOT_NPU_RELOCATIONS], &place, sizeof place));
    }
    return INGOT_OK;
}

/* cmake/kernel.ld puts the image in the first section, at address zero. */
static ingot_status take_image(ingot_npu_linker *linker, Elf *elf, ingot_npu_kernel *kernel) {
    static const char padding[INGOT_NPU_CODE_ALIGNMENT];
    ingot_buffer *text = &linker->parts[INGOT_NPU_TEXT];
    Elf_Scn *section = elf_nextscn(elf, NULL);
    Elf_Data *image = elf_rawdata(section, NULL);
    GElf_Ehdr header;
    if (!image || !gelf_getehdr(elf, &header)) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s", elf_errmsg(-1));
    }
    INGOT_TRY(ingot_buffer_append(text, padding, -text->size % sizeof padding));
    kernel->offset = (uint32_t)text->size;
    kernel->size = (uint32_t)image->d_size;
    kernel->entry = kernel->offset + (uint32_t)header.e_entry;
    INGOT_TRY(ingot_buffer_append(text, image->d_buf, image->d_size));
    for (GElf_Shdr found; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &found) && found.sh_type == SHT_RELA) {
            INGOT_TRY(take_relocations(linker, elf_getdata(section, NULL), kernel));
        }
    }
    return INGOT_OK;
}

/* NULL for a number that is neither a kernel's nor a program's. */
static const char *name_of(uint32_t id) {
#define PROGRAM(name) [INGOT_ARRAY_##name] = ("array_" #name),
#define FORMAT(name, type, loop) PROGRAM(name)
    static const char *const programs[] = {INGOT_ARRAY_PROGRAMS(PROGRAM)
                                               INGOT_ARRAY_FORMATS(FORMAT)};
    return id < INGOT_KERNEL_COUNT      ? ingot_kernel_name((ingot_kernel_id)id)
           : id < INGOT_COUNT(programs) ? programs[id]
                                        : NULL;
}

static ingot_status add_kernel(ingot_npu_linker *linker, uint32_t id) {
#define PARAMETERS(name, member)                                                                   \
    [INGOT_KERNEL_##name] = sizeof(((ingot_kernel_args *)NULL)->member),
    static const uint32_t parameter_bytes[INGOT_KERNEL_COUNT] = {INGOT_NPU_FAMILIES(PARAMETERS)};
    ingot_npu_kernel kernel = {
        .id = id, .parameter_bytes = id < INGOT_KERNEL_COUNT ? parameter_bytes[id] : 0};
    snprintf(kernel.name, sizeof kernel.name, "%s", name_of(id));
    const ingot_npu_library_file *file = find_file(kernel.name, linker->isa);
    if (!file) {
        return ingot_fail(INGOT_UNSUPPORTED, "it is missing");
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file->start, (size_t)(file->end - file->start));
    if (!elf) {
        return ingot_fail_memory();
    }
    ingot_status status = take_image(linker, elf, &kernel);
    elf_end(elf);
    INGOT_TRY(status);
    if (id > INGOT_ARRAY_NO_PROGRAM) {
        INGOT_TRY(
            ingot_array_check_program(kernel.name, kernel.size, kernel.entry - kernel.offset));
    }
    return ingot_buffer_append(&linker->parts[INGOT_NPU_KERNELS], &kernel, sizeof kernel);
}

ingot_status ingot_npu_link(ingot_npu_linker *linker, uint32_t id, size_t *index,
                            ingot_npu_kernel **kernel) {
    const ingot_buffer *rows = &linker->parts[INGOT_NPU_KERNELS];
    for (*index = 0;; ++*index) {
        if (*index == rows->size / sizeof **kernel) {
            INGOT_TRY_WITHIN(add_kernel(linker, id), "the library's kernel %s for %s", name_of(id),
                             ingot_isa_name(linker->isa));
        }
        *kernel = (ingot_npu_kernel *)rows->data + *index;
        if ((*kernel)->id == id) {
            return INGOT_OK;
        }
    }
}

ingot_npu_code ingot_npu_linked_code(const ingot_npu_linker *linker) {
    size_t count = linker->parts[INGOT_NPU_KERNELS].size / sizeof(ingot_npu_kernel);
    ingot_npu_code code = {.manifest = {INGOT_NPU_MAGIC, INGOT_NPU_BLOB_VERSION, (uint32_t)count,
                                        .machine = INGOT_NPU_MACHINE}};
    snprintf(code.manifest.target, sizeof code.manifest.target, "%s",
             ingot_npu_target_names[linker->target]);
    snprintf(code.manifest.isa, sizeof code.manifest.isa, "%s", ingot_isa_name(linker->isa));
    for (size_t i = 0; i < INGOT_NPU_CODE_PARTS; i++) {
        code.parts[i] = ingot_buffer_view(&linker->parts[i]);
    }
    return code;
}

void ingot_npu_linker_free(ingot_npu_linker *linker) {
    for (size_t i = 0; i < INGOT_NPU_CODE_PARTS; i++) {
        ingot_buffer_free(&linker->parts[i]);
    }
}

/* Linking the same kernels again must give the same bytes. Only the pointers' marks are free. */
ingot_status ingot_npu_is_from_library(const ingot_npu_code *code, bool *is_from_it) {
    ingot_status status = INGOT_OK;
    ingot_npu_linker linker = {0};
    bool matches = ingot_npu_isa_of(&code->manifest, &linker.isa);
    for (size_t i = 0; matches && i < code->manifest.kernel_count; i++) {
        ingot_npu_kernel theirs = ingot_npu_kernel_at(code, i);
        ingot_npu_kernel *ours;
        size_t index;
        matches = name_of(theirs.id) &&
                  (status = ingot_npu_link(&linker, theirs.id, &index, &ours)) == INGOT_OK;
        if (matches) {
            memcpy(ours->pointers, theirs.pointers, sizeof theirs.pointers);
        }
    }
    for (size_t i = 0; matches && i < INGOT_NPU_CODE_PARTS; i++) {
        matches = ingot_string_equal(code->parts[i], ingot_buffer_view(&linker.parts[i]));
    }
    ingot_npu_linker_free(&linker);
    *is_from_it = matches;
    return status == INGOT_NO_MEMORY ? status : INGOT_OK;
}
