/* The files that data/formats/make_samples.py wrote, and ways to damage them. */
#ifndef INGOT_TESTS_FORMATS_SAMPLES_H
#define INGOT_TESTS_FORMATS_SAMPLES_H

#include "base/file.h"
#include "base/random.h"
#include "formats/stored_tensor.h"
#include "support/check.h"

#include <stdio.h>
#include <string.h>

#define SAMPLE(name) INGOT_TEST_DATA "/formats/" name

static const float sample_matrix[6] = {0, 1, 2, 3, 4, 5};

static inline ingot_buffer read_whole(const char *path) {
    ingot_buffer contents = {0};
    assert_ok(ingot_file_read(path, SIZE_MAX, &contents));
    return contents;
}

static inline void assert_same_contents(const char *path, const char *expected_path) {
    ingot_buffer actual = read_whole(path);
    ingot_buffer expected = read_whole(expected_path);
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
    ingot_buffer_free(&actual);
    ingot_buffer_free(&expected);
}

static inline void assert_is_sample_matrix(const ingot_stored_tensor *tensor) {
    require(tensor, "the matrix is missing");
    assert_true(tensor->supported && tensor->type == INGOT_TYPE_F32);
    assert_true(tensor->rank == 2 && tensor->shape[0] == 2 && tensor->shape[1] == 3);
    assert_int_equal(tensor->bytes, sizeof sample_matrix);
    assert_memory_equal(tensor->data, sample_matrix, sizeof sample_matrix);
}

/* Writes a copy of `source` with up to three bytes changed, often to ones from `favourites`. */
static inline const char *write_damaged(const char *source, ingot_string favourites,
                                        ingot_random *random) {
    ingot_buffer contents = read_whole(source);
    for (uint64_t left = 1 + ingot_random_below(random, 3); left > 0; left--) {
        uint64_t pick = ingot_random_below(random, 2 * favourites.size);
        contents.data[ingot_random_below(random, contents.size)] =
            (char)(pick < favourites.size ? favourites.data[pick]
                                          : (char)ingot_random_next(random));
    }
    remove(test_path("damaged")); /* some file systems flush a file that is overwritten */
    const char *path = test_write_file("damaged", contents.data, contents.size);
    ingot_buffer_free(&contents);
    return path;
}

/* The sanitizer cannot see a short over-read of a mapped file, so the bounds are checked here. */
static inline void assert_inside(ingot_mapping file, const void *data, size_t size) {
    size_t offset = (uintptr_t)data - (uintptr_t)file.data;
    assert_true(offset <= file.size && size <= file.size - offset);
}

#endif
