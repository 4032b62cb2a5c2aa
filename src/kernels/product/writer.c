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
    bool is_gelu;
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
        .is_gelu = out->activation.function == INGOT_FUNCTION_GELU,
        .to_codes = writes_codes(out),
    };
}

INGOT_INLINE bool is_affine(stages has) {
    return !has.rounds && !has.adds_floats && !has.adds_codes && !has.activates;
}

/* Copies, which tell the compiler that no store changes a setting. */
typedef struct settings {
    ingot_activation activation;
    code_form rounding;
    code_form residual;
    code_form output;
    float rounding_scale;
    float residual_scale;
    float to_steps;
    float low;
    float high;
} settings;

/* Each pointer is at the first column of a block's row. */
typedef struct row_place {
    const float *sums;
    const float *factors;
    const float *biases;
    const uint8_t *residual;
    uint8_t *output;
} row_place;

/* `count` columns from `i` on, and at most a vector. For codes, it gives steps within their range.
 */
INGOT_INLINE vf32 finish_vector(stages has, const settings *with, row_place row, size_t i,
                                size_t count) {
    vf32 x =
        has.from_integers ? vf32_from_signed(vu32_load(row.sums + i)) : vf32_load(row.sums + i);
    x = vf32_fma(x, vf32_load(row.factors + i), vf32_load(row.biases + i));
    if (has.rounds) {
        x = saturate_steps(x, with->rounding.low, with->rounding.high);
        x = ((x + ROUNDING_SHIFTER) - ROUNDING_SHIFTER) * with->rounding_scale;
    }
    if (has.adds_floats) {
        x += vf32_load_upto((const float *)row.residual + i, count);
    } else if (has.adds_codes) {
        x = vf32_fma(load_steps(1, with->residual, row.residual, i, count),
                     vf32_splat(with->residual_scale), x);
    }
    if (has.activates) {
        x = has.is_gelu ? vf32_gelu(x)
                        : vf32_activate(with->activation.function, with->activation.settings, x);
    }
    return has.to_codes
               ? saturate_steps(is_affine(has) ? x : x * with->to_steps, with->low, with->high)
               : vf32_clamp(x, vf32_splat(with->low), vf32_splat(with->high));
}

INGOT_INLINE void write_vector(stages has, const settings *with, row_place row, size_t i,
                               size_t count) {
    vf32 x = finish_vector(has, with, row, i, count);
    if (has.to_codes) {
        store_steps(1, with->output, row.output, i, x, count);
    } else {
        vf32_store_upto((float *)row.output + i, x, count);
    }
}

INGOT_INLINE void write_two_vectors(stages has, const settings *with, row_place row, size_t i) {
#if defined(HAS_PAIRED_STORE)
    if (has.to_codes) {
        vf32 first = finish_vector(has, with, row, i, LANES) + ROUNDING_SHIFTER;
        vf32 second = finish_vector(has, with, row, i + LANES, LANES) + ROUNDING_SHIFTER;
        store_low_bytes_of_two(row.output + i, vf32_bits(first), vf32_bits(second),
                               (uint8_t)(with->output.zero ^ with->output.flip));
        return;
    }
#endif
    write_vector(has, with, row, i, LANES);
    write_vector(has, with, row, i + LANES, LANES);
}

/* Some columns of every row. If `are_whole`, they make whole vectors. */
INGOT_INLINE void write_columns(stages has, bool are_whole, const writer *self,
                                const result_block *block, ingot_range columns) {
    const ingot_write_out *out = self->out;
    const settings with = {
        out->activation,      self->rounding, self->residual, self->output, self->rounding_scale,
        self->residual_scale, self->to_steps, self->low,      self->high};
    const size_t output_bytes = has.to_codes ? 1 : sizeof(float);
    const size_t residual_bytes = has.adds_floats ? sizeof(float) : has.adds_codes;
    const size_t width = out->width;
    const size_t stride = block->stride;
    const size_t first = block->row * width + block->column;
    row_place row = {
        .sums = block->sums,
        .factors = self->factors + block->column - self->first_column,
        .biases = self->biases + block->column - self->first_column,
        .residual = (const uint8_t *)(residual_bytes ? out->residual : out->output) +
                    first * residual_bytes,
        .output = (uint8_t *)out->output + first * output_bytes,
    };
    for (size_t left = block->rows; left > 0; left--) {
        size_t i = columns.first;
        for (; are_whole && i + 2 * LANES <= columns.end; i += 2 * LANES) {
            write_two_vectors(has, &with, row, i);
        }
        for (; i < columns.end; i += LANES) {
            write_vector(has, &with, row, i, are_whole ? LANES : columns.end - i);
        }
        row.sums += stride;
        row.residual += width * residual_bytes;
        row.output += width * output_bytes;
    }
}

static void write_rest(const writer *self, const result_block *block, size_t first) {
    write_columns(stages_of(self), false, self, block, (ingot_range){first, block->columns});
}

static void write_any(const writer *self, const result_block *block) {
    write_rest(self, block, 0);
}

/* clang-format off */
#define COMMON_STAGES(ROW) \
    ROW(floats, .from_integers = false) \
    ROW(floats_and_residual, .adds_floats = true) \
    ROW(floats_activated, .activates = true) \
    ROW(floats_gelu, .activates = true, .is_gelu = true) \
    ROW(integers_gelu, .from_integers = true, .activates = true, .is_gelu = true, \
        .to_codes = true) \
    ROW(floats_to_codes, .to_codes = true) \
    ROW(integers, .from_integers = true) \
    ROW(integers_and_residual, .from_integers = true, .adds_floats = true) \
    ROW(integers_to_codes, .from_integers = true, .to_codes = true) \
    ROW(codes_and_residual, .from_integers = true, .rounds = true, .adds_codes = true, \
        .to_codes = true)
/* clang-format on */

#define DEFINE_WRITE(name, ...)                                                                    \
    static void write_##name(const writer *self, const result_block *block) {                      \
        size_t whole = block->columns / LANES * LANES;                                             \
        write_columns((stages){__VA_ARGS__}, true, self, block, (ingot_range){0, whole});          \
        if (whole < block->columns) {                                                              \
            write_rest(self, block, whole);                                                        \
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
           a.activates == b.activates && a.is_gelu == b.is_gelu && a.to_codes == b.to_codes;
}

static void choose_loop(writer *self, stages has) {
#define CHOOSE(name, ...)                                                                          \
    if (are_same(has, (stages){__VA_ARGS__})) {                                                    \
        self->write = write_##name;                                                                \
    }
    COMMON_STAGES(CHOOSE)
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

void VARIANT(begin_writing_plainly)(writer *self, const ingot_write_out *out, ingot_range columns,
                                    bool has_integer_sums) {
    self->out = out;
    self->has_integer_sums = has_integer_sums;
    self->first_column = columns.first;
    stages has = stages_of(self);
    self->write = out->output_codes.type == INGOT_TYPE_I32 ? write_sums : write_any;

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

void VARIANT(begin_writing)(writer *self, const ingot_write_out *out, ingot_range columns,
                            bool has_integer_sums) {
    VARIANT(begin_writing_plainly)(self, out, columns, has_integer_sums);
    if (self->write == write_any) {
        choose_loop(self, stages_of(self));
    }
}
