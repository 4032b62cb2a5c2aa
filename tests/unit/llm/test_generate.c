/* ingot_session_generate: its text, why it ends, and what it keeps in the cache. */
#include "toy_model.h"

#include "llm/session.h"
#include "text/utf8.h"

enum {
    CHUNK = 16,
    CONTEXT = 128
};

#define SCRIPT(...)                                                                                \
    .script = (const int32_t[]){__VA_ARGS__},                                                      \
    .script_length = INGOT_COUNT(((const int32_t[]){__VA_ARGS__}))

static const toy_model colours = {SCRIPT(TOY_RED, TOY_GREEN, TOY_BLUE, TOY_EOS)};
static const toy_model compass = {SCRIPT(0xF0, 0x9F, 0xA7, 0xAD, TOY_EOS)};
static const toy_model endless = {SCRIPT('a', 'b')};
static const toy_model random_weights = {0};

static const ingot_chat_message ping = {"user", "ping"};
static const ingot_generation ask_ping = {.messages = &ping, .message_count = 1};

typedef struct fixture {
    ingot_model *model;
    ingot_session *session;
    ingot_buffer text;
    size_t calls;
    size_t calls_with_text;
    size_t cancelling_call; /* counted from one; zero for none */
} fixture;

static int set_up(void **state) {
    static fixture f;
    f = (fixture){0};
    *state = &f;
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    ingot_buffer_free(&f->text);
    ingot_session_free(f->session);
    ingot_model_free(f->model);
    return set_up(state);
}

static fixture *load(void **state, const toy_model *toy) {
    const ingot_config model_configs[] = {{INGOT_MODEL_CHUNK, {.integer = CHUNK}}, {0}};
    const ingot_config session_configs[] = {{INGOT_SESSION_CONTEXT, {.integer = CONTEXT}},
                                            {INGOT_SESSION_SEQUENCES, {.integer = 2}},
                                            {0}};
    tear_down(state);
    fixture *f = *state;
    assert_ok(ingot_model_open(toy_write("toy.gguf", toy), model_configs, &f->model));
    assert_ok(ingot_session_create(f->model, session_configs, &f->session));
    return f;
}

static bool collect(void *user, const char *text, size_t size) {
    fixture *f = user;
    assert_ok(ingot_utf8_check((ingot_string){text, size}));
    assert_ok(ingot_buffer_append(&f->text, text, size));
    f->calls_with_text += size > 0;
    return ++f->calls != f->cancelling_call;
}

static ingot_status try_generate(fixture *f, ingot_generation request) {
    request.struct_size = sizeof request;
    request.on_text = collect;
    request.user = f;
    f->text.size = f->calls = f->calls_with_text = 0;
    return ingot_session_generate(f->session, &request);
}

static ingot_generation_report generate(fixture *f, ingot_generation request) {
    assert_ok(try_generate(f, request));
    return *ingot_session_report(f->session);
}

/* A prefix of one fixed text. */
static ingot_generation prompt_of(size_t count) {
    static int32_t ids[CONTEXT + 1];
    for (size_t i = 0; i < INGOT_COUNT(ids); i++) {
        ids[i] = (int32_t)('A' + i * i % 23);
    }
    return (ingot_generation){.prompt = ids, .prompt_count = count};
}

static void an_end_token_stops_and_is_not_shown(void **state) {
    fixture *f = load(state, &colours);
    ingot_generation_report report = generate(f, ask_ping);
    assert_string_equal(f->text.data, "red, green, blue");
    assert_int_equal(f->calls_with_text, 3);
    assert_int_equal(report.finish, INGOT_FINISH_STOP);
    assert_int_equal(report.prompt_tokens, 7);
    assert_int_equal(report.generated_tokens, 4);
}

static void the_limit_gives_length_unless_its_last_token_ends_the_turn(void **state) {
    fixture *f = load(state, &colours);
    ingot_generation request = ask_ping;
    request.max_tokens = 3;
    assert_int_equal(generate(f, request).finish, INGOT_FINISH_LENGTH);
    assert_string_equal(f->text.data, "red, green, blue");
    request.max_tokens = 4;
    assert_int_equal(generate(f, request).finish, INGOT_FINISH_STOP);
}

static void other_control_tokens_are_not_shown(void **state) {
    fixture *f = load(state, &(toy_model){SCRIPT('a', TOY_BOS, 'b', TOY_EOS)});
    assert_int_equal(generate(f, ask_ping).generated_tokens, 4);
    assert_string_equal(f->text.data, "ab");
}

static void a_character_split_across_tokens_arrives_once(void **state) {
    fixture *f = load(state, &compass);
    generate(f, ask_ping);
    assert_string_equal(f->text.data, "\U0001F9ED");
    assert_int_equal(f->calls_with_text, 1);

    ingot_generation request = ask_ping;
    request.max_tokens = 2;
    assert_int_equal(generate(f, request).finish, INGOT_FINISH_LENGTH);
    assert_string_equal(f->text.data, "\uFFFD");
}

static void no_part_of_a_stop_string_leaks(void **state) {
    fixture *f = load(state, &colours);
    ingot_generation request = ask_ping;
    request.stops = (const char *const[]){"een, b"};
    request.stop_count = 1;
    ingot_generation_report report = generate(f, request);
    assert_string_equal(f->text.data, "red, gr");
    assert_int_equal(report.finish, INGOT_FINISH_STOP);
    assert_int_equal(report.generated_tokens, 3);

    request.max_tokens = 2; /* what was held back is then text after all */
    assert_int_equal(generate(f, request).finish, INGOT_FINISH_LENGTH);
    assert_string_equal(f->text.data, "red, green");
}

static void the_context_bounds_the_prompt_and_the_answer(void **state) {
    fixture *f = load(state, &endless);
    ingot_generation_report report = generate(f, prompt_of(120));
    assert_string_equal(f->text.data, "abababab");
    assert_int_equal(report.finish, INGOT_FINISH_LENGTH);

    size_t cached = ingot_session_length(f->session, 0);
    assert_fails(try_generate(f, prompt_of(CONTEXT + 1)), INGOT_LIMIT,
                 "toy.gguf: the prompt has 129 tokens, and the context holds 128");
    assert_int_equal(ingot_session_length(f->session, 0), cached);

    report = generate(f, prompt_of(CONTEXT));
    assert_int_equal(report.generated_tokens, 0);
    assert_int_equal(report.finish, INGOT_FINISH_LENGTH);
}

static void the_model_sees_one_bos_whether_or_not_the_template_writes_it(void **state) {
    const int32_t expected[] = {TOY_BOS, 'p', 'i', 'n', 'g', TOY_EOS, TOY_ASSISTANT, TOY_RED};
    const char *const templates[] = {"{{ bos_token }}" TOY_TEMPLATE, TOY_TEMPLATE};
    for (size_t i = 0; i < INGOT_COUNT(templates); i++) {
        toy_model toy = colours;
        toy.chat_template = templates[i];
        fixture *f = load(state, &toy);
        generate(f, ask_ping);
        assert_memory_equal(f->session->sequences[0].history.ids, expected, sizeof expected);
    }
}

/* Asks on sequence 0 and, afresh, on sequence 1. Returns how many tokens the first reused. */
static size_t assert_answers_as_afresh(fixture *f, ingot_generation request) {
    const ingot_sampling sampling = {.struct_size = sizeof sampling, .temperature = 1, .seed = 3};
    request.sampling = &sampling;
    request.max_tokens = 12;
    size_t reused = generate(f, request).reused_tokens;
    request.sequence = 1;
    assert_ok(ingot_session_rewind(f->session, 1, 0));
    assert_int_equal(generate(f, request).reused_tokens, 0);

    const ingot_token_list histories[] = {f->session->sequences[0].history,
                                          f->session->sequences[1].history};
    assert_int_equal(histories[0].count, request.prompt_count + request.max_tokens - 1);
    assert_int_equal(histories[0].count, histories[1].count);
    assert_memory_equal(histories[0].ids, histories[1].ids, histories[0].count * sizeof(int32_t));
    return reused;
}

static void a_common_prefix_is_not_computed_again(void **state) {
    fixture *f = load(state, &random_weights);
    assert_int_equal(assert_answers_as_afresh(f, prompt_of(40)), 0);
    assert_int_equal(assert_answers_as_afresh(f, prompt_of(90)), 40);
    assert_int_equal(assert_answers_as_afresh(f, prompt_of(90)), 89);
    assert_int_equal(assert_answers_as_afresh(f, prompt_of(20)), 19);
    ingot_generation other = prompt_of(30);
    other.prompt++;
    assert_int_equal(assert_answers_as_afresh(f, other), 0);
}

static void a_cancelled_prefill_stops_within_a_chunk_and_can_resume(void **state) {
    fixture *f = load(state, &random_weights);
    f->cancelling_call = 2;
    ingot_generation_report report = generate(f, prompt_of(100));
    assert_int_equal(report.finish, INGOT_FINISH_CANCELLED);
    assert_int_equal(report.generated_tokens, 0);
    assert_int_equal(f->calls, 2);
    f->cancelling_call = 0;
    assert_int_equal(assert_answers_as_afresh(f, prompt_of(100)), 2 * CHUNK);
}

static void a_cancelled_answer_delivers_nothing_more(void **state) {
    fixture *f = load(state, &endless);
    f->cancelling_call = 4; /* the first follows the prompt */
    ingot_generation_report report = generate(f, ask_ping);
    assert_int_equal(report.finish, INGOT_FINISH_CANCELLED);
    assert_int_equal(report.generated_tokens, 3);
    assert_int_equal(f->calls, 4);
    assert_string_equal(f->text.data, "aba");
}

static void the_callback_is_optional(void **state) {
    fixture *f = load(state, &colours);
    ingot_generation request = ask_ping;
    request.struct_size = sizeof request;
    assert_ok(ingot_session_generate(f->session, &request));
    assert_int_equal(ingot_session_report(f->session)->generated_tokens, 4);
}

static void wrong_requests_are_refused(void **state) {
    fixture *f = load(state, &colours);
    const int32_t unknown = TOY_VOCABULARY;
    const ingot_sampling too_cold = {.struct_size = sizeof too_cold, .temperature = -1};
    const char *const empty = "";
    const struct {
        ingot_generation request;
        const char *message;
    } cases[] = {
        {{0}, "the prompt is empty"},
        {{.messages = &ping, .prompt = &unknown}, "found both"},
        {{.prompt = &unknown, .prompt_count = 1}, "token 262 is outside the vocabulary"},
        {{.messages = &ping, .message_count = 1, .sequence = 2}, "there is no sequence 2"},
        {{.messages = &ping, .message_count = 1, .sampling = &too_cold}, "temperature"},
        {{.messages = &ping, .message_count = 1, .stops = &empty, .stop_count = 1},
         "stop string 1"},
    };
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        assert_fails(try_generate(f, cases[i].request), INGOT_BAD_ARGUMENT, cases[i].message);
    }
    assert_fails(ingot_session_generate(f->session, &ask_ping), INGOT_BAD_ARGUMENT, "struct_size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_token_stops_and_is_not_shown),
        cmocka_unit_test(the_limit_gives_length_unless_its_last_token_ends_the_turn),
        cmocka_unit_test(other_control_tokens_are_not_shown),
        cmocka_unit_test(a_character_split_across_tokens_arrives_once),
        cmocka_unit_test(no_part_of_a_stop_string_leaks),
        cmocka_unit_test(the_context_bounds_the_prompt_and_the_answer),
        cmocka_unit_test(the_model_sees_one_bos_whether_or_not_the_template_writes_it),
        cmocka_unit_test(a_common_prefix_is_not_computed_again),
        cmocka_unit_test(a_cancelled_prefill_stops_within_a_chunk_and_can_resume),
        cmocka_unit_test(a_cancelled_answer_delivers_nothing_more),
        cmocka_unit_test(the_callback_is_optional),
        cmocka_unit_test(wrong_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
