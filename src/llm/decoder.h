/* The parts that decoder-only transformers have in common. */
#ifndef INGOT_LLM_DECODER_H
#define INGOT_LLM_DECODER_H

#include "llm/builder.h"

/* The two blocks of a layer. Each takes x [tokens, width], normalized, and gives what to add to the
 * residual stream. */
typedef ingot_tensor *(*ingot_llm_attention_block)(ingot_llm_builder *builder, ingot_tensor *x,
                                                   ingot_tensor *angles);
typedef ingot_tensor *(*ingot_llm_feed_forward_block)(ingot_llm_builder *builder, ingot_tensor *x);

/* The embedding, the layers with a norm before each block, and the logits. */
ingot_tensor *ingot_llm_decoder(ingot_llm_builder *builder, ingot_llm_attention_block attention,
                                ingot_llm_feed_forward_block feed_forward);

/* From the one matrix "attn_qkv", each as [tokens, heads or kv_heads, head_size]. */
typedef struct ingot_llm_qkv {
    ingot_tensor *q;
    ingot_tensor *k;
    ingot_tensor *v;
} ingot_llm_qkv;

ingot_llm_qkv ingot_llm_joint_heads(ingot_llm_builder *builder, ingot_tensor *x);

/* The first or the second half of the last axis of x, which has three. */
ingot_tensor *ingot_llm_half(ingot_tensor *x, int64_t which);

/* Caches k and v [tokens, kv_heads, head_size] and attends with q [tokens, heads, head_size]. Gives
 * [tokens, heads * head_size]. `sinks` may be NULL. */
ingot_tensor *ingot_llm_mix_heads(ingot_llm_builder *builder, ingot_tensor *q, ingot_tensor *k,
                                  ingot_tensor *v, ingot_tensor *sinks);

/* The same, projected to [tokens, width]. */
ingot_tensor *ingot_llm_attend(ingot_llm_builder *builder, ingot_tensor *q, ingot_tensor *k,
                               ingot_tensor *v);

/* The feed-forward block down(activation(gate(x)) * up(x)), and the same with SiLU */
ingot_tensor *ingot_llm_glu(ingot_llm_builder *builder, ingot_tensor *x,
                            ingot_tensor *(*activation)(ingot_tensor *));
ingot_tensor *ingot_llm_swiglu(ingot_llm_builder *builder, ingot_tensor *x);

/* A mixture of experts down(gating(gate(x), up(x))), and the same with SwiGLU */
typedef ingot_tensor *(*ingot_llm_gating)(ingot_llm_builder *builder, ingot_tensor *gate,
                                          ingot_tensor *up);
ingot_tensor *ingot_llm_mixture(ingot_llm_builder *builder, ingot_tensor *x,
                                ingot_llm_gating gating);
ingot_tensor *ingot_llm_swiglu_mixture(ingot_llm_builder *builder, ingot_tensor *x);

#endif
