/* A context's machine code: who may supply it, and making it executable. */
#ifndef INGOT_NPUD_LOADER_H
#define INGOT_NPUD_LOADER_H

#include "backends/npu/code/code.h"
#include "backends/npu/protocol/messages.h"
#include "base/memory.h"

typedef struct npud_code {
    ingot_pages text; /* never writable and executable at once */
    uint8_t digest[INGOT_NPU_DIGEST_BYTES];
    size_t users;
    size_t kernel_count;
    ingot_npu_kernel kernels[];
} npud_code;

typedef struct npud_loader {
    ingot_buffer trusted_keys;
    ingot_buffer key_failure; /* it matters only to code that needs a key */
    bool runs[INGOT_ISA_COUNT];
    npud_code *_Atomic codes[INGOT_NPU_MAX_CODES];
} npud_loader;

/* Fills zeroed memory. It reads files, so it comes before the sandbox. */
ingot_status npud_loader_init(npud_loader *self);

/* The package is the client's memory, and is copied before it is checked. */
ingot_status npud_load_code(npud_loader *self, ingot_string package, uint32_t *number);
ingot_status npud_unload_code(npud_loader *self, uint64_t number);

#endif
