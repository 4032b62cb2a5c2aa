/* The ops that work on one row at a time, on every target. */
#include "support/graph_conformance.h"

#include "dtype/dtype.h"

/* No multiple of any vector's lanes; with 257 tokens it also passes an elementwise tile. */
enum {
    ODD_WIDTH = 131
};

static void build_binary(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *y = rig_input(r, "y", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *row = rig_input(r, "row", INGOT_SHAPE(test->width));
    ingot_tensor *scalar = rig_input(r, "scalar", (ingot_shape){0});
    ingot_tensor *(*op)(ingot_tensor *, ingot_tensor *) = test->variant ? ingot_mul : ingot_add;
    rig_output(r, op(x, y), "same shapes");
    rig_output(r, op(x, row), "second repeats");
    rig_output(r, op(row, x), "first repeats");
    rig_output(r, op(x, scalar), "scalar repeats");
}

/* One correctly rounded operation has one possible result. */
static void add_and_mul(void **state) {
    (void)state;
    conformance_case test = {"add", build_binary, EXACT, .width = ODD_WIDTH, .long_batch = true};
    check_conformance(&test);
    test.name = "mul";
    test.variant = true;
    check_conformance(&test);
}

static void build_constant_operand(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 3, test->width));
    ingot_tensor *constant = rig_weight(r, "constant", test->format, INGOT_SHAPE(3, test->width));
    rig_output(r, ingot_add(x, constant), "sum");
    rig_output(r, constant, "decoded");
}

static void a_constant_of_any_format_is_an_operand(void **state) {
    (void)state;
    conformance_case test = {"constant", build_constant_operand, .tolerance = EXACT};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = whole_blocks(test.format.type, 128);
        check_conformance(&test);
    }
}

static void build_activation(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *past_exp_range = rig_constant(r, "stretch", (ingot_shape){0}, &(float){120});
    rig_output(r, test->activation(x), "small");
    rig_output(r, test->activation(ingot_mul(x, past_exp_range)), "large");
}

/* The exponential's polynomial makes about eight roundings. */
static void silu(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"silu", build_activation, after_roundings(8),
                                          .activation = ingot_silu, .width = ODD_WIDTH,
                                          .long_batch = true});
}

/* The cubic adds four. */
static void gelu_tanh(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"gelu_tanh", build_activation, after_roundings(12),
                                          .activation = ingot_gelu_tanh, .width = ODD_WIDTH,
                                          .long_batch = true});
}

static void build_rms_norm(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *weight = rig_weight(r, "weight", F32_WEIGHTS, INGOT_SHAPE(test->width));
    ingot_tensor *normed = ingot_rms_norm(x, weight, 0.01);
    rig_output(r, test->variant ? rig_through_identity(r, normed) : normed, "y");
}

static void rms_norm(void **state) {
    (void)state;
    const ingot_dim widths[] = {1, 7, ODD_WIDTH, 576};
    for (size_t i = 0; i < INGOT_COUNT(widths); i++) {
        check_conformance(&(conformance_case){"rms_norm", build_rms_norm,
                                              after_roundings((size_t)widths[i] + 4),
                                              .width = widths[i], .long_batch = true});
    }
}

/* Each width ends in a short group. */
static void rms_norm_into_int8(void **state) {
    (void)state;
    const ingot_dim widths[] = {96, 576};
    for (size_t i = 0; i < 2 * INGOT_COUNT(widths); i++) {
        ingot_dim width = widths[i / 2];
        check_conformance(&(conformance_case){
            "rms_norm into int8", build_rms_norm, quantized_after_roundings((size_t)width + 4),
            .width = width, .variant = true, .unfused = i % 2, .long_batch = width == 96});
    }
}

static void build_gather(rig *r, const conformance_case *test) {
    const int32_t rows = 37;
    ingot_tensor *table = rig_weight(r, "table", test->format, INGOT_SHAPE(rows, test->width));
    ingot_tensor *indices = rig_indices(r, "indices", INGOT_SHAPE(rig_tokens(r), 2), rows);
    ingot_tensor *gathered = ingot_gather(table, indices);
    rig_output(r, gathered, "rows");
    if (test->variant) {
        rig_output(r, ingot_linear(gathered, table), "tied");
    }
}

static ingot_dim awkward_width(ingot_type type) {
    return ingot_type_is_blocked(type) ? whole_blocks(type, 192) : 45;
}

/* Packing is lossless, so the only rounding is the product with the scale. */
static void gather_from_every_format(void **state) {
    (void)state;
    conformance_case test = {"gather", build_gather, .tolerance = EXACT};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = awkward_width(test.format.type);
        test.long_batch = test.format.granularity == INGOT_PER_AXIS && test.width == 45;
        check_conformance(&test);
    }
}

static void gather_from_the_weights_of_a_matmul(void **state) {
    (void)state;
    conformance_case test = {"tied gather", build_gather, .variant = true};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = awkward_width(test.format.type);
        test.tolerance = after_roundings((size_t)test.width);
        check_conformance(&test);
    }
}

static void build_movement(rig *r, const conformance_case *test) {
    ingot_dim tokens = rig_tokens(r);
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(tokens, 2, test->width));
    ingot_tensor *picks = rig_indices(r, "picks", INGOT_SHAPE(3), 2);
    ingot_dim rows = ingot_dim_mul(r->graph, tokens, 2);
    ingot_tensor *flat = ingot_reshape(ingot_add(x, x), INGOT_SHAPE(rows, test->width));
    ingot_tensor *picked = ingot_gather(flat, picks);

    ingot_tensor *total = rig_state(r, "total", INGOT_TYPE_F32, INGOT_SHAPE(3, test->width));
    rig_bind(r, "total", INGOT_SHAPE(3, test->width), NULL);
    rig_output(r, total, "before");
    rig_output(r, ingot_assign(total, ingot_add(total, picked)), "after");
    rig_output(r, flat, "flat");
    rig_output(r, ingot_reshape(picks, INGOT_SHAPE(1, 3)), "integers");
}

static void reshape_assign_and_gather_from_activations(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"movement", build_movement, EXACT, .width = ODD_WIDTH,
                                          .long_batch = true});
}

static void build_rope(rig *r, const conformance_case *test) {
    ingot_dim tokens = rig_tokens(r);
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(tokens, test->heads.heads, test->heads.size));
    ingot_tensor *positions = rig_indices(r, "positions", INGOT_SHAPE(tokens), 1 << 20);
    ingot_tensor *frequencies = rig_input(r, "frequencies", INGOT_SHAPE(test->width));
    ingot_tensor *angles = ingot_rotary_angles(positions, frequencies);
    rig_output(r, angles, "angles");
    rig_output(r, ingot_rope(x, angles, true), "adjacent");
    rig_output(r, ingot_rope(x, angles, false), "halves");
}

/* A cosine, a sine, two products and a sum; the angles are in double, however far the position. */
static void rope_of_whole_and_partial_heads(void **state) {
    (void)state;
    const struct {
        ingot_dim head_size;
        ingot_dim pairs;
    } sizes[] = {{64, 32}, {2, 1}, {45, 22}, {80, 5}};
    for (size_t i = 0; i < INGOT_COUNT(sizes); i++) {
        check_conformance(&(conformance_case){"rope", build_rope, after_roundings(5),
                                              .heads = {.heads = 3, .size = sizes[i].head_size},
                                              .width = sizes[i].pairs, .long_batch = true});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        cmocka_unit_test(add_and_mul),
        cmocka_unit_test(a_constant_of_any_format_is_an_operand),
        cmocka_unit_test(silu),
        cmocka_unit_test(gelu_tanh),
        cmocka_unit_test(rms_norm),
        cmocka_unit_test(rms_norm_into_int8),
        cmocka_unit_test(gather_from_every_format),
        cmocka_unit_test(gather_from_the_weights_of_a_matmul),
        cmocka_unit_test(reshape_assign_and_gather_from_activations),
        cmocka_unit_test(rope_of_whole_and_partial_heads),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
