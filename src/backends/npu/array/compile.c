#include "backends/npu/array/mapping.h"
#include "backends/npu/protocol/queue.h"
#include "base/hash.h"
#include "dtype/dtype.h"

#include <string.h>

#define fail_unsupported(cause) ingot_fail(INGOT_UNSUPPORTED, "the array has no program for " cause)

static void (*const mappers[INGOT_KERNEL_COUNT])(array_mapping *) = {
    [INGOT_KERNEL_rearrange] = array_map_rearrange,
    [INGOT_KERNEL_unary] = array_map_elements,
    [INGOT_KERNEL_quantize_linear] = array_map_elements,
    [INGOT_KERNEL_dequantize_linear] = array_map_elements,
    [INGOT_KERNEL_binary] = array_map_binary,
    [INGOT_KERNEL_reduce] = array_map_reduce,
    [INGOT_KERNEL_gemm] = array_map_product,
    [INGOT_KERNEL_window] = array_map_window,
    [INGOT_KERNEL_linear_f32] = array_map_linear,
    [INGOT_KERNEL_linear_a8] = array_map_linear,
};

static bool is_linear(const ingot_array_step *step) {
    return mappers[step->kernel] == array_map_linear;
}

size_t ingot_array_count_parts(const ingot_array_step *step) {
    return is_linear(step) ? step->args.linear.projection_count : 1;
}

static ingot_array_program_id program_for_weights(ingot_type type, ingot_type input) {
    if (input != INGOT_TYPE_I8) {
        return ingot_type_is_blocked(type) ? INGOT_ARRAY_NO_PROGRAM : INGOT_ARRAY_linear_floats;
    }
#define FORMAT(name, constant, loop)                                                               \
    case constant:                                                                                 \
        return INGOT_ARRAY_##name;
    switch (type) {
        INGOT_ARRAY_FORMATS(FORMAT)
    default:
        return INGOT_ARRAY_NO_PROGRAM;
    }
}

ingot_array_program_id ingot_array_program_of(const ingot_array_step *step, size_t part) {
    if (is_linear(step)) {
        return program_for_weights((ingot_type)step->weight_types[part],
                                   step->args.linear.input.type);
    }
    if (step->kernel == INGOT_KERNEL_gemm) {
        return step->args.gemm.image.type == INGOT_TYPE_F32 ? INGOT_ARRAY_float_product
                                                            : INGOT_ARRAY_code_product;
    }
    return step->kernel == INGOT_KERNEL_window      ? INGOT_ARRAY_window
           : step->kernel == INGOT_KERNEL_rearrange ? INGOT_ARRAY_NO_PROGRAM
                                                    : INGOT_ARRAY_elements;
}

static size_t buffer_at(const ingot_array_arguments *arguments, const void *address) {
    return arguments->buffers[((uintptr_t)address >> INGOT_NPU_OFFSET_BITS) - 1];
}

/* The DMA pads with the zero point, so the control code must know it. */
static ingot_status describe_image(const ingot_cpu_program *program,
                                   const ingot_array_arguments *arguments, const ingot_image *image,
                                   ingot_array_step *step) {
    if (image->zero) {
        size_t buffer = buffer_at(arguments, image->zero);
        if (!ingot_buffer_is_kept(&program->plan.buffers[buffer])) {
            return fail_unsupported("a zero point that is no constant");
        }
        step->zero = *(const uint8_t *)program->addresses[buffer];
    }
    return INGOT_OK;
}

/* Of the arguments as planned, in which a symbolic size is zero, so that no size changes this. */
static bool is_flat(const ingot_gemm_args *planned) {
    const ingot_image *image = &planned->image;
    return planned->is_pointwise || (image->input[0] == 1 && image->output[0] == 1 &&
                                     image->kernel[0] == 1 && image->before[0] == 0);
}

static ingot_status check_form(const ingot_step *planned) {
    const bool launches = planned->action == INGOT_STEP_LAUNCHES;
    if (launches &&
        (planned->kernel == INGOT_KERNEL_pack_strips || planned->kernel == INGOT_KERNEL_pack)) {
        return fail_unsupported("packing weights that are not constant");
    }
    if (!launches || !mappers[planned->kernel]) {
        return fail_unsupported("it");
    }
    return planned->kernel != INGOT_KERNEL_gemm || is_flat(&planned->args.gemm)
               ? INGOT_OK
               : fail_unsupported("a window over three axes");
}

static ingot_status describe_linear(const ingot_cpu_program *program,
                                    const ingot_array_arguments *arguments,
                                    ingot_array_step *step) {
    const ingot_linear_args *args = &step->args.linear;
    ingot_tensor *const *tensors = program->source->graph->tensors;
    if (args->sorted.batches) {
        return fail_unsupported("experts");
    }
    if (args->cache.keys.data) {
        return fail_unsupported("a write to the KV cache");
    }
    for (size_t i = 0; i < args->projection_count; i++) {
        const uint32_t *ids =
            program->plan.buffers[buffer_at(arguments, args->projections[i].panels)].tensors;
        const ingot_type type = tensors[ids[0]]->type;
        step->weight_types[i] = type;
        if (args->up_input.data || (ids[1] != INGOT_NO_TENSOR && tensors[ids[1]]->type != type)) {
            return fail_unsupported("a gate and an up projection of two types");
        }
        if (ingot_array_program_of(step, i) == INGOT_ARRAY_NO_PROGRAM) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "the array has no program for %s weights with %s activations",
                              ingot_type_name(type), ingot_type_name(args->input.type));
        }
    }
    return INGOT_OK;
}

static uint64_t argument_for(ingot_array_arguments *arguments, size_t buffer) {
    size_t number = 0;
    while (number < arguments->count && arguments->buffers[number] != buffer) {
        number++;
    }
    arguments->buffers[number] = buffer;
    arguments->count = ingot_max(arguments->count, number + 1);
    return ingot_npu_address(number + 1);
}

_Static_assert((size_t)INGOT_MAX_RELOCATIONS <= INGOT_NPU_MOST_ARGUMENTS,
               "a start holds any step's");

ingot_status ingot_array_describe_step(const ingot_cpu_program *program, size_t index,
                                       const int64_t *sizes, ingot_array_step *step,
                                       ingot_array_arguments *arguments) {
    const ingot_step *planned = &program->plan.steps[index];
    INGOT_TRY(check_form(planned));
    memset(step, 0, sizeof *step);
    memcpy(&step->args, &planned->args, sizeof step->args);
    step->kernel = planned->kernel;
    arguments->count = 0;
    for (size_t i = 0; i < planned->relocation_count; i++) {
        const ingot_relocation *relocation = &planned->relocations[i];
        uint64_t word = relocation->is_buffer
                            ? argument_for(arguments, (size_t)relocation->buffer_or_size)
                        : sizes ? ingot_dim_value(sizes, relocation->buffer_or_size)
                                : 0;
        memcpy((char *)&step->args + relocation->offset, &word, sizeof word);
    }
    for (size_t axis = 0; sizes && axis < INGOT_COUNT(step->grid); axis++) {
        step->grid[axis] = ingot_dim_value(sizes, planned->grid[axis]);
    }
    if (step->kernel == INGOT_KERNEL_gemm || step->kernel == INGOT_KERNEL_window) {
        return describe_image(program, arguments,
                              step->kernel == INGOT_KERNEL_gemm ? &step->args.gemm.image
                                                                : &step->args.window.image,
                              step);
    }
    return is_linear(step) ? describe_linear(program, arguments, step) : INGOT_OK;
}

ingot_array_writer ingot_array_begin(void *room, size_t bytes) {
    return (ingot_array_writer){ingot_npu_begin_batch(room, bytes), sizeof(ingot_npu_batch_header)};
}

ingot_status ingot_array_compile(const ingot_array_step *step, size_t columns,
                                 ingot_array_writer *out) {
    bool is_empty = step->grid[0] == 0 || step->grid[1] == 0;
    for (size_t part = 0; !is_empty && part < ingot_array_count_parts(step); part++) {
        array_mapping mapping = {step, .part = part};
        mappers[step->kernel](&mapping);
        INGOT_TRY(array_write_stage(&mapping, columns, out));
    }
    return INGOT_OK;
}

uint64_t ingot_array_key_of(const ingot_array_step *step, size_t columns) {
    return ingot_hash(step, sizeof *step, columns);
}
