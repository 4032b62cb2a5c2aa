/* What an architecture builds its graph with: the public ops, and a checkpoint's weights by name.
 * As in ingot/ops.h, a failure is recorded in the graph and shows as NULL. */
#ifndef INGOT_LLM_BUILDER_H
#define INGOT_LLM_BUILDER_H

#include "llm/checkpoint.h"
#include "llm/ports.h"

/* The constant for a part of a tensor is named NAME@ROW, by its first row. */
#define INGOT_PART_SIGN "@"

typedef struct ingot_llm_options {
    int64_t chunk;       /* the most tokens at a time */
    ingot_type key_type; /* of the KV cache */
    ingot_type value_type;
    int64_t gpu_layers;
} ingot_llm_options;

typedef struct ingot_llm_builder {
    ingot_graph *graph;
    const ingot_checkpoint *checkpoint;
    const ingot_hyperparameters *hyper;
    const ingot_llm_options *options;
    ingot_llm_ports ports;
    ingot_dim pages; /* these two are zero until a layer needs them */
    ingot_dim window_pages;
    int64_t layer;
    char prefix[32]; /* of the current layer's names */
    int64_t window;  /* of the current layer; zero for none */
    bool *used;      /* by the checkpoint's tensors */
} ingot_llm_builder;

/* Builds the model, and checks that it takes exactly the checkpoint's tensors. Errors name the
 * file. The caller frees ports->caches, after a failure too. */
ingot_status ingot_llm_build(const ingot_checkpoint *checkpoint, ingot_graph *graph,
                             const ingot_llm_options *options, ingot_llm_ports *ports);

/* Names below are within the layer, "blk.<layer>.", or global, and lack ".weight". */
void ingot_llm_enter_layer(ingot_llm_builder *builder, int64_t layer);
void ingot_llm_leave_layers(ingot_llm_builder *builder);

bool ingot_llm_has_weight(const ingot_llm_builder *builder, const char *name);

/* With its scales, if it has any. */
ingot_tensor *ingot_llm_weight(ingot_llm_builder *builder, const char *name, ingot_shape shape);

/* [width] or [1, width]: GGUF's writers drop a leading 1, or not. */
ingot_tensor *ingot_llm_row(ingot_llm_builder *builder, const char *name, int64_t width);

/* One whose name has some other ending. */
ingot_tensor *ingot_llm_tensor(ingot_llm_builder *builder, const char *name, ingot_shape shape);

ingot_tensor *ingot_llm_norm(ingot_llm_builder *builder, ingot_tensor *x, const char *name);

/* A linear layer, with its bias if it has one. */
ingot_tensor *ingot_llm_project(ingot_llm_builder *builder, ingot_tensor *x, const char *name,
                                int64_t outputs);

/* Some of the outputs of a layer that stores several as one. */
typedef struct ingot_llm_part {
    int64_t first;
    int64_t count;
    int64_t total;
} ingot_llm_part;

ingot_tensor *ingot_llm_project_part(ingot_llm_builder *builder, ingot_tensor *x, const char *name,
                                     ingot_llm_part part);

/* A whole layer, as [tokens, heads, head_size]. */
ingot_tensor *ingot_llm_heads(ingot_llm_builder *builder, ingot_tensor *x, const char *name,
                              int64_t heads);

/* The linear layers of the experts in choices [tokens, used], with their biases if they have any,
 * as [tokens, used, outputs]. */
ingot_tensor *ingot_llm_experts(ingot_llm_builder *builder, ingot_tensor *x, ingot_tensor *choices,
                                const char *name, int64_t outputs);

/* `name` is for the constants that these three add. */
ingot_tensor *ingot_llm_number(ingot_llm_builder *builder, const char *name, double value);
ingot_tensor *ingot_llm_scale(ingot_llm_builder *builder, ingot_tensor *x, const char *name,
                              double factor);
ingot_tensor *ingot_llm_rotary_angles(ingot_llm_builder *builder, const ingot_rope_settings *rope,
                                      const char *name);

/* The current layer's part of the KV cache. */
ingot_kv_pages ingot_llm_cache(ingot_llm_builder *builder);

/* A state of the current layer. `shape` is that for one sequence. */
ingot_recurrence ingot_llm_recurrence(ingot_llm_builder *builder, const char *name,
                                      ingot_shape shape);

#endif
