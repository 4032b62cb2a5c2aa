/* If, Loop and Scan. */
#include "formats/onnx/terms.h"

#include <string.h>

static const char *const branch_names[] = {"then_branch", "else_branch"};

static bool record(onnx_call *c, ingot_status status) {
    return ingot_graph_record(c->graph, status) == INGOT_OK;
}

/* NULL, after a refusal, unless it has this many inputs and outputs. */
static const onnx_graph *subgraph_of(onnx_call *c, const char *name, size_t inputs,
                                     size_t outputs) {
    const onnx_attribute *attribute = onnx_attribute_of(c, name);
    const onnx_graph *graph = attribute ? attribute->graph : NULL;
    if (!graph || graph->input_count != inputs || graph->output_count != outputs) {
        onnx_refuse(c, "%s must be a graph with %zu inputs and %zu outputs", name, inputs, outputs);
        return NULL;
    }
    return graph;
}

/* Builds in `body`, or for NULL in the node's own graph. */
static ingot_status translate_subgraph(onnx_call *c, onnx_body *body, const onnx_graph *graph,
                                       const onnx_value *inputs, onnx_value *outputs) {
    onnx_scope scope = onnx_inner_scope(c, body);
    ingot_status status = ingot_graph_status(scope.graph);
    for (size_t i = 0; inputs && i < graph->input_count && status == INGOT_OK; i++) {
        status = onnx_define(&scope, graph->inputs[i].name, inputs[i]);
    }
    status = status == INGOT_OK ? onnx_translate_graph(&scope, graph, outputs) : status;
    onnx_scope_free(&scope);
    return status;
}

static ingot_tensor *keep_outputs(onnx_call *c, ingot_tensor *const *tensors,
                                  const onnx_value *inner) {
    for (size_t i = 0; i < c->output_count; i++) {
        c->outputs[i] = (onnx_value){tensors[i], .half = inner[i].half};
    }
    return c->outputs[0].tensor;
}

static ingot_tensor *take_branch(onnx_call *c, const onnx_graph *graph) {
    return record(c, translate_subgraph(c, NULL, graph, NULL, c->outputs)) ? c->outputs[0].tensor
                                                                           : NULL;
}

/* A branch need fit the shapes only when it is taken. So the one that has just failed becomes a
 * demand on the condition, and the other runs in the node's place. */
static ingot_tensor *avoid_branch(onnx_call *c, size_t side, const onnx_graph *other) {
    const char *demand = ingot_arena_format(&c->scope->importer->arena,
                                            "its %s cannot run (%s), so its condition must be %zu",
                                            branch_names[side], ingot_last_error(), side);
    if (!record(c, demand ? INGOT_OK : ingot_fail_memory())) {
        return NULL;
    }
    onnx_demand(c, onnx_size_of(c, input(c, 0)), (ingot_dim)side, demand);
    return take_branch(c, other);
}

static ingot_tensor *branch(onnx_call *c) {
    const onnx_graph *graphs[] = {subgraph_of(c, branch_names[0], 0, c->output_count),
                                  subgraph_of(c, branch_names[1], 0, c->output_count)};
    double fixed;
    c->half = INGOT_TYPE_F32;
    if (!graphs[0] || !graphs[1]) {
        return NULL;
    }
    if (ingot_is_scalar(input(c, 0), &fixed)) {
        return take_branch(c, graphs[fixed == 0]);
    }
    ingot_tensor **operands =
        onnx_allocate(c, c->output_count + 1 + 2 * INGOT_MAX_OPERANDS, sizeof *operands);
    ingot_graph *branches[2];
    if (!operands) {
        return NULL;
    }
    ingot_tensor **inputs = operands + c->output_count;
    size_t count = 0;
    inputs[count++] = input(c, 0);
    for (size_t side = 0; side < 2; side++) {
        onnx_body *body = onnx_begin_body(c, branch_names[side]);
        if (!body) {
            return NULL;
        }
        ingot_status status = translate_subgraph(c, body, graphs[side], NULL, c->outputs);
        if (status == INGOT_BAD_ARGUMENT || status == INGOT_UNSUPPORTED) {
            return avoid_branch(c, side, graphs[1 - side]);
        }
        if (!record(c, status)) {
            return NULL;
        }
        for (size_t i = 0; i < c->output_count; i++) {
            onnx_body_output(body, c->outputs[i].tensor);
        }
        memcpy(inputs + count, body->captured, body->captured_count * sizeof *inputs);
        count += body->captured_count;
        branches[side] = body->graph;
    }
    ingot_if(branches[0], branches[1], inputs, count, operands, c->output_count);
    return keep_outputs(c, operands, c->outputs);
}

onnx_body *onnx_begin_loop(onnx_call *c, ingot_tensor **iteration, ingot_tensor **condition) {
    onnx_body *body = onnx_begin_body(c, "body");
    if (body) {
        *iteration = ingot_graph_input(body->graph, "iteration", INGOT_TYPE_I64, (ingot_shape){0});
        *condition = ingot_graph_input(body->graph, "condition", INGOT_TYPE_BOOL, (ingot_shape){0});
    }
    return body;
}

void onnx_end_loop(onnx_call *c, onnx_body *body, ingot_tensor *const *leading, size_t carried,
                   ingot_tensor **outputs, size_t output_count) {
    size_t count = 2 + carried + body->captured_count;
    ingot_tensor **inputs = onnx_allocate(c, count, sizeof *inputs);
    for (size_t i = 0; inputs && i < count; i++) {
        inputs[i] = i < 2             ? onnx_reshape(leading[i], (ingot_shape){0})
                    : i < 2 + carried ? leading[i]
                                      : body->captured[i - 2 - carried];
    }
    if (inputs && record(c, ingot_graph_status(body->graph))) {
        ingot_loop(body->graph, carried, inputs, count, outputs, output_count);
    }
}

/* A Loop or a Scan. `inner` and `results` are the body's inputs and outputs as a Loop has them. */
typedef struct looping {
    const onnx_graph *graph;
    bool is_scan;
    size_t carried;
    ingot_tensor **leading; /* the limit, the condition and the carried values */
    ingot_tensor **scanned; /* with their steps along the first axis */
    size_t scanned_count;
    onnx_value *inner;
    onnx_value *results;
} looping;

static onnx_body *build_body(onnx_call *c, const looping *self, bool may_vary) {
    onnx_value *inner = self->inner;
    const onnx_value *outer = c->inputs + (self->is_scan ? 0 : 2);
    onnx_body *body = onnx_begin_loop(c, &inner[0].tensor, &inner[1].tensor);
    for (size_t i = 0; body && i < self->carried + self->scanned_count; i++) {
        inner[2 + i] = outer[i];
        inner[2 + i].tensor = i < self->carried
                                  ? onnx_body_input(body, outer[i].tensor, may_vary)
                                  : ingot_take(onnx_capture(body, self->scanned[i - self->carried]),
                                               inner[0].tensor, 0);
    }
    self->results[0] = inner[1];
    for (size_t i = 0; !self->is_scan && i < 2; i++) { /* a body may declare them as lists of one */
        bool is_list = self->graph->inputs[i].rank == 1;
        inner[i].tensor = is_list ? onnx_along(inner[i].tensor, 0, 1) : inner[i].tensor;
    }
    bool is_built =
        body && record(c, translate_subgraph(c, body, self->graph, inner + (self->is_scan ? 2 : 0),
                                             self->results + self->is_scan));
    return is_built ? body : NULL;
}

/* Most carried values keep their shapes, and fixed ones make the better body, so that is tried
 * first. */
static ingot_tensor *run_loop(onnx_call *c, looping *self) {
    self->inner = onnx_allocate(c, 2 + self->carried + self->scanned_count, sizeof *self->inner);
    self->results = onnx_allocate(c, 1 + c->output_count, sizeof *self->results);
    ingot_tensor **outputs = onnx_allocate(c, c->output_count, sizeof *outputs);
    if (!self->graph || !self->inner || !self->results || !outputs ||
        self->carried > c->output_count) {
        return onnx_refuse(c, "it has fewer outputs than carried values");
    }
    onnx_body *body = build_body(c, self, false);
    bool keeps_shapes = true;
    for (size_t i = 0; body && i < self->carried; i++) {
        keeps_shapes &= ingot_shape_equal(&self->inner[2 + i].tensor->shape,
                                          &self->results[1 + i].tensor->shape);
    }
    body = keeps_shapes ? body : build_body(c, self, true);
    if (!body) {
        return NULL;
    }
    for (size_t i = 0; i <= c->output_count; i++) {
        onnx_body_output(body, self->results[i].tensor);
    }
    onnx_end_loop(c, body, self->leading, self->carried, outputs, c->output_count);
    c->half = INGOT_TYPE_F32;
    return keep_outputs(c, outputs, self->results + 1);
}

static ingot_tensor *loop(onnx_call *c) {
    looping self = {
        .graph = subgraph_of(c, "body", c->input_count, 1 + c->output_count),
        .carried = c->input_count - 2,
        .leading = onnx_allocate(c, c->input_count, sizeof *self.leading),
    };
    if (!self.leading || c->input_count < 2) {
        return onnx_refuse(c, "it has fewer than two inputs");
    }
    for (size_t i = 0; i < c->input_count; i++) {
        self.leading[i] =
            input(c, i) || i >= 2
                ? input(c, i)
                : ingot_graph_scalar(c->graph, i == 0 ? INGOT_TYPE_I64 : INGOT_TYPE_BOOL, 0x1p63);
    }
    return run_loop(c, &self);
}

static int64_t item_of(const onnx_call *c, const char *name, size_t index) {
    const onnx_attribute *listed = onnx_attribute_of(c, name);
    return listed && index < listed->integers.count ? listed->integers.items[index] : 0;
}

static ingot_tensor *scan(onnx_call *c) {
    size_t scanned = (size_t)onnx_integer(c, "num_scan_inputs", 0);
    ingot_tensor **operands = onnx_allocate(c, 2 + c->input_count, sizeof *operands);
    if (c->opset < 9 || scanned == 0 || scanned > c->input_count || !operands) {
        return onnx_refuse(c, "it needs opset 9 or later, and at least one scanned input");
    }
    size_t carried = c->input_count - scanned;
    looping self = {subgraph_of(c, "body", c->input_count, c->output_count),
                    true,
                    carried,
                    operands,
                    operands + 2 + carried,
                    .scanned_count = scanned};
    for (size_t i = 0; i < c->input_count; i++) {
        ingot_tensor *x = input(c, i);
        if (i >= carried) {
            x = onnx_move_axis(
                x, onnx_axis(c, item_of(c, "scan_input_axes", i - carried), rank_of(x)), 0);
            x = item_of(c, "scan_input_directions", i - carried) ? onnx_flip(x, 0) : x;
        }
        if (i > carried) {
            onnx_demand(c, dim_of(self.scanned[0], 0), dim_of(x, 0),
                        "the scanned inputs must be equally long");
        }
        operands[2 + i] = x;
    }
    operands[0] = onnx_size_scalar(c->graph, dim_of(self.scanned[0], 0));
    operands[1] = ingot_graph_scalar(c->graph, INGOT_TYPE_BOOL, 1);
    run_loop(c, &self);
    for (size_t i = carried; i < c->output_count; i++) {
        ingot_tensor *x = c->outputs[i].tensor;
        x = item_of(c, "scan_output_directions", i - carried) ? onnx_flip(x, 0) : x;
        c->outputs[i].tensor = onnx_move_axis(
            x, 0, onnx_axis(c, item_of(c, "scan_output_axes", i - carried), rank_of(x)));
    }
    return c->outputs[0].tensor;
}

const onnx_operator onnx_control_operators[] = {
    {"If", 1, branch, .is_exact = true},
    {"Loop", 0, loop, .is_exact = true},
    {"Scan", 1, scan, .is_exact = true},
    {0},
};
