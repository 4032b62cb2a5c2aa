#include "formats/safetensors.h"
#include "samples.h"

#define ONE_BYTE(name) "{\"" name "\":{\"dtype\":\"I8\",\"shape\":[1],\"data_offsets\":[0,1]}}"

/* With 16 bytes of data. */
static const char *write_with_header(const char *name, const char *header) {
    uint64_t length = strlen(header);
    ingot_buffer bytes = {0};
    assert_ok(ingot_buffer_append(&bytes, &length, sizeof length));
    assert_ok(ingot_buffer_format(&bytes, "%s%16s", header, ""));
    const char *path = test_write_file(name, bytes.data, bytes.size);
    ingot_buffer_free(&bytes);
    return path;
}

static void reads_what_python_wrote(void **state) {
    (void)state;
    ingot_safetensors *weights;
    assert_ok(ingot_safetensors_open(SAMPLE("sample.safetensors"), &weights));
    assert_is_sample_matrix(ingot_safetensors_tensor(weights, "matrix"));
    assert_int_equal(ingot_safetensors_tensor(weights, "bytes")->type, INGOT_TYPE_U8);
    assert_null(ingot_safetensors_tensor(weights, "__metadata__"));
    ingot_safetensors_close(weights);
}

static void a_wrong_description_is_explained(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\":1}", "tensor 'a': \"dtype\""},
        {"{\"a\":{\"dtype\":\"I8\",\"shape\":[-1]}}", "\"shape\""},
        {"{\"a\":{\"dtype\":\"I8\",\"shape\":[1,1,1,1,1,1,1,1,1]}}", "at most 8"},
        {"{\"a\":{\"dtype\":\"I8\",\"shape\":[1],\"data_offsets\":[2,1]}}", "\"data_offsets\""},
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,4]}}", "need 8 bytes"},
        {"{\"a\":{\"dtype\":\"I8\",\"shape\":[4294967296,4294967296],\"data_offsets\":[0,0]}}",
         "overflows"},
        {ONE_BYTE("a\\u0000b"), "NUL"},
        {"{\"a\"", "invalid JSON"},
    };
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        ingot_safetensors *weights;
        assert_fails(ingot_safetensors_open(write_with_header("bad", cases[i][0]), &weights),
                     INGOT_BAD_FILE, cases[i][1]);
    }
}

static ingot_status open_with_index(const char *index, ingot_safetensors **weights) {
    test_write_text("model/" INGOT_SAFETENSORS_INDEX, index);
    return ingot_safetensors_open(test_path("model"), weights);
}

static void shards_are_found_inside_the_folder_only(void **state) {
    (void)state;
    write_with_header("model/one", ONE_BYTE("a"));
    write_with_header("model/two", ONE_BYTE("b"));
    write_with_header("outside", ONE_BYTE("a"));
    ingot_safetensors *weights;
    assert_fails(ingot_safetensors_open(test_path("model"), &weights), INGOT_BAD_FILE, "neither");
    assert_ok(open_with_index("{\"weight_map\":{\"a\":\"one\",\"b\":\"two\"}}", &weights));
    assert_true(weights->shard_count == 2 && ingot_safetensors_tensor(weights, "b"));
    ingot_safetensors_close(weights);

    assert_fails(open_with_index("{\"weight_map\":{\"a\":\"../outside\"}}", &weights),
                 INGOT_BAD_FILE, "same folder");
    assert_fails(open_with_index("{\"weight_map\":{\"a\":\"one\",\"c\":\"three\"}}", &weights),
                 INGOT_IO_ERROR, "model/three: cannot open");
    assert_fails(open_with_index("{\"weight_map\":{\"b\":\"one\"}}", &weights), INGOT_BAD_FILE,
                 "lacks tensor 'b'");
    assert_fails(open_with_index("[]", &weights), INGOT_BAD_FILE, "weight_map");
}

static void every_cut_is_refused(void **state) {
    (void)state;
    ingot_buffer whole = read_whole(SAMPLE("sample.safetensors"));
    for (size_t size = 0; size < whole.size; size++) {
        ingot_safetensors *weights;
        assert_fails(ingot_safetensors_open(test_write_file("cut", whole.data, size), &weights),
                     INGOT_BAD_FILE, size > 8 ? "truncated" : "expected a safetensors file");
    }
    ingot_buffer_free(&whole);
}

static void a_damaged_file_is_refused_or_stays_in_bounds(void **state) {
    (void)state;
    ingot_random random = {2};
    size_t refused = 0;
    for (int round = 0; round < 3000; round++) {
        const char *path =
            write_damaged(SAMPLE("sample.safetensors"), ingot_string_of("0129-,\"[]{}"), &random);
        ingot_safetensors *weights;
        if (ingot_safetensors_open(path, &weights) != INGOT_OK) {
            require(strstr(ingot_last_error(), path), "round %d: %s", round, ingot_last_error());
            refused++;
            continue;
        }
        for (size_t i = 0; i < weights->tensors.count; i++) {
            const ingot_stored_tensor *tensor = &weights->tensors.items[i];
            assert_inside(weights->shards[0].mapping, tensor->data, tensor->bytes);
        }
        ingot_safetensors_close(weights);
    }
    assert_in_range(refused, 500, 2900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_python_wrote),
        cmocka_unit_test(a_wrong_description_is_explained),
        cmocka_unit_test(shards_are_found_inside_the_folder_only),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(a_damaged_file_is_refused_or_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
