/* convert_type encode|decode TYPE: turns float32 on standard input into TYPE, or back. */
#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_BLOCK = 256
};

int main(int argc, char **argv) {
    ingot_type type;
    if (argc != 3 || (strcmp(argv[1], "encode") != 0 && strcmp(argv[1], "decode") != 0) ||
        !ingot_type_from_name(argv[2], &type) || !ingot_type_is_real(type) ||
        ingot_type_lookup(type)->block_elements > MAX_BLOCK) {
        fputs("usage: convert_type encode|decode TYPE\n", stderr);
        return 2;
    }
    const ingot_type_info *info = ingot_type_lookup(type);
    size_t count = info->block_elements;
    float values[MAX_BLOCK];
    uint8_t block[sizeof values];
    if (strcmp(argv[1], "encode") == 0) {
        while (fread(values, sizeof *values, count, stdin) == count) {
            ingot_type_encoder(type)(values, block, count);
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
