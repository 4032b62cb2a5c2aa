/* One step of a matmul's depth, as a lane holds it. Weights are the tensor cores' A operand, so
 * eight tokens fill an instruction. fragments.h and packed_rows.h have the layouts in memory.
 *
 * A warp has a panel of 32 rows: two tiles of 16. A lane has four of them, 8 * i + MMA_ROW,
 * which stand for neighbouring outputs.
 *
 * Each format's file comes before the kernel's, and defines:
 *
 *     weights    the step, ready for the instruction
 *     unpack     which makes that, once for all of the warp's tokens
 *     multiply   which adds its product with eight tokens to a tile's sums
 *     SUM_UNIT   what a sum of 1 is worth */
#include "mma.cu"

#define LANE_ROWS 4
#define INPUT_WORDS (INPUT_BYTES / 16)
#define EXTRA_WORDS (EXTRA_BYTES == 0 ? 1 : EXTRA_BYTES / 4)

typedef bundle<uint, LANE_ROWS> row_words;
typedef bundle<uint, INPUT_WORDS> input_codes;
typedef bundle<uint, EXTRA_WORDS> input_extras;

struct packed_weights {
    row_words codes[CODE_WORDS];
    row_words scales[SCALE_WORDS == 0 ? 1 : SCALE_WORDS];
};

#define PANEL_STEP_WORDS (32 * CODE_WORDS + 8 * SCALE_WORDS) /* of row_words */

DEVICE packed_weights load_weights(const row_words *step) {
    packed_weights found;
    FOR_EACH(i, CODE_WORDS) {
        const row_words loaded = step[32 * i + LANE];
        const bool is_paired = (i | 1) < CODE_WORDS;
        FOR_EACH(k, 4) {
            (is_paired ? found.codes[i - i % 2 + k / 2].at[i % 2 * 2 + k % 2]
                       : found.codes[i].at[k]) = loaded.at[k];
        }
    }
    FOR_EACH(i, SCALE_WORDS) {
        found.scales[i] = step[32 * CODE_WORDS + 8 * i + MMA_ROW];
    }
    return found;
}

/* What a format leaves unused is never loaded. */
struct inputs {
    input_codes codes;       /* of token MMA_ROW */
    input_extras own_extras; /* of the same */
    input_extras extras[2];  /* of the two tokens whose sums the lane has */
};

/* Sum i of a tile belongs to this of the lane's rows, and to token i % 2 of its two. */
DEVICE uint row_of_sum(uint tile, uint i) {
    return 2 * tile + i / 2;
}

/* The A operand made of two words of a tile's rows. */
DEVICE row_words operand_at(const row_words *words, uint tile) {
    return {{words[0].at[2 * tile], words[0].at[2 * tile + 1], words[1].at[2 * tile],
             words[1].at[2 * tile + 1]}};
}
