/* A whole transformer block, on every target. */
#include "support/graph_conformance.h"

#include "base/size.h"
#include "dtype/dtype.h"

#include <math.h>
#include <string.h>

static ingot_tensor *project(rig *r, const conformance_case *test, ingot_tensor *x,
                             ingot_dim outputs) {
    ingot_shape shape = INGOT_SHAPE(outputs, ingot_tensor_shape(x).dims[1]);
    return ingot_linear(x, rig_weight(r, "weight", test->format, shape));
}

static ingot_tensor *project_heads(rig *r, const conformance_case *test, ingot_tensor *x,
                                   ingot_dim heads) {
    ingot_tensor *flat = project(r, test, x, heads * test->heads.size);
    return ingot_reshape(flat, INGOT_SHAPE(rig_tokens(r), heads, test->heads.size));
}

static ingot_tensor *normalize(rig *r, const conformance_case *test, ingot_tensor *x) {
    float *weights = ingot_arena_alloc(&r->borrowed, (size_t)test->width, sizeof *weights);
    require(weights, "out of memory");
    for (ingot_dim i = 0; i < test->width; i++) {
        weights[i] = 1 + rig_random_float(r) / 4;
    }
    return ingot_rms_norm(x, rig_constant(r, "norm", INGOT_SHAPE(test->width), weights), 1e-5);
}

static ingot_tensor *attend(rig *r, const conformance_case *test, ingot_tensor *x) {
    head_layout heads = test->heads;
    ingot_kv_pages cache = rig_cache(r, heads);
    ingot_tensor *frequencies =
        rig_weight(r, "frequencies", F32_WEIGHTS, INGOT_SHAPE(heads.size / 2));
    ingot_tensor *angles = ingot_rotary_angles(cache.positions, frequencies);
    ingot_tensor *q = ingot_rope(project_heads(r, test, x, heads.heads), angles, false);
    ingot_tensor *k = ingot_rope(project_heads(r, test, x, heads.kv_heads), angles, false);
    cache = ingot_cache_write(cache, k, project_heads(r, test, x, heads.kv_heads));
    return project(r, test, ingot_attention(cache, q, 1 / sqrt((double)heads.size)), test->width);
}

static ingot_tensor *feed_forward(rig *r, const conformance_case *test, ingot_tensor *x) {
    ingot_tensor *gate = ingot_silu(project(r, test, x, test->outputs));
    ingot_tensor *up = project(r, test, x, test->outputs);
    return project(r, test, ingot_mul(gate, up), test->width);
}

static void build_block(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    x = ingot_add(x, attend(r, test, normalize(r, test, x)));
    rig_output(r, ingot_add(x, feed_forward(r, test, normalize(r, test, x))), "y");
}

/* The coarsest rounding sets the tolerance, since a difference in the last bit can send a value to
 * the neighbouring code. With floats that is the cache, whose F16 steps are up to 2^-10. With int8
 * one such code changes many after it, until the sides differ by the quantization noise itself:
 * about a step of 1/127 in each of four places, which add up as a random walk to two steps. */
static tolerance block_tolerance(const conformance_case *test) {
    bool int8 = test->activations == INGOT_ACTIVATIONS_A8 &&
                ingot_type_has_integer_codes(test->format.type);
    return (tolerance){.usual = int8 ? 2.0 / 127 : 0x1p-10};
}

/* Attention on tensor cores rounds to halves, after which other codes are certain, and not rare.
 * Each side then has rounding noise of its own. This measures that noise, as the reference's
 * distance from its own run in floats; two such noises differ by the root of two times one. */
static double tolerance_on_cores(const conformance_case *test) {
    const size_t tokens = 9;
    rig *rounded = rig_open(
        (rig_options){"reference", .activations = test->activations, .rounds_for = UINT32_MAX});
    rig *floats = rig_open((rig_options){"reference", .activations = INGOT_ACTIVATIONS_F32});
    build_block(rounded, test);
    build_block(floats, test);
    rig_run_tokens(rounded, 0, tokens);
    rig_run_tokens(floats, 0, tokens);
    const float *found = rig_data(rounded, "y");
    const float *exact = rig_data(floats, "y");
    float peak = 0;
    float noise = 0;
    for (size_t i = 0; i < tokens * (size_t)test->width; i++) {
        peak = fmaxf(peak, fabsf(exact[i]));
        noise = fmaxf(noise, fabsf(found[i] - exact[i]));
    }
    rig_close(rounded);
    rig_close(floats);
    return M_SQRT2 * noise / peak;
}

static conformance_case small_block(weight_format format) {
    ingot_dim width = whole_blocks(format.type, 64);
    return (conformance_case){"block",        build_block,      .format = format,
                              .width = width, .outputs = width, .heads = {width / 32, 1, 32}};
}

static void check_block(conformance_case test) {
    test.tolerance = block_tolerance(&test);
    test.on_cores = tolerance_on_cores(&test);
    check_conformance(&test);
}

static void every_weight_type(void **state) {
    (void)state;
    weight_format format;
    for (size_t i = 0; weight_format_at(i, &format); i++) {
        if (format.granularity == INGOT_PER_AXIS) {
            check_block(small_block(format));
        }
    }
}

static void float_activations_and_no_fusion(void **state) {
    (void)state;
    conformance_case test = small_block(NVFP4_WEIGHTS);
    test.unfused = true;
    check_block(test);
    test.activations = INGOT_ACTIVATIONS_F32;
    check_block(test);
    test.unfused = false;
    check_block(test);
}

static void a_width_of_576(void **state) {
    (void)state;
    conformance_case test = small_block(Q8_0_WEIGHTS);
    test.width = 576;
    check_block(test);
}

static void a_long_batch(void **state) {
    (void)state;
    conformance_case test = small_block(Q8_0_WEIGHTS);
    test.width = 32;
    test.outputs = 32;
    test.heads = (head_layout){2, 1, 16};
    test.long_batch = true;
    check_block(test);
}

/* The random inputs are one stream, so each chunk gets its part of what `whole` was fed. */
static void expect_same_bits_in_chunks(const conformance_case *test, rig *whole, size_t tokens,
                                       size_t chunk, int64_t extra_threads) {
    rig *r = rig_open((rig_options){.extra_threads = extra_threads});
    build_block(r, test);
    for (size_t first = 0; first < tokens; first += chunk) {
        rig_feed(r, ingot_min(chunk, tokens - first));
        rig_place_tokens(r, first, ingot_min(chunk, tokens - first));
        assert_ok(rig_execute(r));
        const float *expected = (float *)rig_data(whole, "y") + first * (size_t)test->width;
        require(memcmp(rig_data(r, "y"), expected, rig_binding(r, "y")->bytes) == 0,
                "chunks of %zu differ from token %zu on", chunk, first);
    }
    rig_close(r);
}

static void the_cpu_gives_the_same_bits_for_any_chunks_and_threads(void **state) {
    (void)state;
    const size_t tokens = 270;
    conformance_case test = small_block(NVFP4_WEIGHTS);
    rig *whole = rig_open((rig_options){0});
    build_block(whole, &test);
    rig_feed(whole, tokens);
    rig_place_tokens(whole, 0, tokens);
    assert_ok(rig_execute(whole));
    expect_same_bits_in_chunks(&test, whole, tokens, 1, 0);
    expect_same_bits_in_chunks(&test, whole, tokens, 17, 1);
    expect_same_bits_in_chunks(&test, whole, tokens, tokens, 2);
    rig_close(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        cmocka_unit_test(every_weight_type),
        cmocka_unit_test(float_activations_and_no_fusion),
        cmocka_unit_test(a_width_of_576),
        cmocka_unit_test(a_long_batch),
        cmocka_unit_test(the_cpu_gives_the_same_bits_for_any_chunks_and_threads),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
