/* FP8 blocks, made from a matrix of E4M3 codes and its scales. */
#ifndef INGOT_LLM_FP8_ROWS_H
#define INGOT_LLM_FP8_ROWS_H

#include "base/memory.h"
#include "formats/stored_tensor.h"

/* The weights that share a scale. Those at a matrix's far edges may be cut short. */
typedef struct ingot_fp8_tile {
    size_t rows;
    size_t columns;
} ingot_fp8_tile;

/* `codes` is F8_E4M3 [rows, inputs] in a file. `scales` holds floats or exponents: one, one for
 * each row, or one for each `tile`, which is {0} if the configuration names none. `weight` becomes
 * a lazy matrix under the codes' name, of the largest blocks that no scale's edge cuts, or else of
 * F32. */
ingot_status ingot_fp8_rows(ingot_arena *arena, const ingot_stored_tensor *codes,
                            const ingot_stored_tensor *scales, ingot_fp8_tile tile,
                            ingot_stored_tensor *weight);

/* The type of that matrix. */
ingot_type ingot_fp8_type_for(size_t inputs, size_t tile_columns);

#endif
