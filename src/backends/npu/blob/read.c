#include "backends/npu/blob/blob.h"

#include <gelf.h>

bool ingot_npu_is_elf(ingot_mapping file) {
    return file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

/* NULL if there is none of that name that lies within the file. */
static Elf_Scn *find_section(Elf *elf, ingot_mapping file, const char *name, ingot_string *bytes) {
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (found && strcmp(found, name) == 0 && header.sh_offset <= file.size &&
            header.sh_size <= file.size - header.sh_offset &&
            header.sh_offset % INGOT_NPU_SECTION_ALIGNMENT == 0) {
            *bytes = (ingot_string){(const char *)file.data + header.sh_offset, header.sh_size};
            return section;
        }
    }
    return NULL;
}

static ingot_status read_manifest(Elf *elf, ingot_mapping file, ingot_npu_manifest *manifest) {
    ingot_string bytes;
    Elf_Data *data = elf_getdata(find_section(elf, file, ".note.ingot", &bytes), NULL);
    GElf_Nhdr note;
    size_t owner;
    size_t description;
    if (!data || gelf_getnote(data, 0, &note, &owner, &description) == 0) {
        return ingot_fail(INGOT_BAD_FILE,
                          "it is an ELF file, but none of Ingot's blobs: it has no .note.ingot");
    }
    *manifest = (ingot_npu_manifest){0};
    memcpy(manifest, (char *)data->d_buf + description, ingot_min(note.n_descsz, sizeof *manifest));
    if (memcmp(manifest->magic, INGOT_NPU_MAGIC, sizeof manifest->magic) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "the blob is damaged: its note lacks the magic");
    }
    if (manifest->version != INGOT_NPU_BLOB_VERSION) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected a blob of version %d, found %u",
                          INGOT_NPU_BLOB_VERSION, manifest->version);
    }
    return INGOT_OK;
}

static ingot_status read_sections(Elf *elf, ingot_mapping file, ingot_npu_blob *blob) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header)) {
        return ingot_fail(INGOT_BAD_FILE, "its ELF header is cut short or damaged");
    }
    size_t needed = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    if (needed > file.size) {
        return ingot_fail(INGOT_BAD_FILE, "the file is truncated: it needs %zu bytes, has %zu",
                          needed, file.size);
    }
    INGOT_TRY(read_manifest(elf, file, &blob->code.manifest));
#define FIND(name, member)                                                                         \
    if (!find_section(elf, file, name, &blob->member)) {                                           \
        return ingot_fail(INGOT_BAD_FILE, "the blob is damaged: it lacks the section %s", name);   \
    }
    INGOT_NPU_SECTIONS(FIND)
    return INGOT_OK;
}

ingot_status ingot_npu_read_blob(ingot_mapping file, ingot_npu_blob *blob) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file.data, file.size);
    ingot_status status = read_sections(elf, file, blob);
    elf_end(elf);
    return status;
}

ingot_status ingot_npu_verify_blob(const ingot_npu_blob *blob) {
    uint8_t digest[INGOT_NPU_DIGEST_BYTES];
    INGOT_TRY(ingot_npu_check_signature(&blob->code));
    ingot_npu_digest(blob->data, INGOT_NPU_DATA_PARTS, digest);
    return memcmp(digest, blob->code.manifest.data_digest, sizeof digest) == 0
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE,
                            "the blob was altered: its tables or its graph fail its signature");
}

ingot_status ingot_npu_blob_table(const ingot_npu_blob *blob, size_t number,
                                  ingot_npu_table *table) {
    ingot_stream_reader tiling = {blob->data[INGOT_NPU_TILING_TABLE], false};
    ingot_stream_reader layout = {blob->data[INGOT_NPU_CMX_LAYOUT], false};
    for (; number > 0; number--) {
        INGOT_TRY(ingot_npu_table_read(&tiling, &layout, &blob->code, NULL));
    }
    return ingot_npu_table_read(&tiling, &layout, &blob->code, table);
}

size_t ingot_npu_count_tables(const ingot_npu_blob *blob) {
    ingot_stream_reader tiling = {blob->data[INGOT_NPU_TILING_TABLE], false};
    ingot_stream_reader layout = {blob->data[INGOT_NPU_CMX_LAYOUT], false};
    size_t count = 0;
    while (ingot_npu_table_read(&tiling, &layout, &blob->code, NULL) == INGOT_OK) {
        count++;
    }
    return count;
}
