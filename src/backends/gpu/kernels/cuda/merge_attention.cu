/* Joins the partial results of flash_attention.cu. x is a token, and y a KV head. */
#include "store_rows.cu"

typedef struct shared {
    float values[MOST_COLUMNS];
    uint target;
} shared;

DEVICE void run(const arguments *a, shared *s) {
    const uint size = a->head_size;
    const uint width = a->queries_per_kv * size;
    FOR_ITEMS(i, width) {
        const uint query = (GROUP_X * a->kv_heads + GROUP_Y) * a->queries_per_kv + i / size;
        const float *first = AS(float, a->partials) + query * a->splits * (size + 2);
        const float *end = first + a->splits * (size + 2);
        float largest = first[size];
        for (const float *partial = first; partial < end; partial += size + 2) {
            largest = fmax(largest, partial[size]);
        }
        float mixed = 0;
        float total = 0;
        for (const float *partial = first; partial < end; partial += size + 2) {
            const float weight = exp2(partial[size] - largest);
            mixed += weight * partial[i % size];
            total += weight * partial[size + 1];
        }
        s->values[i] = mixed / total;
    }
    if (ITEM == 0) {
        s->target = GROUP_X;
    }
    BARRIER();
    store_rows(a, s->values, 0, &s->target, 1, GROUP_Y * width, width, a->global_scale);
}
