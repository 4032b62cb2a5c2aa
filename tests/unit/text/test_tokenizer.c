/* What the C API adds to `ingot tokenize`, whose ids the Python tests compare with references. */
#include "support/check.h"

#include "base/random.h"
#include "text/tokenizer_gguf.h"
#include "text/tokenizer_parts.h"
#include "text/vocabulary.h"

#include <string.h>

/* Ids 0 to 255 are the bytes. */
enum {
    AB = 256,
    BOS,
    EOS,
    END_OF_TURN,
    THINK,
    FIRST_STOP, /* three that only the generation config names */
    TOKEN_COUNT = FIRST_STOP + 3,
    PADDED_COUNT = 320
};

static const char tokenizer_json[] =
    "{'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false},"
    " 'post_processor': {'type': 'TemplateProcessing', 'special_tokens': {'<s>': {'ids': [257]}},"
    "                    'single': [{'SpecialToken': {'id': '<s>'}}, {'Sequence': {'id': 'A'}}]},"
    " 'added_tokens': [{'id': 257, 'content': '<s>', 'special': true},"
    "                  {'id': 258, 'content': '</s>', 'special': true},"
    "                  {'id': 259, 'content': '<|eot_id|>'}, {'id': 260, 'content': '<think>'},"
    "                  {'id': 261, 'content': '<1>'}, {'id': 262, 'content': '<2>'},"
    "                  {'id': 263, 'content': '<3>'}],"
    " 'model': {'type': 'BPE', 'merges': ['a b'], 'vocab': {'ab': 256";

static void write_tokenizer_json(void) {
    ingot_buffer json = {0};
    assert_ok(ingot_buffer_format(&json, "%s", tokenizer_json));
    for (size_t i = 0; i < json.size; i++) {
        if (json.data[i] == '\'') {
            json.data[i] = '"';
        }
    }
    for (int value = 0; value < 256; value++) {
        char byte = (char)value;
        char storage[2];
        ingot_string letter = ingot_spell_bytes((ingot_string){&byte, 1}, storage);
        const char *escape = byte == '"' || byte == '\\' ? "\\" : "";
        assert_ok(ingot_buffer_format(&json, ", \"%s%.*s\": %d", escape, INGOT_STRING_ARGS(letter),
                                      value));
    }
    assert_ok(ingot_buffer_format(&json, "}}}"));
    test_write_text("a model/tokenizer.json", json.data);
    ingot_buffer_free(&json);
}

static int open_folder(void **state) {
    write_tokenizer_json();
    test_write_text("a model/special_tokens_map.json",
                    "{\"bos_token\": {\"content\": \"<s>\"}, \"eos_token\": \"</s>\"}");
    test_write_text("a model/generation_config.json", "{\"eos_token_id\": [261, 262, 263]}");
    test_write_text("a model/chat_template.jinja",
                    "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"
                    "{% if add_generation_prompt %}<think>{% endif %}");
    ingot_tokenizer *tokenizer;
    assert_ok(ingot_tokenizer_open(test_path("a model"), &tokenizer));
    *state = tokenizer;
    return 0;
}

static int open_written_gguf(void **state) {
    open_folder(state);
    ingot_gguf_writer *writer;
    assert_ok(ingot_gguf_writer_open(test_path("a.gguf"), &writer));
    assert_fails(ingot_tokenizer_write_gguf(*state, 100, writer), INGOT_BAD_FILE, "264 tokens");
    assert_ok(ingot_tokenizer_write_gguf(*state, PADDED_COUNT, writer));
    assert_ok(ingot_gguf_writer_commit(writer));
    ingot_tokenizer_free(*state);

    ingot_tokenizer *tokenizer;
    assert_ok(ingot_tokenizer_open(test_path("a.gguf"), &tokenizer));
    assert_int_equal(ingot_tokenizer_vocabulary_size(tokenizer), PADDED_COUNT);
    *state = tokenizer;
    return 0;
}

static int close_tokenizer(void **state) {
    ingot_tokenizer_free(*state);
    return 0;
}

/* `expected` ends with INGOT_NO_TOKEN. Frees the list. */
static void check_ids(ingot_token_list *tokens, const int32_t *expected) {
    for (size_t i = 0; i < tokens->count; i++) {
        assert_int_equal(tokens->ids[i], expected[i]);
    }
    assert_int_equal(expected[tokens->count], INGOT_NO_TOKEN);
    ingot_token_list_free(tokens);
}

#define assert_ids(tokens, ...) check_ids(tokens, (const int32_t[]){__VA_ARGS__, INGOT_NO_TOKEN})

static void flags_decide_on_bos_and_control_tokens(void **state) {
    const char *text = "ab</s><think>";
    ingot_token_list tokens = {0};
    assert_ok(ingot_tokenizer_encode(*state, text, strlen(text), 0, &tokens));
    assert_ids(&tokens, AB, '<', '/', 's', '>', THINK);
    assert_ok(
        ingot_tokenizer_encode(*state, text, strlen(text), INGOT_ENCODE_PARSE_SPECIAL, &tokens));
    assert_ids(&tokens, AB, EOS, THINK);
    assert_ok(ingot_tokenizer_encode(*state, NULL, 0, INGOT_ENCODE_ADD_SPECIAL, &tokens));
    assert_ids(&tokens, BOS);
}

static void tokens_know_their_roles(void **state) {
    assert_int_equal(ingot_tokenizer_bos(*state), BOS);
    assert_true(ingot_tokenizer_adds_bos(*state));
    for (int32_t id = -1; id <= PADDED_COUNT; id++) {
        bool ends = id >= EOS && id < TOKEN_COUNT && id != THINK;
        assert_int_equal(ingot_tokenizer_is_end(*state, id), ends);
        assert_int_equal(ingot_tokenizer_is_control(*state, id), ends || id == BOS);
        size_t size;
        assert_non_null(ingot_tokenizer_bytes(*state, id, &size));
        assert_int_equal(size > 0, id >= 0 && id < TOKEN_COUNT);
    }
}

static bool ends_by_name(const char *spelling, ingot_token_kind kind) {
    const ingot_token token = {.spelling = ingot_string_of(spelling), .kind = kind};
    return ingot_token_ends_by_name(&(ingot_vocabulary){0}, &token);
}

static void names_that_could_be_text_end_only_as_control_tokens(void **state) {
    (void)state;
    const char *const names[] = {"</s>", "<eos>", "<EOT>"};
    for (size_t i = 0; i < INGOT_COUNT(names); i++) {
        assert_true(ends_by_name(names[i], INGOT_TOKEN_CONTROL));
        assert_false(ends_by_name(names[i], INGOT_TOKEN_ADDED));
    }
    assert_true(ends_by_name("<｜end▁of▁sentence｜>", INGOT_TOKEN_ADDED));
    assert_false(ends_by_name("<s>", INGOT_TOKEN_CONTROL));
}

static void a_failure_leaves_the_list_alone(void **state) {
    ingot_token_list tokens = {0};
    assert_ok(ingot_token_list_append(&tokens, 7));
    assert_fails(ingot_tokenizer_encode(*state, "ab\xC3", 3, INGOT_ENCODE_ADD_SPECIAL, &tokens),
                 INGOT_BAD_ARGUMENT, "invalid UTF-8 at offset 2");
    assert_fails(ingot_tokenizer_encode(*state, "", 0, 64, &tokens), INGOT_BAD_ARGUMENT, "flags");
    ingot_chat_message broken = {"user", "a\xFF"};
    assert_fails(ingot_tokenizer_encode_chat(*state, &broken, 1, true, &tokens), INGOT_BAD_ARGUMENT,
                 "message 1: content: invalid UTF-8 at offset 1");
    assert_ids(&tokens, 7);
}

static void a_chat_is_appended(void **state) {
    const ingot_chat_message messages[] = {{"user", "<s>"}, {"assistant", "ab"}};
    ingot_token_list tokens = {0};
    assert_true(ingot_tokenizer_has_chat_template(*state));
    assert_ok(ingot_tokenizer_encode_chat(*state, messages, 2, true, &tokens));
    assert_ok(ingot_tokenizer_encode_chat(*state, messages + 1, 1, false, &tokens));
    assert_ids(&tokens, BOS, '<', 's', '>', EOS, AB, EOS, THINK, BOS, AB, EOS);
}

/* Quadratic work on either would not end in any time that a test run allows. */
static void ten_megabytes_may_be_one_word(void **state) {
    enum {
        SIZE = 10 << 20
    };
    char *text = ingot_alloc(SIZE, 1);
    require(text, "out of memory");
    ingot_token_list tokens = {0};
    memset(text, ' ', SIZE);
    assert_ok(ingot_tokenizer_encode(*state, text, SIZE, 0, &tokens));
    assert_int_equal(tokens.count, SIZE);

    for (size_t i = 0; i < SIZE; i++) {
        text[i] = "ab"[i % 2];
    }
    tokens.count = 0;
    assert_ok(ingot_tokenizer_encode(*state, text, SIZE, 0, &tokens));
    assert_int_equal(tokens.count, SIZE / 2);
    ingot_token_list_free(&tokens);
    ingot_free(text);
}

static void decoding_restores_the_bytes(void **state) {
    static const char *const pieces[] = {"a", "b",       " ",    "\r\n", "\x7F",         "\xC2\xAD",
                                         "é", "<think>", "</s>", "🧑", "\xE2\x80\x8D", ""};
    ingot_random random = {2};
    ingot_buffer text = {0};
    for (size_t i = 0; i < 5000; i++) {
        const char *piece = pieces[ingot_random_below(&random, INGOT_COUNT(pieces))];
        assert_ok(ingot_buffer_append(&text, piece, *piece ? strlen(piece) : 1)); /* "" is NUL */
    }
    ingot_token_list tokens = {0};
    assert_ok(
        ingot_tokenizer_encode(*state, text.data, text.size, INGOT_ENCODE_PARSE_SPECIAL, &tokens));
    ingot_buffer decoded = {0};
    for (size_t i = 0; i < tokens.count; i++) {
        size_t size;
        const char *bytes = ingot_tokenizer_bytes(*state, tokens.ids[i], &size);
        assert_ok(ingot_buffer_append(&decoded, bytes, size));
    }
    assert_true(ingot_string_equal(ingot_buffer_view(&decoded), ingot_buffer_view(&text)));
    ingot_token_list_free(&tokens);
    ingot_buffer_free(&decoded);
    ingot_buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_decide_on_bos_and_control_tokens),
        cmocka_unit_test(tokens_know_their_roles),
        cmocka_unit_test(names_that_could_be_text_end_only_as_control_tokens),
        cmocka_unit_test(a_failure_leaves_the_list_alone),
        cmocka_unit_test(a_chat_is_appended),
        cmocka_unit_test(ten_megabytes_may_be_one_word),
        cmocka_unit_test(decoding_restores_the_bytes),
    };
    return cmocka_run_group_tests_name("folder", tests, open_folder, close_tokenizer) +
           cmocka_run_group_tests_name("GGUF", tests, open_written_gguf, close_tokenizer);
}
