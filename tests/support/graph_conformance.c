#include "support/graph_conformance.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_TARGETS = 24
};

tolerance after_roundings(size_t count) {
    return (tolerance){.usual = 4 * sqrt((double)count) * 0x1p-24};
}

tolerance quantized_after_roundings(size_t count) {
    double usual = after_roundings(count).usual;
    return (tolerance){usual, usual + 1.0 / 127};
}

tolerance nvfp4_after_roundings(size_t count) {
    double usual = after_roundings(count).usual;
    return (tolerance){usual, usual + 1.0 / 3};
}

static double element(const ingot_binding *binding, ingot_type type, size_t index) {
    if (type == INGOT_TYPE_I32) {
        return ((const int32_t *)binding->data)[index];
    }
    float value = NAN;
    ingot_decode(type, binding->data, index, 1, &value);
    return value;
}

static void compare(const ingot_binding *expected, const ingot_binding *found, tolerance allowed,
                    bool is_output, const char *where) {
    const char *name = ingot_tensor_name(expected->tensor);
    ingot_type type = ingot_tensor_type(expected->tensor);
    size_t count = expected->bytes / ingot_type_lookup(type)->block_bytes;
    assert_int_equal(found->bytes, expected->bytes);
    if (!is_output && memcmp(found->data, expected->data, expected->bytes) == 0) {
        return;
    }
    require(!ingot_type_is_blocked(type), "%s: the codes in %s differ", where, name);
    double peak = 0;
    for (size_t i = 0; i < count; i++) {
        peak = fmax(peak, fabs(element(expected, type, i)));
    }
    require(isfinite(peak), "%s: the reference's %s is infinite", where, name);
    size_t rare_left = (count + 99) / 100;
    for (size_t i = 0; i < count; i++) {
        double wanted = element(expected, type, i);
        double got = element(found, type, i);
        double error = fabs(got - wanted);
        bool unwritten_slot = !is_output && isnan(wanted) && isnan(got);
        if (unwritten_slot || error <= allowed.usual * peak) {
            continue;
        }
        require(rare_left > 0 && error <= allowed.rare * peak,
                "%s: %s[%zu] is %.9g, expected %.9g within %.3g", where, name, i, got, wanted,
                allowed.usual * peak);
        rare_left--;
    }
}

static bool has_halves(ingot_precision precision) {
    return precision == INGOT_PRECISION_FP16 || precision == INGOT_PRECISION_HYBRID;
}

uint32_t cores_of(const rig *target) {
    const ingot_gpu_info *gpu = ingot_gpu_get_info(target->backend);
    return gpu ? gpu->tensor_cores : 0;
}

static uint32_t cores_that_round(const rig *target) {
    return target->options.precision == INGOT_PRECISION_FP32 ? 0 : cores_of(target);
}

/* With half tensors, each node but the last rounds to 11 bits, and with half sums so does each of a
 * span's 32 steps. So do attention's queries and weights on tensor cores. Ties of a later
 * quantizing are then no longer rare. */
static tolerance tolerance_on(const rig *target, const conformance_case *test) {
    tolerance in_floats = test->tolerance;
    if (cores_that_round(target)) {
        in_floats.usual = fmax(in_floats.usual, test->on_cores);
    }
    const bool has_fp8 =
        test->format.type == INGOT_TYPE_FP8_128 || test->other_format.type == INGOT_TYPE_FP8_128;
    if (has_fp8 && (cores_that_round(target) & INGOT_CORES_FP8) && !cuda_is_emulated()) {
        in_floats.usual = fmax(in_floats.usual, 0x1p-11); /* Ada's keep 13 bits of each sum */
    }
    if (test->activations == INGOT_ACTIVATIONS_A4 && (cores_of(target) & INGOT_CORES_NVFP4)) {
        /* They leave the global scale for last, which moves a rounding. */
        in_floats.usual = fmax(in_floats.usual, after_roundings(2).usual);
    }
    ingot_precision precision = target->options.precision;
    size_t roundings = 0;
    const ingot_node_info *node;
    for (size_t i = 0; (node = ingot_graph_node(target->graph, i)); i++) {
        roundings += i > 0 && has_halves(precision);
        roundings += cores_that_round(target) && strcmp(node->op, "attention") == 0 ? 2 : 0;
    }
    if (roundings == 0) {
        return in_floats;
    }
    double halves =
        4 * sqrt((double)roundings + (precision == INGOT_PRECISION_FP16 ? 32 : 0)) * 0x1p-11;
    return (tolerance){.usual = fmax(in_floats.usual, in_floats.rare) + halves};
}

/* Inputs are compared too, since a backend must leave them alone. */
static void compare_rigs(const conformance_case *test, size_t tokens, const rig *reference,
                         const rig *target) {
    char where[256];
    snprintf(where, sizeof where, "%s (%s, granularity %d, width %d, head size %d), %zu tokens, %s",
             test->name, ingot_type_name(test->format.type), test->format.granularity,
             (int)test->width, (int)test->heads.size, tokens, target->label);
    for (size_t i = 0; i < reference->binding_count; i++) {
        compare(&reference->bindings[i], &target->bindings[i], tolerance_on(target, test),
                reference->roles[i] == RIG_OUTPUT, where);
    }
}

static rig *build(const conformance_case *test, rig_options options) {
    rig *r = rig_open(options);
    test->build(r, test);
    return r;
}

typedef struct rig_set {
    rig *rigs[MAX_TARGETS];
    size_t count;
} rig_set;

static rig *add_rig(rig_set *set, const conformance_case *test, rig_options options) {
    require(set->count < MAX_TARGETS, "too many targets");
    return set->rigs[set->count++] = build(test, options);
}

/* One that rounds the matmuls' inputs as the target does. */
static const rig *find_reference(rig_set *references, const conformance_case *test,
                                 const rig *target) {
    const uint32_t cores = cores_that_round(target);
    for (size_t i = 0; i < references->count; i++) {
        if (references->rigs[i]->options.rounds_for == cores) {
            return references->rigs[i];
        }
    }
    return add_rig(references, test,
                   (rig_options){"reference", .activations = test->activations, .unfused = true,
                                 .cache = test->cache, .rounds_for = cores});
}

static void run_all(const rig_set *set, size_t first_token, size_t tokens) {
    for (size_t i = 0; i < set->count; i++) {
        rig_run_tokens(set->rigs[i], first_token, tokens);
    }
}

static void close_all(rig_set *set) {
    while (set->count > 0) {
        rig_close(set->rigs[--set->count]);
    }
}

void check_conformance_on(const conformance_case *test, target_lister list) {
    static const size_t token_counts[] = {1, 3, 257, 5, 8, 9};
    rig_options options = {.activations = test->activations,
                           .unfused = test->unfused,
                           .cache = test->cache,
                           .shares_context = true};
    rig_set references = {0};
    rig_set targets = {0};
    for (size_t index = 0; list(index, &options); index++) {
        if (!test->cancels || !has_halves(options.precision)) {
            find_reference(&references, test, add_rig(&targets, test, options));
        }
    }

    size_t first_token = 0;
    for (size_t i = 0; i < INGOT_COUNT(token_counts); i++) {
        size_t tokens = token_counts[i];
        if (tokens == 257 && !test->long_batch) {
            continue;
        }
        run_all(&references, first_token, tokens);
        run_all(&targets, first_token, tokens);
        for (size_t k = 0; k < targets.count; k++) {
            compare_rigs(test, tokens, find_reference(&references, test, targets.rigs[k]),
                         targets.rigs[k]);
        }
        first_token += tokens;
    }
    close_all(&targets);
    close_all(&references);
}

void check_conformance(const conformance_case *test) {
    check_conformance_on(test, target_at);
}
