/* Adding tensors and nodes to a graph, and how it reports mistakes. */
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include <math.h>
#include <string.h>

static const float four_floats[] = {1, 2, 3, 4};

static ingot_constant_desc small_constant(void) {
    return (ingot_constant_desc){
        .struct_size = sizeof(ingot_constant_desc),
        .name = "c",
        .shape = INGOT_SHAPE(2, 2),
        .data = four_floats,
        .bytes = sizeof four_floats,
    };
}

static void the_first_failure_sticks(rig *r) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(3));
    ingot_tensor *y = rig_input(r, "y", INGOT_SHAPE(4));
    ingot_constant_desc constant = small_constant();
    assert_ok(ingot_graph_status(r->graph));
    assert_null(ingot_add(x, y));

    assert_null(ingot_silu(x));
    assert_null(ingot_linear(x, NULL));
    assert_null(ingot_graph_input(r->graph, "z", INGOT_TYPE_F32, INGOT_SHAPE(1)));
    assert_null(ingot_graph_constant(r->graph, &constant));
    assert_null(ingot_graph_output(x, "out"));
    assert_int_equal(ingot_graph_symbol(r->graph, "n", 0), 0);
    assert_int_equal(ingot_dim_add(r->graph, 1, 2), 0);

    ingot_error_set("another failure");
    assert_fails(ingot_graph_status(r->graph), INGOT_BAD_ARGUMENT, "node 'add_0'");
    assert_fails(ingot_graph_execute(r->graph, NULL, 0), INGOT_BAD_ARGUMENT, "node 'add_0'");
    rig_expect_refusal(r, NULL, INGOT_BAD_ARGUMENT, "node 'add_0'");
}

static void a_finalized_graph_refuses_changes_and_still_runs(rig *r) {
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(4));
    rig_output(r, ingot_add(x, x), "y");
    assert_null(ingot_graph_node(r->graph, 0));
    assert_fails(ingot_graph_execute(r->graph, NULL, 0), INGOT_BAD_ARGUMENT, "not finalized");
    rig_finalize(r);

    assert_null(ingot_silu(x));
    assert_null(ingot_graph_output(x, "z"));
    assert_int_equal(ingot_graph_symbol(r->graph, "n", 0), 0);
    assert_fails(ingot_graph_finalize(r->graph), INGOT_BAD_ARGUMENT, "already finalized");
    rig_bind(r, "x", INGOT_SHAPE(4), four_floats);
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 2, 4, 6, 8);
}

static void tensors_can_be_found_and_described(rig *r) {
    ingot_tensor *indices = rig_indices(r, "indices", INGOT_SHAPE(rig_tokens(r)), 2);
    ingot_tensor *table = rig_constant(r, "table", INGOT_SHAPE(2, 2), four_floats);
    ingot_tensor *rows = ingot_graph_output(ingot_gather(table, indices), "rows");
    assert_ptr_equal(ingot_graph_find_tensor(r->graph, "indices"), indices);
    assert_ptr_equal(ingot_graph_find_tensor(r->graph, "rows"), rows);
    assert_null(ingot_graph_find_tensor(r->graph, "table"));
    assert_null(ingot_graph_find_tensor(r->graph, NULL));
    assert_string_equal(ingot_tensor_name(rows), "rows");
    assert_int_equal(ingot_tensor_type(indices), INGOT_TYPE_I32);
    assert_int_equal(ingot_tensor_shape(rows).rank, 2);
    assert_int_equal(ingot_tensor_shape(rows).dims[0], rig_tokens(r));

    assert_string_equal(ingot_tensor_name(NULL), "");
    assert_int_equal(ingot_tensor_type(NULL), INGOT_TYPE_F32);
    assert_int_equal(ingot_tensor_shape(NULL).rank, 0);
}

static void refuse_input(rig *r, ingot_type type, ingot_shape shape, ingot_status status,
                         const char *fragment) {
    rig_expect_refusal(r, ingot_graph_input(r->graph, "x", type, shape), status, fragment);
}

static void bad_declarations_are_refused(rig *r) {
    const ingot_dim large = 1 << 24;
    refuse_input(r, INGOT_TYPE_Q8_0, INGOT_SHAPE(32), INGOT_UNSUPPORTED, "'x': expected a type");
    refuse_input(r, (ingot_type)99, INGOT_SHAPE(1), INGOT_UNSUPPORTED, "'x': expected a type");
    refuse_input(r, INGOT_TYPE_F32, INGOT_SHAPE(2, -1), INGOT_BAD_ARGUMENT,
                 "'x': the shape [2, -1] has a negative size");
    refuse_input(r, INGOT_TYPE_F32, INGOT_SHAPE(large, large), INGOT_LIMIT, "'x': a size reaches");
    refuse_input(r, INGOT_TYPE_F32, (ingot_shape){.rank = 9}, INGOT_LIMIT, "'x': rank 9");
    rig_expect_refusal(r, ingot_graph_state(r->graph, "s", INGOT_TYPE_Q4_0, INGOT_SHAPE(32)),
                       INGOT_UNSUPPORTED, "'s': expected the type f32, f16, q8_0 or i32");
    rig_expect_refusal(r, ingot_graph_input(r->graph, NULL, INGOT_TYPE_F32, INGOT_SHAPE(1)),
                       INGOT_BAD_ARGUMENT, "needs a name");
    rig_expect_refusal(r, ingot_graph_output(rig_input(r, "x", INGOT_SHAPE(1)), "x"),
                       INGOT_BAD_ARGUMENT, "a name of its own; found 'x'");
}

static void a_symbol_must_be_a_dimension_by_itself(rig *r) {
    ingot_dim doubled = ingot_dim_mul(r->graph, rig_tokens(r), 2);
    rig_output(r, rig_input(r, "x", INGOT_SHAPE(doubled)), "y");
    rig_expect_refusal(r, NULL, INGOT_BAD_ARGUMENT, "the symbol 'tokens' is no dimension");
}

static void refuse_constant(rig *r, ingot_constant_desc *desc, ingot_status status,
                            const char *fragment) {
    rig_expect_refusal(r, ingot_graph_constant(r->graph, desc), status, fragment);
    *desc = small_constant();
}

static void bad_constants_are_refused(rig *r) {
    ingot_constant_desc desc = small_constant();
    desc.bytes = 12;
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "'c': f32 [2, 2] takes 16 bytes, found 12");
    desc.data = NULL;
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "takes 16 bytes, found 0");
    desc.type = (ingot_type)99;
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "'c': 99 is no ingot_type");
    desc.type = INGOT_TYPE_NVFP4;
    desc.shape = INGOT_SHAPE(2, 32);
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "not whole nvfp4 blocks of 64");
    desc.shape.dims[0] = rig_tokens(r);
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "plain numbers, found [tokens, 2]");
    desc.storage = (ingot_storage)3;
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "'c': 3 is no ingot_storage");
}

static void bad_encodings_are_refused(rig *r) {
    const ingot_encoding unsupported[] = {
        {INGOT_PER_TENSOR, .scales = NULL},
        {INGOT_PER_AXIS, .axis = 1, .scales = four_floats},
        {INGOT_PER_BLOCK, .block_size = 2, .scales = four_floats},
    };
    ingot_constant_desc desc = small_constant();
    for (size_t i = 0; i < INGOT_COUNT(unsupported); i++) {
        desc.encoding = unsupported[i];
        refuse_constant(r, &desc, INGOT_UNSUPPORTED, "'c': expected a real type with one scale");
    }
    desc.type = INGOT_TYPE_I32;
    desc.encoding = (ingot_encoding){INGOT_PER_TENSOR, .scales = four_floats};
    refuse_constant(r, &desc, INGOT_UNSUPPORTED, "'c': expected a real type with one scale");
    desc.encoding = (ingot_encoding){INGOT_PER_AXIS, .scales = (float[]){1, INFINITY}};
    refuse_constant(r, &desc, INGOT_BAD_ARGUMENT, "'c': a scale is inf");
}

static void data_and_scales_are_copied(rig *r) {
    float values[] = {1, 2, 3, 4};
    float scales[] = {10, 100};
    ingot_constant_desc desc = small_constant();
    desc.data = values;
    desc.encoding = (ingot_encoding){INGOT_PER_AXIS, .scales = scales};
    rig_output(r, ingot_graph_constant(r->graph, &desc), "y");
    memset(values, 0, sizeof values);
    memset(scales, 0, sizeof scales);
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 10, 20, 300, 400);
}

static void structs_of_other_releases_are_understood(rig *r) {
    struct {
        ingot_constant_desc desc;
        int64_t added_field;
    } later = {small_constant(), 0};
    later.desc.struct_size = sizeof later;
    rig_output(r, ingot_graph_constant(r->graph, &later.desc), "later");

    ingot_constant_desc earlier = small_constant();
    earlier.struct_size = offsetof(ingot_constant_desc, encoding);
    earlier.encoding = (ingot_encoding){INGOT_PER_TENSOR, .scales = &(float){7}};
    rig_output(r, ingot_graph_constant(r->graph, &earlier), "earlier");
    assert_ok(rig_execute(r));
    rig_expect(r, "later", 0, 1, 2, 3, 4);
    rig_expect(r, "earlier", 0, 1, 2, 3, 4);

    rig_restart(r);
    later.added_field = 1;
    refuse_constant(r, &later.desc, INGOT_UNSUPPORTED, "a field of a later release");
    earlier.struct_size = 0;
    refuse_constant(r, &earlier, INGOT_BAD_ARGUMENT, "sizeof(ingot_constant_desc)");
    rig_expect_refusal(r, ingot_graph_constant(r->graph, NULL), INGOT_BAD_ARGUMENT, "struct_size");
}

/* A reshape of [2, 2] to [4], for a test to spoil. */
typedef struct reshape_node {
    ingot_node_desc desc;
    ingot_tensor *input;
    ingot_attribute attributes[2];
    ingot_shape shape;
} reshape_node;

static void describe_reshape(rig *r, reshape_node *node) {
    *node = (reshape_node){
        .desc = {sizeof node->desc, "reshape", "flat", &node->input, 1, node->attributes, 1},
        .input = rig_constant(r, "c", INGOT_SHAPE(2, 2), four_floats),
        .attributes = {{"shape", INGOT_ATTRIBUTE_SHAPE, {.shape = &node->shape}}},
        .shape = INGOT_SHAPE(4),
    };
}

static void a_node_can_be_added_by_its_description(rig *r) {
    reshape_node node;
    ingot_tensor *output;
    describe_reshape(r, &node);
    assert_ok(ingot_graph_add_node(r->graph, &node.desc, &output, 1));
    memset(&node, 0, sizeof node); /* the graph has a copy */
    rig_output(r, output, "y");
    assert_ok(rig_execute(r));
    assert_int_equal(ingot_tensor_shape(output).rank, 1);
    assert_string_equal(ingot_graph_node(r->graph, 0)->name, "flat");
    rig_expect(r, "y", 0, 1, 2, 3, 4);
}

static void refuse_node(rig *r, reshape_node *node, ingot_status status, const char *fragment) {
    ingot_tensor *output;
    assert_fails(ingot_graph_add_node(r->graph, &node->desc, &output, 1), status, fragment);
    rig_expect_refusal(r, output, status, fragment);
    describe_reshape(r, node);
}

static void bad_ops_and_inputs_are_refused(rig *r) {
    reshape_node node;
    describe_reshape(r, &node);
    node.desc.op = "fold";
    refuse_node(r, &node, INGOT_UNSUPPORTED, "there is no op 'fold'");
    node.desc.op = "gated_linear"; /* only a pass makes it */
    refuse_node(r, &node, INGOT_UNSUPPORTED, "there is no op 'gated_linear'");
    node.desc.op = "cache_write";
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': it has 2 outputs, not 1");
    node.desc.input_count = 0;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': expected 1 inputs, found 0");
    node.desc.inputs = NULL;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': expected 1 inputs, found 0");
    node.input = NULL;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': input 0 is no tensor of this graph");

    ingot_graph *other;
    assert_ok(ingot_graph_create(r->context, "other", NULL, &other));
    node.input = ingot_graph_input(other, "x", INGOT_TYPE_F32, INGOT_SHAPE(4));
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': input 0 is no tensor of this graph");
}

static void bad_attributes_are_refused(rig *r) {
    const char *missing = "node 'flat': the shape attribute 'shape' is missing";
    reshape_node node;
    describe_reshape(r, &node);
    node.attributes[0].name = "form";
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, missing);
    node.attributes[0].kind = INGOT_ATTRIBUTE_INTEGER;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, missing);
    node.attributes[0].value.shape = NULL;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, missing);
    node.desc.attributes = NULL;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, missing);
    node.desc.attribute_count = 2;
    refuse_node(r, &node, INGOT_BAD_ARGUMENT, "node 'flat': expected 1 attributes, found 2");
}

static void nodes_are_named_after_their_scope(rig *r) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(4));
    ingot_graph_set_scope(r->graph, "layer.3");
    assert_string_equal(ingot_tensor_name(ingot_silu(x)), "layer.3/silu_0");
    ingot_graph_set_scope(r->graph, NULL);
    assert_string_equal(ingot_tensor_name(ingot_silu(x)), "silu_1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(the_first_failure_sticks),
        rig_test(a_finalized_graph_refuses_changes_and_still_runs),
        rig_test(tensors_can_be_found_and_described),
        rig_test(bad_declarations_are_refused),
        every_target_test(a_symbol_must_be_a_dimension_by_itself),
        rig_test(bad_constants_are_refused),
        rig_test(bad_encodings_are_refused),
        every_target_test(data_and_scales_are_copied),
        rig_test(structs_of_other_releases_are_understood),
        rig_test(a_node_can_be_added_by_its_description),
        rig_test(bad_ops_and_inputs_are_refused),
        rig_test(bad_attributes_are_refused),
        rig_test(nodes_are_named_after_their_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
