#include "formats/npy.h"
#include "samples.h"

static const char *write_sample(size_t rank, const size_t *shape) {
    ingot_npy_writer *writer;
    assert_ok(ingot_npy_open(test_path("out.npy"), rank, shape, &writer));
    assert_ok(ingot_npy_write(writer, sample_matrix, 2));
    assert_ok(ingot_npy_write(writer, sample_matrix + 2, 4));
    assert_ok(ingot_npy_commit(writer));
    return test_path("out.npy");
}

static void writes_the_same_bytes_as_numpy(void **state) {
    (void)state;
    assert_same_contents(write_sample(2, (size_t[]){2, 3}), SAMPLE("matrix.npy"));
    assert_same_contents(write_sample(1, (size_t[]){6}), SAMPLE("vector.npy"));
}

static void a_wrong_count_leaves_no_file(void **state) {
    (void)state;
    const char *path = test_path("never.npy");
    ingot_npy_writer *writer;
    assert_fails(ingot_npy_open(path, 2, (size_t[]){SIZE_MAX, 2}, &writer), INGOT_LIMIT,
                 "overflows");
    assert_ok(ingot_npy_open(path, 1, (size_t[]){5}, &writer));
    assert_fails(ingot_npy_write(writer, sample_matrix, 6), INGOT_BAD_ARGUMENT, "was given 6");
    assert_fails(ingot_npy_commit(writer), INGOT_BAD_ARGUMENT, "5 values was given 0");
    assert_false(ingot_path_exists(path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_same_bytes_as_numpy),
        cmocka_unit_test(a_wrong_count_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
