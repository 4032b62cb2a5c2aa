/* One item's write of one head to the cache. */
#include "pages.cl"
#include "rounding.cl"

/* The part that the token itself goes to. */
DEVICE uint find_own_part(const arguments *a, uint token, uint head) {
    return check_token(a, token) ? find_part(a, token, AS(uint, a->positions)[token], head)
                                 : NO_PART;
}

DEVICE uint slot_of(const arguments *a, uint token) {
    return AS(uint, a->positions)[token] % INGOT_PAGE_SLOTS;
}

DEVICE void cache_block(tensor part, bool is_key, uint size, uint slot, uint first,
                        LOCAL const float *head) {
    const float most = 127 * LARGEST_HALF;
    float peak = limit(largest_magnitude(head + first, 32), 0, most);
    float inverse_scale = inverse_scale_for(peak, 127);
    vstore_half(peak / 127, scale_index(size, slot, first), AS(half, part));
    for (uint i = first; i < first + 32; i++) {
        int code = (int)rint(fmin(fmax(head[i], -most), most) * inverse_scale);
        part.data[page_index(is_key, size, slot, i)] = (uchar)code;
    }
}

DEVICE void cache_head(const arguments *a, uint token, uint index, LOCAL const float *head) {
    uint found = find_own_part(a, token, index);
    if (found == NO_PART) {
        return;
    }
    bool is_key = a->destination == INGOT_TO_KEYS;
    uint slot = slot_of(a, token);
    tensor part = part_at(a->output, a->head_size, found);
    for (uint i = 0; i < a->head_size; i += part.type == INGOT_TYPE_F16 ? 1 : 32) {
        if (part.type == INGOT_TYPE_F16) {
            vstore_half(limit(head[i], -LARGEST_HALF, LARGEST_HALF),
                        page_index(is_key, a->head_size, slot, i), AS(half, part));
        } else {
            cache_block(part, is_key, a->head_size, slot, i, head);
        }
    }
}
