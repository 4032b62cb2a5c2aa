/* What a reader sees of an answer in channels. */
#include "support/check.h"

#include "base/memory.h"
#include "llm/channels.h"

/* The tokens end with NULL. Those that start with "<|" are control tokens. */
static void assert_shows(const char *const *tokens, const char *expected) {
    ingot_channels channels = {0};
    ingot_buffer text = {0};
    for (; *tokens; tokens++) {
        ingot_string token = ingot_string_of(*tokens);
        token = ingot_channels_show(&channels, token, ingot_string_starts_with(token, "<|"));
        assert_ok(ingot_buffer_append(&text, token.data, token.size));
    }
    assert_string_equal(text.data, expected);
    ingot_buffer_free(&text);
}

static void reasoning_is_tagged_and_headers_are_hidden(void **state) {
    (void)state;
    assert_shows((const char *[]){"<|channel|>", "anal", "ysis", "<|message|>", "Hm.", "<|end|>",
                                  "<|start|>", "assistant", "<|channel|>", "final", "<|message|>",
                                  "Yes", ".", NULL},
                 "<think>\nHm.\n</think>\n\nYes.");
}

static void other_models_lose_only_their_control_tokens(void **state) {
    (void)state;
    assert_shows((const char *[]){"a", "<|start|>", "b", "<|message|>", "c", "<|end|>", NULL},
                 "abc");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasoning_is_tagged_and_headers_are_hidden),
        cmocka_unit_test(other_models_lose_only_their_control_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
