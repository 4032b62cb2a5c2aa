/* The paged KV cache; kernels/attention/page.h has the layout. */

#define NO_PART 0xFFFFFFFFu

DEVICE bool check_token(const arguments *a, uint token) {
    if (AS(uint, a->sequences)[token] >= a->table_rows) {
        report(a->faults, a->step, INGOT_FAULT_SEQUENCE);
        return false;
    }
    if (AS(uint, a->positions)[token] / INGOT_PAGE_SLOTS >= a->table_width) {
        report(a->faults, a->step, INGOT_FAULT_POSITION);
        return false;
    }
    return true;
}

/* A head's part of the page that holds `position` of a checked token's sequence. */
DEVICE uint find_part(const arguments *a, uint token, uint position, uint head) {
    uint entry = AS(uint, a->sequences)[token] * a->table_width + position / INGOT_PAGE_SLOTS;
    uint page = AS(uint, a->page_table)[entry];
    if (page >= a->pages) {
        report(a->faults, a->step, INGOT_FAULT_PAGE);
        return NO_PART;
    }
    return page * a->kv_heads + head;
}

DEVICE tensor part_at(tensor cache, uint head_size, uint part) {
    uint bytes_per_32 = cache.type == INGOT_TYPE_Q8_0 ? 34 : 64;
    cache.data += (ulong)part * head_size * (INGOT_PAGE_SLOTS / 32 * bytes_per_32);
    return cache;
}

DEVICE uint page_index(bool is_key, uint head_size, uint slot, uint element) {
    return is_key ? element * INGOT_PAGE_SLOTS + slot : slot * head_size + element;
}

DEVICE uint scale_index(uint head_size, uint slot, uint element) {
    return (head_size / 2 + element / 32) * INGOT_PAGE_SLOTS + slot;
}

DEVICE float load_cached(tensor part, bool is_key, uint head_size, uint slot, uint element) {
    uint index = page_index(is_key, head_size, slot, element);
    if (part.type == INGOT_TYPE_F16) {
        return vload_half(index, AS(half, part));
    }
    return (float)signed_byte(part.data[index], 0) *
           vload_half(scale_index(head_size, slot, element), AS(half, part));
}
