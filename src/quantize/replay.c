#include "quantize/replay.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "graph/op.h"

#include <string.h>

/* What is known of one of the model's tensors. All versions of a state share the first's. */
typedef struct tracked_tensor {
    size_t needed_until; /* the index after its last reader */
    ingot_pages values;  /* [samples, its shape], between the stage that makes it and that reader */
    ingot_tensor *copy;  /* in the current stage */
} tracked_tensor;

struct ingot_replay {
    const ingot_checkpoint *checkpoint;
    const ingot_samples *samples;
    ingot_context *context;
    ingot_graph *model;
    ingot_llm_ports ports;
    int64_t *sizes; /* of the model's formulas, for one sample */
    tracked_tensor *tracked;
    size_t next_node;
};

/* Some of the model's nodes, as a graph of their own with plain numbers for sizes. */
typedef struct stage {
    ingot_replay *replay;
    ingot_graph *graph;
    ingot_arena arena;
    ingot_binding *bindings; /* for the current sample */
    size_t binding_count;
    size_t binding_capacity;
} stage;

static tracked_tensor *track(const ingot_replay *replay, const ingot_tensor *tensor) {
    return &replay->tracked[tensor->state ? tensor->state->id : tensor->id];
}

static size_t sample_bytes(const ingot_replay *replay, const ingot_tensor *tensor) {
    return ingot_encoded_bytes(tensor->type, ingot_tensor_elements(tensor, replay->sizes));
}

static ingot_dim plain_size(const ingot_replay *replay, ingot_dim dim) {
    return ingot_dim_is_number(dim) ? dim : replay->sizes[ingot_dim_index(dim)];
}

static ingot_shape plain_shape(const ingot_replay *replay, ingot_shape shape) {
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = plain_size(replay, shape.dims[i]);
    }
    return shape;
}

/* Zeroed at first, which is how a state begins. */
static ingot_status hold_values(ingot_replay *replay, const ingot_tensor *tensor) {
    size_t bytes;
    if (!ingot_size_mul(sample_bytes(replay, tensor), replay->samples->count, &bytes)) {
        return ingot_fail_memory();
    }
    return ingot_pages_fit(bytes, &track(replay, tensor)->values);
}

static ingot_status bind(stage *s, const ingot_tensor *original, const ingot_tensor *port) {
    INGOT_TRY(ingot_graph_status(s->graph));
    INGOT_TRY(hold_values(s->replay, original));
    INGOT_TRY(INGOT_GROW(s->bindings, s->binding_capacity, s->binding_count + 1));
    s->bindings[s->binding_count++] = (ingot_binding){
        .tensor = port,
        .data = track(s->replay, original)->values.data,
        .bytes = sample_bytes(s->replay, original),
    };
    return INGOT_OK;
}

static const char *port_name(stage *s) {
    return ingot_arena_format(&s->arena, "port_%zu", s->binding_count);
}

static ingot_status copy_constant(stage *s, const ingot_tensor *constant) {
    ingot_constant_desc desc = {
        .struct_size = sizeof desc,
        .name = constant->name,
        .type = constant->type,
        .shape = constant->shape,
        .data = constant->data,
        .bytes = constant->bytes,
        .storage = constant->storage,
        .encoding = constant->encoding,
    };
    track(s->replay, constant)->copy = ingot_graph_lazy_constant(s->graph, &desc, constant->lazy);
    return ingot_graph_status(s->graph);
}

/* Gives the stage a tensor that none of its nodes makes. */
static ingot_status bring_in(stage *s, const ingot_tensor *tensor) {
    if (tensor->kind == INGOT_TENSOR_CONSTANT) {
        return copy_constant(s, tensor);
    }
    ingot_shape shape = plain_shape(s->replay, tensor->shape);
    ingot_tensor *port = tensor->state
                             ? ingot_graph_state(s->graph, port_name(s), tensor->type, shape)
                             : ingot_graph_input(s->graph, port_name(s), tensor->type, shape);
    track(s->replay, tensor)->copy = port;
    return bind(s, tensor, port);
}

static ingot_status make_attribute_plain(stage *s, ingot_attribute *attribute) {
    if (attribute->kind == INGOT_ATTRIBUTE_SHAPE) {
        ingot_shape shape = plain_shape(s->replay, *attribute->value.shape);
        attribute->value.shape = ingot_arena_copy(&s->arena, &shape, 1, sizeof shape);
        return attribute->value.shape ? INGOT_OK : ingot_fail_memory();
    }
    if (attribute->kind == INGOT_ATTRIBUTE_SIZES) {
        ingot_integers *list = &attribute->value.integers;
        int64_t *sizes = ingot_arena_alloc(&s->arena, list->count, sizeof *sizes);
        if (!sizes) {
            return ingot_fail_memory();
        }
        for (size_t i = 0; i < list->count; i++) {
            sizes[i] = plain_size(s->replay, list->items[i]);
        }
        list->items = sizes;
    }
    return INGOT_OK;
}

static ingot_status copy_node(stage *s, const ingot_node *node) {
    ingot_tensor **inputs = ingot_arena_alloc(&s->arena, node->input_count, sizeof *inputs);
    ingot_tensor **outputs = ingot_arena_alloc(&s->arena, node->output_count, sizeof *outputs);
    ingot_attribute *attributes =
        ingot_arena_alloc(&s->arena, node->attribute_count, sizeof *attributes);
    if (!inputs || !outputs || !attributes) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < node->input_count; i++) {
        const tracked_tensor *input = track(s->replay, node->inputs[i]);
        INGOT_TRY(input->copy ? INGOT_OK : bring_in(s, node->inputs[i]));
        inputs[i] = input->copy;
    }
    for (size_t i = 0; i < node->attribute_count; i++) {
        attributes[i] = node->attributes[i];
        INGOT_TRY(make_attribute_plain(s, &attributes[i]));
    }
    const ingot_node_desc desc = {
        .struct_size = sizeof desc,
        .op = node->op->name,
        .name = node->info.name,
        .inputs = inputs,
        .input_count = node->input_count,
        .attributes = attributes,
        .attribute_count = node->attribute_count,
    };
    INGOT_TRY(ingot_graph_add_node(s->graph, &desc, outputs, node->output_count));
    for (size_t i = 0; i < node->output_count; i++) {
        track(s->replay, node->outputs[i])->copy = outputs[i];
    }
    return INGOT_OK;
}

static ingot_status build_stage(stage *s, size_t end) {
    ingot_replay *replay = s->replay;
    const ingot_config configs[] = {
        {INGOT_GRAPH_ACTIVATIONS, {.integer = INGOT_ACTIVATIONS_F32}},
        {0},
    };
    INGOT_TRY(ingot_graph_create(replay->context, "stage", configs, &s->graph));
    for (size_t index = replay->next_node; index < end; index++) {
        const ingot_node *node = replay->model->nodes.items[index];
        INGOT_TRY(copy_node(s, node));
        for (size_t i = 0; i < node->output_count; i++) {
            const ingot_tensor *output = node->outputs[i];
            const tracked_tensor *tracked = track(replay, output);
            if (!output->state && tracked->needed_until > end) {
                INGOT_TRY(bind(s, output, ingot_graph_output(tracked->copy, port_name(s))));
            }
        }
    }
    return ingot_graph_finalize(s->graph);
}

static ingot_status run_stage(stage *s, ingot_status (*proceed)(void *user), void *user) {
    for (size_t sample = 0; sample < s->replay->samples->count; sample++) {
        INGOT_TRY(proceed(user));
        INGOT_TRY(ingot_graph_execute(s->graph, s->bindings, s->binding_count));
        for (size_t i = 0; i < s->binding_count; i++) {
            s->bindings[i].data = (uint8_t *)s->bindings[i].data + s->bindings[i].bytes;
        }
    }
    return INGOT_OK;
}

ingot_status ingot_replay_run_to(ingot_replay *replay, size_t end,
                                 ingot_status (*proceed)(void *user), void *user) {
    if (end <= replay->next_node) {
        return INGOT_OK;
    }
    stage s = {.replay = replay};
    ingot_status status = build_stage(&s, end);
    status = status ? status : run_stage(&s, proceed, user);
    ingot_graph_free(s.graph);
    ingot_arena_free(&s.arena);
    ingot_free(s.bindings);

    replay->next_node = end;
    for (size_t id = 0; id < replay->model->tensor_count; id++) {
        tracked_tensor *tracked = &replay->tracked[id];
        tracked->copy = NULL;
        if (tracked->needed_until <= end) {
            ingot_pages_free(&tracked->values);
        }
    }
    return status;
}

/* A sample is one sequence, which has every page and wants the logits of every token. */
static ingot_status choose_sizes(ingot_replay *replay) {
    const ingot_dims *dims = &replay->model->dims;
    const ingot_llm_ports *ports = &replay->ports;
    size_t length = replay->samples->length;
    for (size_t i = 0; i < dims->count; i++) {
        replay->sizes[i] = (int64_t)ingot_ceil_div(length, INGOT_PAGE_TOKENS);
    }
    replay->sizes[ingot_dim_index(ports->tokens->shape.dims[0])] = (int64_t)length;
    replay->sizes[ingot_dim_index(ports->logit_rows->shape.dims[0])] = (int64_t)length;
    replay->sizes[ingot_dim_index(ports->page_table->shape.dims[0])] = 1;
    return ingot_dims_evaluate(dims, replay->sizes);
}

/* Positions, rows and pages all count up from zero. */
static ingot_status fill_input(ingot_replay *replay, const ingot_tensor *input) {
    if (input->type != INGOT_TYPE_I32) {
        return ingot_fail(INGOT_UNSUPPORTED, "calibration has no values for the input '%s'",
                          input->name);
    }
    INGOT_TRY(hold_values(replay, input));
    int32_t *values = (int32_t *)track(replay, input)->values.data;
    size_t count = ingot_tensor_elements(input, replay->sizes);
    for (size_t i = 0; i < count * replay->samples->count; i++) {
        if (input == replay->ports.tokens) {
            values[i] = replay->samples->tokens[i];
        } else if (input == replay->ports.is_long) {
            values[i] = 1; /* as with the default context */
        } else if (input != replay->ports.sequences) {
            values[i] = (int32_t)(i % count);
        }
    }
    return INGOT_OK;
}

static ingot_status set_up(ingot_replay *replay) {
    const ingot_llm_options options = {(int64_t)replay->samples->length, INGOT_TYPE_F16,
                                       .value_type = INGOT_TYPE_F16};
    INGOT_TRY(ingot_graph_create(replay->context, "model", NULL, &replay->model));
    const ingot_graph *model = replay->model;
    INGOT_TRY(ingot_llm_build(replay->checkpoint, replay->model, &options, &replay->ports));
    replay->sizes = ingot_alloc(model->dims.count, sizeof *replay->sizes);
    replay->tracked = ingot_alloc(model->tensor_count, sizeof *replay->tracked);
    if (!replay->sizes || !replay->tracked) {
        return ingot_fail_memory();
    }
    INGOT_TRY(choose_sizes(replay));
    for (size_t index = 0; index < model->nodes.count; index++) {
        const ingot_node *node = model->nodes.items[index];
        for (size_t i = 0; i < node->input_count; i++) {
            track(replay, node->inputs[i])->needed_until = index + 1;
        }
    }
    for (size_t i = 0; i < model->inputs.count; i++) {
        INGOT_TRY(fill_input(replay, model->inputs.items[i]));
    }
    return INGOT_OK;
}

ingot_status ingot_replay_create(const ingot_checkpoint *checkpoint, ingot_context *context,
                                 const ingot_samples *samples, ingot_replay **replay) {
    *replay = ingot_alloc(1, sizeof **replay);
    if (!*replay) {
        return ingot_fail_memory();
    }
    **replay = (ingot_replay){.checkpoint = checkpoint, .samples = samples, .context = context};
    return set_up(*replay);
}

void ingot_replay_free(ingot_replay *replay) {
    if (!replay) {
        return;
    }
    for (size_t id = 0; replay->tracked && id < replay->model->tensor_count; id++) {
        ingot_pages_free(&replay->tracked[id].values);
    }
    ingot_graph_free(replay->model);
    ingot_free(replay->ports.caches);
    ingot_free(replay->sizes);
    ingot_free(replay->tracked);
    ingot_free(replay);
}

const ingot_graph *ingot_replay_graph(const ingot_replay *replay) {
    return replay->model;
}

const void *ingot_replay_values(const ingot_replay *replay, const ingot_tensor *tensor,
                                size_t *count) {
    *count = ingot_tensor_elements(tensor, replay->sizes) * replay->samples->count;
    return track(replay, tensor)->values.data;
}
