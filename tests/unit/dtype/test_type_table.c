/* What holds for every row of the table, so a new type is tested as soon as it is added. */
#include "base/memory.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "formats/gguf_types.h"
#include "support/check.h"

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

/* The buffer is misaligned and ends with the data, for the sanitizers to watch. */
static void check_round_trip(ingot_type type) {
    float values[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = sinf((float)i);
    }
    size_t bytes;
    assert_true(ingot_type_bytes(type, COUNT, &bytes));
    uint8_t *buffer = ingot_alloc(1 + bytes, 1);
    require(buffer, "out of memory");
    ingot_type_encoder(type)(values, buffer + 1, COUNT);
    float whole[COUNT] = {0};
    float second_half[COUNT / 2] = {0};
    ingot_decode(type, buffer + 1, 0, COUNT, whole);
    ingot_decode(type, buffer + 1, COUNT / 2, COUNT / 2, second_half);
    ingot_free(buffer);
    assert_memory_equal(second_half, whole + COUNT / 2, sizeof second_half);
    for (size_t i = 0; i < COUNT; i++) { /* loose enough for four bits; a mix-up exceeds it */
        require(fabsf(whole[i] - values[i]) < 0.25F, "%s: element %zu", ingot_type_name(type), i);
    }
}

static void any_whole_blocks_decode_at_any_address(void **state) {
    (void)state;
    for (ingot_type type = 0; type < (ingot_type)INGOT_TYPE_COUNT; type++) {
        if (ingot_type_is_real(type)) {
            check_round_trip(type);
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
