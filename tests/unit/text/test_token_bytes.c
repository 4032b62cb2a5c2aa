/* The text that tokens stand for in the alphabets that are not byte-level. */
#include "support/check.h"

#include "ingot/tokenizer.h"
#include "text/stream.h"

/* Streams the first `count` tokens of a tokenizer with this model, as generation does. */
static void assert_decodes_to(const char *tokenizer_json, int32_t count, const char *expected) {
    test_write_text("model/tokenizer.json", tokenizer_json);
    ingot_tokenizer *tokenizer;
    ingot_text_stream *stream;
    assert_ok(ingot_tokenizer_open(test_path("model"), &tokenizer));
    assert_ok(ingot_text_stream_create(NULL, 0, &stream));
    ingot_buffer text = {0};
    for (int32_t id = 0; id < count; id++) {
        ingot_string bytes;
        ingot_string chunk;
        bytes.data = ingot_tokenizer_bytes(tokenizer, id, &bytes.size);
        assert_ok(ingot_text_stream_push(stream, bytes, &chunk));
        assert_ok(ingot_buffer_append(&text, chunk.data, chunk.size));
    }
    assert_string_equal(text.data, expected);
    ingot_buffer_free(&text);
    ingot_text_stream_free(stream);
    ingot_tokenizer_free(tokenizer);
}

static void sentencepiece_has_space_marks_and_lone_bytes(void **state) {
    (void)state;
    assert_decodes_to("{\"added_tokens\": [{\"id\": 5, \"content\": \"▁▁\"}],"
                      " \"model\": {\"merges\": [], \"vocab\": {\"▁a▁caf\": 0, \"<0xC3>\": 1,"
                      " \"<0xA9>\": 2, \"<0xZZ>\": 3, \"Ġ\": 4}}}",
                      6, " a café<0xZZ>Ġ  ");
}

static void unigram_has_space_marks(void **state) {
    (void)state;
    assert_decodes_to("{\"model\": {\"unk_id\": 0,"
                      " \"vocab\": [[\"a\", -1], [\"▁\", -1], [\"b▁c\", -1]]}}",
                      3, "a b c");
}

static void wordpiece_marks_what_continues_a_word(void **state) {
    (void)state;
    assert_decodes_to("{\"model\": {\"unk_token\": \"go\", \"continuing_subword_prefix\": \"##\","
                      " \"max_input_chars_per_word\": 9,"
                      " \"vocab\": {\"go\": 0, \"##ing\": 1, \"on\": 2}}}",
                      3, " going on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sentencepiece_has_space_marks_and_lone_bytes),
        cmocka_unit_test(unigram_has_space_marks),
        cmocka_unit_test(wordpiece_marks_what_continues_a_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
