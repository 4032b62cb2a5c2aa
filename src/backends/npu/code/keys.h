/* Ed25519 keys. They are kept in $INGOT_NPU_KEYS, or else in ingot/npu of the user's configuration:
 *
 *     signing.key     the user's own seed, made at its first use
 *     trusted.keys    others' public keys, one a line; what follows a # is a comment
 *
 * Both are hexadecimal. */
#ifndef INGOT_BACKENDS_NPU_CODE_KEYS_H
#define INGOT_BACKENDS_NPU_CODE_KEYS_H

#include "base/string.h"

enum {
    INGOT_NPU_KEY_BYTES = 32,
    INGOT_NPU_SIGNATURE_BYTES = 64
};

typedef struct ingot_npu_signer {
    uint8_t key[INGOT_NPU_KEY_BYTES];
    uint8_t secret[2 * INGOT_NPU_KEY_BYTES];
} ingot_npu_signer;

ingot_status ingot_npu_start_cryptography(void);

/* The user's own, made if there is none. After INGOT_IO_ERROR, ingot_npu_has_own_key tells a key
 * that cannot be read from one that cannot be kept. */
ingot_status ingot_npu_own_signer(ingot_npu_signer *signer);
bool ingot_npu_has_own_key(void);
ingot_status ingot_npu_throwaway_signer(ingot_npu_signer *signer);

/* Appends the user's own public key, if there is one, and those that are listed. */
ingot_status ingot_npu_trusted_keys(ingot_buffer *keys);

typedef struct ingot_npu_key_text {
    char text[2 * INGOT_NPU_KEY_BYTES + 1];
} ingot_npu_key_text;

ingot_npu_key_text ingot_npu_format_key(const uint8_t key[INGOT_NPU_KEY_BYTES]);

#endif
