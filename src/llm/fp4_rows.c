#include "llm/fp4_rows.h"

#include "dtype/blocks.h"

#include <string.h>

enum {
    MXFP4_BLOCK = 32
};

typedef struct fp4_source {
    ingot_stored_tensor codes;
    ingot_stored_tensor scales;
} fp4_source;

/* Gives each of the eight nibbles in four bytes a byte of its own. */
static uint64_t spread_nibbles(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t spread = (word | (uint64_t)word << 16) & 0x0000FFFF0000FFFF;
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF;
    return (spread | spread << 4) & 0x0F0F0F0F0F0F0F0F;
}

/* From elements 2j and 2j + 1 in byte j, to elements j and j + `bytes`. */
static inline void reorder_codes(const uint8_t *from, size_t bytes, uint8_t *to) {
    for (size_t i = 0; i < bytes / 2; i += 4) {
        uint64_t pairs = spread_nibbles(from + i) | spread_nibbles(from + bytes / 2 + i) << 4;
        memcpy(to + 2 * i, &pairs, sizeof pairs);
    }
}

static fp4_source rows_of(const fp4_source *whole, size_t first, size_t count) {
    return (fp4_source){ingot_stored_rows(&whole->codes, first, count),
                        ingot_stored_rows(&whole->scales, first, count)};
}

static ingot_status fail_scale(const fp4_source *part, size_t first_row, size_t index) {
    return ingot_fail(INGOT_BAD_FILE, "tensor '%s': block scale %zu is negative or not a number",
                      part->scales.name, first_row * part->scales.shape[1] + index);
}

static ingot_status write_nvfp4(const void *source, size_t first, size_t count, uint8_t *rows) {
    const size_t run_bytes = INGOT_NVFP4_RUN / 2;
    fp4_source part = rows_of(source, first, count);
    const uint8_t *codes = part.codes.data;
    const uint8_t *scales = part.scales.data;
    for (size_t run = 0; run < part.scales.elements; run++) {
        if (scales[run] > INGOT_E4M3_MAX_CODE) {
            return fail_scale(&part, first, run);
        }
        ingot_nvfp4_block *block = (ingot_nvfp4_block *)rows + run / INGOT_NVFP4_RUNS;
        block->scales[run % INGOT_NVFP4_RUNS] = scales[run];
        reorder_codes(codes + run * run_bytes, run_bytes, block->codes[run % INGOT_NVFP4_RUNS]);
    }
    ingot_stored_release(&part.codes);
    ingot_stored_release(&part.scales);
    return INGOT_OK;
}

static ingot_status write_mxfp4(const void *source, size_t first, size_t count, uint8_t *rows) {
    fp4_source part = rows_of(source, first, count);
    const uint8_t *codes = part.codes.data;
    const uint8_t *exponents = part.scales.data;
    ingot_mxfp4_block *blocks = (ingot_mxfp4_block *)rows;
    for (size_t i = 0; i < part.scales.elements; i++) {
        if (exponents[i] == INGOT_E8M0_NAN) {
            return fail_scale(&part, first, i);
        }
        blocks[i].exponent = exponents[i];
        reorder_codes(codes + i * sizeof blocks->codes, sizeof blocks->codes, blocks[i].codes);
    }
    ingot_stored_release(&part.codes);
    ingot_stored_release(&part.scales);
    return INGOT_OK;
}

static ingot_status check_shapes(const ingot_stored_tensor *weight,
                                 const ingot_stored_tensor *scales) {
    bool is_nvfp4 = weight->type == INGOT_TYPE_NVFP4;
    size_t block = ingot_block_size_of(weight->type).elements;
    if (weight->shape[1] % block != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s needs a multiple of %zu inputs, found %zu",
                          weight->type_name, block, weight->shape[1]);
    }
    size_t columns = weight->shape[1] / (is_nvfp4 ? INGOT_NVFP4_RUN : MXFP4_BLOCK);
    bool has_type = scales && (is_nvfp4 ? strcmp(scales->type_name, "F8_E4M3") == 0
                                        : ingot_stored_holds_exponents(scales));
    if (!has_type || scales->rank != 2 || scales->shape[0] != weight->shape[0] ||
        scales->shape[1] != columns) {
        return ingot_fail(INGOT_BAD_FILE, "expected a weight_scale of %s [%zu, %zu] beside it",
                          is_nvfp4 ? "F8_E4M3" : "U8", weight->shape[0], columns);
    }
    return INGOT_OK;
}

ingot_status ingot_fp4_rows(ingot_arena *arena, ingot_type type, const ingot_stored_tensor *codes,
                            const ingot_stored_tensor *scales, ingot_stored_tensor *weight) {
    bool is_nvfp4 = type == INGOT_TYPE_NVFP4;
    *weight = (ingot_stored_tensor){
        .name = codes->name,
        .type_name = is_nvfp4 ? "NVFP4" : "MXFP4",
        .supported = true,
        .type = type,
        .rank = 2,
        .shape = {codes->shape[0], 2 * codes->shape[1]},
        .lazy.write = is_nvfp4 ? write_nvfp4 : write_mxfp4,
    };
    INGOT_TRY(check_shapes(weight, scales));
    ingot_block_size block = ingot_block_size_of(type);
    INGOT_TRY(ingot_stored_tensor_measure(weight, block.elements, block.bytes));
    fp4_source source = {*codes, *scales};
    weight->lazy.source = ingot_arena_copy(arena, &source, 1, sizeof source);
    return weight->lazy.source ? INGOT_OK : ingot_fail_memory();
}
