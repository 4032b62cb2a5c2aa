#include "backends/gpu/steps/steps.h"

#include "backends/gpu/packed_rows.h"
#include "graph/packages.h"

#include <assert.h>

typedef void (*describer)(ingot_gpu_work *work, const ingot_kernel_args *any);

#define DESCRIBER(kernel, name) [INGOT_KERNEL_##kernel] = ingot_gpu_describe_##name,
static const describer describers[INGOT_KERNEL_COUNT] = {INGOT_GPU_STEPS(DESCRIBER)};

bool ingot_gpu_has_step(const ingot_step *step, const ingot_node *node) {
    if (step->action == INGOT_STEP_EVALUATES) {
        return node->op == &ingot_op_cast || ingot_gpu_kernel_of(node->op);
    }
    return step->action == INGOT_STEP_LAUNCHES && describers[step->kernel];
}

ingot_status ingot_gpu_describe(ingot_gpu_work *work, const ingot_step *step) {
    work->count = 0;
    work->misses_cores = false;
    if (step->action == INGOT_STEP_LAUNCHES) {
        work->grid[0] = ingot_dim_value(work->sizes, step->grid[0]);
        work->grid[1] = ingot_dim_value(work->sizes, step->grid[1]);
        ingot_kernel_args args = ingot_step_relocate(step, work->places, work->sizes);
        describers[step->kernel](work, &args);
    } else if (work->node->op == &ingot_op_cast) {
        ingot_gpu_describe_cast(work);
    } else {
        return ingot_gpu_describe_custom(work);
    }
    return INGOT_OK;
}

ingot_gpu_dispatch *ingot_gpu_begin(ingot_gpu_work *work, const char *kernel, size_t groups_x,
                                    size_t groups_y) {
    assert(work->count < INGOT_GPU_MAX_DISPATCHES);
    ingot_gpu_dispatch *d = &work->dispatches[work->count++];
    *d = (ingot_gpu_dispatch){.kernel = kernel,
                              .launch = {.groups = {groups_x, groups_y}, .items = INGOT_GPU_ITEMS}};
    return d;
}

ingot_gpu_dispatch *ingot_gpu_begin_each(ingot_gpu_work *work, const char *kernel, size_t count) {
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, kernel, ingot_ceil_div(count, INGOT_GPU_ITEMS), 1);
    ingot_gpu_size(d, "count", count);
    return d;
}

void ingot_gpu_pass_faults(const ingot_gpu_work *work, ingot_gpu_dispatch *d) {
    ingot_gpu_tensor(d, "faults", work->faults);
    ingot_gpu_size(d, "step", work->step);
}

void ingot_gpu_pass_activation(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                               ingot_activation activation) {
    bool is_left_out =
        activation.function == INGOT_FUNCTION_ROUND_TO_F16 && work->settings->keeps_floats;
    ingot_gpu_size(d, "function", is_left_out ? INGOT_FUNCTION_NONE : activation.function);
    ingot_gpu_reals(d, "settings", activation.settings, INGOT_COUNT(activation.settings));
}

void ingot_gpu_pass_codes(ingot_gpu_dispatch *d, const char *scale, const char *zero,
                          ingot_codes codes) {
    ingot_gpu_tensor(d, scale, codes.scale);
    ingot_gpu_tensor(d, zero, codes.zero);
}

void ingot_gpu_pass_output_rows(ingot_gpu_dispatch *d, ingot_rows output) {
    ingot_gpu_tensor(d, "output", output.data);
    ingot_gpu_size(d, "output_form", output.type);
    ingot_gpu_size(d, "output_width", output.width);
    ingot_gpu_size(d, "output_stride", ingot_packed_row_bytes(output.type, output.width));
    ingot_gpu_size(d, "output_group", output.group);
    ingot_gpu_real(d, "global_scale", output.global_scale);
}

void ingot_gpu_pass_tile(ingot_gpu_work *work, ingot_gpu_dispatch *d, ingot_gpu_family family,
                         bool of_halves) {
    work->families |= 1U << family;
    ingot_gpu_pass_tiling(d, work->settings->tilings[family]);
    ingot_gpu_constant(d, "HALF_SUMS", of_halves ? work->settings->half_sums : INGOT_GPU_NO_HALVES);
}
