/* The last stages of a projection, on rows in shared memory: a head's RMSNorm and RoPE, and then
 * the write to the cache or to the output. Neighbouring lanes touch neighbouring addresses. */
#include "cache_head.cl"
#include "store_rows.cu"

#define ANGLES_IN_FLIGHT 8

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

/* An item takes a few angles at a time, for all the heads, so that their loads overlap. */
DEVICE void rotate_heads(const arguments *a, const head_rows &all) {
    const uint count = all.rows * a->pairs;
    const uint to_partner = a->adjacent ? 1 : a->pairs;
#pragma unroll 1
    for (uint first = ITEM; first < count; first += ANGLES_IN_FLIGHT * ITEMS) {
        float cosines[ANGLES_IN_FLIGHT];
        float sines[ANGLES_IN_FLIGHT];
        uint places[ANGLES_IN_FLIGHT];
        FOR_EACH(i, ANGLES_IN_FLIGHT) {
            const uint index = min(first + i * ITEMS, count - 1);
            const uint row = index / a->pairs;
            const uint pair = index % a->pairs;
            const ulong angle = (ulong)all.tokens[row] * 2 * a->pairs + pair;
            cosines[i] = load(a->angles, angle);
            sines[i] = load(a->angles, angle + a->pairs);
            places[i] = row * all.stride + (a->adjacent ? 2 * pair : pair);
        }
#pragma unroll 1
        for (uint head = 0; head < all.heads; head++) {
            FOR_EACH(i, ANGLES_IN_FLIGHT) {
                if (first + i * ITEMS < count) {
                    float *own = head_at(a, all, 0, head) + places[i];
                    const float x = own[0];
                    const float y = own[to_partner];
                    own[0] = fma(x, cosines[i], -y * sines[i]);
                    own[to_partner] = fma(y, cosines[i], x * sines[i]);
                }
            }
        }
    }
}

/* Where a row goes in the cache. A page's heads follow each other. */
struct cache_place {
    uint first_part;
    uint slot;
};

DEVICE bool caches_by_lanes(const arguments *a) {
    return a->destination != INGOT_TO_ROWS && a->output.type == INGOT_TYPE_F16 &&
           a->head_size % 8 == 0;
}

DEVICE cache_place find_cache_place(const arguments *a, const head_rows &all, uint row) {
    if (!caches_by_lanes(a) || row >= all.rows) {
        return {NO_PART};
    }
    return {find_own_part(a, all.tokens[row], all.first_head), slot_of(a, all.tokens[row])};
}

/* A lane has a row, and its warp takes eight elements at a time. */
DEVICE void cache_by_lanes(const arguments *a, const head_rows &all, uint row, cache_place place) {
#pragma unroll 1
    FOR_WARPS(index, place.first_part == NO_PART ? 0 : all.heads * a->head_size / 8) {
        const quad *values = (const quad *)head_at(a, all, row, 0) + 2 * index;
        const uint element = 8 * index % a->head_size;
        const uint part = place.first_part + 8 * index / a->head_size;
        ushort *page = AS(ushort, part_at(a->output, a->head_size, part));
        bundle<uint, 4> pairs;
        FOR_EACH(i, 2) {
            const quad x = values[i];
            pairs.at[2 * i] = join_finite_halves(x.at[0], x.at[1]);
            pairs.at[2 * i + 1] = join_finite_halves(x.at[2], x.at[3]);
        }
        if (a->destination != INGOT_TO_KEYS) {
            *(bundle<uint, 4> *)(page + page_index(false, a->head_size, place.slot, element)) =
                pairs;
            continue;
        }
        FOR_EACH(i, 8) {
            page[page_index(true, a->head_size, place.slot, element + i)] =
                (ushort)(pairs.at[i / 2] >> i % 2 * 16);
        }
    }
}

DEVICE void cache_by_items(const arguments *a, const head_rows &all) {
#pragma unroll 1
    FOR_ITEMS(index, all.rows * all.heads) {
        const uint row = index / all.heads;
        const uint head = index % all.heads;
        cache_head(a, all.tokens[row], all.first_head + head, head_at(a, all, row, head));
    }
}

/* As store_rows. `column` starts a head, and a row of `values` a quad. */
DEVICE void finish_rows(const arguments *a, float *values, uint stride, const uint *targets,
                        uint rows, uint column, uint count) {
    const uint size = max(a->head_size, 1u);
    const head_rows all = {values, stride, targets, rows, column / size, count / size};
    BARRIER();
    cache_place place = find_cache_place(a, all, LANE); /* early, since it takes two loads */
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
    } else if (caches_by_lanes(a)) {
#pragma unroll 1
        for (uint row = LANE; row < rows; row += 32) {
            cache_by_lanes(a, all, row, place);
            place = find_cache_place(a, all, row + 32);
        }
    } else {
        cache_by_items(a, all);
    }
    BARRIER();
}
