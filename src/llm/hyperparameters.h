/* A model's sizes and constants, as GGUF and config.json spell them. */
#ifndef INGOT_LLM_HYPERPARAMETERS_H
#define INGOT_LLM_HYPERPARAMETERS_H

#include "llm/delta_sizes.h"
#include "llm/rope.h"

enum {
    INGOT_MAX_MODEL_SIZE = 1 << 24, /* for each of the sizes below */
    INGOT_MAX_EXPERTS_USED = 256    /* activations grow with it, however small the file is */
};

typedef struct ingot_hyperparameters {
    int64_t layers;
    int64_t draft_layers; /* that follow them in a GGUF file */
    int64_t width;
    int64_t ffn_width;
    int64_t heads;
    int64_t kv_heads;
    int64_t head_size;
    int64_t rotary_size; /* the leading part of a head that RoPE turns */
    int64_t experts;     /* these three are zero in a dense model */
    int64_t experts_used;
    int64_t expert_width;
    int64_t shared_width; /* of an expert that every token uses */
    int64_t vocabulary;
    int64_t context;
    double norm_epsilon;
    double attention_scale; /* zero for 1 / sqrt(head_size) */
    int64_t window;         /* how many positions a sliding layer sees; zero for all */
    int64_t window_pattern; /* see layer_pattern.h */
    ingot_delta_sizes delta;
    ingot_rope_settings rope;
    ingot_rope_settings window_rope; /* if the sliding layers have their own */
    bool rope_adjacent;
} ingot_hyperparameters;

/* These fill a zeroed struct, apart from `rope_adjacent`. Errors name the key. */
ingot_status ingot_hyperparameters_from_gguf(const ingot_gguf *file,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper);
ingot_status ingot_hyperparameters_from_json(const ingot_folder_config *config,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper);

ingot_status ingot_hyperparameters_write(const ingot_hyperparameters *hyper,
                                         const ingot_architecture *architecture,
                                         ingot_gguf_writer *writer);

/* Zero for a layer that sees all positions. */
int64_t ingot_layer_window(const ingot_hyperparameters *hyper, int64_t layer);

bool ingot_layer_is_recurrent(const ingot_hyperparameters *hyper, int64_t layer);

#endif
