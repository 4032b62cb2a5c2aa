#include "formats/gguf_writer.h"
#include "samples.h"

static void reads_what_python_wrote(void **state) {
    (void)state;
    ingot_gguf *file;
    assert_ok(ingot_gguf_open(SAMPLE("sample.gguf"), &file));
    int64_t integer;
    assert_ok(ingot_gguf_get_integer(file, "i32", &integer));
    assert_true(integer == -7);
    double real;
    assert_ok(ingot_gguf_get_real(file, "u64", &real));
    assert_true(real == 0x1p40);
    bool flag;
    assert_ok(ingot_gguf_get_bool(file, "bool", &flag));
    assert_true(flag);
    ingot_string text;
    assert_ok(ingot_gguf_get_string(file, "general.architecture", &text));
    assert_true(ingot_string_is(text, "toy"));
    const ingot_gguf_entry *array;
    assert_ok(ingot_gguf_get_strings(file, "strings", &array));
    assert_true(ingot_string_equal(array->strings[0], (ingot_string){"a\0b", 3}));
    assert_ok(ingot_gguf_get_integers(file, "i32s", &array));
    assert_true(array->count == 3 && ingot_gguf_integer_at(array, 1) == -2);
    assert_ok(ingot_gguf_get_reals(file, "f32s", &array));
    assert_true(ingot_gguf_real_at(array, 0) == 0.25);
    assert_is_sample_matrix(ingot_gguf_tensor(file, "matrix"));
    assert_int_equal(ingot_gguf_tensor(file, "blocks")->type, INGOT_TYPE_NVFP4);
    assert_null(ingot_gguf_tensor(file, "absent"));

    assert_fails(ingot_gguf_get_integer(file, "absent", &integer), INGOT_BAD_FILE, "is missing");
    assert_fails(ingot_gguf_get_integer(file, "i32s", &integer), INGOT_BAD_FILE,
                 "'i32s': expected an integer, found an array of i32");
    ingot_gguf_close(file);
}

static void set_sample_metadata(ingot_gguf_writer *writer) {
    const ingot_string strings[] = {{"a\0b", 3}, {"", 0}, ingot_string_of("é")};
    const ingot_gguf_entry i32 = {
        .key = "i32", .kind = INGOT_GGUF_I32, .count = 1, .data = (const void *)&(int32_t){-7}};
    assert_ok(ingot_gguf_set_u32(writer, "general.architecture", 1)); /* replaced below */
    assert_ok(ingot_gguf_set_u32(writer, INGOT_GGUF_ALIGNMENT_KEY, 64));
    assert_ok(ingot_gguf_set_entry(writer, &i32));
    assert_ok(ingot_gguf_set_u64(writer, "u64", UINT64_C(1) << 40));
    assert_ok(ingot_gguf_set_f32(writer, "f32", 0.5F));
    assert_ok(ingot_gguf_set_bool(writer, "bool", true));
    assert_ok(ingot_gguf_set_strings(writer, "strings", strings, 3));
    assert_ok(ingot_gguf_set_i32s(writer, "i32s", (int32_t[]){1, -2, 3}, 3));
    assert_ok(ingot_gguf_set_f32s(writer, "f32s", (float[]){0.25F, -1}, 2));
    assert_ok(ingot_gguf_set_string(writer, "general.architecture", ingot_string_of("toy")));
}

static void writes_the_same_bytes_as_python_in_pieces_of_any_size(void **state) {
    (void)state;
    uint8_t data[sizeof sample_matrix + 72];
    memcpy(data, sample_matrix, sizeof sample_matrix);
    for (uint8_t i = 0; i < 72; i++) {
        data[sizeof sample_matrix + i] = i;
    }
    const size_t pieces[] = {1, 16, 24, sizeof data};
    for (size_t i = 0; i < INGOT_COUNT(pieces); i++) {
        ingot_gguf_writer *writer;
        assert_ok(ingot_gguf_writer_open(test_path("out.gguf"), &writer));
        assert_ok(ingot_gguf_declare_tensor(writer, "matrix", INGOT_TYPE_F32, 2, (size_t[]){2, 3}));
        set_sample_metadata(writer);
        assert_ok(
            ingot_gguf_declare_tensor(writer, "blocks", INGOT_TYPE_NVFP4, 2, (size_t[]){2, 64}));
        for (size_t done = 0; done < sizeof data; done += pieces[i]) {
            assert_ok(ingot_gguf_write_data(writer, data + done, pieces[i]));
        }
        assert_ok(ingot_gguf_writer_commit(writer));
        assert_same_contents(test_path("out.gguf"), SAMPLE("sample.gguf"));
    }
}

static void copying_every_part_gives_the_same_file(void **state) {
    (void)state;
    ingot_gguf *file;
    ingot_gguf_writer *writer;
    assert_ok(ingot_gguf_open(SAMPLE("sample.gguf"), &file));
    assert_ok(ingot_gguf_writer_open(test_path("copy.gguf"), &writer));
    for (size_t i = 0; i < file->entry_count; i++) {
        assert_ok(ingot_gguf_set_entry(writer, &file->entries[i]));
    }
    const ingot_stored_tensor *tensors = file->tensors.items;
    for (size_t i = 0; i < file->tensors.count; i++) {
        assert_ok(ingot_gguf_declare_tensor(writer, tensors[i].name, tensors[i].type,
                                            tensors[i].rank, tensors[i].shape));
    }
    for (size_t i = 0; i < file->tensors.count; i++) {
        assert_ok(ingot_gguf_write_data(writer, tensors[i].data, tensors[i].bytes));
    }
    assert_ok(ingot_gguf_writer_commit(writer));
    ingot_gguf_close(file);
    assert_same_contents(test_path("copy.gguf"), SAMPLE("sample.gguf"));
}

static void a_misused_writer_leaves_no_file(void **state) {
    (void)state;
    const size_t shape[] = {2, 3, 1, 1, 1};
    ingot_gguf_writer *writer;
    assert_ok(ingot_gguf_writer_open(test_path("never.gguf"), &writer));
    assert_ok(ingot_gguf_declare_tensor(writer, "a", INGOT_TYPE_F32, 2, shape));
    assert_fails(ingot_gguf_declare_tensor(writer, "a", INGOT_TYPE_F32, 2, shape), INGOT_BAD_FILE,
                 "'a' appears twice");
    assert_fails(ingot_gguf_declare_tensor(writer, "b", INGOT_TYPE_Q8_0, 2, shape), INGOT_BAD_FILE,
                 "not whole Q8_0 blocks");
    assert_fails(ingot_gguf_declare_tensor(writer, "c", INGOT_TYPE_F32, 5, shape),
                 INGOT_BAD_ARGUMENT, "rank 5");
    assert_fails(ingot_gguf_set_u32(writer, INGOT_GGUF_ALIGNMENT_KEY, 48), INGOT_BAD_ARGUMENT,
                 "power of two");
    assert_ok(ingot_gguf_write_data(writer, sample_matrix, 20));
    assert_fails(ingot_gguf_writer_commit(writer), INGOT_BAD_ARGUMENT, "got 20 of its 24 bytes");

    assert_ok(ingot_gguf_writer_open(test_path("never.gguf"), &writer));
    assert_fails(ingot_gguf_write_data(writer, sample_matrix, 4), INGOT_BAD_ARGUMENT, "past the");
    ingot_gguf_writer_discard(writer);
    assert_false(ingot_path_exists(test_path("never.gguf")));
}

static void every_cut_before_the_last_tensors_end_is_refused(void **state) {
    (void)state;
    ingot_gguf *file;
    assert_ok(ingot_gguf_open(SAMPLE("sample.gguf"), &file));
    const ingot_stored_tensor *last = ingot_gguf_tensor(file, "blocks");
    size_t end = (size_t)((const uint8_t *)last->data - file->mapping.data) + last->bytes;
    ingot_gguf *cut;
    for (size_t size = strlen("GGUF"); size < end; size++) {
        const char *path = test_write_file("cut.gguf", file->mapping.data, size);
        assert_fails(ingot_gguf_open(path, &cut), INGOT_BAD_FILE, "truncated");
        assert_null(cut);
    }
    assert_ok(ingot_gguf_open(test_write_file("cut.gguf", file->mapping.data, end), &cut));
    ingot_gguf_close(cut);
    ingot_gguf_close(file);
}

static void assert_all_inside(const ingot_gguf *file) {
    for (size_t i = 0; i < file->entry_count; i++) {
        const ingot_gguf_entry *entry = &file->entries[i];
        assert_inside(file->mapping, entry->data, entry->bytes);
        for (size_t item = 0; entry->strings && item < entry->count; item++) {
            assert_inside(file->mapping, entry->strings[item].data, entry->strings[item].size);
        }
    }
    for (size_t i = 0; i < file->tensors.count; i++) {
        assert_inside(file->mapping, file->tensors.items[i].data, file->tensors.items[i].bytes);
    }
}

static void a_damaged_file_is_refused_or_stays_in_bounds(void **state) {
    (void)state;
    ingot_random random = {1};
    const ingot_string favourites = {"\0\1\10\11\x7F\x80\xFF", 7};
    size_t refused = 0;
    for (int round = 0; round < 3000; round++) {
        const char *path = write_damaged(SAMPLE("sample.gguf"), favourites, &random);
        ingot_gguf *file;
        ingot_status status = ingot_gguf_open(path, &file);
        if (status == INGOT_OK) {
            assert_all_inside(file);
        } else {
            require(status != INGOT_NO_MEMORY && strstr(ingot_last_error(), path), "round %d: %s",
                    round, ingot_last_error());
            refused++;
        }
        ingot_gguf_close(file);
    }
    assert_in_range(refused, 500, 2800);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_python_wrote),
        cmocka_unit_test(writes_the_same_bytes_as_python_in_pieces_of_any_size),
        cmocka_unit_test(copying_every_part_gives_the_same_file),
        cmocka_unit_test(a_misused_writer_leaves_no_file),
        cmocka_unit_test(every_cut_before_the_last_tensors_end_is_refused),
        cmocka_unit_test(a_damaged_file_is_refused_or_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
