#include "backends/npu/tiling/compile.h"

#include "backends/npu/tiling/tiler.h"
#include "base/hash.h"

enum {
    /* For 256-bit vectors without dot products. */
    MOST_FLOAT_MACS = 24 << 20,
    MOST_BYTE_MACS = 64 << 20,
    /* With more, one strip of transformed weights would fill half of the scratchpad. */
    MOST_WINOGRAD_CHANNELS = 768
};

ingot_plan_options ingot_npu_plan_options(ingot_isa isa) {
    return (ingot_plan_options){isa, .most_winograd_channels = MOST_WINOGRAD_CHANNELS};
}

uint64_t ingot_npu_fingerprint(const ingot_cpu_program *program) {
    const ingot_plan *plan = &program->plan;
    const uint64_t counts[] = {INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR, INGOT_VERSION_PATCH,
                               plan->buffer_count};
    uint64_t hash = ingot_hash(counts, sizeof counts, 0);
    for (const ingot_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        const uint64_t kind[] = {step->action, step->kernel};
        hash = ingot_hash(&step->args, sizeof step->args, ingot_hash(kind, sizeof kind, hash));
        for (size_t i = 0; i < step->relocation_count; i++) {
            const ingot_relocation *relocation = &step->relocations[i];
            const int64_t place[] = {relocation->offset,
                                     relocation->is_buffer ? relocation->buffer_or_size : -1};
            hash = ingot_hash(place, sizeof place, hash);
        }
    }
    return hash;
}

static void tile_steps(const ingot_cpu_program *program, tiler *t) {
#define TILING(kernel, name) [INGOT_KERNEL_##kernel] = ingot_npu_tile_##name,
    static void (*const by_target[][INGOT_KERNEL_COUNT])(tiler *) = {
        [INGOT_NPU_VECTOR] = {INGOT_NPU_TILINGS(TILING)},
        [INGOT_NPU_FIXED] = {INGOT_NPU_FIXED_TILINGS(TILING)},
    };
    void (*const *tilings)(tiler *) = by_target[t->linker->target];
    for (; t->step_index < program->plan.step_count && t->w->status == INGOT_OK; t->step_index++) {
        t->step = &program->plan.steps[t->step_index];
        if (t->step->action == INGOT_STEP_LAUNCHES && tilings[t->step->kernel]) {
            t->name = ingot_npu_add_name(t->w, ingot_cpu_node_of(program, t->step)->info.name);
            ingot_npu_begin_stage(t);
            tilings[t->step->kernel](t);
            ingot_npu_end_stage(t);
        }
    }
}

ingot_status ingot_npu_compile(const ingot_cpu_program *program, ingot_npu_linker *linker,
                               ingot_npu_table *table) {
    ingot_npu_writer writer = {.table = table};
    table->fingerprint = ingot_npu_fingerprint(program);
    table->buffer_count = program->plan.buffer_count;
    ingot_npu_add_name(&writer, program->source->graph->name);
    ingot_npu_import_sizes(&writer, &program->source->graph->dims);
    tiler t = {
        &writer,
        linker,
        .most_float_macs = MOST_FLOAT_MACS,
        .most_byte_macs =
            MOST_BYTE_MACS * (value)ingot_min(ingot_isa_byte_advantage(linker->isa), 2),
    };
    tile_steps(program, &t);
    ingot_npu_writer_free(&writer);
    return writer.status;
}
