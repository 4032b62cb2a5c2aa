/* The matmul for a few tokens, whose pace memory sets. y is a token or a sorted slot. SHARERS
 * neighbouring items read neighbouring spans of one row, and unpack them in registers. */
#include "projection.cl"

#define SHARERS 8

typedef struct shared {
    float parts[2][MAX_COLUMNS * SHARERS];
    float values[MAX_COLUMNS];
    uint target;
} shared;

DEVICE float int8_product(const weight_span *w, GLOBAL const quantized_span *input) {
    float product = 0;
    UNROLL
    for (uint run = 0; run < 2; run++) {
        int sum = 0;
        UNROLL
        for (uint word = 4 * run; word < 4 * run + 4; word++) {
            sum = dot_bytes(input->codes[word], w->codes[word], sum);
        }
        product += (float)sum * w->scales[run] + input->run_sums[run] * w->mins[run];
    }
    return product * input->scale;
}

DEVICE float partial_sum(tensor input, uint token, tensor weights, ulong row, uint depth,
                         uint sharer) {
    float sum = 0;
    ulong inputs = (ulong)token * depth;
    if (!has_integer_codes(weights)) {
        for (uint k = sharer; k < depth; k += SHARERS) {
            sum += load_float_weight(weights, row * depth + k) * load(input, inputs + k);
        }
        return sum;
    }
    for (uint span = sharer; span < depth / INGOT_SPAN; span += SHARERS) {
        weight_span w = unpack(weights, row * (depth / INGOT_SPAN) + span);
        if (input.type == INGOT_TYPE_I8) {
            sum += int8_product(&w, span_at(input, depth, token, span));
            continue;
        }
        UNROLL
        for (uint i = 0; i < INGOT_SPAN; i++) {
            sum += weight_of(&w, i) * load(input, inputs + span * INGOT_SPAN + i);
        }
    }
    return sum;
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    uint expert = 0;
    uint rows = !exists(a->sorted); /* a slot with a bad choice is in no batch */
    for (uint i = 0; rows == 0 && i < a->batch_count; i++) {
        expert_batch batch = AS(expert_batch, a->sorted)[i];
        rows = GROUP_Y < batch.end;
        expert = (uint)batch.expert;
    }
    uint target = rows != 0 ? output_row(a, GROUP_Y) : 0;
    uint first = GROUP_X * a->group_columns;
    uint count = rows * min(a->group_columns, a->output_width - first);
    if (ITEM == 0) {
        s->target = target;
    }
    FOR_ITEMS(index, matrix_count(a) * count * SHARERS) {
        uint matrix = index / (count * SHARERS);
        uint i = index % (count * SHARERS);
        s->parts[matrix][i] = partial_sum(
            input_of(a, matrix), target / a->slots_per_input, weights_of(a, matrix),
            (ulong)expert * a->output_width + first + i / SHARERS, a->depth, i % SHARERS);
    }
    BARRIER();
    FOR_ITEMS(column, count) {
        for (uint matrix = 0; matrix < matrix_count(a); matrix++) {
            float sum = 0;
            for (uint i = 0; i < SHARERS; i++) {
                sum += s->parts[matrix][column * SHARERS + i];
            }
            take_sum(a, matrix, expert, target, first + column, sum, s->values + column);
        }
    }
    finish_rows(a, s->values, 0, &s->target, rows, first, count);
}
