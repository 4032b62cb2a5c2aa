/* GGUF orders some heads otherwise than a folder does. */
#ifndef INGOT_QUANTIZE_REORDERING_H
#define INGOT_QUANTIZE_REORDERING_H

#include "llm/checkpoint.h"

/* From index `first` on, an axis of the source is grids [groups, members] of runs, and the result
 * has each grid transposed. Zeros leave the axis as it is. */
typedef struct ingot_reordering {
    size_t first;
    size_t groups;
    size_t members;
    size_t run;
} ingot_reordering;

/* Of the tensor that has this GGUF name. A vector's elements count as rows. */
ingot_reordering ingot_row_reordering(const ingot_checkpoint *checkpoint, const char *name);
ingot_reordering ingot_column_reordering(const ingot_checkpoint *checkpoint, const char *name);

/* Where the source has the result's `index`. */
size_t ingot_source_index(const ingot_reordering *order, size_t index);

#endif
