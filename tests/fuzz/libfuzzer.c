/* libFuzzer's entry points. INGOT_FUZZ_TARGET names the target, and all paths must be absolute. */
#include "fuzz/fuzz.h"

#include <stdlib.h>

#define ENTRY __attribute__((visibility("default")))

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
ENTRY int LLVMFuzzerInitialize(int *argc, char ***argv);
ENTRY int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
ENTRY size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static const fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    target = fuzz_start(getenv("INGOT_FUZZ_TARGET"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(target, (ingot_string){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    fuzz_mutation mutation = {data, size, capacity, {seed}};
    if (!target->mutate || size == 0 || ingot_random_below(&mutation.random, 3) == 0) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    target->mutate(&mutation);
    return mutation.size;
}
