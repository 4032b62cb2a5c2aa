/* The ops of language models; ingot/tensor_ops.h has the general ones. Each function adds one node
 * to its inputs' graph, and returns NULL if an input is NULL or the node is refused. Tensors are
 * F32 unless they are indices, which are I32. Scalar arguments are the node's attributes, under the
 * same names. */
#ifndef INGOT_OPS_H
#define INGOT_OPS_H

#include "ingot/graph.h"

/* These two broadcast as NumPy does, and take operands of any one type. */
INGOT_API ingot_tensor *ingot_add(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_mul(ingot_tensor *a, ingot_tensor *b);

/* x / (1 + exp(-x)) */
INGOT_API ingot_tensor *ingot_silu(ingot_tensor *x);

/* x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 */
INGOT_API ingot_tensor *ingot_gelu_tanh(ingot_tensor *x);

/* x [..., width] / sqrt(mean(x^2) + epsilon) * weight [width] */
INGOT_API ingot_tensor *ingot_rms_norm(ingot_tensor *x, ingot_tensor *weight, double epsilon);

/* x [..., inputs] times the transpose of the constant weight [outputs, inputs] */
INGOT_API ingot_tensor *ingot_linear(ingot_tensor *x, ingot_tensor *weight);

/* Which experts each token uses, and how much. Both are [tokens, used]. */
typedef struct ingot_routing {
    ingot_tensor *weights;
    ingot_tensor *choices; /* indices */
} ingot_routing;

/* Chooses the `used` largest of logits [tokens, experts], in falling order and the lower index
 * first among equals. The weights are the softmax of the chosen logits. */
INGOT_API ingot_routing ingot_route(ingot_tensor *logits, int64_t used);

/* As ingot_linear, with the chosen matrices of the constant weight [experts, outputs, inputs]. x is
 * [tokens, inputs] or [tokens, used, inputs]. Gives [tokens, used, outputs]. */
INGOT_API ingot_tensor *ingot_expert_linear(ingot_tensor *x, ingot_tensor *weight,
                                            ingot_tensor *choices);

/* The sum of x [tokens, used, width] times weights [tokens, used], as [tokens, width] */
INGOT_API ingot_tensor *ingot_mix(ingot_tensor *x, ingot_tensor *weights);

/* The rows of table [rows, width] at indices [...], as [..., width] */
INGOT_API ingot_tensor *ingot_gather(ingot_tensor *table, ingot_tensor *indices);

/* The same elements, of any type, in another shape. */
INGOT_API ingot_tensor *ingot_reshape(ingot_tensor *x, ingot_shape shape);

/* Overwrites an F32 or I32 state with a value of its shape, and returns the new version. */
INGOT_API ingot_tensor *ingot_assign(ingot_tensor *state, ingot_tensor *value);

/* The cosines and sines of positions [tokens] times frequencies [pairs], as [tokens, 2, pairs] */
INGOT_API ingot_tensor *ingot_rotary_angles(ingot_tensor *positions, ingot_tensor *frequencies);

/* Rotates the first 2 * pairs elements of each head of x [tokens, heads, head_size]. Pair i is
 * (2i, 2i + 1) if `adjacent`, and otherwise (i, i + pairs). */
INGOT_API ingot_tensor *ingot_rope(ingot_tensor *x, ingot_tensor *angles, bool adjacent);

enum {
    INGOT_PAGE_TOKENS = 64
};

/* A paged KV cache and each token's place in it: the first five inputs of the two ops below.
 * Position p of sequence s is slot p % 64 of page page_table[s, p / 64].
 *
 * Each state is F16 or Q8_0. Q8_0 needs a head size that is a multiple of 32, and has a scale for
 * each 32 elements of a head: a head's part of a page is its int8 codes, in the order of the shape,
 * and then the F16 scales [head_size / 32, INGOT_PAGE_TOKENS]. */
typedef struct ingot_kv_pages {
    ingot_tensor *keys;       /* state [pages, kv_heads, head_size, INGOT_PAGE_TOKENS] */
    ingot_tensor *values;     /* state [pages, kv_heads, INGOT_PAGE_TOKENS, head_size] */
    ingot_tensor *positions;  /* [tokens] */
    ingot_tensor *sequences;  /* [tokens] */
    ingot_tensor *page_table; /* [sequence count, pages of the longest] */
} ingot_kv_pages;

/* Stores keys and values [tokens, kv_heads, head_size], saturating at the type's range, and returns
 * `cache` with the two states' new versions. No two tokens may share a slot. */
INGOT_API ingot_kv_pages ingot_cache_write(ingot_kv_pages cache, ingot_tensor *keys,
                                           ingot_tensor *values);

/* Each of queries [tokens, heads, head_size] attends to its sequence up to its own position, with
 * scores times `scale`. Neighbouring heads share a KV head. Gives [tokens, heads * head_size]. */
INGOT_API ingot_tensor *ingot_attention(ingot_kv_pages cache, ingot_tensor *queries, double scale);

/* The same op, with its optional attribute: a query sees only the last `window` positions, counting
 * its own. Zero is no limit. */
INGOT_API ingot_tensor *ingot_windowed_attention(ingot_kv_pages cache, ingot_tensor *queries,
                                                 double scale, int64_t window);

/* The same op, with its optional last input: each head's softmax has one more score, from sinks
 * [heads], which takes its share of the weight and has no value. NULL is none. */
INGOT_API ingot_tensor *ingot_attention_with_sinks(ingot_kv_pages cache, ingot_tensor *queries,
                                                   ingot_tensor *sinks, double scale,
                                                   int64_t window);

/* An F32 state with a row for each sequence: the first three inputs of the two ops below, which
 * overwrite it. They take the tokens in the order given, and position zero starts from zeros. */
typedef struct ingot_recurrence {
    ingot_tensor *state;
    ingot_tensor *positions; /* [tokens] */
    ingot_tensor *sequences; /* [tokens] */
} ingot_recurrence;

/* Convolves each channel of x [tokens, channels] over its sequence with weight [taps, channels],
 * whose last tap meets the token itself. SiLU may follow. The state is [sequence count, taps - 1,
 * channels]. */
INGOT_API ingot_tensor *ingot_causal_conv(ingot_recurrence past, ingot_tensor *x,
                                          ingot_tensor *weight, bool silu);

enum {
    INGOT_DELTA_STRIP = 32
};

typedef struct ingot_delta_gates {
    ingot_tensor *steps;     /* [tokens, heads] */
    ingot_tensor *strengths; /* [tokens, heads] */
    ingot_tensor *rates;     /* [heads], none above zero */
} ingot_delta_gates;

/* The gated delta rule. A row of qkv holds queries and keys [key_heads, key_size], then values
 * [heads, value_size]. Each head has a matrix S [key_size, value_size]. With q and k divided by
 * sqrt(their sum of squares + 1e-6), a token does this:
 *
 *     S = S * exp(rate * softplus(step))
 *     S = S + k^T (v - k S) * sigmoid(strength)
 *
 * and gives q S / sqrt(key_size), as [tokens, heads, value_size]. Neighbouring heads share a key
 * head, or with `cycles_keys` head h has key head h % key_heads. The state holds S in strips of
 * columns: [sequence count, heads, ceil(value_size / 32), key_size, INGOT_DELTA_STRIP]. */
INGOT_API ingot_tensor *ingot_delta_net(ingot_recurrence memory, ingot_tensor *qkv,
                                        ingot_delta_gates gates, int64_t key_heads,
                                        bool cycles_keys);

#endif
