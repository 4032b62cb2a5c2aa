/* convert_type encode|decode TYPE: turns float32 on standard input into TYPE, or back. */
#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    ingot_type type;
    if (argc != 3 || (strcmp(argv[1], "encode") != 0 && strcmp(argv[1], "decode") != 0) ||
        !ingot_type_from_name(argv[2], &type) || !ingot_type_is_real(type)) {
        fputs("usage: convert_type encode|decode TYPE\n", stderr);
        return 2;
    }
    const ingot_type_info *info = ingot_type_lookup(type);
    size_t count = info->block_elements;
    float values[INGOT_LARGEST_BLOCK];
    uint8_t block[sizeof values];
    if (strcmp(argv[1], "encode") == 0) {
        ingot_encoder encode = ingot_type_encoder(type);
        if (!encode) {
            fprintf(stderr, "convert_type: %s has no encoder\n", info->name);
            return 2;
        }
        while (fread(values, sizeof *values, count, stdin) == count) {
            encode(values, block, count);
            fwrite(block, info->block_bytes, 1, stdout);
        }
    } else {
        while (fread(block, info->block_bytes, 1, stdin) == 1) {
            ingot_decode(type, block, 0, count, values);
            fwrite(values, sizeof *values, count, stdout);
        }
    }
    return fflush(stdout) != 0 || ferror(stdin);
}
