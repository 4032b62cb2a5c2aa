/* The NPU's context binary: one ELF file. docs/npu-formats.md describes its sections. */
#ifndef INGOT_BACKENDS_NPU_BLOB_BLOB_H
#define INGOT_BACKENDS_NPU_BLOB_BLOB_H

#include "backends/npu/table/table.h"
#include "base/file.h"

#define INGOT_NPU_NOTE_OWNER "Ingot"

enum {
    INGOT_NPU_NOTE_TYPE = 0x55504E, /* "NPU" */
    INGOT_NPU_SECTION_ALIGNMENT = 64
};

/* What the manifest's second digest covers. The graph holds a checksum of each weight. */
enum {
    INGOT_NPU_CMX_LAYOUT,
    INGOT_NPU_TILING_TABLE,
    INGOT_NPU_GRAPH,
    INGOT_NPU_DATA_PARTS
};

/* All of it is borrowed. */
typedef struct ingot_npu_blob {
    ingot_npu_code code;
    ingot_string data[INGOT_NPU_DATA_PARTS];
    ingot_string weights;
} ingot_npu_blob;

/* The sections after the note, and where an ingot_npu_blob has each. */
/* clang-format off */
#define INGOT_NPU_SECTIONS(ROW) \
    ROW(".text", code.parts[INGOT_NPU_TEXT]) \
    ROW(".kernel_desc", code.parts[INGOT_NPU_KERNELS]) \
    ROW(".kernel_relocs", code.parts[INGOT_NPU_RELOCATIONS]) \
    ROW(".cmx_layout", data[INGOT_NPU_CMX_LAYOUT]) \
    ROW(".tiling_table", data[INGOT_NPU_TILING_TABLE]) \
    ROW(".graph", data[INGOT_NPU_GRAPH]) \
    ROW(".weights", weights)
/* clang-format on */

bool ingot_npu_is_elf(ingot_mapping file);

/* Finds the sections, and checks only the note's magic and version. */
ingot_status ingot_npu_read_blob(ingot_mapping file, ingot_npu_blob *blob);

/* Whether it is as the key that it names signed it. Whom to trust is the device's to say. */
ingot_status ingot_npu_verify_blob(const ingot_npu_blob *blob);

/* The table of the graph with this number. The code must have been checked. */
ingot_status ingot_npu_blob_table(const ingot_npu_blob *blob, size_t number,
                                  ingot_npu_table *table);
size_t ingot_npu_count_tables(const ingot_npu_blob *blob);

/* Fills in the digests and signs. `pieces` stand in for `weights`, each at an aligned place. */
ingot_status ingot_npu_write_blob(ingot_npu_blob blob, const ingot_string *pieces, size_t count,
                                  ingot_npu_signer *signer, ingot_output_file *file);

#endif
