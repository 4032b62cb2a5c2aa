#include "support/graph_conformance.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_TARGETS = 16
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

/* With half tensors, each node but the last rounds to 11 bits, and with half sums so does each of a
 * span's 32 steps. Ties of a later quantizing are then no longer rare. */
static tolerance tolerance_on(const rig *target, tolerance in_floats) {
    size_t stored = 0;
    while (ingot_graph_node(target->graph, stored + 1)) {
        stored++;
    }
    ingot_precision precision = target->options.precision;
    if (stored == 0 || !has_halves(precision)) {
        return in_floats;
    }
    double halves =
        4 * sqrt((double)stored + (precision == INGOT_PRECISION_FP16 ? 32 : 0)) * 0x1p-11;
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
        compare(&reference->bindings[i], &target->bindings[i],
                tolerance_on(target, test->tolerance), reference->roles[i] == RIG_OUTPUT, where);
    }
}

static rig *build(const conformance_case *test, rig_options options) {
    rig *r = rig_open(options);
    test->build(r, test);
    return r;
}

void check_conformance(const conformance_case *test) {
    static const size_t token_counts[] = {1, 3, 257, 5, 8, 9};
    rig_options options = {"reference", .activations = test->activations, .unfused = true,
                           .cache = test->cache, .shares_context = true};
    rig *reference = build(test, options);
    rig *targets[MAX_TARGETS];
    size_t target_count = 0;
    options.unfused = test->unfused;
    for (size_t index = 0; target_at(index, &options); index++) {
        require(target_count < MAX_TARGETS, "too many targets");
        if (!test->cancels || !has_halves(options.precision)) {
            targets[target_count++] = build(test, options);
        }
    }

    size_t first_token = 0;
    for (size_t i = 0; i < INGOT_COUNT(token_counts); i++) {
        size_t tokens = token_counts[i];
        if (tokens == 257 && !test->long_batch) {
            continue;
        }
        rig_run_tokens(reference, first_token, tokens);
        for (size_t target = 0; target < target_count; target++) {
            rig_run_tokens(targets[target], first_token, tokens);
            compare_rigs(test, tokens, reference, targets[target]);
        }
        first_token += tokens;
    }

    while (target_count > 0) {
        rig_close(targets[--target_count]);
    }
    rig_close(reference);
}
