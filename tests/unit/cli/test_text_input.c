#include "cli/text_input.c" /* NOLINT(bugprone-suspicious-include): it is not in the library */
#include "support/check.h"

static void only_the_byte_order_mark_is_dropped(void **state) {
    (void)state;
    const char *path = test_write_file("marked", "\xEF\xBB\xBFx\0\r\n", 7);
    require(freopen(path, "rb", stdin), "cannot redirect standard input");
    const char *const sources[] = {path, "-"};
    for (size_t i = 0; i < INGOT_COUNT(sources); i++) {
        ingot_buffer text = {0};
        assert_ok(cli_read_text(sources[i], &text));
        assert_int_equal(text.size, 4);
        assert_memory_equal(text.data, "x\0\r\n", 5);
        ingot_buffer_free(&text);
    }
}

static void utf16_is_called_by_its_name(void **state) {
    (void)state;
    ingot_buffer text = {0};
    assert_fails(cli_read_text(test_write_file("wide", "\xFF\xFEx\0", 4), &text), INGOT_BAD_FILE,
                 "wide: expected UTF-8 text, found UTF-16");
    ingot_buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_byte_order_mark_is_dropped),
        cmocka_unit_test(utf16_is_called_by_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
