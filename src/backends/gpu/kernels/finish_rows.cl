/* The last stages of a projection, on rows in local memory: a head's RMSNorm and RoPE, and then
 * the write to the cache or to the output. An item takes a whole head. */
#include "cache_head.cl"
#include "store_rows.cl"

/* It adds in the order of rms_norm.cl, so fusing changes no bit. */
DEVICE void normalize_head(const arguments *a, LOCAL float *head) {
    float squares = 0;
    for (uint part = 0; part < INGOT_GPU_ITEMS; part++) {
        float own = 0;
        for (uint i = part; i < a->head_size; i += INGOT_GPU_ITEMS) {
            own += head[i] * head[i];
        }
        squares += own;
    }
    float factor = 1 / sqrt(squares / a->head_size + a->epsilon);
    for (uint i = 0; i < a->head_size; i++) {
        head[i] = head[i] * factor * load(a->head_norm, i);
    }
}

DEVICE void rotate_head(const arguments *a, uint token, LOCAL float *head) {
    ulong angles = (ulong)token * 2 * a->pairs;
    for (uint i = 0; i < a->pairs; i++) {
        uint own = a->adjacent ? 2 * i : i;
        uint partner = own + (a->adjacent ? 1 : a->pairs);
        float cosine = load(a->angles, angles + i);
        float sine = load(a->angles, angles + a->pairs + i);
        float x = head[own];
        head[own] = x * cosine - head[partner] * sine;
        head[partner] = head[partner] * cosine + x * sine;
    }
}

/* As store_rows. `column` starts a head. */
DEVICE void finish_rows(const arguments *a, LOCAL float *values, uint stride,
                        LOCAL const uint *targets, uint rows, uint column, uint count) {
    uint heads = a->head_size != 0 ? count / a->head_size : 0;
    BARRIER();
    FOR_ITEMS(index, rows * heads) {
        uint token = targets[index / heads];
        LOCAL float *head = values + index / heads * stride + index % heads * a->head_size;
        if (exists(a->head_norm)) {
            normalize_head(a, head);
        }
        if (exists(a->angles)) {
            rotate_head(a, token, head);
        }
        if (a->destination != INGOT_TO_ROWS) {
            cache_head(a, token, column / a->head_size + index % heads, head);
        }
    }
    BARRIER();
    store_rows(a, values, stride, targets, a->destination == INGOT_TO_ROWS ? rows : 0, column,
               count, a->global_scale);
    BARRIER();
}
