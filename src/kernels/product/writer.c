/* The write-out of every convolution and general matmul. One loop is compiled for each of the
 * common combinations of stages, and once more for all the others. */
#include "kernels/product/writer.h"

#include "kernels/bytes.h"
#include "kernels/elements/activation.h"

typedef struct stages {
    bool from_integers;
    bool rounds;
    bool adds_floats;
    bool adds_codes;
    bool activates; /* with more than a clip */
    bool to_codes;
} stages;

static stages stages_of(const writer *self) {
    const ingot_write_out *out = self->out;
    return (stages){
        .from_integers = self->has_integer_sums,
        .rounds = out->rounding.scale,
        .adds_floats = out->residual && !out->residual_codes.scale,
        .adds_codes = out->residual && out->residual_codes.scale,
        .activates = out->activation.function > INGOT_FUNCTION_CLIP,
        .to_codes = writes_codes(out),
    };
}

INGOT_INLINE bool is_affine(stages has) {
    return !has.rounds && !has.adds_floats && !has.adds_codes && !has.activates;
}

/* `count` columns, at most a vector, of every row. The copies tell the compiler that no store
 * changes a setting. */
INGOT_INLINE void write_columns(stages has, const writer *self, const result_block *given,
                                size_t offset, size_t count) {
    const result_block block = *given;
    const void *residual = self->out->residual;
    void *output = self->out->output;
    const size_t width = self->out->width;
    const ingot_activation activation = self->out->activation;
    const code_form rounding = self->rounding;
    const code_form residual_form = self->residual;
    const code_form output_form = self->output;
    const float rounding_scale = self->rounding_scale;
    const vf32 residual_scale = vf32_splat(self->residual_scale);
    const float to_steps = self->to_steps;
    const float low = self->low;
    const float high = self->high;
    const vf32 factors = vf32_load(self->factors + block.column - self->first_column + offset);
    const vf32 biases = vf32_load(self->biases + block.column - self->first_column + offset);

    const float *sums = (const float *)block.sums + offset;
    size_t at = block.row * width + block.column + offset;
    for (size_t row = 0; row < block.rows; row++, sums += block.stride, at += width) {
        vf32 x = has.from_integers ? vf32_from_signed(vu32_load(sums)) : vf32_load(sums);
        x = vf32_fma(x, factors, biases);
        if (has.rounds) {
            x = saturate_steps(x, rounding.low, rounding.high);
            x = ((x + ROUNDING_SHIFTER) - ROUNDING_SHIFTER) * rounding_scale;
        }
        if (has.adds_floats) {
            x += vf32_load_upto((const float *)residual + at, count);
        } else if (has.adds_codes) {
            x = vf32_fma(load_steps(1, residual_form, residual, at, count), residual_scale, x);
        }
        if (has.activates) {
            x = vf32_activate(activation.function, activation.settings, x);
        }
        if (has.to_codes) {
            x = saturate_steps(is_affine(has) ? x : x * to_steps, low, high);
            store_steps(1, output_form, output, at, x, count);
        } else {
            x = vf32_clamp(x, vf32_splat(low), vf32_splat(high));
            vf32_store_upto((float *)output + at, x, count);
        }
    }
}

static void write_any_columns(const writer *self, const result_block *block, size_t offset) {
    write_columns(stages_of(self), self, block, offset, block->columns - offset);
}

static void write_any(const writer *self, const result_block *block) {
    for (size_t offset = 0; offset < block->columns; offset += LANES) {
        write_any_columns(self, block, offset);
    }
}

/* clang-format off */
#define COMMON_STAGES(ROW) \
    ROW(floats, .from_integers = false) \
    ROW(floats_and_residual, .adds_floats = true) \
    ROW(floats_activated, .activates = true) \
    ROW(floats_to_codes, .to_codes = true) \
    ROW(integers, .from_integers = true) \
    ROW(integers_and_residual, .from_integers = true, .adds_floats = true) \
    ROW(integers_to_codes, .from_integers = true, .to_codes = true) \
    ROW(codes_and_residual, .from_integers = true, .rounds = true, .adds_codes = true, \
        .to_codes = true)
/* clang-format on */

#define DEFINE_WRITE(name, ...)                                                                    \
    static void write_##name(const writer *self, const result_block *block) {                      \
        size_t offset = 0;                                                                         \
        for (; offset + LANES <= block->columns; offset += LANES) {                                \
            write_columns((stages){__VA_ARGS__}, self, block, offset, LANES);                      \
        }                                                                                          \
        if (offset < block->columns) {                                                             \
            write_any_columns(self, block, offset);                                                \
        }                                                                                          \
    }
COMMON_STAGES(DEFINE_WRITE)

static void write_sums(const writer *self, const result_block *block) {
    for (size_t row = 0; row < block->rows; row++) {
        copy_bytes(
            (int32_t *)self->out->output + (block->row + row) * self->out->width + block->column,
            (const int32_t *)block->sums + row * block->stride, block->columns * sizeof(int32_t));
    }
}

static bool are_same(stages a, stages b) {
    return a.from_integers == b.from_integers && a.rounds == b.rounds &&
           a.adds_floats == b.adds_floats && a.adds_codes == b.adds_codes &&
           a.activates == b.activates && a.to_codes == b.to_codes;
}

static void choose_loop(writer *self, stages has) {
#define CHOOSE(name, ...)                                                                          \
    if (are_same(has, (stages){__VA_ARGS__})) {                                                    \
        self->write = write_##name;                                                                \
    }
    self->write = write_any;
    COMMON_STAGES(CHOOSE)
    if (self->out->output_codes.type == INGOT_TYPE_I32) {
        self->write = write_sums;
    }
}

static void spread(ingot_by_column given, float absent, ingot_range columns, float factor,
                   float *values) {
    size_t count = columns.end - columns.first;
    for (size_t i = 0; i < count; i += LANES) {
        vf32 x = given.values && given.stride
                     ? vf32_load_upto(given.values + columns.first + i, count - i)
                     : vf32_splat(given.values ? *given.values : absent);
        vf32_store(values + i, x * factor);
    }
}

static float clamp(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}

void VARIANT(begin_writing)(writer *self, const ingot_write_out *out, ingot_range columns,
                            bool has_integer_sums) {
    self->out = out;
    self->has_integer_sums = has_integer_sums;
    self->first_column = columns.first;
    stages has = stages_of(self);
    choose_loop(self, has);

    self->rounding = form_of(out->rounding.type, out->rounding.zero);
    self->residual = form_of(out->residual_codes.type, out->residual_codes.zero);
    self->output = form_of(out->output_codes.type, out->output_codes.zero);
    self->rounding_scale = has.rounds ? *out->rounding.scale : 1;
    self->residual_scale = has.adds_codes ? *out->residual_codes.scale : 1;
    self->to_steps = out->output_codes.scale ? 1 / *out->output_codes.scale : 1;

    bool clips = out->activation.function == INGOT_FUNCTION_CLIP;
    self->low = clips ? out->activation.settings[0] : -__builtin_inff();
    self->high = clips ? out->activation.settings[1] : __builtin_inff();
    if (has.to_codes) {
        self->low = clamp(self->low * self->to_steps, self->output.low, self->output.high);
        self->high = clamp(self->high * self->to_steps, self->output.low, self->output.high);
    }
    float factor = is_affine(has) ? self->to_steps : 1 / self->rounding_scale;
    spread(out->factors, 1, columns, factor, self->factors);
    spread(out->biases, 0, columns, factor, self->biases);
}
