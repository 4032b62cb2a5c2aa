/* A group takes a row. Without a weight, it only quantizes. */
#include "group.cl"
#include "store_rows.cl"

#define STRETCH (ITEMS * INGOT_SPAN)

typedef struct shared {
    float values[STRETCH];
    float parts[ITEMS];
    uint target;
} shared;

DEVICE float normalized(const arguments *a, float factor, uint column) {
    float x = load(a->input, (ulong)GROUP_X * a->output_width + column);
    return exists(a->weight) ? x * factor * load(a->weight, column) : x;
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    const uint width = a->output_width;
    if (ITEM == 0) {
        s->target = GROUP_X;
    }
    float squares = 0;
    FOR_ITEMS(i, exists(a->weight) ? width : 0) {
        float x = load(a->input, (ulong)GROUP_X * width + i);
        squares += x * x;
    }
    float factor = 1 / sqrt(group_sum(s->parts, squares) / width + a->epsilon);

    bool scales_itself = a->output_form == INGOT_TYPE_NVFP4 && a->global_scale == 0;
    float peak = 0;
    FOR_ITEMS(i, scales_itself ? width : 0) {
        peak = larger(peak, fabs(normalized(a, factor, i)));
    }
    float own_scale = nvfp4_row_scale(group_largest(s->parts, peak));
    float global_scale = scales_itself ? own_scale : a->global_scale;

    for (uint first = 0; first < width; first += STRETCH) {
        uint count = min(width - first, (uint)STRETCH);
        FOR_ITEMS(i, count) {
            s->values[i] = normalized(a, factor, first + i);
        }
        BARRIER();
        store_rows(a, s->values, 0, &s->target, 1, first, count, global_scale);
        BARRIER();
    }
}
