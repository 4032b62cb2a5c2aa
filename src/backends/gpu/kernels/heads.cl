/* RoPE or the cache write, where no matmul has taken it in. x is a head, and y a block of tokens.
 */
#include "finish_rows.cl"

typedef struct shared {
    float values[TOKENS * MAX_HEAD];
    uint targets[TOKENS];
} shared;

DEVICE void run(const arguments *a, LOCAL shared *s) {
    uint first = GROUP_Y * TOKENS;
    uint rows = min(a->tokens - first, (uint)TOKENS);
    uint column = GROUP_X * a->head_size;
    FOR_ITEMS(row, rows) {
        s->targets[row] = first + row;
    }
    FOR_ITEMS(i, rows * a->head_size) {
        ulong row = (ulong)(first + i / a->head_size) * a->output_width;
        s->values[i] = load(a->input, row + column + i % a->head_size);
    }
    finish_rows(a, s->values, a->head_size, s->targets, rows, column, a->head_size);
}
