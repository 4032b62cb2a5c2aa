/* The kernel library's ELF files, as the build embeds them. */
#ifndef INGOT_BACKENDS_NPU_CODE_EMBEDDING_H
#define INGOT_BACKENDS_NPU_CODE_EMBEDDING_H

#include "base/embed.h"

typedef struct ingot_npu_library_file {
    const char *family;
    const char *isa;
    const char *start;
    const char *end;
} ingot_npu_library_file;

extern const ingot_npu_library_file ingot_npu_library_files[]; /* ends with {0} */

#define INGOT_EMBED_KERNEL(family, isa, path) INGOT_EMBED_FILE(family##_##isa, path)

#define INGOT_EMBEDDED_KERNEL(family, isa)                                                         \
    { #family, #isa, family##_##isa##_start, family##_##isa##_end }

#endif
