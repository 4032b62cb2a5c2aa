/* Usage: fuzz_replay TARGET FILE...
 *
 * Runs stored inputs without libFuzzer, and so with any compiler. Paths must be absolute. With
 * INGOT_FUZZ_VERBOSE set, it prints why an input is refused. */
#include "fuzz/fuzz.h"

#include "base/file.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: fuzz_replay TARGET FILE...\n");
        return 2;
    }
    const fuzz_target *target = fuzz_start(argv[1]);
    for (int i = 2; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        ingot_mapping file;
        fuzz_require(ingot_file_map(argv[i], &file) == INGOT_OK && file.size > 0);
        fuzz_run(target, (ingot_string){(const char *)file.data, file.size});
        ingot_file_unmap(&file);
    }
    return 0;
}
