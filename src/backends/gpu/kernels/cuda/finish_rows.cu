/* The last stages of a projection, on rows in shared memory: a head's RMSNorm and RoPE, and then
 * the write to the cache or to the output. Neighbouring lanes touch neighbouring addresses. */
#include "cache_head.cl"
#include "store_rows.cu"

/* Whole heads of some tokens. */
struct head_rows {
    float *values;
    uint stride;
    const uint *tokens;
    uint rows;
    uint first_head;
    uint heads;
};

DEVICE float *head_at(const arguments *a, const head_rows &all, uint row, uint head) {
    return all.values + row * all.stride + head * a->head_size;
}

/* It adds in the order of rms_norm.cu. */
DEVICE void normalize_heads(const arguments *a, const head_rows &all) {
#pragma unroll 1
    FOR_WARPS(index, all.rows * all.heads) {
        float *head = head_at(a, all, index / all.heads, index % all.heads);
        float squares = 0;
#pragma unroll 1
        for (uint first = 4 * LANE; first < a->head_size; first += WARP_COLUMNS) {
            FOR_EACH(i, 4) {
                const float x = first + i < a->head_size ? head[first + i] : 0;
                squares += x * x;
            }
        }
        float factor = 1 / sqrt(sum_among(32, squares) / a->head_size + a->epsilon);
#pragma unroll 1
        for (uint i = LANE; i < a->head_size; i += 32) {
            head[i] = head[i] * factor * load(a->head_norm, i);
        }
    }
}

/* An item takes one angle, for all the heads. */
DEVICE void rotate_heads(const arguments *a, const head_rows &all) {
#pragma unroll 1
    FOR_ITEMS(index, all.rows * a->pairs) {
        const uint row = index / a->pairs;
        const uint pair = index % a->pairs;
        const ulong angle = (ulong)all.tokens[row] * 2 * a->pairs + pair;
        const float cosine = load(a->angles, angle);
        const float sine = load(a->angles, angle + a->pairs);
#pragma unroll 1
        for (uint head = 0; head < all.heads; head++) {
            float *own = head_at(a, all, row, head) + (a->adjacent ? 2 * pair : pair);
            float *partner = own + (a->adjacent ? 1 : a->pairs);
            float x = *own;
            *own = x * cosine - *partner * sine;
            *partner = *partner * cosine + x * sine;
        }
    }
}

/* Some elements of a row, to an F16 cache. A page's heads follow each other. */
DEVICE void cache_elements(const arguments *a, const head_rows &all, uint row, uint first,
                           uint stride) {
    const uint part = find_own_part(a, all.tokens[row], all.first_head);
    const uint slot = slot_of(a, all.tokens[row]);
#pragma unroll 1
    for (uint head = 0; part != NO_PART && head < all.heads; head++) {
        half *page = AS(half, part_at(a->output, a->head_size, part + head));
#pragma unroll 1
        for (uint i = first; i < a->head_size; i += stride) {
            page[page_index(a->destination == INGOT_TO_KEYS, a->head_size, slot, i)] =
                half(limit(head_at(a, all, row, head)[i], -LARGEST_HALF, LARGEST_HALF));
        }
    }
}

DEVICE void cache_heads(const arguments *a, const head_rows &all) {
    if (a->output.type != INGOT_TYPE_F16) {
#pragma unroll 1
        FOR_ITEMS(index, all.rows * all.heads) {
            const uint row = index / all.heads;
            const uint head = index % all.heads;
            cache_head(a, all.tokens[row], all.first_head + head, head_at(a, all, row, head));
        }
        return;
    }
    const bool is_transposed = a->destination == INGOT_TO_KEYS;
#pragma unroll 1
    for (uint row = is_transposed ? LANE : WARP; row < all.rows;
         row += is_transposed ? 32 : WARPS) {
        cache_elements(a, all, row, is_transposed ? WARP : LANE, is_transposed ? WARPS : 32);
    }
}

/* As store_rows. `column` starts a head. */
DEVICE void finish_rows(const arguments *a, float *values, uint stride, const uint *targets,
                        uint rows, uint column, uint count) {
    const uint size = max(a->head_size, 1u);
    const head_rows all = {values, stride, targets, rows, column / size, count / size};
    BARRIER();
    if (exists(a->head_norm)) {
        normalize_heads(a, all);
        BARRIER();
    }
    if (exists(a->angles)) {
        rotate_heads(a, all);
        BARRIER();
    }
    if (a->destination == INGOT_TO_ROWS) {
        store_rows(a, values, stride, targets, rows, column, count, a->global_scale);
    } else {
        cache_heads(a, all);
    }
    BARRIER();
}
