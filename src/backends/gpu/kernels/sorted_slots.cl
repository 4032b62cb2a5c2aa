/* What sort_by_expert.cl writes, as a matmul reads it. */

typedef struct expert_batch {
    ulong expert;
    ulong first;
    ulong end;
} expert_batch;

/* With experts, `index` is a place among the sorted slots. */
DEVICE uint output_row(const arguments *a, uint index) {
    if (!exists(a->sorted)) {
        return index;
    }
    return (uint)((GLOBAL const ulong *)(AS(expert_batch, a->sorted) + a->batch_count))[index];
}
