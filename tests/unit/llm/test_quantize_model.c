/* What the C API adds to `ingot quantize`, whose files the Python tests read. */
#include "toy_model.h"

#include "base/file.h"
#include "ingot/llm.h"
#include "ingot/quantize.h"

typedef struct progress {
    uint64_t done;
    uint64_t total;
    bool gives_up_halfway;
} progress;

static bool record(void *user, uint64_t done, uint64_t total) {
    progress *seen = user;
    assert_in_range(done, seen->done + 1, total);
    seen->done = done;
    seen->total = total;
    return !seen->gives_up_halfway || done < total / 2;
}

static ingot_quantization request_for(progress *seen) {
    return (ingot_quantization){
        .struct_size = sizeof(ingot_quantization),
        .source = toy_write("source.gguf", &(toy_model){0}),
        .destination = test_write_text("result.gguf", "earlier"),
        .type = INGOT_TYPE_Q8_0,
        .on_progress = record,
        .user = seen,
    };
}

static void progress_rises_to_the_number_of_weights(void **state) {
    (void)state;
    progress seen = {0};
    ingot_quantization request = request_for(&seen);
    assert_ok(ingot_quantize_model(&request));
    ingot_model *model;
    assert_ok(ingot_model_open(request.destination, NULL, &model));
    const ingot_model_info *info = ingot_model_get_info(model);
    assert_int_equal(info->type, INGOT_TYPE_Q8_0);
    assert_int_equal(seen.done, info->parameters);
    assert_int_equal(seen.total, info->parameters);
    ingot_model_free(model);
}

static void giving_up_leaves_the_destination_as_it_was(void **state) {
    (void)state;
    progress seen = {.gives_up_halfway = true};
    ingot_quantization request = request_for(&seen);
    assert_fails(ingot_quantize_model(&request), INGOT_LIMIT, "cancelled");
    assert_true(seen.done < seen.total);
    ingot_buffer contents = {0};
    assert_ok(ingot_file_read(request.destination, 100, &contents));
    assert_string_equal(contents.data, "earlier");
    ingot_buffer_free(&contents);
}

static void wrong_requests_are_refused(void **state) {
    (void)state;
    ingot_quantization request = request_for(NULL);
    request.type = INGOT_TYPE_I8;
    assert_fails(ingot_quantize_model(&request), INGOT_BAD_ARGUMENT, "expected the type nvfp4");
    request.destination = NULL;
    assert_fails(ingot_quantize_model(&request), INGOT_BAD_ARGUMENT, "a destination");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(progress_rises_to_the_number_of_weights),
        cmocka_unit_test(giving_up_leaves_the_destination_as_it_was),
        cmocka_unit_test(wrong_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
