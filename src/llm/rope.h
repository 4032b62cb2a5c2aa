/* RoPE's frequencies, and the ways of stretching them over a longer context. */
#ifndef INGOT_LLM_ROPE_H
#define INGOT_LLM_ROPE_H

#include "llm/settings.h"

/* Tensors that divide each pair's frequency. A folder's come from its config.json. */
#define INGOT_ROPE_DIVISORS "rope_freqs.weight"
#define INGOT_ROPE_SHORT_DIVISORS "rope_factors_short.weight"
#define INGOT_ROPE_LONG_DIVISORS "rope_factors_long.weight"

typedef enum ingot_rope_scaling {
    INGOT_ROPE_LINEAR, /* every pair is slowed by the factor, which may be 1 */
    INGOT_ROPE_YARN,   /* only those that turn seldom in the original context are */
    INGOT_ROPE_LLAMA3, /* the same by another rule; GGUF stores its result as a tensor */
    INGOT_ROPE_LONG,   /* by one list of divisors up to the original context, and another past it */
} ingot_rope_scaling;

typedef struct ingot_rope_settings {
    double base; /* zero for no RoPE */
    ingot_rope_scaling scaling;
    double factor;
    double original_context;
    double few_turns;  /* in the original context: a pair with fewer is slowed in full */
    double many_turns; /* and one with more not at all */
    double magnitude;  /* of the cosines and sines; zero for the usual one */
    bool is_smooth;    /* YaRN's ramp does not begin and end at whole pairs */
} ingot_rope_settings;

/* `layer_type` is "full_attention" or "sliding_attention". Errors name the key. */
ingot_status ingot_rope_from_json(const ingot_folder_config *config, const char *layer_type,
                                  int64_t context, ingot_rope_settings *rope);
/* The object of config.json that holds the scaling; it may be NULL. */
const ingot_json *ingot_rope_scaling_json(const ingot_folder_config *config,
                                          const char *layer_type);

ingot_status ingot_rope_from_gguf(const ingot_gguf *file, const ingot_architecture *architecture,
                                  int64_t context, ingot_rope_settings *rope);
ingot_status ingot_rope_write(const ingot_rope_settings *rope,
                              const ingot_architecture *architecture, ingot_gguf_writer *writer);

/* Radians a position. No tensor's divisors are in it; the next gives Llama 3's. */
double ingot_rope_frequency(const ingot_rope_settings *rope, size_t pair, size_t pairs);
double ingot_llama3_divisor(const ingot_rope_settings *rope, size_t pair, size_t pairs);

double ingot_rope_magnitude(const ingot_rope_settings *rope);

#endif
