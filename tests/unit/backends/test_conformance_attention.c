/* The KV cache and attention, on every target, over several sequences in shuffled pages. */
#include "support/graph_conformance.h"

enum {
    LONGEST_SEQUENCE = CACHE_PAGES_PER_SEQUENCE * INGOT_PAGE_TOKENS,
    WITH_SINKS = 1
};

static void build_attention(rig *r, const conformance_case *test) {
    ingot_tensor *mixed =
        rig_windowed_attention(r, test->heads, test->window, test->choice == WITH_SINKS);
    rig_output(r, test->variant ? rig_through_identity(r, mixed) : mixed, "y");
}

/* A sum over the head for each score, then one over the sequence. Both sides round the same floats
 * to F16, and this is far below an F16 step, so it also holds the caches to the same contents. */
static size_t roundings(head_layout heads) {
    return (size_t)heads.size + LONGEST_SEQUENCE;
}

static void check_attention(head_layout heads, bool long_batch) {
    check_conformance(&(conformance_case){"attention", build_attention,
                                          after_roundings(roundings(heads)), .heads = heads,
                                          .long_batch = long_batch});
}

static void heads_of_any_size_and_grouping(void **state) {
    (void)state;
    const head_layout layouts[] = {{1, 1, 1},  {2, 2, 7},  {9, 3, 64},
                                   {5, 1, 45}, {4, 2, 80}, {2, 1, 136}};
    for (size_t i = 0; i < INGOT_COUNT(layouts); i++) {
        check_attention(layouts[i], false);
    }
}

static void sequences_of_several_pages(void **state) {
    (void)state;
    check_attention((head_layout){3, 1, 19}, true);
    check_attention((head_layout){2, 2, 8}, true);
}

/* Windows of one position, of less than a page, of a page and of more. */
static void sliding_windows(void **state) {
    (void)state;
    const head_layout heads = {3, 1, 16};
    const int64_t windows[] = {1, 13, INGOT_PAGE_TOKENS, INGOT_PAGE_TOKENS + 9};
    for (size_t i = 0; i < INGOT_COUNT(windows); i++) {
        check_conformance(&(conformance_case){
            "windowed attention", build_attention, after_roundings(roundings(heads)),
            .heads = heads, .window = windows[i], .long_batch = windows[i] >= INGOT_PAGE_TOKENS});
    }
}

static void sinks(void **state) {
    (void)state;
    const head_layout heads = {6, 2, 16};
    for (int64_t window = 0; window <= 13; window += 13) {
        check_conformance(&(conformance_case){"attention with sinks", build_attention,
                                              after_roundings(roundings(heads)), .heads = heads,
                                              .window = window, .choice = WITH_SINKS});
    }
}

/* The heads of one KV head span groups of 128, 64 and 32, and last no whole group at all. */
static void attention_into_int8(void **state) {
    (void)state;
    const head_layout layouts[] = {{4, 2, 64}, {6, 2, 64}, {6, 2, 32}, {4, 2, 24}};
    for (size_t i = 0; i < 2 * INGOT_COUNT(layouts); i++) {
        head_layout heads = layouts[i / 2];
        check_conformance(&(conformance_case){"attention into int8", build_attention,
                                              quantized_after_roundings(roundings(heads)),
                                              .heads = heads, .variant = true, .unfused = i % 2});
    }
}

/* Both sides round the same floats to the same codes, so Q8_0 needs no more tolerance. */
static void q8_0_keys_values_or_both(void **state) {
    (void)state;
    const head_layout layouts[] = {{2, 1, 32}, {6, 2, 96}};
    const cache_types caches[] = {{true, false}, {false, true}, {true, true}};
    for (size_t i = 0; i < INGOT_COUNT(layouts); i++) {
        for (size_t k = 0; k < INGOT_COUNT(caches); k++) {
            check_conformance(&(conformance_case){
                "q8_0 attention", build_attention, after_roundings(roundings(layouts[i])),
                .heads = layouts[i], .cache = caches[k], .long_batch = layouts[i].size == 32});
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        cmocka_unit_test(heads_of_any_size_and_grouping),
        cmocka_unit_test(sequences_of_several_pages),
        cmocka_unit_test(sliding_windows),
        cmocka_unit_test(sinks),
        cmocka_unit_test(attention_into_int8),
        cmocka_unit_test(q8_0_keys_values_or_both),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
