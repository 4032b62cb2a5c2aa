/* Cases for the kernels of src/kernels/product. Those for timing have a ResNet's sizes. */
#include "dtype/dtype.h"
#include "kernels/case.h"

#include <string.h>

/* The harness times with NVFP4 unless it is given a type, and Q8_0 stands for codes. */
static ingot_type choose_type(kernel_case *self) {
    if (case_flag(self, self->timed_weights != INGOT_TYPE_Q8_0)) {
        return INGOT_TYPE_F32;
    }
    return case_flag(self, true) ? INGOT_TYPE_U8 : INGOT_TYPE_I8;
}

static void *make_values(kernel_case *self, ingot_type type, size_t count) {
    return type == INGOT_TYPE_F32 ? case_floats(self, count) : case_bytes(self, count);
}

static size_t count_pixels(const size_t sizes[3]) {
    return sizes[0] * sizes[1] * sizes[2];
}

/* As in a real network, where few codes are far from the zero point. */
static void gather_codes_near_zero(kernel_case *self, const ingot_image *image, uint8_t *codes,
                                   size_t count) {
    int flip = image->type == INGOT_TYPE_I8 ? 128 : 0;
    int zero = *(const uint8_t *)image->zero ^ flip;
    size_t codes_per_outlier = 20 + case_size(self, 1000, 200);
    for (size_t i = 0; i < count; i++) {
        if (case_below(self, codes_per_outlier) != 0) {
            codes[i] = (uint8_t)((zero + (codes[i] - zero) / 4) ^ flip);
        }
    }
}

ingot_image case_image(kernel_case *self, ingot_type type, size_t channels, size_t side) {
    ingot_image image = {.type = type,
                         .channels = channels,
                         .input = {1},
                         .output = {1},
                         .kernel = {1},
                         .strides = {1},
                         .dilations = {1}};
    for (size_t axis = 1; axis < 3; axis++) {
        image.kernel[axis] = side ? side : case_size(self, 3, 4);
        image.strides[axis] = side ? 1 : case_size(self, 1, 2);
        image.dilations[axis] = side ? 1 : case_size(self, 1, 2);
        size_t reach = (image.kernel[axis] - 1) * image.dilations[axis] + 1;
        image.input[axis] = reach - 1 + case_size(self, 26, 19);
        image.before[axis] = case_flag(self, true) ? reach / 2 : 0;
        image.output[axis] =
            (image.input[axis] + 2 * image.before[axis] - reach) / image.strides[axis] + 1;
    }
    size_t count = count_pixels(image.input) * channels;
    void *data = make_values(self, type, count);
    image.data = data;
    image.zero = type == INGOT_TYPE_F32 ? NULL : case_bytes(self, 1);
    if (image.zero && case_flag(self, true)) {
        gather_codes_near_zero(self, &image, data, count);
    }
    return image;
}

static ingot_write_out make_write_out(kernel_case *self, const ingot_image *image, size_t width) {
    size_t count = count_pixels(image->output) * width;
    ingot_write_out out = {.activation = case_activation(self), .width = width};
    if (case_flag(self, true)) {
        out.factors = (ingot_by_column){case_floats(self, width), case_flag(self, true)};
        out.biases = (ingot_by_column){case_floats(self, width), 1};
    }
    if (case_flag(self, false)) {
        out.rounding = case_codes(self, INGOT_TYPE_U8);
    }
    if (case_flag(self, false)) {
        out.residual = make_values(self, image->type, count);
        out.residual_codes = image->zero ? case_codes(self, image->type) : (ingot_codes){0};
    }
    if (image->zero && case_flag(self, true)) {
        out.output_codes = case_codes(self, image->type);
    }
    out.output = case_output(self, count * ingot_type_size(out.output_codes.type));
    return out;
}

static void describe_packing(kernel_case *self, ingot_type type, ingot_strip_form form,
                             size_t columns, size_t taps, size_t channels) {
    size_t strips = ingot_ceil_div(columns, INGOT_STRIP_COLUMNS);
    size_t bytes = ingot_strip_bytes(form.of_codes, ingot_packed_taps(form, taps) * channels);
    self->args.pack_strips = (ingot_pack_strips_args){
        .columns = columns,
        .taps = taps,
        .channels = channels,
        .column_stride = taps * channels,
        .channel_stride = taps,
        .zero_stride = 1,
        .type = type,
        .form = form,
    };
    self->args.pack_strips.source = make_values(self, type, columns * taps * channels);
    self->args.pack_strips.zeros = case_bytes(self, columns);
    self->args.pack_strips.strips = case_output(self, strips * bytes);
    case_set_grid(self, strips, 1, 1);
    case_describe(self, "%zu x %zu x %zu, %s", columns, taps, channels, ingot_type_name(type));
}

void make_pack_strips(kernel_case *self) {
    ingot_strip_form form = {.of_codes = case_flag(self, false)};
    form.patch = 2 * (uint32_t)(case_size(self, 1, 3) - 1);
    size_t columns = case_size(self, 256, 70);
    size_t channels = case_size(self, 256, 40) * (form.of_codes && form.patch ? 2 : 1);
    describe_packing(self, form.of_codes ? INGOT_TYPE_I8 : INGOT_TYPE_F32, form, columns, 9,
                     channels);
}

const void *case_strips(kernel_case *self, const ingot_image *image, ingot_strip_form form,
                        size_t columns, size_t channels, bool has_zeros) {
    kernel_case helper = case_helper(self);
    size_t taps = count_pixels(image->kernel);
    describe_packing(&helper, image->type, form, columns, taps, channels);
    size_t bytes = helper.buffers[helper.buffer_count - 1].bytes;
    if (!has_zeros) {
        memset((void *)helper.args.pack_strips.zeros, image->type == INGOT_TYPE_U8 ? 128 : 0,
               columns);
    }
    void *strips = helper.args.pack_strips.strips = case_alloc(self, bytes);
    case_run_helper(self, &helper, INGOT_KERNEL_pack_strips);
    self->multiply_adds = (double)(count_pixels(image->output) * columns * taps * channels);
    case_describe(self, "%zu x %zu x %zu, %zu taps, %s", count_pixels(image->output), columns,
                  channels, taps, ingot_type_name(image->type));
    return strips;
}

void make_gemm(kernel_case *self) {
    ingot_gemm_args *args = &self->args.gemm;
    args->is_pointwise = case_flag(self, true);
    args->channels = case_size(self, 512, args->is_pointwise ? 600 : 40);
    args->columns = case_size(self, 256, 70);
    args->image = case_image(self, choose_type(self), args->channels, args->is_pointwise);
    args->rows = count_pixels(args->image.output);
    args->row_parts = ingot_ceil_div(args->rows, INGOT_GEMM_TILE_ROWS);
    args->column_parts = args->columns > 2 * INGOT_STRIP_COLUMNS ? case_size(self, 1, 2) : 1;
    args->is_grouped = true;
    args->has_weight_zeros = args->image.zero && case_flag(self, false);
    ingot_strip_form form = {.of_codes = args->image.zero != NULL};
    args->strips = case_strips(self, &args->image, form, args->columns, args->channels,
                               args->has_weight_zeros);
    args->out = make_write_out(self, &args->image, args->columns);
    self->scratch = case_alloc(self, INGOT_GEMM_SCRATCH_BYTES);
    case_set_grid(self, args->column_parts, 1, args->row_parts);
}

void make_winograd(kernel_case *self) {
    ingot_winograd_args *args = &self->args.winograd;
    ingot_type type = choose_type(self);
    size_t channels =
        type == INGOT_TYPE_F32 ? 16 * case_size(self, 8, 3) : 32 * case_size(self, 4, 2);
    size_t columns = case_size(self, 128, 70);
    args->patch = 2 * case_size(self, 2, 2);
    args->image = case_image(self, type, channels, 3);
    args->patch_count = ingot_ceil_div(args->image.output[1], args->patch) *
                        ingot_ceil_div(args->image.output[2], args->patch);
    args->patch_parts = ingot_ceil_div(args->patch_count, INGOT_WINOGRAD_TILE_PATCHES);
    args->column_parts = 1;
    ingot_strip_form form = {type != INGOT_TYPE_F32, (uint32_t)args->patch};
    args->strips = case_strips(self, &args->image, form, columns, channels, false);
    args->out = make_write_out(self, &args->image, columns);
    self->scratch = case_alloc(self, ingot_winograd_scratch_bytes(args->patch, channels));
    case_set_grid(self, 1, 1, args->patch_parts);
}

void make_window(kernel_case *self) {
    ingot_window_args *args = &self->args.window;
    size_t channels = case_size(self, 192, 70);
    args->mode = (ingot_window_mode)(case_size(self, 1, INGOT_WINDOW_MAX + 1) - 1);
    args->image =
        case_image(self, args->mode == INGOT_WINDOW_WEIGHTED ? choose_type(self) : INGOT_TYPE_F32,
                   channels, 0);
    args->strips = case_strips(self, &args->image, (ingot_strip_form){0}, channels, 1, true);
    args->channel_parts = 1;
    args->out = make_write_out(self, &args->image, channels);
    self->scratch =
        case_alloc(self, ingot_window_reach(&args->image, 1) * ingot_window_reach(&args->image, 2) *
                             INGOT_STRIP_ROW_BYTES);
    case_set_grid(self, 1, 1,
                  ingot_ceil_div(args->image.output[1], INGOT_WINDOW_TILE_SIDE) *
                      ingot_ceil_div(args->image.output[2], INGOT_WINDOW_TILE_SIDE));
}

static ingot_heads make_heads(kernel_case *self, size_t heads, size_t rows, size_t columns) {
    return (ingot_heads){case_floats(self, heads * rows * columns),
                         {0, rows * columns, columns, 1}};
}

void make_dense_attention(kernel_case *self) {
    ingot_dense_attention_args *args = &self->args.dense_attention;
    size_t heads = args->heads = case_size(self, 12, 2);
    size_t queries = args->query_count = case_size(self, 197, 30);
    size_t keys = args->key_count = case_size(self, 197, 600);
    args->key_size = case_size(self, 64, 70);
    args->value_size = case_size(self, 64, 70);
    args->scale = 0.125F;
    args->queries = make_heads(self, heads, queries, args->key_size);
    args->keys = make_heads(self, heads, args->key_size, keys);
    if (case_flag(self, true)) {
        args->keys.strides[2] = 1;
        args->keys.strides[3] = args->key_size;
    }
    args->values = make_heads(self, heads, keys, args->value_size);
    if (case_flag(self, false)) {
        args->mask = make_heads(self, heads, queries, keys);
    }
    args->output =
        (ingot_heads){case_output(self, heads * queries * args->value_size * sizeof(float)),
                      {0, args->value_size, heads * args->value_size, 1}};
    self->scratch = case_alloc(self, INGOT_DENSE_SCRATCH_BYTES);
    self->multiply_adds = (double)(heads * queries * keys * (args->key_size + args->value_size));
    case_set_grid(self, queries, INGOT_DENSE_TILE_QUERIES, heads);
    case_describe(self, "%zu heads, %zu x %zu", heads, queries, keys);
}
