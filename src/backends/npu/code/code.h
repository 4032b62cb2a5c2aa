/* Machine code for the device: kernels end to end, and what describes them. */
#ifndef INGOT_BACKENDS_NPU_CODE_CODE_H
#define INGOT_BACKENDS_NPU_CODE_CODE_H

#include "backends/npu/code/keys.h"
#include "backends/npu/protocol/commands.h"
#include "base/cpu.h"
#include "base/stream.h"
#include "kernels/kernels.h"

#define INGOT_NPU_MAGIC "INGOTNPU"

enum {
    INGOT_NPU_BLOB_VERSION = 1,
    INGOT_NPU_DIGEST_BYTES = 32,
    INGOT_NPU_MAX_KERNELS = 256,
    INGOT_NPU_MAX_CODE_BYTES = 64 << 20,
#if defined(__aarch64__)
    INGOT_NPU_MACHINE = 183,
    INGOT_NPU_CODE_ALIGNMENT = 4096 /* adrp counts in pages */
#else
    INGOT_NPU_MACHINE = 62,
    INGOT_NPU_CODE_ALIGNMENT = 64
#endif
};

typedef enum ingot_npu_target {
    INGOT_NPU_VECTOR,
    INGOT_NPU_FIXED,
    INGOT_NPU_TILE,
    INGOT_NPU_TARGET_COUNT
} ingot_npu_target;

extern const char *const ingot_npu_target_names[INGOT_NPU_TARGET_COUNT + 1]; /* ends with NULL */

/* INGOT_NPU_TARGET_COUNT for a name that is no target's. It reads at most a manifest's 16 bytes. */
ingot_npu_target ingot_npu_target_of(const char *name);

/* A blob's header note. Texts are padded with NUL. */
typedef struct ingot_npu_manifest {
    char magic[8];
    uint32_t version;
    uint32_t kernel_count;
    uint64_t machine; /* as ELF numbers it */
    char target[16];
    char isa[16];
    uint8_t code_digest[INGOT_NPU_DIGEST_BYTES]; /* of the three parts of the code below */
    uint8_t data_digest[INGOT_NPU_DIGEST_BYTES]; /* of the tables and the graph */
    uint8_t key[INGOT_NPU_KEY_BYTES];
    uint8_t signature[INGOT_NPU_SIGNATURE_BYTES]; /* of all that is above it */
} ingot_npu_manifest;

/* A row of .kernel_desc. The kernel is called as an ingot_kernel. */
typedef struct ingot_npu_kernel {
    char name[24];
    uint32_t id; /* an ingot_kernel_id or ingot_array_program_id of the release that wrote it */
    uint32_t offset;
    uint32_t size;
    uint32_t entry; /* from the start of the text */
    uint32_t parameter_bytes;
    uint32_t relocation_count;                         /* they follow those of the kernel before */
    uint64_t pointers[INGOT_NPU_PARAMETER_WORDS / 64]; /* a bit for each word of the parameters */
} ingot_npu_kernel;

static inline bool ingot_npu_is_pointer(const ingot_npu_kernel *kernel, size_t word) {
    return kernel->pointers[word / 64] >> word % 64 & 1;
}

enum {
    INGOT_NPU_KERNELS,
    /* A uint32 each: where in its kernel a word lies to which the kernel's address is added. */
    INGOT_NPU_RELOCATIONS,
    INGOT_NPU_TEXT,
    INGOT_NPU_CODE_PARTS
};

/* The parts are borrowed, and need not be aligned. */
typedef struct ingot_npu_code {
    ingot_npu_manifest manifest;
    ingot_string parts[INGOT_NPU_CODE_PARTS];
} ingot_npu_code;

/* Whether the parts fit each other and the manifest's count. */
ingot_status ingot_npu_check_code(const ingot_npu_code *code);
ingot_npu_kernel ingot_npu_kernel_at(const ingot_npu_code *code, size_t index);

/* BLAKE2b over each part's length, as 8 bytes, and its contents. */
void ingot_npu_digest(const ingot_string *parts, size_t count,
                      uint8_t digest[INGOT_NPU_DIGEST_BYTES]);

/* Sets the digest of the code, the key and the signature, and wipes the signer. */
void ingot_npu_sign_code(ingot_npu_code *code, ingot_npu_signer *signer);

/* Whether the manifest is of this code, and was signed by the key that it names. */
ingot_status ingot_npu_check_signature(const ingot_npu_code *code);

/* The form in which the driver hands code to the device. Unpacking also checks it. */
void ingot_npu_pack_code(const ingot_npu_code *code, ingot_stream_writer *out);
ingot_status ingot_npu_unpack_code(ingot_string package, ingot_npu_code *code);

#endif
