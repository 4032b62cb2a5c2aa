/* Attention without a cache. A task keeps one head's keys and values, and takes queries past. */
#include "backends/npu/tiling/tiler.h"

static value stride_of(tiler *t, const ingot_heads *tensor, size_t axis) {
    return ingot_npu_given(t, &tensor->strides[axis]);
}

/* Returns the head's part of the tensor, which the kernel then sees as dense. `outer` is the axis,
 * 2 or 3, that `rows` is of. */
static box head_part(tiler *t, ingot_heads *tensor, value head, size_t outer, span rows,
                     span columns) {
    ingot_npu_writer *w = t->w;
    size_t inner = 5 - outer;
    value heads = ingot_npu_given(t, &t->args.dense_attention.heads);
    box part = BOX(sizeof(float), ingot_npu_broadcast_axis(w, rows, stride_of(t, tensor, outer)),
                   ingot_npu_broadcast_axis(w, columns, stride_of(t, tensor, inner)));
    part.start = times(w, over(w, head, heads), stride_of(t, tensor, 0));
    part.start = plus(w, part.start, times(w, modulo(w, head, heads), stride_of(t, tensor, 1)));
    ingot_npu_set(t, &tensor->strides[outer],
                  if_less(w, part.axes[0].stride, 1, 0, part.axes[1].part.count));
    ingot_npu_set(t, &tensor->strides[inner], if_less(w, part.axes[1].stride, 1, 0, 1));
    return part;
}

void ingot_npu_tile_dense_attention(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_dense_attention_args *args = &t->args.dense_attention;
    span keys = whole(ingot_npu_given(t, &args->key_count));
    span key_size = whole((value)args->key_size);
    span value_size = whole((value)args->value_size);
    value total = ingot_npu_given(t, &args->query_count);
    value macs = times(w, keys.count, key_size.count + value_size.count);
    value most = lesser(w, over(w, t->most_float_macs, macs), INGOT_DENSE_TILE_QUERIES);

    value head = ingot_npu_loop_tasks(t, whole(ingot_npu_size(w, t->step->grid[1])), 1).first;
    span queries =
        ingot_npu_spread(t, total, ingot_npu_even_size(w, total, most, INGOT_BLOCK_ROWS));
    ingot_npu_load(t, &args->keys.data, "keys", head_part(t, &args->keys, head, 3, keys, key_size));
    ingot_npu_load(t, &args->values.data, "values",
                   head_part(t, &args->values, head, 2, keys, value_size));
    ingot_npu_load(t, &args->queries.data, "queries",
                   head_part(t, &args->queries, head, 2, queries, key_size));
    ingot_npu_load(t, &args->mask.data, "mask", head_part(t, &args->mask, head, 2, queries, keys));
    ingot_npu_store(t, &args->output.data, "output",
                    head_part(t, &args->output, head, 2, queries, value_size));
    ingot_npu_set(t, &args->query_count, queries.count);
    t->scratch_bytes = INGOT_DENSE_SCRATCH_BYTES;
}
