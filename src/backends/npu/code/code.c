#include "backends/npu/code/code.h"

#include <sodium.h>

const char *const ingot_npu_target_names[] = {"vector", "fixed", "tile", NULL};

ingot_npu_target ingot_npu_target_of(const char *name) {
    ingot_npu_target target = 0;
    while (target < INGOT_NPU_TARGET_COUNT &&
           strncmp(name, ingot_npu_target_names[target], sizeof((ingot_npu_manifest){0}.target)) !=
               0) {
        target++;
    }
    return target;
}

ingot_npu_kernel ingot_npu_kernel_at(const ingot_npu_code *code, size_t index) {
    ingot_npu_kernel kernel;
    memcpy(&kernel, code->parts[INGOT_NPU_KERNELS].data + index * sizeof kernel, sizeof kernel);
    return kernel;
}

#define IS_TERMINATED(text) ((text)[sizeof(text) - 1] == '\0')

/* Takes the kernel's relocations off `rest`. */
static bool is_sound(const ingot_npu_kernel *kernel, size_t text_bytes, ingot_string *rest) {
    bool fits = IS_TERMINATED(kernel->name) && kernel->offset % INGOT_NPU_CODE_ALIGNMENT == 0 &&
                (size_t)kernel->offset + kernel->size <= text_bytes &&
                kernel->entry >= kernel->offset && kernel->entry - kernel->offset < kernel->size &&
                kernel->parameter_bytes <= INGOT_NPU_PARAMETER_WORDS * sizeof(uint64_t) &&
                kernel->parameter_bytes % sizeof(uint64_t) == 0 &&
                kernel->relocation_count <= rest->size / sizeof(uint32_t);
    for (size_t i = 0; fits && i < kernel->relocation_count; i++) {
        uint32_t place;
        memcpy(&place, rest->data, sizeof place);
        *rest = (ingot_string){rest->data + sizeof place, rest->size - sizeof place};
        fits = place + sizeof(uint64_t) <= kernel->size;
    }
    return fits;
}

ingot_status ingot_npu_check_code(const ingot_npu_code *code) {
    const ingot_npu_manifest *manifest = &code->manifest;
    ingot_string relocations = code->parts[INGOT_NPU_RELOCATIONS];
    bool fits =
        IS_TERMINATED(manifest->isa) && IS_TERMINATED(manifest->target) &&
        manifest->kernel_count <= INGOT_NPU_MAX_KERNELS &&
        code->parts[INGOT_NPU_KERNELS].size == manifest->kernel_count * sizeof(ingot_npu_kernel);
    for (size_t i = 0; fits && i < manifest->kernel_count; i++) {
        ingot_npu_kernel kernel = ingot_npu_kernel_at(code, i);
        fits = is_sound(&kernel, code->parts[INGOT_NPU_TEXT].size, &relocations);
    }
    return fits && relocations.size == 0
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "the kernels' descriptions do not fit their code");
}

void ingot_npu_digest(const ingot_string *parts, size_t count,
                      uint8_t digest[INGOT_NPU_DIGEST_BYTES]) {
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, INGOT_NPU_DIGEST_BYTES);
    for (const ingot_string *part = parts; part < parts + count; part++) {
        uint64_t size = part->size;
        crypto_generichash_update(&state, (const uint8_t *)&size, sizeof size);
        crypto_generichash_update(&state, (const uint8_t *)part->data, part->size);
    }
    crypto_generichash_final(&state, digest, INGOT_NPU_DIGEST_BYTES);
}

void ingot_npu_sign_code(ingot_npu_code *code, ingot_npu_signer *signer) {
    ingot_npu_manifest *manifest = &code->manifest;
    ingot_npu_digest(code->parts, INGOT_NPU_CODE_PARTS, manifest->code_digest);
    memcpy(manifest->key, signer->key, sizeof manifest->key);
    crypto_sign_detached(manifest->signature, NULL, (const uint8_t *)manifest,
                         offsetof(ingot_npu_manifest, signature), signer->secret);
    sodium_memzero(signer, sizeof *signer);
}

ingot_status ingot_npu_check_signature(const ingot_npu_code *code) {
    const ingot_npu_manifest *manifest = &code->manifest;
    uint8_t digest[INGOT_NPU_DIGEST_BYTES];
    INGOT_TRY(ingot_npu_start_cryptography());
    if (crypto_sign_verify_detached(manifest->signature, (const uint8_t *)manifest,
                                    offsetof(ingot_npu_manifest, signature), manifest->key) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "the blob was altered: its header fails its signature");
    }
    ingot_npu_digest(code->parts, INGOT_NPU_CODE_PARTS, digest);
    return memcmp(digest, manifest->code_digest, sizeof digest) == 0
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "the blob was altered: its code fails its signature");
}

void ingot_npu_pack_code(const ingot_npu_code *code, ingot_stream_writer *out) {
    ingot_put_string(out, &code->manifest, sizeof code->manifest);
    for (size_t i = 0; i < INGOT_NPU_CODE_PARTS; i++) {
        ingot_put_string(out, code->parts[i].data, code->parts[i].size);
    }
}

ingot_status ingot_npu_unpack_code(ingot_string package, ingot_npu_code *code) {
    ingot_stream_reader in = {package, false};
    ingot_string manifest = ingot_get_string(&in);
    for (size_t i = 0; i < INGOT_NPU_CODE_PARTS; i++) {
        code->parts[i] = ingot_get_string(&in);
    }
    if (in.is_malformed || manifest.size != sizeof code->manifest) {
        return ingot_fail(INGOT_BAD_FILE, "the package of code is malformed");
    }
    memcpy(&code->manifest, manifest.data, manifest.size);
    return ingot_npu_check_code(code);
}
