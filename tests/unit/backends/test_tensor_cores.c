/* The edges of the tensor-core kernels, on each generation of GPU whose instructions differ. */
#include "support/graph_conformance.h"

#include "backends/gpu/context.h"
#include "dtype/dtype.h"
#include "ingot/tensor_ops.h"
#include "runtime/runtime.h"

#include <math.h>

enum {
    EMULATED_GENERATIONS = 3, /* sm_120, sm_80 and sm_75 */
    EMULATED_HOPPER = 3,
    EXPERTS = 3
};

static bool generation_at(size_t index, rig_options *options) {
    options->backend = "cuda";
    options->device = (int64_t)index;
    return index < (cuda_is_emulated() ? EMULATED_GENERATIONS : 1);
}

static bool hopper_at(size_t index, rig_options *options) {
    options->backend = "cuda";
    options->device = EMULATED_HOPPER;
    return index == 0 && cuda_is_emulated();
}

/* Hopper's own kernels are those of FP8 and of A16. */
static void check(conformance_case test) {
    const bool is_a16 = test.activations == INGOT_ACTIVATIONS_A16;
    if (!is_a16 || !cuda_is_emulated()) {
        check_conformance_on(&test, generation_at);
    }
    if (is_a16 || test.format.type == INGOT_TYPE_FP8_128) {
        check_conformance_on(&test, hopper_at);
    }
}

static ingot_tensor *input_rows(rig *r, const conformance_case *test) {
    return rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
}

/* ---- Matmuls ---- */

static void build_residual(rig *r, const conformance_case *test) {
    ingot_tensor *y = rig_linear(r, input_rows(r, test), test->format, test->outputs);
    rig_output(r, ingot_add(y, rig_input(r, "residual", INGOT_SHAPE(rig_tokens(r), test->outputs))),
               "y");
}

/* Eight steps or more go twice around the stages. 57 outputs end within a panel's second tile. */
static void every_format_in_both_kernels(void **state) {
    (void)state;
    const ingot_type types[] = {INGOT_TYPE_NVFP4,  INGOT_TYPE_MXFP4, INGOT_TYPE_Q4_0,
                                INGOT_TYPE_Q5_0,   INGOT_TYPE_Q8_0,  INGOT_TYPE_Q4_K,
                                INGOT_TYPE_Q5_K,   INGOT_TYPE_Q6_K,  INGOT_TYPE_FP8_128,
                                INGOT_TYPE_FP8_32, INGOT_TYPE_F16,   INGOT_TYPE_BF16};
    conformance_case test = {"formats",    build_residual, after_roundings(512 + 1),
                             .width = 512, .outputs = 57,  .long_batch = true};
    for (size_t i = 0; i < INGOT_COUNT(types); i++) {
        test.format = (weight_format){types[i], INGOT_PER_AXIS};
        check(test);
    }
    test.format = NVFP4_WEIGHTS;
    test.activations = INGOT_ACTIVATIONS_A4;
    check(test);
    test.activations = INGOT_ACTIVATIONS_A16;
    const ingot_type for_a16[] = {INGOT_TYPE_NVFP4, INGOT_TYPE_F16, INGOT_TYPE_BF16};
    for (size_t i = 0; i < INGOT_COUNT(for_a16); i++) {
        test.format.type = for_a16[i];
        check(test);
    }
}

/* Each group of Hopper's kernel takes several tiles, the last of which is narrow. Their sums leave
 * straight from the registers. */
static void more_tiles_than_multiprocessors(void **state) {
    (void)state;
    check((conformance_case){"tiles", build_residual, after_roundings(192 + 1),
                             .activations = INGOT_ACTIVATIONS_A16, .format = NVFP4_WEIGHTS,
                             .width = 192, .outputs = 2 * 256 + 36, .long_batch = true});
}

/* More than the warps of a narrow group have in flight at once. */
static void a_deep_matrix(void **state) {
    (void)state;
    check((conformance_case){"deep", build_residual, after_roundings(2368), .format = NVFP4_WEIGHTS,
                             .width = 37 * 64, .outputs = 8});
}

static ingot_tensor *project(rig *r, const conformance_case *test, ingot_tensor *x,
                             ingot_tensor *choices) {
    if (!choices) {
        return rig_linear(r, x, test->format, test->outputs);
    }
    ingot_shape shape = INGOT_SHAPE(EXPERTS, test->outputs, test->width);
    return ingot_expert_linear(x, rig_weight(r, "experts", test->format, shape), choices);
}

/* The variant has experts. The result shows as the next matmul receives it. */
static void build_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = input_rows(r, test);
    ingot_tensor *choices =
        test->variant ? rig_indices(r, "choices", INGOT_SHAPE(rig_tokens(r), 2), EXPERTS) : NULL;
    ingot_tensor *gate = test->activation(project(r, test, x, choices));
    ingot_tensor *hidden = ingot_mul(gate, project(r, test, x, choices));
    rig_output(r,
               test->input_scale != 0 ? rig_through_nvfp4_identity(r, hidden, test->input_scale)
                                      : rig_through_identity(r, hidden),
               "y");
}

/* 192 outputs are a whole group of warps and half of one. */
static void a_glu_quantizes_as_it_writes(void **state) {
    (void)state;
    for (size_t has_experts = 0; has_experts < 2; has_experts++) {
        conformance_case test = {
            "glu",
            build_glu,
            quantized_after_roundings(2 * 256),
            .format = {has_experts ? INGOT_TYPE_Q4_K : INGOT_TYPE_NVFP4, INGOT_PER_AXIS},
            .activation = has_experts ? ingot_gelu_tanh : ingot_silu,
            .width = has_experts ? 256 : 64,
            .outputs = has_experts ? 64 : 192,
            .variant = has_experts,
            .long_batch = true};
        check(test);
        test.format.type = INGOT_TYPE_NVFP4;
        test.width = 64;
        test.activations = INGOT_ACTIVATIONS_A4;
        test.input_scale = 0.0013F;
        test.tolerance = nvfp4_after_roundings(2 * 64);
        check(test);
    }
}

/* The next matmul passes the BF16 on unchanged, and a rare value takes the neighbouring one. */
static void a_glu_writes_bf16(void **state) {
    (void)state;
    for (size_t has_experts = 0; has_experts < 2; has_experts++) {
        check((conformance_case){"glu",
                                 build_glu,
                                 {after_roundings(2 * 64).usual, 0x1p-7},
                                 .activations = INGOT_ACTIVATIONS_A16,
                                 .format = NVFP4_WEIGHTS,
                                 .activation = has_experts ? ingot_gelu_tanh : ingot_silu,
                                 .width = 64,
                                 .outputs = 192,
                                 .input_scale = 1,
                                 .variant = has_experts,
                                 .long_batch = true});
    }
}

static void build_cached_heads(rig *r, const conformance_case *test) {
    const head_layout heads = test->heads;
    ingot_tensor *x = input_rows(r, test);
    ingot_kv_pages cache = rig_cache(r, heads);
    ingot_tensor *frequencies =
        rig_weight(r, "frequencies", F32_WEIGHTS, INGOT_SHAPE(heads.size / 4));
    ingot_tensor *angles = ingot_rotary_angles(cache.positions, frequencies);
    ingot_tensor *results[3];
    for (size_t i = 0; i < INGOT_COUNT(results); i++) {
        const ingot_dim count = i == 0 ? heads.heads : heads.kv_heads;
        ingot_tensor *flat =
            rig_linear(r, x, i == 2 ? test->other_format : test->format, count * heads.size);
        results[i] = ingot_reshape(flat, INGOT_SHAPE(rig_tokens(r), count, heads.size));
        results[i] =
            i == 2 ? results[i] : ingot_rope(rig_norm(r, results[i]), angles, test->variant);
    }
    rig_output(r, results[0], "q");
    assert_non_null(ingot_cache_write(cache, results[1], results[2]).keys);
}

/* A rare key or value takes the neighbouring half. Heads of 96 leave two warps idle. */
static void projections_share_a_launch_and_write_the_cache(void **state) {
    (void)state;
    const tolerance allowed = {after_roundings(64 + 96).usual, 0x1p-10};
    check((conformance_case){"heads", build_cached_heads, allowed, .format = NVFP4_WEIGHTS,
                             .other_format = NVFP4_WEIGHTS, .width = 64, .heads = {3, 1, 96},
                             .long_batch = true});
    check((conformance_case){"heads", build_cached_heads, allowed, .format = NVFP4_WEIGHTS,
                             .activations = INGOT_ACTIVATIONS_A16, .other_format = NVFP4_WEIGHTS,
                             .width = 64, .heads = {3, 1, 128}, .long_batch = true});
    check((conformance_case){"mixed heads", build_cached_heads, allowed, .format = NVFP4_WEIGHTS,
                             .other_format = Q8_0_WEIGHTS, .width = 64, .heads = {4, 2, 16},
                             .variant = true, .long_batch = true});
}

static void build_norm(rig *r, const conformance_case *test) {
    rig_output(r, rig_linear(r, rig_norm(r, input_rows(r, test)), test->format, test->outputs),
               "y");
}

/* A row this wide is shared among warps. A tie that falls the other way moves one term of many. */
static void a_wide_norm_writes_each_form(void **state) {
    (void)state;
    const ingot_type types[] = {INGOT_TYPE_NVFP4, INGOT_TYPE_FP8_128};
    for (size_t i = 0; i < 2 * INGOT_COUNT(types); i++) {
        check((conformance_case){"norm", build_norm, after_roundings(2 * 1152), .on_cores = 0x1p-11,
                                 .activations = i % 2 ? INGOT_ACTIVATIONS_A4 : INGOT_ACTIVATIONS_A8,
                                 .format = {types[i / 2], INGOT_PER_TENSOR}, .width = 1152,
                                 .outputs = 8});
    }
}

/* ---- Attention ---- */

static void build_attention(rig *r, const conformance_case *test) {
    ingot_tensor *mixed = rig_windowed_attention(r, test->heads, test->window, test->variant);
    rig_output(r, test->outputs ? rig_linear(r, mixed, test->format, test->outputs) : mixed, "y");
}

/* The runs after the long batch have several pages, and are split. */
static void attention_over_any_head_size(void **state) {
    (void)state;
    const head_layout layouts[] = {{3, 1, 64}, {2, 2, 128}, {1, 1, 256}, {16, 1, 16}, {2, 1, 64}};
    for (size_t i = 0; i < INGOT_COUNT(layouts); i++) {
        conformance_case test = {
            "attention",         build_attention,           after_roundings(512),
            .heads = layouts[i], .window = i >= 3 ? 73 : 0, .variant = i >= 3,
            .long_batch = true};
        check(test);
        test.activations = INGOT_ACTIVATIONS_A16;
        if (test.heads.size == 64 || test.heads.size == 128) {
            check(test);
        }
    }
}

/* Three heads of 32 end within a step of the matmul, so its input has a scale for each span. */
static void attention_feeds_a_matmul(void **state) {
    (void)state;
    check((conformance_case){"attention and matmul",
                             build_attention,
                             {1.0 / 127, 0},
                             .format = NVFP4_WEIGHTS,
                             .heads = {6, 2, 32},
                             .outputs = 16,
                             .long_batch = true});
    check((conformance_case){"attention and W4A16",
                             build_attention,
                             {0x1p-8, 0},
                             .activations = INGOT_ACTIVATIONS_A16,
                             .format = NVFP4_WEIGHTS,
                             .heads = {4, 2, 64},
                             .outputs = 16,
                             .long_batch = true});
}

/* ---- Launches ---- */

/* RoPE has a group for each 16 tokens, and CUDA's y ends at 65535. A quarter turn is exact. */
static void a_grid_may_be_taller_than_cudas(void **state) {
    (void)state;
    const ingot_dim tokens = 16 * 65540;
    rig *r = rig_open((rig_options){.backend = "cuda"});
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(tokens, 1, 2));
    ingot_tensor *angles = rig_given(r, "angles", INGOT_TYPE_F32, INGOT_SHAPE(tokens, 2, 1));
    rig_output(r, ingot_rope(x, angles, false), "y");
    float *pairs = rig_bind(r, "x", INGOT_SHAPE(tokens, 1, 2), NULL);
    float *turns = rig_bind(r, "angles", INGOT_SHAPE(tokens, 2, 1), NULL);
    for (ingot_dim token = 0; token < tokens; token++) {
        pairs[2 * token] = (float)token;
        turns[2 * token + 1] = 1;
    }
    assert_ok(rig_execute(r));
    const float *turned = rig_data(r, "y");
    for (ingot_dim token = 0; token < tokens; token++) {
        assert_true(turned[2 * token] == 0 && turned[2 * token + 1] == (float)token);
    }
    rig_close(r);
}

static size_t replays_of(const rig *r) {
    ingot_gpu_report report = {.struct_size = sizeof report};
    assert_ok(ingot_gpu_get_report(r->context, &report));
    return report.replays;
}

static void expect_close(rig *found, rig *expected) {
    const ingot_binding *wanted = rig_binding(expected, "y");
    rig_expect_floats(found, "y", wanted->data, wanted->bytes / sizeof(float), 0x1p-9);
}

/* Token by token, over several pages of which each split takes some. The rig binds new memory each
 * time, and a batch comes between. */
static void decoding_replays_one_graph(void **state) {
    (void)state;
    const conformance_case test = {.heads = {2, 1, 64}, .variant = true};
    const size_t token_counts[] = {250, 1, 1, 1, 1, 5, 1, 1};
    const size_t replays[] = {0, 0, 1, 2, 3, 3, 4, 5};
    rig *gpu = rig_open((rig_options){.backend = "cuda"});
    rig *cpu = rig_open((rig_options){0});
    build_attention(gpu, &test);
    build_attention(cpu, &test);
    for (size_t i = 0, first = 0; i < INGOT_COUNT(token_counts); first += token_counts[i++]) {
        rig_run_tokens(gpu, first, token_counts[i]);
        rig_run_tokens(cpu, first, token_counts[i]);
        expect_close(gpu, cpu);
        assert_int_equal(replays_of(gpu), replays[i]);
    }
    int32_t *sequences = rig_data(gpu, "sequences");
    sequences[0] = CACHE_SEQUENCES;
    assert_fails(rig_execute(gpu), INGOT_BAD_ARGUMENT, "sequence");
    rig_close(gpu);
    rig_close(cpu);
}

/* An unwritten slot holds NaN. */
static size_t count_cached(rig *r) {
    const ingot_binding *keys = rig_binding(r, "keys");
    size_t count = 0;
    for (size_t i = 0; i < keys->bytes / sizeof(uint16_t); i++) {
        count += !isnan(ingot_f16_to_f32(((const uint16_t *)keys->data)[i]));
    }
    return count;
}

/* Tuning may give the ordinary kernels tiles of more tokens than a warp has lanes. */
static void a_tall_tile_writes_all_its_tokens_to_the_cache(void **state) {
    (void)state;
    const conformance_case test = {
        .format = F32_WEIGHTS, .other_format = F32_WEIGHTS, .width = 32, .heads = {1, 1, 16}};
    const size_t tokens = 70;
    rig *r = rig_open((rig_options){.backend = "cuda"});
    ingot_gpu_context *context = r->context->own;
    const ingot_gpu_tiling *tall =
        ingot_gpu_tiling_at(context->backend->device, INGOT_GPU_PREFILL, 3);
    assert_true(ingot_gpu_tile_rows(tall) > 32);
    context->shelves->tuned[INGOT_GPU_PREFILL] = *tall;
    build_cached_heads(r, &test);
    rig_run_tokens(r, 0, tokens);
    assert_int_equal(count_cached(r), tokens * test.heads.size);
    rig_close(r);
}

static void the_steps_after_the_hosts_last_are_replayed(void **state) {
    (void)state;
    rig_log log;
    ingot_logger logger = rig_logger(&log, INGOT_LOG_WARNING);
    rig *r = rig_open((rig_options){"cuda", .logger = &logger});
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(1), (float[]){0});
    rig_output(r, ingot_add(ingot_mul(ingot_sqrt(ingot_add(x, x)), x), x), "y");
    for (size_t root = 0; root < 8; root += 2) {
        const float value = (float)(root * root) / 2;
        rig_bind(r, "x", INGOT_SHAPE(1), &value);
        assert_ok(rig_execute(r));
        rig_expect(r, "y", 0, (float)(root + 1) * value);
    }
    assert_int_equal(replays_of(r), 3);
    rig_close(r);
}

static void each_generation_passes_its_check(void **state) {
    (void)state;
    rig_options options = {0};
    for (size_t i = 0; generation_at(i, &options); i++) {
        rig *r = rig_open(options);
        assert_ok(ingot_gpu_check(r->backend));
        rig_close(r);
    }
    rig *r = rig_open((rig_options){0});
    assert_fails(ingot_gpu_check(r->backend), INGOT_BAD_ARGUMENT, "'cpu'");
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_in_both_kernels),
        cmocka_unit_test(more_tiles_than_multiprocessors),
        cmocka_unit_test(a_deep_matrix),
        cmocka_unit_test(a_glu_quantizes_as_it_writes),
        cmocka_unit_test(a_glu_writes_bf16),
        cmocka_unit_test(projections_share_a_launch_and_write_the_cache),
        cmocka_unit_test(a_wide_norm_writes_each_form),
        cmocka_unit_test(attention_over_any_head_size),
        cmocka_unit_test(attention_feeds_a_matmul),
        cmocka_unit_test(a_grid_may_be_taller_than_cudas),
        cmocka_unit_test(decoding_replays_one_graph),
        cmocka_unit_test(a_tall_tile_writes_all_its_tokens_to_the_cache),
        cmocka_unit_test(the_steps_after_the_hosts_last_are_replayed),
        cmocka_unit_test(each_generation_passes_its_check),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
