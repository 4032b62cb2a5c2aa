/* From an input to files. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "base/size.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARKER "\n@@ "

enum {
    MOST_FILES = 8,
    MOST_WEIGHT_BYTES = 4 << 20
};

/* As F32, F16, BF16 or FP8 these are all positive, finite and not far from 1. */
static const uint8_t *weights(void) {
    static uint8_t bytes[MOST_WEIGHT_BYTES];
    ingot_random random = {1};
    for (size_t i = 0; bytes[MOST_WEIGHT_BYTES - 1] == 0; i++) {
        bytes[i] = (uint8_t)(0x3C + ingot_random_below(&random, 4));
    }
    return bytes;
}

/* A safetensors header that is bare JSON gets its length, which a mutation would seldom keep. */
static void write_file(const char *path, ingot_string bytes, size_t weight_bytes) {
    FILE *file = fopen(path, "wb");
    fuzz_require(file);
    if (ingot_string_ends_with(ingot_string_of(path), ".safetensors") &&
        ingot_string_starts_with(bytes, "{\"")) {
        const uint64_t length = bytes.size;
        fwrite(&length, sizeof length, 1, file);
    }
    fwrite(bytes.data, 1, bytes.size, file);
    fwrite(weights(), 1, ingot_min(weight_bytes, MOST_WEIGHT_BYTES), file);
    fuzz_require(fclose(file) == 0);
}

void fuzz_write_file(const char *path, ingot_string bytes) {
    write_file(path, bytes, 0);
}

/* `part` follows a marker. Its name can neither leave the folder nor be one. */
static void write_part(const char *folder, ingot_string part) {
    const size_t line_size = ingot_string_find(part, "\n", 0);
    char line[128];
    char name[64];
    char path[256];
    int name_size;
    snprintf(line, sizeof line, "%.*s", (int)ingot_min(line_size, sizeof line), part.data);
    if (line_size == part.size || line[0] == '.' ||
        sscanf(line, "%63[a-zA-Z0-9_.-]%n", name, &name_size) != 1) {
        return;
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    write_file(path, (ingot_string){part.data + line_size + 1, part.size - line_size - 1},
               strtoul(line + name_size, NULL, 10));
}

void fuzz_write_files(const char *folder, ingot_string input, const char *first_name) {
    char path[256];
    size_t end = ingot_string_find(input, MARKER, 0);
    fuzz_require(ingot_make_folders(folder) == INGOT_OK);
    if (end > 0) {
        snprintf(path, sizeof path, "%s/%s", folder, first_name);
        fuzz_write_file(path, (ingot_string){input.data, end});
    }
    for (size_t i = 0; i < MOST_FILES && end < input.size; i++) {
        const size_t start = end + strlen(MARKER);
        end = ingot_string_find(input, MARKER, start);
        write_part(folder, (ingot_string){input.data + start, end - start});
    }
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info;
    (void)kind;
    return walk->level > 0 ? remove(path) : 0;
}

void fuzz_empty_folder(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
