#include "backends/npu/blob/blob.h"

#include <errno.h>
#include <gelf.h>

/* libelf keeps pointers to all that it is given until it writes. */
typedef struct elf_writer {
    Elf *elf;
    ingot_stream_writer names;
    bool has_failed;
} elf_writer;

static void add_bytes(elf_writer *self, Elf_Scn *section, ingot_string bytes, size_t alignment) {
    Elf_Data *data = elf_newdata(section);
    self->has_failed |= !data;
    if (data) {
        *data = (Elf_Data){(void *)bytes.data, ELF_T_BYTE, EV_CURRENT, bytes.size, 0, alignment};
    }
}

static Elf_Scn *add_section(elf_writer *self, const char *name, uint32_t type) {
    Elf_Scn *section = elf_newscn(self->elf);
    Elf64_Shdr *header = elf64_getshdr(section);
    self->has_failed |= !header;
    if (header) {
        header->sh_name = (uint32_t)self->names.bytes.size;
        header->sh_type = type;
        header->sh_flags = strcmp(name, ".text") == 0 ? SHF_ALLOC | SHF_EXECINSTR : 0;
    }
    ingot_put_bytes(&self->names, name, strlen(name) + 1);
    return section;
}

typedef struct note {
    Elf64_Nhdr header;
    char owner[8];
    char manifest[sizeof(ingot_npu_manifest)];
} note;

static void add_sections(elf_writer *self, const ingot_npu_blob *blob, const note *first,
                         const ingot_string *pieces, size_t count) {
    static const char zeros[INGOT_NPU_SECTION_ALIGNMENT];
    ingot_put_bytes(&self->names, "", 1);
    Elf_Scn *section = add_section(self, ".note.ingot", SHT_NOTE);
    add_bytes(self, section, (ingot_string){(const char *)first, sizeof *first},
              sizeof(Elf64_Word));
#define ADD(name, member)                                                                          \
    section = add_section(self, name, SHT_PROGBITS);                                               \
    add_bytes(self, section, blob->member, INGOT_NPU_SECTION_ALIGNMENT);
    INGOT_NPU_SECTIONS(ADD)
    for (size_t i = 0; i < count; i++) { /* the last section is the weights' */
        add_bytes(self, section, pieces[i], 1);
        add_bytes(self, section, (ingot_string){zeros, -pieces[i].size % sizeof zeros}, 1);
    }
    section = add_section(self, ".shstrtab", SHT_STRTAB);
    add_bytes(self, section, ingot_buffer_view(&self->names.bytes), 1);
}

static ingot_status write_elf(elf_writer *self, const ingot_npu_blob *blob,
                              const ingot_string *pieces, size_t count) {
    note first = {{sizeof INGOT_NPU_NOTE_OWNER, sizeof first.manifest, INGOT_NPU_NOTE_TYPE},
                  INGOT_NPU_NOTE_OWNER,
                  ""};
    memcpy(first.manifest, &blob->code.manifest, sizeof first.manifest);
    Elf64_Ehdr *header = elf64_newehdr(self->elf);
    size_t sections;
    add_sections(self, blob, &first, pieces, count);
    if (!header || self->has_failed || self->names.status != INGOT_OK ||
        elf_getshdrnum(self->elf, &sections) != 0) {
        return ingot_fail_memory();
    }
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_type = ET_REL;
    header->e_machine = (Elf64_Half)blob->code.manifest.machine;
    header->e_version = EV_CURRENT;
    header->e_shstrndx = (Elf64_Half)(sections - 1);
    errno = 0;
    if (elf_update(self->elf, ELF_C_WRITE) < 0) {
        return errno != 0 ? ingot_fail_errno("the blob", "write")
                          : ingot_fail(INGOT_IO_ERROR, "the blob: %s", elf_errmsg(-1));
    }
    return INGOT_OK;
}

ingot_status ingot_npu_write_blob(ingot_npu_blob blob, const ingot_string *pieces, size_t count,
                                  ingot_npu_signer *signer, ingot_output_file *file) {
    ingot_npu_manifest *manifest = &blob.code.manifest;
    ingot_npu_digest(blob.data, INGOT_NPU_DATA_PARTS, manifest->data_digest);
    ingot_npu_sign_code(&blob.code, signer);
    blob.weights = ingot_string_of("");

    elf_version(EV_CURRENT);
    elf_writer writer = {.elf = elf_begin(ingot_output_descriptor(file), ELF_C_WRITE, NULL)};
    ingot_status status = write_elf(&writer, &blob, pieces, count);
    elf_end(writer.elf);
    ingot_buffer_free(&writer.names.bytes);
    return status;
}
