/* The kernel library: machine code that the build made, by name and instruction set. */
#ifndef INGOT_BACKENDS_NPU_CODE_LIBRARY_H
#define INGOT_BACKENDS_NPU_CODE_LIBRARY_H

#include "backends/npu/code/code.h"

/* The best level that the library has, that runs here, and that is no higher than `cap`. */
ingot_isa ingot_npu_library_isa(ingot_isa cap);

/* False for code of another architecture, or of a level that this release does not know. */
bool ingot_npu_isa_of(const ingot_npu_manifest *manifest, ingot_isa *isa);

/* Kernels taken from the library. Start from {isa, target}. */
typedef struct ingot_npu_linker {
    ingot_isa isa;
    ingot_npu_target target;
    ingot_buffer parts[INGOT_NPU_CODE_PARTS];
} ingot_npu_linker;

/* Adds the kernel, or the tile array's program, unless it is there. The pointer lasts until the
 * next call. */
ingot_status ingot_npu_link(ingot_npu_linker *linker, uint32_t id, size_t *index,
                            ingot_npu_kernel **kernel);

/* Unsigned, and without digests. */
ingot_npu_code ingot_npu_linked_code(const ingot_npu_linker *linker);
void ingot_npu_linker_free(ingot_npu_linker *linker);

/* Whether every kernel of checked code is the library's, to the byte. */
ingot_status ingot_npu_is_from_library(const ingot_npu_code *code, bool *is_from_it);

#endif
