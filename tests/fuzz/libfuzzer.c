/* libFuzzer's entry points. INGOT_FUZZ_TARGET names the target, and all paths must be absolute. */
#include "fuzz/fuzz.h"

#include "backends/npu/table/emitter.h"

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

ingot_status __real_ingot_npu_emit_stage(ingot_npu_emitter *self, const ingot_npu_stage *stage);
ingot_status __wrap_ingot_npu_emit_stage(ingot_npu_emitter *self, const ingot_npu_stage *stage);

/* Blobs that use up all their turns are common, and would take nearly all of the time. */
ingot_status __wrap_ingot_npu_emit_stage(ingot_npu_emitter *self, const ingot_npu_stage *stage) {
    const int64_t most = 10000;
    self->turns_left = self->turns_left < most ? self->turns_left : most;
    return __real_ingot_npu_emit_stage(self, stage);
}
