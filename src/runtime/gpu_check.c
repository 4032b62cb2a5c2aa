/* A device's matmuls against the CPU's, before anything relies on them. */
#include "backends/backend.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/size.h"
#include "dtype/blocks.h"
#include "ingot/gpu.h"
#include "ingot/ops.h"

#include <math.h>
#include <string.h>

enum {
    DEPTH = 384,
    OUTPUTS = 72,
    MOST_TOKENS = 80
};

/* Both sides round the same inputs alike, and differ only in the order of their sums. */
#define TOLERANCE 1e-3F

typedef struct trial {
    ingot_nvfp4_block nvfp4[OUTPUTS * DEPTH / INGOT_NVFP4_BLOCK];
    ingot_fp8_128_block fp8[OUTPUTS * DEPTH / 128];
    float inputs[MOST_TOKENS][DEPTH];
    float results[2][MOST_TOKENS * OUTPUTS];
    ingot_context *contexts[2]; /* the CPU's, and the device's */
    ingot_graph *graphs[2];
    ingot_binding bindings[2][2];
} trial;

static void fill(trial *self) {
    const uint8_t scale_of_one = 0x38;
    ingot_random random = {0};
    uint8_t *bytes = (uint8_t *)self->nvfp4;
    for (size_t i = 0; i < sizeof self->nvfp4; i++) {
        uint8_t byte = (uint8_t)ingot_random_next(&random);
        bytes[i] =
            i % sizeof(ingot_nvfp4_block) < INGOT_NVFP4_RUNS ? scale_of_one + byte % 16 : byte;
    }
    for (ingot_fp8_128_block *block = self->fp8; block < self->fp8 + INGOT_COUNT(self->fp8);
         block++) {
        memcpy(block->scale, &(float){1}, sizeof block->scale);
        for (size_t i = 0; i < sizeof block->codes; i++) {
            block->codes[i] = (uint8_t)ingot_random_next(&random) & 0xBF; /* below 2 */
        }
    }
    for (size_t i = 0; i < MOST_TOKENS * DEPTH; i++) {
        self->inputs[i / DEPTH][i % DEPTH] = (float)(int16_t)ingot_random_next(&random) / INT16_MAX;
    }
}

static ingot_status build(trial *self, size_t side, ingot_type type,
                          ingot_activations activations) {
    const bool is_fp8 = type == INGOT_TYPE_FP8_128;
    const ingot_config configs[] = {{INGOT_GRAPH_ACTIVATIONS, {.integer = activations}}, {0}};
    const ingot_constant_desc desc = {.struct_size = sizeof desc,
                                      .name = "weights",
                                      .type = type,
                                      .shape = INGOT_SHAPE(OUTPUTS, DEPTH),
                                      .data = is_fp8 ? (void *)self->fp8 : self->nvfp4,
                                      .bytes = is_fp8 ? sizeof self->fp8 : sizeof self->nvfp4};
    ingot_graph_free(self->graphs[side]);
    INGOT_TRY(ingot_graph_create(self->contexts[side], "check", configs, &self->graphs[side]));
    ingot_graph *graph = self->graphs[side];
    ingot_dim tokens = ingot_graph_symbol(graph, "tokens", MOST_TOKENS);
    ingot_tensor *x = ingot_graph_input(graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(tokens, DEPTH));
    ingot_tensor *y = ingot_graph_output(ingot_linear(x, ingot_graph_constant(graph, &desc)), "y");
    self->bindings[side][0] = (ingot_binding){.tensor = x, .data = self->inputs};
    self->bindings[side][1] = (ingot_binding){
        .tensor = y, .data = self->results[side], .bytes = sizeof self->results[side]};
    return ingot_graph_finalize(graph);
}

static ingot_status compare(trial *self, size_t tokens) {
    for (size_t side = 0; side < 2; side++) {
        self->bindings[side][0].shape = INGOT_SHAPE((ingot_dim)tokens, DEPTH);
        self->bindings[side][0].bytes = tokens * sizeof *self->inputs;
        INGOT_TRY(ingot_graph_execute(self->graphs[side], self->bindings[side], 2));
    }
    float peak = 0;
    for (size_t i = 0; i < tokens * OUTPUTS; i++) {
        peak = fmaxf(peak, fabsf(self->results[0][i]));
    }
    for (size_t i = 0; i < tokens * OUTPUTS; i++) {
        if (!(fabsf(self->results[1][i] - self->results[0][i]) <= TOLERANCE * peak)) {
            return ingot_fail(INGOT_IO_ERROR, "a matmul of %zu tokens gives %g, and on the CPU %g",
                              tokens, self->results[1][i], self->results[0][i]);
        }
    }
    return INGOT_OK;
}

/* Few tokens and many take different kernels. */
static ingot_status check_matmul(trial *self, ingot_type type, ingot_activations activations) {
    INGOT_TRY(build(self, 0, type, activations));
    INGOT_TRY(build(self, 1, type, activations));
    INGOT_TRY(compare(self, 1));
    return compare(self, MOST_TOKENS);
}

static ingot_status check(trial *self, ingot_backend *cpu, ingot_backend *gpu) {
    fill(self);
    INGOT_TRY(ingot_context_create(cpu, NULL, &self->contexts[0]));
    INGOT_TRY(ingot_context_create(gpu, NULL, &self->contexts[1]));
    const uint32_t cores = cpu->tensor_cores = gpu->tensor_cores; /* so that it rounds alike */
    INGOT_TRY(check_matmul(self, INGOT_TYPE_NVFP4, INGOT_ACTIVATIONS_A8));
    INGOT_TRY(cores & INGOT_CORES_NVFP4 ? check_matmul(self, INGOT_TYPE_NVFP4, INGOT_ACTIVATIONS_A4)
                                        : INGOT_OK);
    return cores & INGOT_CORES_FP8 ? check_matmul(self, INGOT_TYPE_FP8_128, INGOT_ACTIVATIONS_A8)
                                   : INGOT_OK;
}

ingot_status ingot_gpu_check(ingot_backend *backend) {
    if (!ingot_gpu_get_info(backend)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected a GPU's backend, found '%s'",
                          ingot_backend_get_info(backend)->name);
    }
    const ingot_config one_thread[] = {{INGOT_CPU_THREADS, {.integer = 1}}, {0}};
    ingot_backend *cpu;
    INGOT_TRY(ingot_backend_create("cpu", one_thread, &cpu));
    trial *self = ingot_alloc(1, sizeof *self);
    ingot_status status = self ? check(self, cpu, backend) : ingot_fail_memory();
    for (size_t side = 0; self && side < 2; side++) {
        ingot_context_free(self->contexts[side]);
    }
    ingot_free(self);
    ingot_backend_free(cpu);
    return status;
}
