/* A token's logits depend on its own sequence alone, whatever else the session has been through. */
#include "toy_model.h"

#include "ingot/llm.h"
#include "ingot/quantize.h"
#include "support/graph_targets.h"

#include <pthread.h>

enum {
    SEQUENCES = 4,
    LONGEST = 150,
    CONTEXT = 160
};

static const size_t lengths[SEQUENCES] = {37, LONGEST, 1, 70};

typedef float logit_row[TOY_VOCABULARY];

/* A model, and the logits of each sequence's text when it runs alone. */
typedef struct fixture {
    const char *path;
    ingot_model *model;
    logit_row alone[SEQUENCES][LONGEST];
} fixture;

static ingot_batch_token token_of(int32_t sequence, size_t position) {
    ingot_random random = {(uint64_t)sequence * LONGEST + position};
    return (ingot_batch_token){(int32_t)ingot_random_below(&random, TOY_VOCABULARY), sequence,
                               true};
}

static ingot_model *open_model(const char *path, int64_t chunk) {
    const ingot_config configs[] = {{INGOT_MODEL_CHUNK, {.integer = chunk}}, {0}};
    ingot_model *model;
    assert_ok(ingot_model_open(path, configs, &model));
    return model;
}

static ingot_session *open_session(ingot_model *model) {
    const ingot_config configs[] = {{INGOT_SESSION_SEQUENCES, {.integer = SEQUENCES}},
                                    {INGOT_SESSION_CONTEXT, {.integer = CONTEXT}},
                                    {0}};
    ingot_session *session;
    assert_ok(ingot_session_create(model, configs, &session));
    return session;
}

/* Continues the sequence's text up to `end`. The logits go to their positions in `rows`. */
static ingot_status extend(ingot_session *session, int32_t sequence, size_t end, logit_row *rows) {
    ingot_batch_token batch[LONGEST];
    size_t start = ingot_session_length(session, sequence);
    for (size_t position = start; position < end; position++) {
        batch[position - start] = token_of(sequence, position);
    }
    return ingot_session_decode(session, batch, end - start, (float *)(rows + start),
                                (end - start) * TOY_VOCABULARY);
}

static void assert_continues_as_alone(const fixture *f, ingot_session *session, int32_t sequence) {
    static logit_row rows[LONGEST];
    size_t start = ingot_session_length(session, sequence);
    assert_true(start < lengths[sequence]);
    assert_ok(extend(session, sequence, lengths[sequence], rows));
    assert_memory_equal(rows[start], f->alone[sequence][start],
                        (lengths[sequence] - start) * sizeof(logit_row));
}

static int set_up(void **state, ingot_type type) {
    static fixture f;
    f.path = test_path("model.gguf");
    const ingot_quantization quantization = {
        .struct_size = sizeof quantization,
        .source = toy_write("source.gguf", &(toy_model){0}),
        .destination = f.path,
        .type = type,
    };
    assert_ok(ingot_quantize_model(&quantization));
    f.model = open_model(f.path, 64);
    for (int32_t sequence = 0; sequence < SEQUENCES; sequence++) {
        ingot_session *session = open_session(f.model);
        assert_ok(extend(session, sequence, lengths[sequence], f.alone[sequence]));
        ingot_session_free(session);
    }
    *state = &f;
    return 0;
}

static int set_up_nvfp4(void **state) {
    return set_up(state, INGOT_TYPE_NVFP4);
}

static int set_up_f16(void **state) {
    return set_up(state, INGOT_TYPE_F16);
}

static int tear_down(void **state) {
    ingot_model_free(((fixture *)*state)->model);
    return 0;
}

/* Shuffles the texts into one batch, in which about two tokens in three want logits. */
static size_t mix_sequences(ingot_batch_token *batch, size_t *positions) {
    ingot_random random = {5};
    size_t next[SEQUENCES] = {0};
    size_t total = 0;
    for (size_t sequence = 0; sequence < SEQUENCES; sequence++) {
        total += lengths[sequence];
    }
    for (size_t count = 0; count < total;) {
        int32_t sequence = (int32_t)ingot_random_below(&random, SEQUENCES);
        if (next[sequence] < lengths[sequence]) {
            positions[count] = next[sequence]++;
            batch[count] = token_of(sequence, positions[count]);
            batch[count++].wants_logits = ingot_random_below(&random, 3) > 0;
        }
    }
    return total;
}

static void other_sequences_in_the_batch_change_no_bit(void **state) {
    const fixture *f = *state;
    static ingot_batch_token batch[SEQUENCES * LONGEST];
    static size_t positions[SEQUENCES * LONGEST];
    static logit_row rows[SEQUENCES * LONGEST];
    size_t count = mix_sequences(batch, positions);
    const int64_t chunks[] = {1, 8, 16, 64, 512};
    for (size_t c = 0; c < INGOT_COUNT(chunks); c++) {
        ingot_model *model = open_model(f->path, chunks[c]);
        ingot_session *session = open_session(model);
        memset(rows, 0, sizeof rows);
        assert_ok(
            ingot_session_decode(session, batch, count, (float *)rows, count * TOY_VOCABULARY));
        for (size_t i = 0, row = 0; i < count; i++) {
            if (batch[i].wants_logits) {
                assert_memory_equal(rows[row++], f->alone[batch[i].sequence][positions[i]],
                                    sizeof(logit_row));
            }
        }
        ingot_session_free(session);
        ingot_model_free(model);
    }
}

static void a_rewound_sequence_forgets_what_followed(void **state) {
    const fixture *f = *state;
    static logit_row rows[LONGEST];
    ingot_session *session = open_session(f->model);
    assert_ok(extend(session, 1, LONGEST, rows));
    const size_t kept_lengths[] = {149, 128, 65, 64, 63, 17, 1, 0};
    for (size_t i = 0; i < INGOT_COUNT(kept_lengths); i++) {
        const ingot_batch_token detour[] = {{7, 1, false}, {8, 1, false}, {9, 1, false}};
        assert_ok(ingot_session_rewind(session, 1, kept_lengths[i]));
        assert_ok(ingot_session_decode(session, detour, INGOT_COUNT(detour), NULL, 0));
        assert_ok(ingot_session_rewind(session, 1, kept_lengths[i]));
        assert_int_equal(ingot_session_length(session, 1), kept_lengths[i]);
        assert_continues_as_alone(f, session, 1);
    }
    assert_ok(ingot_session_rewind(session, 1, LONGEST + 1));
    assert_int_equal(ingot_session_length(session, 1), LONGEST);
    ingot_session_free(session);
}

static void pages_pass_from_one_sequence_to_another(void **state) {
    const fixture *f = *state;
    ingot_session *session = open_session(f->model);
    assert_continues_as_alone(f, session, 1);
    assert_ok(ingot_session_rewind(session, 1, 5));
    assert_continues_as_alone(f, session, 3);
    assert_continues_as_alone(f, session, 0);
    assert_continues_as_alone(f, session, 1);
    ingot_session_free(session);
}

static void a_failed_decode_leaves_the_sequences_as_they_were(void **state) {
    const fixture *f = *state;
    enum {
        COUNT =
            CONTEXT - 10 + 1 /* the last is in the third chunk, and one too many for sequence 0 */
    };
    static const struct {
        ingot_batch_token last;
        ingot_status status;
        const char *message;
    } cases[] = {
        {{TOY_VOCABULARY, 1, false}, INGOT_BAD_ARGUMENT, "token 262 is outside the vocabulary"},
        {{-1, 1, false}, INGOT_BAD_ARGUMENT, "token -1 is outside the vocabulary"},
        {{0, SEQUENCES, false}, INGOT_BAD_ARGUMENT, "there is no sequence 4"},
        {{0, -1, false}, INGOT_BAD_ARGUMENT, "there is no sequence -1"},
        {{0, 0, false}, INGOT_LIMIT, "sequence 0 would outgrow the context of 160"},
        {{0, 1, true}, INGOT_BAD_ARGUMENT, "'logits' needs 1048 bytes"},
    };
    static logit_row rows[LONGEST];
    ingot_batch_token batch[COUNT] = {0};
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        ingot_session *session = open_session(f->model);
        assert_ok(extend(session, 0, 10, rows));
        assert_ok(extend(session, 1, 20, rows));
        batch[COUNT - 1] = cases[i].last;
        assert_fails(ingot_session_decode(session, batch, COUNT, rows[0], TOY_VOCABULARY - 1),
                     cases[i].status, cases[i].message);
        assert_int_equal(ingot_session_length(session, 0), 10);
        assert_int_equal(ingot_session_length(session, 1), 20);
        assert_continues_as_alone(f, session, 0);
        assert_continues_as_alone(f, session, 1);
        ingot_session_free(session);
    }
}

typedef struct worker {
    pthread_t thread;
    ingot_session *session;
    int32_t sequence;
    ingot_status status;
    logit_row rows[LONGEST];
} worker;

static void *decode_token_by_token(void *argument) {
    worker *self = argument;
    for (size_t end = 1; end <= lengths[self->sequence] && self->status == INGOT_OK; end++) {
        self->status = extend(self->session, self->sequence, end, self->rows);
    }
    return NULL;
}

static void threads_share_a_model(void **state) {
    const fixture *f = *state;
    static worker workers[SEQUENCES];
    for (int32_t i = 0; i < SEQUENCES; i++) {
        workers[i] = (worker){.session = open_session(f->model), .sequence = i};
        assert_int_equal(
            pthread_create(&workers[i].thread, NULL, decode_token_by_token, &workers[i]), 0);
    }
    for (size_t i = 0; i < SEQUENCES; i++) {
        pthread_join(workers[i].thread, NULL);
        ingot_session_free(workers[i].session);
    }
    for (size_t i = 0; i < SEQUENCES; i++) {
        assert_int_equal(workers[i].status, INGOT_OK);
        assert_memory_equal(workers[i].rows, f->alone[i], lengths[i] * sizeof(logit_row));
    }
}

static void wrong_options_and_sequences_are_refused(void **state) {
    const fixture *f = *state;
    const ingot_config no_context[] = {{INGOT_SESSION_CONTEXT, {.integer = 0}}, {0}};
    const ingot_config no_chunk[] = {{INGOT_MODEL_CHUNK, {.integer = 0}}, {0}};
    const ingot_config wide_cache[] = {{INGOT_MODEL_VALUE_TYPE, {.integer = INGOT_TYPE_F32}}, {0}};
    ingot_session *session;
    ingot_model *model;
    assert_fails(ingot_session_create(f->model, no_context, &session), INGOT_BAD_ARGUMENT,
                 "INGOT_SESSION_CONTEXT");
    assert_null(session);
    assert_fails(ingot_model_open(f->path, no_chunk, &model), INGOT_BAD_ARGUMENT,
                 "INGOT_MODEL_CHUNK");
    assert_null(model);
    assert_fails(ingot_model_open(f->path, wide_cache, &model), INGOT_BAD_ARGUMENT,
                 "INGOT_MODEL_VALUE_TYPE: expected f16 or q8_0, found f32");

    assert_ok(ingot_session_create(f->model, NULL, &session));
    assert_fails(ingot_session_rewind(session, 1, 0), INGOT_BAD_ARGUMENT, "no sequence 1");
    assert_int_equal(ingot_session_length(session, -1), 0);
    assert_ok(ingot_session_decode(session, NULL, 0, NULL, 0));
    ingot_session_free(session);
}

/* Each session has its own cache on the device. Both take a shuffled batch in alternate parts. */
static void sessions_on_a_gpu_stay_apart(void **state) {
    enum {
        TOTAL = SEQUENCES * LONGEST,
        PART = 23
    };
    const fixture *f = *state;
    skip_without_opencl();
    const ingot_config configs[] = {{INGOT_MODEL_BACKEND, {.text = "opencl"}},
                                    {INGOT_GPU_KERNEL_REPOSITORY, {.text = INGOT_TEST_KERNELS}},
                                    {INGOT_GPU_TUNE, {.integer = 0}},
                                    {0}};
    ingot_model *model;
    assert_ok(ingot_model_open(f->path, configs, &model));
    ingot_session *sessions[] = {open_session(model), open_session(model)};
    static ingot_batch_token batch[TOTAL];
    static size_t positions[TOTAL];
    static logit_row rows[PART];
    size_t total = mix_sequences(batch, positions);
    for (size_t first = 0; first < total; first += PART) {
        size_t count = total - first < PART ? total - first : PART;
        ingot_batch_token others[PART];
        for (size_t i = 0; i < count; i++) {
            batch[first + i].wants_logits = true;
            others[i] = (ingot_batch_token){TOY_RED, batch[first + i].sequence, false};
        }
        assert_ok(ingot_session_decode(sessions[0], batch + first, count, rows[0],
                                       count * TOY_VOCABULARY));
        assert_ok(ingot_session_decode(sessions[1], others, count, NULL, 0));
        for (size_t i = 0; i < count * TOY_VOCABULARY; i++) {
            size_t token = first + i / TOY_VOCABULARY;
            const float *alone = f->alone[batch[token].sequence][positions[token]];
            assert_float_equal(rows[i / TOY_VOCABULARY][i % TOY_VOCABULARY],
                               alone[i % TOY_VOCABULARY], 2e-3);
        }
    }
    ingot_session_free(sessions[0]);
    ingot_session_free(sessions[1]);
    ingot_model_free(model);
}

int main(void) {
    const struct CMUnitTest gpu_tests[] = {cmocka_unit_test(sessions_on_a_gpu_stay_apart)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_sequences_in_the_batch_change_no_bit),
        cmocka_unit_test(a_rewound_sequence_forgets_what_followed),
        cmocka_unit_test(pages_pass_from_one_sequence_to_another),
        cmocka_unit_test(a_failed_decode_leaves_the_sequences_as_they_were),
        cmocka_unit_test(threads_share_a_model),
        cmocka_unit_test(wrong_options_and_sequences_are_refused),
    };
    return cmocka_run_group_tests_name("nvfp4", tests, set_up_nvfp4, tear_down) +
           cmocka_run_group_tests_name("f16", tests, set_up_f16, tear_down) +
           cmocka_run_group_tests_name("opencl", gpu_tests, set_up_f16, tear_down);
}
