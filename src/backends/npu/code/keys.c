#include "backends/npu/code/keys.h"

#include "base/file.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = 1 << 20
};

ingot_status ingot_npu_start_cryptography(void) {
    return sodium_init() >= 0 ? INGOT_OK : ingot_fail(INGOT_UNSUPPORTED, "libsodium cannot start");
}

ingot_npu_key_text ingot_npu_format_key(const uint8_t key[INGOT_NPU_KEY_BYTES]) {
    ingot_npu_key_text out;
    sodium_bin2hex(out.text, sizeof out.text, key, INGOT_NPU_KEY_BYTES);
    return out;
}

static ingot_status find_file(const char *name, ingot_buffer *path) {
    static const char *const places[][2] = {
        {"INGOT_NPU_KEYS", ""}, {"XDG_CONFIG_HOME", "/ingot/npu"}, {"HOME", "/.config/ingot/npu"}};
    for (size_t i = 0; i < INGOT_COUNT(places); i++) {
        const char *base = getenv(places[i][0]);
        if (base && base[0]) {
            return ingot_buffer_format(path, "%s%s/%s", base, places[i][1], name);
        }
    }
    return ingot_fail(INGOT_IO_ERROR, "neither INGOT_NPU_KEYS nor HOME is set");
}

static ingot_status parse_keys(ingot_string text, ingot_buffer *keys) {
    const char *end = text.data + text.size;
    for (size_t number = 1; text.data < end; number++) {
        const char *line_end = memchr(text.data, '\n', (size_t)(end - text.data));
        line_end = line_end ? line_end : end;
        const char *comment = memchr(text.data, '#', (size_t)(line_end - text.data));
        size_t length = (size_t)((comment ? comment : line_end) - text.data);
        uint8_t key[INGOT_NPU_KEY_BYTES];
        size_t size;
        if (memchr(text.data, '\0', length) ||
            sodium_hex2bin(key, sizeof key, text.data, length, " \t\r", &size, NULL) != 0 ||
            size % sizeof key != 0) {
            return ingot_fail(INGOT_BAD_FILE, "line %zu: expected %zu hexadecimal digits", number,
                              2 * sizeof key);
        }
        INGOT_TRY(ingot_buffer_append(keys, key, size));
        sodium_memzero(key, sizeof key);
        text.data = line_end + (line_end < end);
    }
    return INGOT_OK;
}

static void wipe(ingot_buffer *buffer) {
    if (buffer->data) {
        sodium_memzero(buffer->data, buffer->size);
    }
    ingot_buffer_free(buffer);
}

static ingot_status read_keys(const char *path, ingot_buffer *keys) {
    ingot_buffer text = {0};
    ingot_status status = ingot_file_read(path, MAX_FILE_BYTES, &text);
    if (status == INGOT_OK) {
        status = parse_keys(ingot_string_skip_bom(ingot_buffer_view(&text)), keys);
        status = status == INGOT_OK ? status : ingot_fail_within(status, "%s", path);
    }
    wipe(&text);
    return status;
}

static ingot_status read_signer(const char *path, ingot_npu_signer *signer) {
    ingot_buffer seed = {0};
    ingot_status status = read_keys(path, &seed);
    if (status == INGOT_OK && seed.size != crypto_sign_SEEDBYTES) {
        status = ingot_fail(INGOT_BAD_FILE, "%s: expected one key", path);
    } else if (status == INGOT_OK) {
        crypto_sign_seed_keypair(signer->key, signer->secret, (const uint8_t *)seed.data);
    }
    wipe(&seed);
    return status;
}

static ingot_status make_seed(char *path) {
    char *slash = strrchr(path, '/');
    *slash = '\0';
    ingot_status status = ingot_make_folders(path);
    *slash = '/';
    INGOT_TRY(status);
    uint8_t seed[crypto_sign_SEEDBYTES];
    randombytes_buf(seed, sizeof seed);
    ingot_npu_key_text line = ingot_npu_format_key(seed);
    line.text[sizeof line.text - 1] = '\n';
    status = ingot_file_create_secret(path, (ingot_string){line.text, sizeof line.text});
    sodium_memzero(seed, sizeof seed);
    sodium_memzero(&line, sizeof line);
    return status;
}

ingot_status ingot_npu_own_signer(ingot_npu_signer *signer) {
    ingot_buffer path = {0};
    INGOT_TRY(ingot_npu_start_cryptography());
    ingot_status status = find_file("signing.key", &path);
    if (status == INGOT_OK && !ingot_path_exists(path.data)) {
        status = make_seed(path.data);
    }
    status = status == INGOT_OK ? read_signer(path.data, signer) : status;
    ingot_buffer_free(&path);
    return status;
}

bool ingot_npu_has_own_key(void) {
    ingot_buffer path = {0};
    const bool exists = find_file("signing.key", &path) == INGOT_OK && ingot_path_exists(path.data);
    ingot_buffer_free(&path);
    return exists;
}

ingot_status ingot_npu_throwaway_signer(ingot_npu_signer *signer) {
    INGOT_TRY(ingot_npu_start_cryptography());
    crypto_sign_keypair(signer->key, signer->secret);
    return INGOT_OK;
}

static ingot_status add_own_key(const char *path, ingot_buffer *keys) {
    ingot_npu_signer signer;
    INGOT_TRY(read_signer(path, &signer));
    sodium_memzero(signer.secret, sizeof signer.secret);
    return ingot_buffer_append(keys, signer.key, sizeof signer.key);
}

static ingot_status add_if_present(const char *name,
                                   ingot_status (*add)(const char *, ingot_buffer *),
                                   ingot_buffer *keys) {
    ingot_buffer path = {0};
    bool exists = find_file(name, &path) == INGOT_OK && ingot_path_exists(path.data);
    ingot_status status = exists ? add(path.data, keys) : INGOT_OK;
    ingot_buffer_free(&path);
    return status;
}

ingot_status ingot_npu_trusted_keys(ingot_buffer *keys) {
    INGOT_TRY(ingot_npu_start_cryptography());
    INGOT_TRY(add_if_present("signing.key", add_own_key, keys));
    return add_if_present("trusted.keys", read_keys, keys);
}
