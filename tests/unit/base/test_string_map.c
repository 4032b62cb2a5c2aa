#include "base/random.h"
#include "base/string_map.h"
#include "support/check.h"

enum {
    KEY_COUNT = 5000
};

static void agrees_with_a_plain_array(void **state) {
    (void)state;
    static uint32_t keys[KEY_COUNT];     /* as bytes, so most hold NUL */
    static uint32_t expected[KEY_COUNT]; /* zero while absent */
    for (uint32_t i = 0; i < KEY_COUNT; i++) {
        keys[i] = i;
    }
    ingot_string_map map = {0};
    ingot_random random = {4};
    size_t distinct = 0;
    for (uint32_t step = 1; step <= 4 * KEY_COUNT; step++) {
        size_t index = ingot_random_below(&random, KEY_COUNT);
        ingot_string key = {(const char *)&keys[index], sizeof keys[index]};
        uint32_t value = 0;
        assert_int_equal(ingot_string_map_get(&map, key, &value), expected[index] != 0);
        assert_int_equal(value, expected[index]);
        assert_ok(ingot_string_map_put(&map, key, step));
        distinct += expected[index] == 0;
        expected[index] = step;
    }
    assert_int_equal(map.count, distinct);
    ingot_string_map_free(&map);
}

static void the_empty_string_is_a_key(void **state) {
    (void)state;
    ingot_string_map map = {0};
    assert_ok(ingot_string_map_put(&map, (ingot_string){0}, 7));
    assert_true(ingot_string_map_get(&map, ingot_string_of(""), NULL));
    assert_false(ingot_string_map_get(&map, (ingot_string){"", 1}, NULL));
    ingot_string_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_plain_array),
        cmocka_unit_test(the_empty_string_is_a_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
