#include "support/check.h"

#include "base/random.h"
#include "base/size.h"
#include "text/stream.h"
#include "text/utf8.h"

#include <string.h>

#define REPLACEMENT "\xEF\xBF\xBD"

static ingot_text_stream *create(const char *const *stops, size_t count) {
    ingot_text_stream *stream;
    assert_ok(ingot_text_stream_create(stops, count, &stream));
    return stream;
}

/* NULL `bytes` flushes. */
static void expect_chunk(ingot_text_stream *stream, const char *bytes, const char *expected) {
    ingot_string chunk;
    assert_ok(bytes ? ingot_text_stream_push(stream, ingot_string_of(bytes), &chunk)
                    : ingot_text_stream_flush(stream, &chunk));
    require(ingot_string_is(chunk, expected), "expected '%s', found '%.*s'", expected,
            INGOT_STRING_ARGS(chunk));
}

static void a_split_character_arrives_once(void **state) {
    (void)state;
    ingot_text_stream *stream = create(NULL, 0);
    expect_chunk(stream, "\xF0", "");
    expect_chunk(stream, "\x9F", "");
    expect_chunk(stream, "\xA7", "");
    expect_chunk(stream, "\xAD", "\xF0\x9F\xA7\xAD");
    expect_chunk(stream, NULL, "");
    ingot_text_stream_free(stream);
}

static void broken_characters_are_replaced(void **state) {
    (void)state;
    ingot_text_stream *stream = create(NULL, 0);
    expect_chunk(stream, "\xE2\x82x", REPLACEMENT "x");
    expect_chunk(stream, "\xC0\x80", REPLACEMENT REPLACEMENT);                 /* overlong */
    expect_chunk(stream, "\xED\xA0\x80", REPLACEMENT REPLACEMENT REPLACEMENT); /* a surrogate */
    expect_chunk(stream, "\xF4\x90", REPLACEMENT REPLACEMENT);                 /* past U+10FFFF */
    expect_chunk(stream, "\xF0", "");
    expect_chunk(stream, "\x9F", "");
    expect_chunk(stream, NULL, REPLACEMENT);
    ingot_text_stream_free(stream);
}

static void no_part_of_a_stop_string_leaks(void **state) {
    (void)state;
    ingot_text_stream *stream = create((const char *[]){"een, b"}, 1);
    expect_chunk(stream, "red", "red");
    expect_chunk(stream, ", green", ", gr");
    assert_false(ingot_text_stream_stopped(stream));
    expect_chunk(stream, ", blue", "");
    assert_true(ingot_text_stream_stopped(stream));
    expect_chunk(stream, "more", "");
    expect_chunk(stream, NULL, "");
    ingot_text_stream_free(stream);
}

static void a_false_start_is_released(void **state) {
    (void)state;
    ingot_text_stream *stream = create((const char *[]){"aab"}, 1);
    expect_chunk(stream, "aa", "");
    expect_chunk(stream, "a", "a");
    expect_chunk(stream, "ca", "aac");
    expect_chunk(stream, NULL, "a");
    assert_false(ingot_text_stream_stopped(stream));
    ingot_text_stream_free(stream);
}

static void bad_stop_strings_are_refused(void **state) {
    (void)state;
    ingot_text_stream *stream;
    const char *stops[] = {"\xFF", "fine", ""};
    assert_fails(ingot_text_stream_create(stops, 1, &stream), INGOT_BAD_ARGUMENT, "invalid UTF-8");
    assert_fails(ingot_text_stream_create(stops + 1, 2, &stream), INGOT_BAD_ARGUMENT,
                 "stop string 2: it is empty");
}

static const char *const random_stops[] = {"aab", "abab", "bab", "éa"};

static bool run_in_pieces(ingot_string bytes, size_t stop_count, ingot_random *random,
                          ingot_buffer *text) {
    ingot_text_stream *stream = create(random_stops, stop_count);
    ingot_string chunk;
    for (size_t done = 0; done < bytes.size;) {
        size_t size = ingot_min(ingot_random_below(random, 5), bytes.size - done);
        assert_ok(ingot_text_stream_push(stream, (ingot_string){bytes.data + done, size}, &chunk));
        assert_ok(ingot_utf8_check(chunk));
        assert_ok(ingot_buffer_append(text, chunk.data, chunk.size));
        done += size;
    }
    assert_ok(ingot_text_stream_flush(stream, &chunk));
    assert_ok(ingot_buffer_append(text, chunk.data, chunk.size));
    bool stopped = ingot_text_stream_stopped(stream);
    ingot_text_stream_free(stream);
    return stopped;
}

/* By brute force. The stops are listed so that, of two that end together, the longer is first. */
static bool cut_at_first_stop(ingot_string *text) {
    for (size_t end = 0; end <= text->size; end++) {
        for (size_t i = 0; i < INGOT_COUNT(random_stops); i++) {
            if (ingot_string_ends_with((ingot_string){text->data, end}, random_stops[i])) {
                text->size = end - strlen(random_stops[i]);
                return true;
            }
        }
    }
    return false;
}

static void the_text_does_not_depend_on_the_split(void **state) {
    (void)state;
    static const char alphabet[] = "aaabb\xC3\xA9\xF0\x9F";
    ingot_random random = {1};
    for (size_t trial = 0; trial < 5000; trial++) {
        char storage[24];
        for (size_t i = 0; i < sizeof storage; i++) {
            storage[i] = alphabet[ingot_random_below(&random, sizeof alphabet - 1)];
        }
        ingot_string bytes = {storage, sizeof storage};
        ingot_buffer whole = {0};
        ingot_buffer cut = {0};
        run_in_pieces(bytes, 0, &random, &whole);
        bool stopped = run_in_pieces(bytes, INGOT_COUNT(random_stops), &random, &cut);

        ingot_string expected = ingot_buffer_view(&whole);
        require(stopped == cut_at_first_stop(&expected), "trial %zu", trial);
        require(ingot_string_equal(ingot_buffer_view(&cut), expected), "trial %zu", trial);
        ingot_buffer_free(&whole);
        ingot_buffer_free(&cut);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_split_character_arrives_once),
        cmocka_unit_test(broken_characters_are_replaced),
        cmocka_unit_test(no_part_of_a_stop_string_leaks),
        cmocka_unit_test(a_false_start_is_released),
        cmocka_unit_test(bad_stop_strings_are_refused),
        cmocka_unit_test(the_text_does_not_depend_on_the_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
