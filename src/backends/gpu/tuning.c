/* Timing each tiling on one product of a middling size. */
#include "backends/gpu/context.h"

#include <string.h>

enum {
    ROWS = 384,
    COLUMNS = 768,
    DEPTH = 512,
    OPERAND_BYTES = COLUMNS * DEPTH * sizeof(float), /* enough for each of the three */
    RUNS = 4
};

/* The inputs and the weights are zeros, in every type. */
typedef struct trial {
    ingot_gpu_context *context;
    ingot_gpu_place input;
    ingot_gpu_place weights;
    ingot_gpu_place output;
    ingot_gpu_work work;
} trial;

static void describe_gemm(trial *self) {
    ingot_kernel_args args = {.gemm = {
                                  .image = {&self->input, .channels = DEPTH, .kernel = {1, 1, 1}},
                                  .strips = (const uint8_t *)&self->weights,
                                  .rows = ROWS,
                                  .columns = COLUMNS,
                                  .channels = DEPTH,
                                  .is_pointwise = true,
                                  .out = {.output = &self->output, .width = COLUMNS},
                              }};
    self->work.grid[1] = 1;
    ingot_gpu_describe_gemm(&self->work, &args);
}

static void describe_prefill(trial *self) {
    self->input.type = INGOT_TYPE_I8;
    self->weights.type = INGOT_TYPE_NVFP4;
    ingot_kernel_args args = {
        .linear = {
            .input = {&self->input, DEPTH, .type = INGOT_TYPE_I8},
            .tokens = ROWS,
            .projections = {{(const uint8_t *)&self->weights,
                             .output = {&self->output, .width = COLUMNS}, .grain = 1}},
            .projection_count = 1,
        }};
    ingot_gpu_describe_linear(&self->work, &args);
}

/* UINT64_MAX if the device cannot run it, as when it needs too many registers. */
static uint64_t time_tiling(trial *self, ingot_gpu_family family, const ingot_gpu_tiling *tiling) {
    ingot_gpu_context *context = self->context;
    ingot_gpu_settings settings = {.has_dots = family == INGOT_GPU_PREFILL_DOTS};
    settings.tilings[family] = tiling;
    self->work.settings = &settings;
    self->work.count = 0;
    (family == INGOT_GPU_GEMM ? describe_gemm : describe_prefill)(self);
    self->work.settings = NULL;

    const ingot_gpu_dispatch *dispatch = &self->work.dispatches[0];
    ingot_gpu_code *code;
    uint64_t best = UINT64_MAX;
    if (ingot_gpu_compile(context, dispatch, &code) != INGOT_OK) {
        return best;
    }
    context->report.kernels_tuned++;
    for (size_t run = 0; run < RUNS; run++) {
        uint64_t ns = 0;
        if (context->driver->launch(context->queue, code, &dispatch->launch, &ns) == INGOT_OK) {
            best = ingot_min(best, ns);
        }
    }
    context->driver->free_code(context->queue, code);
    return best;
}

static void find_best(trial *self, ingot_gpu_family family) {
    ingot_gpu_context *context = self->context;
    const ingot_gpu_tiling *tiling;
    uint64_t best = UINT64_MAX;
    for (size_t i = 0; (tiling = ingot_gpu_tiling_at(context->backend->device, family, i)); i++) {
        uint64_t ns = time_tiling(self, family, tiling);
        ingot_log(ingot_gpu_logger(context), INGOT_LOG_INFO,
                  "tuning %s: %.1f GMAC/s with tiles of %zu by %zu and %u items",
                  self->work.dispatches[0].kernel, (double)ROWS * COLUMNS * DEPTH / (double)ns,
                  ingot_gpu_tile_rows(tiling), ingot_gpu_tile_columns(tiling),
                  tiling->down * tiling->across);
        if (ns < best) {
            best = ns;
            context->shelves->tuned[family] = *tiling;
            context->shelves->has_news = true;
        }
    }
}

/* A failure only leaves the family untuned. */
static void tune(ingot_gpu_context *context, ingot_gpu_family family) {
    const ingot_gpu_driver *driver = context->driver;
    trial *self = ingot_alloc(1, sizeof *self);
    void *zeros = ingot_alloc(OPERAND_BYTES, 1);
    ingot_gpu_memory *memory = NULL;
    if (self && zeros &&
        driver->allocate(context->queue, 2 * (size_t)OPERAND_BYTES, &memory) == INGOT_OK &&
        driver->write(context->queue, memory, 0, zeros, OPERAND_BYTES) == INGOT_OK) {
        self->context = context;
        self->input.memory = self->weights.memory = self->output.memory = memory;
        self->output.offset = OPERAND_BYTES;
        find_best(self, family);
    }
    driver->release(context->queue, memory);
    ingot_free(zeros);
    ingot_free(self);
}

const ingot_gpu_tiling *ingot_gpu_choose_tiling(ingot_gpu_context *context,
                                                ingot_gpu_family family) {
    const ingot_gpu_device *device = context->backend->device;
    const ingot_gpu_tiling *tuned = &context->shelves->tuned[family];
    if (tuned->rows == 0 && context->tunes) {
        tune(context, family);
    }
    const ingot_gpu_tiling *tiling;
    for (size_t i = 0; (tiling = ingot_gpu_tiling_at(device, family, i)); i++) {
        if (memcmp(tiling, tuned, sizeof *tuned) == 0) { /* a file's word alone is not taken */
            return tiling;
        }
    }
    return ingot_gpu_tiling_at(device, family, 0);
}
