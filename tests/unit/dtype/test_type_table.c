/* What holds for every row of the table, so a new type is tested as soon as it is added. */
#include "base/memory.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "formats/gguf_types.h"
#include "support/check.h"
#include "support/random_blocks.h"

#include <math.h>

enum {
    COUNT = 512 /* two halves, each whole blocks of any type */
};

static void names_lead_back_to_their_types(void **state) {
    (void)state;
    ingot_type found;
    for (ingot_type type = 0; type < (ingot_type)INGOT_TYPE_COUNT; type++) {
        assert_true(ingot_type_from_name(ingot_type_name(type), &found) && found == type);
    }
    assert_true(ingot_type_from_name("NVFP4", &found) && found == INGOT_TYPE_NVFP4);
    assert_false(ingot_type_from_name("q8", &found));
    assert_null(ingot_type_name((ingot_type)INGOT_TYPE_COUNT));
}

static void sizes_are_ggufs(void **state) {
    (void)state;
    for (ingot_type type = 0; type < (ingot_type)INGOT_TYPE_COUNT; type++) {
        const ingot_gguf_type *stored = ingot_gguf_type_for(type);
        if (stored) {
            assert_int_equal(ingot_type_lookup(type)->block_elements, stored->block_elements);
            assert_int_equal(ingot_type_lookup(type)->block_bytes, stored->block_bytes);
        }
    }
    size_t bytes;
    assert_true(ingot_type_bytes(INGOT_TYPE_NVFP4, 576, &bytes) && bytes == 324);
    assert_false(ingot_type_bytes(INGOT_TYPE_NVFP4, 16, &bytes));
    assert_false(ingot_type_bytes(INGOT_TYPE_F32, SIZE_MAX / 2, &bytes));
}

/* Room for the data from byte 1: it is misaligned and ends the buffer, for the sanitizers. */
static uint8_t *tight_buffer(ingot_type type) {
    size_t bytes;
    assert_true(ingot_type_bytes(type, COUNT, &bytes));
    uint8_t *buffer = ingot_alloc(1 + bytes, 1);
    require(buffer, "out of memory");
    return buffer;
}

static void decode_whole_and_in_part(ingot_type type, const uint8_t *encoded, float *whole) {
    float second_half[COUNT / 2] = {0};
    ingot_decode(type, encoded, 0, COUNT, whole);
    ingot_decode(type, encoded, COUNT / 2, COUNT / 2, second_half);
    assert_memory_equal(second_half, whole + COUNT / 2, sizeof second_half);
}

static void check_random_blocks(ingot_type type) {
    uint8_t *buffer = tight_buffer(type);
    float whole[COUNT];
    fill_random_blocks(&(ingot_random){1}, type, 1, buffer + 1, COUNT);
    decode_whole_and_in_part(type, buffer + 1, whole);
    ingot_free(buffer);
}

static void check_round_trip(ingot_type type) {
    float values[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = sinf((float)i);
    }
    uint8_t *buffer = tight_buffer(type);
    ingot_type_encoder(type)(values, buffer + 1, COUNT);
    float whole[COUNT] = {0};
    decode_whole_and_in_part(type, buffer + 1, whole);
    ingot_free(buffer);
    for (size_t i = 0; i < COUNT; i++) { /* loose enough for four bits; a mix-up exceeds it */
        require(fabsf(whole[i] - values[i]) < 0.25F, "%s: element %zu", ingot_type_name(type), i);
    }
}

static void any_whole_blocks_decode_at_any_address(void **state) {
    (void)state;
    for (ingot_type type = 0; type < (ingot_type)INGOT_TYPE_COUNT; type++) {
        if (ingot_type_encoder(type)) {
            check_round_trip(type);
        } else if (ingot_type_is_real(type)) {
            check_random_blocks(type);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lead_back_to_their_types),
        cmocka_unit_test(sizes_are_ggufs),
        cmocka_unit_test(any_whole_blocks_decode_at_any_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
