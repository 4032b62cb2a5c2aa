/* The instructions that spread matrices over a warp.
 *
 * Which lane holds which element is not taken from the kernels. It is given here in the terms of
 * NVIDIA's CUTLASS (commit 7107b055, include/cute/atom/), with the shapes and strides of its
 * mma_traits_sm75.hpp, sm80, sm89, sm90_gmma and sm120, and of copy_traits_sm75.hpp.
 *
 * Products are summed exactly and rounded once; a GPU's sums may be less exact. */
#include "dtype/minifloat.h"
#include "emulator.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_ELEMENTS = 16 * 64,
    SCALED_RUN = 16,
    MOST_GROUP_COLUMNS = 128,
    MOST_PRODUCTS = 16 /* that a warp has under way */
};

/* An index is split over the sizes, lowest first, and each part counts its stride. */
typedef struct mode {
    unsigned sizes[3];
    unsigned strides[3];
} mode;

/* Lane l's value v is element lanes(l) + values(v) of a matrix that is stored by columns. */
typedef struct layout {
    mode lanes;
    mode values;
} layout;

typedef struct element_type {
    unsigned bits;
    double (*decode)(uint32_t bits);
} element_type;

/* A is [m, k], B is [8, k], and C is [m, 8]. */
typedef struct mma_form {
    unsigned m;
    unsigned k;
    const element_type *type;
    const layout *a;
    const layout *b;
    const layout *c;
    const layout *a_scales; /* NULL without block scales */
    const layout *b_scales;
    unsigned n; /* of wgmma, in place of 8 */
} mma_form;

/* Every size is a power of two. */
static unsigned place_in(const mode *self, unsigned index) {
    unsigned place = 0;
    for (size_t i = 0; i < 3 && self->sizes[i] > 0; index >>= __builtin_ctz(self->sizes[i++])) {
        place += (index & (self->sizes[i] - 1)) * self->strides[i];
    }
    return place;
}

static unsigned size_of(const mode *self) {
    unsigned size = 1;
    for (size_t i = 0; i < 3 && self->sizes[i] > 0; i++) {
        size *= self->sizes[i];
    }
    return size;
}

/* ---- Elements ---- */

static double from_minifloat(uint32_t bits, unsigned exponent_bits, unsigned fraction_bits) {
    const int exponent = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    const unsigned steps =
        (bits & ((1U << fraction_bits) - 1)) + (exponent > 0 ? 1U << fraction_bits : 0);
    const double size = (double)(steps << (exponent > 0 ? exponent - 1 : 0)) /
                        (1 << ((1 << (exponent_bits - 1)) - 2 + fraction_bits));
    return bits >> (exponent_bits + fraction_bits) & 1 ? -size : size;
}

static double from_s8(uint32_t bits) {
    return (int8_t)bits;
}

static double from_f16(uint32_t bits) {
    return ingot_f16_to_f32((uint16_t)bits);
}

static double from_bf16(uint32_t bits) {
    return ingot_f32_from_bits(bits << 16);
}

static double from_e4m3(uint32_t bits) {
    return (bits & 0x7F) == 0x7F ? NAN : from_minifloat(bits, 4, 3);
}

static double from_e2m1(uint32_t bits) {
    return from_minifloat(bits, 2, 1);
}

static double from_s32(uint32_t bits) {
    return (int32_t)bits;
}

static double from_f32(uint32_t bits) {
    return ingot_f32_from_bits(bits);
}

static const element_type s8 = {8, from_s8};
static const element_type f16 = {16, from_f16};
static const element_type bf16 = {16, from_bf16};
static const element_type e4m3 = {8, from_e4m3};
static const element_type e2m1 = {4, from_e2m1};
static const element_type s32 = {32, from_s32};
static const element_type f32 = {32, from_f32};

/* ---- mma ---- */

/* From the registers that start at `operand`. Returns the operand after them. */
static size_t gather(const lane_operands *lanes, size_t operand, const layout *shape,
                     const element_type *type, double *matrix) {
    unsigned starts[WARP_LANES];
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        starts[lane] = place_in(&shape->lanes, lane);
    }
    const unsigned count = size_of(&shape->values);
    for (unsigned value = 0; value < count; value++) {
        const unsigned bit = value * type->bits;
        double *elements = matrix + place_in(&shape->values, value);
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            elements[starts[lane]] =
                type->decode((uint32_t)read_operand(lanes[lane], operand + bit / 32) >> bit % 32);
        }
    }
    return operand + count * type->bits / 32;
}

/* To the first operands. */
static void scatter(const lane_operands *lanes, const layout *shape, const element_type *type,
                    const double *matrix) {
    for (unsigned value = 0; value < size_of(&shape->values); value++) {
        const double *sums = matrix + place_in(&shape->values, value);
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            double sum = sums[place_in(&shape->lanes, lane)];
            write_operand(lanes[lane], value,
                          type == &s32 ? (uint32_t)(int64_t)sum : ingot_f32_bits((float)sum));
        }
    }
}

/* A register of four scales, and then a byte selector and a thread selector. With both zero, the
 * first of the lanes that the layout gives a row supplies it. */
static void apply_scales(const lane_operands *lanes, size_t operand, const layout *shape,
                         unsigned rows, double *matrix) {
    bool is_scaled[16] = {false};
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (read_operand(lanes[lane], operand + 1) != 0 ||
            read_operand(lanes[lane], operand + 2) != 0) {
            fail_launch("a selector of block scales is not zero", "");
        }
        const unsigned row = place_in(&shape->lanes, lane);
        for (unsigned k = 0; !is_scaled[row] && k < size_of(&shape->values); k += SCALED_RUN) {
            double scale =
                from_e4m3(read_operand(lanes[lane], operand) >> k / SCALED_RUN * 8 & 0x7F);
            for (unsigned i = 0; i < SCALED_RUN; i++) {
                matrix[row + place_in(&shape->values, k) + i * rows] *= scale;
            }
        }
        is_scaled[row] = true;
    }
}

static void mma(const lane_operands *lanes) {
    static int is_broken = -1;
    is_broken = is_broken < 0 ? getenv("EMULATOR_IS_BROKEN") != NULL : is_broken;
    const mma_form *form = lanes->statement->instruction->form;
    const element_type *sum_type = form->type == &s8 ? &s32 : &f32;
    const unsigned sum_count = size_of(&form->c->values);
    static double a[MOST_ELEMENTS];
    static double b[MOST_ELEMENTS];
    static double c[16 * 8];
    size_t operand = gather(lanes, sum_count, form->a, form->type, a);
    operand = gather(lanes, operand, form->b, form->type, b);
    operand = gather(lanes, operand, form->c, sum_type, c);
    if (form->a_scales) {
        apply_scales(lanes, operand, form->a_scales, form->m, a);
        apply_scales(lanes, operand + 3, form->b_scales, 8, b);
    }
    for (unsigned k = (unsigned)is_broken; k < form->k; k++) {
        for (unsigned n = 0; n < 8; n++) {
            for (unsigned half = 0; half < form->m; half += 8) {
                for (size_t m = 0; m < 8; m++) {
                    (c + n * form->m + half)[m] += (a + k * form->m + half)[m] * b[k * 8 + n];
                }
            }
        }
    }
    scatter(lanes, form->c, sum_type, c);
}

/* By the rows and columns of their matrices. */
static const layout rows_8x8 = {{{4, 8}, {16, 1}}, {{2}, {8}}};
static const layout rows_8x16 = {{{4, 8}, {32, 1}}, {{4}, {8}}};
static const layout rows_16x8 = {{{4, 8}, {32, 1}}, {{2, 2}, {16, 8}}};
static const layout halves_16x16 = {{{4, 8}, {32, 1}}, {{2, 2, 2}, {16, 8, 128}}};
static const layout halves_8x16 = {{{4, 8}, {16, 1}}, {{2, 2}, {8, 64}}};
static const layout bytes_16x16 = {{{4, 8}, {64, 1}}, {{4, 2}, {16, 8}}};
static const layout bytes_16x32 = {{{4, 8}, {64, 1}}, {{4, 2, 2}, {16, 8, 256}}};
static const layout bytes_8x32 = {{{4, 8}, {32, 1}}, {{4, 2}, {8, 128}}};
static const layout nibbles_16x64 = {{{4, 8}, {128, 1}}, {{8, 2, 2}, {16, 8, 512}}};
static const layout nibbles_8x64 = {{{4, 8}, {64, 1}}, {{8, 2}, {8, 256}}};
static const layout scales_16x64 = {{{2, 2, 8}, {8, 0, 1}}, {{64}, {16}}};
static const layout scales_8x64 = {{{4, 8}, {0, 1}}, {{64}, {8}}};

/* ---- wgmma ---- */

/* No warp needs another's registers, so each does its own 16 of the 64 rows. They lie in its lanes
 * as those of `mma` do, with a tile of sums for each eight columns. A product reads shared memory
 * and its sums only when it is waited for. */
typedef struct group_product {
    const mma_form *form;
    float a[16 * 32];
    float *sums[WARP_LANES][MOST_GROUP_COLUMNS / 2];
    uint64_t descriptor;
    bool adds;
    bool is_transposed;
    size_t batch;
} group_product;

typedef struct warp_products {
    size_t batches;
    size_t first; /* these two count on past the ring's end */
    size_t end;
    group_product ring[MOST_PRODUCTS];
} warp_products;

static warp_products warps[MOST_THREADS / WARP_LANES];

static warp_products *own_products(void) {
    return &warps[threadIdx.x / WARP_LANES];
}

void forget_products(void) {
    for (size_t i = 0; i < MOST_THREADS / WARP_LANES; i++) {
        warps[i].first = warps[i].end = 0;
    }
}

bool has_products_under_way(void) {
    return own_products()->first < own_products()->end;
}

/* Of input k of column n. A descriptor has the start and two strides, in units of 16 bytes. These
 * are the canonical layouts of CUTLASS's make_gmma_desc, plain or with a swizzle of 128 bytes. */
static uint64_t described_address(const group_product *self, unsigned n, unsigned k) {
    const uint64_t field = 0x3FFF;
    const uint64_t swizzle = 1ULL << 62;
    const uint64_t start = 16 * (self->descriptor & field);
    const uint64_t leading = 16 * (self->descriptor >> 16 & field);
    const uint64_t stride = 16 * (self->descriptor >> 32 & field);
    const unsigned byte = k * self->form->type->bits / 8;
    if ((self->descriptor & ~(field | field << 16 | field << 32 | swizzle)) ||
        (self->is_transposed && !(self->descriptor & swizzle))) {
        fail_launch("a descriptor's layout is not emulated", "");
    }
    if (!(self->descriptor & swizzle)) {
        return start + n / 8 * stride + n % 8 * 16 + byte / 16 * leading + byte % 16;
    }
    const uint64_t address =
        self->is_transposed ? start + n / 64 * leading + n % 64 * 2 + k / 8 * stride + k % 8 * 128
                            : start + n / 8 * stride + n % 8 * 128 + byte;
    return address ^ (address >> 7 & 7) << 4;
}

static void end_product(const group_product *self) {
    const mma_form *form = self->form;
    const size_t bytes = form->type->bits / 8;
    double c[MOST_GROUP_COLUMNS][16] = {{0}};
    for (unsigned n = 0; n < form->n; n++) {
        for (unsigned k = 0; k < form->k; k++) {
            uint32_t bits = 0;
            memcpy(&bits, shared_at(described_address(self, n, k), bytes), bytes);
            const double b = form->type->decode(bits);
            for (unsigned m = 0; m < 16; m++) {
                c[n][m] += self->a[16 * k + m] * b;
            }
        }
    }
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        for (unsigned i = 0; i < form->n / 2; i++) {
            const unsigned place =
                place_in(&form->c->lanes, lane) + place_in(&form->c->values, i % 4);
            float *sum = self->sums[lane][i];
            *sum = (float)(c[i / 4 * 8 + place / 16][place % 16] + (self->adds ? *sum : 0));
        }
    }
}

/* The sums, A, B's descriptor, whether to add, two signs, and for 16 bits whether to transpose. */
static void start_product(const lane_operands *lanes) {
    const mma_form *form = lanes->statement->instruction->form;
    warp_products *own = own_products();
    double a[16 * 32];
    const size_t operand = gather(lanes, form->n / 2, form->a, form->type, a);
    if (current_launch()->capability != 90 || read_operand(*lanes, operand + 2) != 1 ||
        read_operand(*lanes, operand + 3) != 1 || own->end - own->first == MOST_PRODUCTS) {
        fail_launch("wgmma is only sm_90's, and is emulated for a few without negation", "");
    }
    group_product *self = &own->ring[own->end++ % MOST_PRODUCTS];
    self->form = form;
    self->descriptor = read_operand(*lanes, operand);
    self->adds = read_operand(*lanes, operand + 1);
    self->is_transposed = form->type->bits == 16 && read_operand(*lanes, operand + 4);
    self->batch = own->batches;
    for (unsigned i = 0; i < 16 * form->k; i++) {
        self->a[i] = (float)a[i];
    }
    for (unsigned i = 0; i < WARP_LANES * form->n / 2; i++) {
        self->sums[i % WARP_LANES][i / WARP_LANES] =
            operand_at(lanes[i % WARP_LANES], i / WARP_LANES)->result;
    }
}

static void commit_products(const lane_operands *lanes) {
    (void)lanes;
    own_products()->batches++;
}

static void wait_for_products(const lane_operands *lanes) {
    warp_products *own = own_products();
    while (has_products_under_way() &&
           own->ring[own->first % MOST_PRODUCTS].batch + read_operand(*lanes, 0) < own->batches) {
        end_product(&own->ring[own->first++ % MOST_PRODUCTS]);
    }
}

/* ---- ldmatrix ---- */

/* Each lane names a row of 16 bytes. The layout is over the bits of those rows, end to end. */
static void load_four_transposed(const lane_operands *lanes) {
    static const layout bits = {{{4, 8}, {256, 16}}, {{16, 2, 4}, {1, 128, 1024}}};
    uint16_t rows[WARP_LANES][8];
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        memcpy(rows[lane], shared_at(read_operand(lanes[lane], 4), sizeof *rows), sizeof *rows);
    }
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const unsigned start = place_in(&bits.lanes, lane);
        for (unsigned word = 0; word < 4; word++) {
            uint32_t both = 0;
            for (unsigned shift = 0; shift < 32; shift += 16) {
                const unsigned bit = start + place_in(&bits.values, 32 * word + shift);
                both |= (uint32_t)rows[bit / 128][bit % 128 / 16] << shift;
            }
            write_operand(lanes[lane], word, both);
        }
    }
}

#define MMA(name, oldest, m, k, type, ...)                                                         \
    {                                                                                              \
        "mma.sync.aligned." name, oldest, .in_warp = mma, .form = &(const mma_form) {              \
            m, k, &(type), __VA_ARGS__                                                             \
        }                                                                                          \
    }

#define WGMMA(columns, inputs, of, rows)                                                           \
    {                                                                                              \
        "wgmma.mma_async.sync.aligned.m64n" #columns "k" #inputs ".f32." #of "." #of, 90,          \
            .in_warp = start_product, .form = &(const mma_form) {                                  \
            16, inputs, &(of), &(rows), .c = &rows_16x8, .n = (columns)                            \
        }                                                                                          \
    }

const instruction warp_instructions[] = {
    MMA("m8n8k16.row.col.s32.s8.s8.s32", 75, 8, 16, s8, &rows_8x16, &rows_8x16, .c = &rows_8x8),
    MMA("m16n8k16.row.col.s32.s8.s8.s32", 80, 16, 16, s8, &bytes_16x16, &rows_8x16,
        .c = &rows_16x8),
    MMA("m16n8k32.row.col.s32.s8.s8.s32", 80, 16, 32, s8, &bytes_16x32, &bytes_8x32,
        .c = &rows_16x8),
    MMA("m16n8k8.row.col.f32.f16.f16.f32", 75, 16, 8, f16, &rows_16x8, &rows_8x8, .c = &rows_16x8),
    MMA("m16n8k16.row.col.f32.f16.f16.f32", 80, 16, 16, f16, &halves_16x16, &halves_8x16,
        .c = &rows_16x8),
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32", 80, 16, 16, bf16, &halves_16x16, &halves_8x16,
        .c = &rows_16x8),
    MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", 89, 16, 32, e4m3, &bytes_16x32, &bytes_8x32,
        .c = &rows_16x8),
    MMA("kind::mxf4nvf4.block_scale.scale_vec::4X.m16n8k64.row.col.f32.e2m1.e2m1.f32.ue4m3", 120,
        16, 64, e2m1, &nibbles_16x64, &nibbles_8x64, &rows_16x8, &scales_16x64,
        .b_scales = &scales_8x64),
    WGMMA(64, 32, e4m3, bytes_16x32),
    WGMMA(64, 16, f16, halves_16x16),
    WGMMA(128, 16, f16, halves_16x16),
    WGMMA(64, 16, bf16, halves_16x16),
    WGMMA(128, 16, bf16, halves_16x16),
    {"wgmma.commit_group.sync.aligned", 90, .in_warp = commit_products},
    {"wgmma.wait_group.sync.aligned", 90, .in_warp = wait_for_products},
    {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", 75, .in_warp = load_four_transposed},
    {0},
};
