#include "support/graph_fusion.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void expect_ops(rig *r, const char *expected) {
    char found[256] = "";
    rig_finalize(r);
    for (size_t i = 0; ingot_graph_node(r->graph, i); i++) {
        size_t length = strlen(found);
        snprintf(found + length, sizeof found - length, "%s%s", i > 0 ? " " : "",
                 ingot_graph_node(r->graph, i)->op);
    }
    assert_string_equal(found, expected);
}

static void expect_no_op(const rig *r, const char *op) {
    for (size_t i = 0; ingot_graph_node(r->graph, i); i++) {
        assert_string_not_equal(ingot_graph_node(r->graph, i)->op, op);
    }
}

/* A tile cannot follow a page table, so on the array the write stays a node. */
static void expect_cache_write_apart(rig *r, const char *ops) {
    const char *fused = strstr(ops, "projections attention");
    char apart[256];
    if (fused) {
        snprintf(apart, sizeof apart, "%.*sprojections cache_write%s", (int)(fused - ops), ops,
                 strchr(fused, ' '));
    }
    expect_ops(r, fused ? apart : ops);
}

/* Outputs start as NaN, so two that nothing wrote would agree. */
static bool is_finite(const ingot_binding *output) {
    if (ingot_tensor_type(output->tensor) != INGOT_TYPE_F32) {
        return true;
    }
    bool finite = true;
    for (size_t i = 0; i < output->bytes / sizeof(float); i++) {
        finite &= isfinite(((const float *)output->data)[i]) != 0;
    }
    return finite;
}

static void compare(const conformance_case *test, size_t tokens, const rig *fused,
                    const rig *unfused) {
    const bool may_differ =
        cores_of(fused) && !cuda_is_emulated(); /* nvcc contracts across stages */
    for (size_t i = 0; i < fused->binding_count; i++) {
        const ingot_binding *found = &fused->bindings[i];
        const ingot_binding *expected = &unfused->bindings[i];
        const char *name = ingot_tensor_name(found->tensor);
        assert_int_equal(found->bytes, expected->bytes);
        require(may_differ || memcmp(found->data, expected->data, found->bytes) == 0,
                "%s, %zu tokens, %s: fusion changes '%s'", test->name, tokens, fused->label, name);
        require(fused->roles[i] != RIG_OUTPUT || is_finite(found),
                "%s, %zu tokens, %s: '%s' is not finite", test->name, tokens, fused->label, name);
    }
}

void expect_same_bits_unfused(rig *fused, const conformance_case *test) {
    const size_t token_counts[] = {1, 0, 3, test->long_batch ? 257 : 21};
    rig_options options = fused->options;
    options.unfused = true;
    options.extra_threads = 0;
    rig *unfused = rig_open(options);
    test->build(fused, test);
    test->build(unfused, test);

    size_t first_token = 0;
    for (size_t i = 0; i < INGOT_COUNT(token_counts); i++) {
        rig_run_tokens(fused, first_token, token_counts[i]);
        rig_run_tokens(unfused, first_token, token_counts[i]);
        compare(test, token_counts[i], fused, unfused);
        first_token += token_counts[i];
    }
    rig_close(unfused);
}

void check_fusion(const conformance_case *test, const char *ops) {
    rig_options options = {.activations = test->activations, .cache = test->cache};
    for (size_t index = 0; target_at(index, &options); index++) {
        rig *fused = rig_open(options);
        expect_same_bits_unfused(fused, test);
        if (test->mixes_types && cores_of(fused)) {
            expect_no_op(fused, "gated_linear");
        } else if (options.on_array) {
            expect_cache_write_apart(fused, ops);
        } else {
            expect_ops(fused, ops);
        }
        rig_close(fused);
    }
}
