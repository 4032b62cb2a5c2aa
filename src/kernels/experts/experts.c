/* Choosing experts, grouping tokens by expert for the matmuls, and mixing the results. */
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

/* An insertion sort that keeps the best `used`. Whatever the logits, the choices are distinct. */
static void choose(const ingot_route_args *args, const float *logits, int32_t *choices) {
    for (size_t expert = 0; expert < args->experts; expert++) {
        size_t place = ingot_min(expert, args->used);
        for (; place > 0 && logits[expert] > logits[choices[place - 1]]; place--) {
            if (place < args->used) {
                choices[place] = choices[place - 1];
            }
        }
        if (place < args->used) {
            choices[place] = (int32_t)expert;
        }
    }
}

ingot_fault VARIANT(route)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_route_args *args = &any->route;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->tokens);
    for (size_t token = tokens.first; token < tokens.end; token++) {
        const float *logits = args->logits + token * args->experts;
        int32_t *choices = args->choices + token * args->used;
        float *weights = args->weights + token * args->used;
        choose(args, logits, choices);
        float total = 0;
        for (size_t i = 0; i < args->used; i++) {
            vf32 weight = vf32_exp(vf32_splat(logits[choices[i]] - logits[choices[0]]));
            vf32_store_upto(&weights[i], weight, 1);
            total += weights[i];
        }
        for (size_t i = 0; i < args->used; i++) {
            weights[i] /= total;
        }
    }
    return INGOT_FAULT_NONE;
}

/* Turns each expert's count into the place of its first slot. */
static void cut_into_batches(const ingot_sort_by_expert_args *args, size_t *counts) {
    ingot_expert_batch *batch = args->sorted.batches;
    size_t first = 0;
    for (size_t expert = 0; expert < args->experts; expert++) {
        size_t end = first + counts[expert];
        counts[expert] = first;
        while (first < end) {
            size_t batch_end = ingot_min(first + args->batch_slots, end);
            *batch++ = (ingot_expert_batch){expert, first, batch_end};
            first = batch_end;
        }
    }
    while (batch < args->sorted.batches + args->sorted.batch_count) {
        *batch++ = (ingot_expert_batch){0};
    }
}

ingot_fault VARIANT(sort_by_expert)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_sort_by_expert_args *args = &any->sort_by_expert;
    size_t *counts = tile.scratch;
    for (size_t expert = 0; expert < args->experts; expert++) {
        counts[expert] = 0;
    }
    for (size_t slot = 0; slot < args->slots; slot++) {
        if ((size_t)args->choices[slot] >= args->experts) {
            return INGOT_FAULT_EXPERT;
        }
        counts[args->choices[slot]]++;
    }
    cut_into_batches(args, counts);
    size_t *order = ingot_slots_in_order(&args->sorted);
    for (size_t slot = 0; slot < args->slots; slot++) {
        order[counts[args->choices[slot]]++] = slot;
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(mix)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_mix_args *args = &any->mix;
    size_t width = args->width;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->tokens);
    for (size_t token = tokens.first; token < tokens.end; token++) {
        for (size_t i = 0; i < width; i += LANES) {
            vf32 sum = vf32_splat(0);
            for (size_t slot = token * args->used; slot < (token + 1) * args->used; slot++) {
                vf32 value = vf32_load_upto(args->input + slot * width + i, width - i);
                sum = vf32_fma(value, vf32_splat(args->weights[slot]), sum);
            }
            if (args->residual) {
                sum += vf32_load_upto(args->residual + token * width + i, width - i);
            }
            vf32_store_upto(args->output + token * width + i, sum, width - i);
        }
    }
    return INGOT_FAULT_NONE;
}
