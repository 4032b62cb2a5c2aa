#include "quantize/reordering.h"

#include <string.h>

/* A folder keeps a key head's value heads together, and GGUF deals them out. */
static ingot_reordering value_heads(const ingot_checkpoint *checkpoint, int64_t first,
                                    int64_t run) {
    const ingot_delta_sizes *d = &checkpoint->hyper.delta;
    if (checkpoint->gguf || d->heads == d->key_heads) {
        return (ingot_reordering){0};
    }
    return (ingot_reordering){(size_t)first, (size_t)d->key_heads,
                              (size_t)(d->heads / d->key_heads), (size_t)run};
}

ingot_reordering ingot_row_reordering(const ingot_checkpoint *checkpoint, const char *name) {
    const ingot_hyperparameters *h = &checkpoint->hyper;
    if (strstr(name, ".attn_q.") || strstr(name, ".attn_k.")) {
        bool interleaves = checkpoint->architecture->gguf_interleaves_heads && !h->rope_adjacent;
        return interleaves ? (ingot_reordering){0, 2, (size_t)h->head_size / 2, 1}
                           : (ingot_reordering){0};
    }
    if (strstr(name, ".attn_qkv.") || strstr(name, ".ssm_conv1d.")) {
        return value_heads(checkpoint, 2 * h->delta.key_heads * h->delta.key_size,
                           h->delta.value_size);
    }
    if (strstr(name, ".attn_gate.")) {
        return value_heads(checkpoint, 0, h->delta.value_size);
    }
    bool is_by_head = strstr(name, ".ssm_alpha.") || strstr(name, ".ssm_beta.") ||
                      strstr(name, ".ssm_dt.") ||
                      ingot_string_ends_with(ingot_string_of(name), ".ssm_a");
    return is_by_head ? value_heads(checkpoint, 0, 1) : (ingot_reordering){0};
}

ingot_reordering ingot_column_reordering(const ingot_checkpoint *checkpoint, const char *name) {
    return strstr(name, ".ssm_out.weight")
               ? value_heads(checkpoint, 0, checkpoint->hyper.delta.value_size)
               : (ingot_reordering){0};
}

size_t ingot_source_index(const ingot_reordering *order, size_t index) {
    if (order->run == 0 || index < order->first) {
        return index;
    }
    size_t cell = (index - order->first) / order->run % (order->groups * order->members);
    size_t source_cell = cell % order->groups * order->members + cell / order->groups;
    return index - cell * order->run + source_cell * order->run;
}
