/* Codes of 16 bits are multiplied as halves: a quad's inputs 0 and 2 in one word, and 1 and 3 in
 * another. So are bytes, unless one instruction multiplies four of them exactly. */
#include "kernels/product/block_loops.h"

#if defined(INGOT_USE_VNNI) || QUADS_ARE_SIGNED
#define BYTES_STAY_QUADS 1
#else
#define BYTES_STAY_QUADS 0
#endif

static uint32_t sum_row(const row_block *block, const void *codes) {
    size_t count = count_words(block, 1);
    bool of_bytes = block->in.element_bytes == 1;
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t code = ((const uint8_t *)codes)[i];
        if (!of_bytes) {
            __builtin_memcpy(&code, (const uint8_t *)codes + i * sizeof code, sizeof code);
        }
        sum += code ^ block->flip;
    }
    return sum - (uint32_t)count * (of_bytes ? BYTE_CENTRE : INGOT_HALF_CENTRE);
}

static void convert_bytes(uint32_t *words, size_t quads, uint32_t flip) {
    for (size_t i = 0; i < quads && (flip != 0 || !BYTES_STAY_QUADS); i += LANES) {
        vu32 codes = vu32_load(words + i) ^ flip * 0x01010101;
        vu32_store(words + i, BYTES_STAY_QUADS ? codes : codes & 0x00FF00FF);
        if (!BYTES_STAY_QUADS) {
            vu32_store(words + ODD_HALVES + i, codes >> 8 & 0x00FF00FF);
        }
    }
}

/* The two middle codes of each quad change places. */
static void convert_halves(uint32_t *words, size_t quads, uint32_t flip) {
    for (size_t i = 0; i < 2 * quads; i += sizeof(vu64) / sizeof *words) {
        vu64 codes;
        __builtin_memcpy(&codes, words + i, sizeof codes);
        vu64 difference = (codes ^ codes >> 16) & 0xFFFF0000;
        codes ^= difference ^ difference << 16 ^ flip * UINT64_C(0x0001000100010001);
        __builtin_memcpy(words + i, &codes, sizeof codes);
    }
}

void VARIANT(load_code_block)(row_block *block, ingot_range stretch) {
    load_block(block, stretch);
    for (size_t row = 0; row < block->in.rows; row++) {
        if (block->has_weight_zeros) {
            block->row_sums[row] = sum_row(block, block->words[row]);
        }
        if (block->in.element_bytes == 1) {
            convert_bytes(block->words[row], count_words(block, 4), block->flip ^ BYTE_CENTRE);
        } else {
            convert_halves(block->words[row], count_words(block, 4),
                           block->flip ^ INGOT_HALF_CENTRE);
        }
    }
}

static void remove_weight_zeros(const row_block *block, const block_columns *columns) {
    for (size_t column = 0; column < columns->count; column += LANES) {
        vu32 zeros = vu32_load(header_of(columns, column)->zeros + column % INGOT_STRIP_COLUMNS);
        for (size_t row = 0; row < block->in.rows; row++) {
            uint32_t *sums = columns->sums + row * columns->stride + column;
            vu32_store(sums, vu32_load(sums) - zeros * block->row_sums[row]);
        }
    }
}

void VARIANT(multiply_code_block)(const row_block *block, block_columns columns) {
    if (BYTES_STAY_QUADS && block->in.element_bytes == 1) {
        multiply_columns(OF_QUADS, block, &columns);
    } else {
        multiply_columns(OF_HALVES, block, &columns);
    }
    if (block->has_weight_zeros) {
        remove_weight_zeros(block, &columns);
    }
}
