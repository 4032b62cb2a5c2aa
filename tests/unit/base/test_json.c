#include "base/json.h"
#include "base/random.h"
#include "support/check.h"

#include <string.h>

static const char document[] = "\xEF\xBB\xBF{\"z\": [1, 2.5, true, null],\r\n"
                               " \"a\\u0000b\": \"x\\u0000\\ud83d\\ude00\",\r\n"
                               " \"most\": 9223372036854775807, \"more\": 9223372036854775808,\r\n"
                               " \"twice\": 1, \"twice\": {\"in\": \"side\"}, \"none\": null}";

static void keeps_order_nuls_and_wide_integers(void **state) {
    (void)state;
    ingot_arena arena = {0};
    const ingot_json *root;
    assert_ok(ingot_json_parse(&arena, ingot_string_of(document), &root));
    const ingot_json *list = &root->items[0];
    assert_true(list->count == 4 && list->items[1].real == 2.5 && list->items[2].boolean);
    assert_true(ingot_string_equal(root->items[1].key, (ingot_string){"a\0b", 3}));
    assert_true(ingot_string_equal(root->items[1].string, (ingot_string){"x\0\U0001F600", 6}));
    assert_true(ingot_json_get(root, "most")->integer == INT64_MAX);
    double number;
    assert_true(ingot_json_number(ingot_json_get(root, "more"), &number) && number == 0x1p63);
    assert_string_equal(ingot_json_text(ingot_json_get(ingot_json_get(root, "twice"), "in")),
                        "side");
    assert_null(ingot_json_get(root, "none"));
    assert_null(ingot_json_get(ingot_json_get(root, "a"), "chained"));
    assert_true(ingot_json_flag(list, true));
    ingot_arena_free(&arena);
}

static void errors_give_the_file_and_the_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "bad.json: invalid JSON at line 1"},
        {"[1,\n2,\n]", "line 3"},
        {"{}\n{}", "line 2"},
        {"\"\xFF\"", "line 1"},
    };
    ingot_arena arena = {0};
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        const ingot_json *root;
        assert_fails(ingot_json_read_file(&arena, test_write_text("bad.json", cases[i][0]), &root),
                     INGOT_BAD_FILE, cases[i][1]);
    }
    ingot_arena_free(&arena);
}

static void nesting_stops_exactly_at_the_limit(void **state) {
    (void)state;
    char text[2 * (INGOT_JSON_MAX_DEPTH + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    ingot_arena arena = {0};
    const ingot_json *root;
    assert_ok(ingot_json_parse(&arena, (ingot_string){text + 1, sizeof text - 2}, &root));
    assert_fails(ingot_json_parse(&arena, (ingot_string){text, sizeof text}, &root), INGOT_LIMIT,
                 "nested deeper");
    ingot_arena_free(&arena);
}

static void damaged_text_parses_or_is_a_syntax_error(void **state) {
    (void)state;
    static const char syntax[] = "[]{}\",:\\0-eu";
    ingot_random random = {3};
    for (int round = 0; round < 5000; round++) {
        char text[sizeof document];
        memcpy(text, document, sizeof text);
        text[ingot_random_below(&random, sizeof text - 1)] =
            syntax[ingot_random_below(&random, sizeof syntax)];
        ingot_arena arena = {0};
        const ingot_json *root;
        ingot_status status =
            ingot_json_parse(&arena, (ingot_string){text, sizeof text - 1}, &root);
        assert_true(status == INGOT_OK ? root->kind == INGOT_JSON_OBJECT
                                       : status == INGOT_BAD_FILE);
        ingot_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_order_nuls_and_wide_integers),
        cmocka_unit_test(errors_give_the_file_and_the_line),
        cmocka_unit_test(nesting_stops_exactly_at_the_limit),
        cmocka_unit_test(damaged_text_parses_or_is_a_syntax_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
