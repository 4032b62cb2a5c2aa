#include "npud/loader.h"

#include "backends/npu/code/library.h"
#include "base/file.h"

#include <sys/mman.h>

ingot_status npud_loader_init(npud_loader *self) {
    for (ingot_isa isa = 0; isa < INGOT_ISA_COUNT; isa++) {
        self->runs[isa] = ingot_isa_runs(isa);
    }
    return ingot_npu_trusted_keys(&self->trusted_keys) == INGOT_OK
               ? INGOT_OK
               : ingot_buffer_format(&self->key_failure, "%s", ingot_last_error());
}

static ingot_status admit(const npud_loader *self, const ingot_npu_code *code) {
    const ingot_npu_manifest *manifest = &code->manifest;
    ingot_isa isa;
    if (!ingot_npu_isa_of(manifest, &isa) || !self->runs[isa]) {
        return ingot_fail(INGOT_UNSUPPORTED, "the device's cores do not run %s", manifest->isa);
    }
    bool is_from_library;
    INGOT_TRY(ingot_npu_is_from_library(code, &is_from_library));
    if (is_from_library) {
        return INGOT_OK;
    }
    static const uint8_t nobody[INGOT_NPU_KEY_BYTES];
    if (memcmp(manifest->key, nobody, sizeof nobody) == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "the code is unsigned, and not from the device's "
                                             "library; is ingot-npud of another build?");
    }
    INGOT_TRY(ingot_npu_check_signature(code));
    for (size_t at = 0; at < self->trusted_keys.size; at += sizeof manifest->key) {
        if (memcmp(self->trusted_keys.data + at, manifest->key, sizeof manifest->key) == 0) {
            return INGOT_OK;
        }
    }
    if (self->key_failure.size > 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s", self->key_failure.data);
    }
    return ingot_fail(INGOT_UNSUPPORTED,
                      "the code is not from the device's library, and the key %s that signed it "
                      "is not in trusted.keys",
                      ingot_npu_format_key(manifest->key).text);
}

static void relocate(const ingot_npu_code *code, npud_code *loaded) {
    const char *places = code->parts[INGOT_NPU_RELOCATIONS].data;
    for (size_t i = 0; i < loaded->kernel_count; i++) {
        loaded->kernels[i] = ingot_npu_kernel_at(code, i);
        uint8_t *image = loaded->text.data + loaded->kernels[i].offset;
        for (size_t k = 0; k < loaded->kernels[i].relocation_count; k++) {
            uint32_t place;
            uintptr_t word;
            memcpy(&place, places, sizeof place);
            places += sizeof place;
            memcpy(&word, image + place, sizeof word);
            word += (uintptr_t)image;
            memcpy(image + place, &word, sizeof word);
        }
    }
}

static ingot_status make_executable(const ingot_npu_code *code, npud_code *loaded) {
    ingot_string text = code->parts[INGOT_NPU_TEXT];
    INGOT_TRY(ingot_pages_alloc(text.size, false, &loaded->text));
    char *start = memcpy(loaded->text.data, text.data, text.size);
    relocate(code, loaded);
    __builtin___clear_cache(start, start + text.size);
    return mprotect(start, loaded->text.size, PROT_READ | PROT_EXEC) == 0
               ? INGOT_OK
               : ingot_fail_errno("the code", "make it executable");
}

static void free_code(npud_code *code) {
    ingot_pages_free(&code->text);
    ingot_free(code);
}

/* A blob's graphs all bring the same code, which is kept once. */
static ingot_status install(npud_loader *self, const ingot_npu_code *code, uint32_t *number) {
    uint8_t digest[INGOT_NPU_DIGEST_BYTES];
    ingot_npu_digest(code->parts, INGOT_NPU_CODE_PARTS, digest);
    *number = INGOT_NPU_MAX_CODES;
    for (uint32_t i = INGOT_NPU_MAX_CODES; i-- > 0;) {
        npud_code *known = self->codes[i];
        *number = known ? *number : i;
        if (known && memcmp(known->digest, digest, sizeof digest) == 0) {
            known->users++;
            *number = i;
            return INGOT_OK;
        }
    }
    if (*number == INGOT_NPU_MAX_CODES) {
        return ingot_fail(INGOT_LIMIT, "a context holds at most %d texts", INGOT_NPU_MAX_CODES);
    }
    INGOT_TRY(admit(self, code));
    size_t count = code->manifest.kernel_count;
    npud_code *loaded = ingot_alloc(1, sizeof *loaded + count * sizeof *loaded->kernels);
    if (!loaded) {
        return ingot_fail_memory();
    }
    *loaded = (npud_code){.users = 1, .kernel_count = count};
    memcpy(loaded->digest, digest, sizeof digest);
    ingot_status status = make_executable(code, loaded);
    if (status != INGOT_OK) {
        free_code(loaded);
        return status;
    }
    self->codes[*number] = loaded;
    return INGOT_OK;
}

ingot_status npud_load_code(npud_loader *self, ingot_string package, uint32_t *number) {
    if (package.size > INGOT_NPU_MAX_CODE_BYTES) {
        return ingot_fail(INGOT_LIMIT, "code takes at most %d bytes", INGOT_NPU_MAX_CODE_BYTES);
    }
    ingot_buffer copy = {0};
    ingot_npu_code code;
    INGOT_TRY(ingot_buffer_append(&copy, package.data, package.size));
    ingot_status status = ingot_npu_unpack_code(ingot_buffer_view(&copy), &code);
    status = status == INGOT_OK ? install(self, &code, number) : status;
    ingot_buffer_free(&copy);
    return status;
}

ingot_status npud_unload_code(npud_loader *self, uint64_t number) {
    npud_code *code = number < INGOT_NPU_MAX_CODES ? self->codes[number] : NULL;
    if (!code) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "no code has that number");
    }
    if (--code->users == 0) {
        self->codes[number] = NULL;
        free_code(code);
    }
    return INGOT_OK;
}
