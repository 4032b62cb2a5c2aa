/* A model's sizes and constants, as GGUF and config.json spell them. */
#ifndef INGOT_LLM_HYPERPARAMETERS_H
#define INGOT_LLM_HYPERPARAMETERS_H

#include "base/json.h"
#include "formats/gguf_writer.h"
#include "llm/architecture.h"

enum {
    INGOT_MAX_MODEL_SIZE = 1 << 24, /* for each of the sizes below */
    INGOT_MAX_EXPERTS_USED = 256    /* activations grow with it, however small the file is */
};

typedef struct ingot_hyperparameters {
    int64_t layers;
    int64_t width;
    int64_t ffn_width;
    int64_t heads;
    int64_t kv_heads;
    int64_t head_size;
    int64_t rotary_size; /* the leading part of a head that RoPE turns */
    int64_t experts;     /* these three are zero in a dense model */
    int64_t experts_used;
    int64_t expert_width;
    int64_t vocabulary;
    int64_t context;
    double norm_epsilon;
    double rope_base;
    double rope_stretch; /* divides every position; 1 for none */
    bool rope_adjacent;
} ingot_hyperparameters;

/* These fill a zeroed struct, apart from `rope_adjacent`. Errors name the key. */
ingot_status ingot_hyperparameters_from_gguf(const ingot_gguf *file,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper);
ingot_status ingot_hyperparameters_from_json(const ingot_json *config,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper);

ingot_status ingot_hyperparameters_write(const ingot_hyperparameters *hyper,
                                         const ingot_architecture *architecture,
                                         ingot_gguf_writer *writer);

/* Radians a position of RoPE's pair `pair`, before any scaling. */
double ingot_rope_frequency(const ingot_hyperparameters *hyper, size_t pair);

#endif
