/* Laying a plan's buffers out in one arena. */
#include "support/check.h"

#include "base/random.h"
#include "plan/layout.h"

enum {
    BUFFERS = 40
};

/* Each buffer's size is a formula of its own, whose value is in `sizes`. */
typedef struct sample {
    ingot_plan_buffer buffers[BUFFERS];
    int64_t sizes[BUFFERS];
    ingot_plan plan;
    ingot_layout layout;
} sample;

/* Buffer i is written at step i and read at the next. */
static void make_chain(sample *s, int64_t bytes) {
    for (size_t i = 0; i < BUFFERS; i++) {
        s->buffers[i] = (ingot_plan_buffer){
            .kind = INGOT_BUFFER_ARENA,
            .bytes = INGOT_FIRST_FORMULA + (int64_t)i,
            .first_step = i,
            .last_step = i + 1,
        };
        s->sizes[i] = bytes;
    }
    s->plan = (ingot_plan){.buffers = s->buffers, .buffer_count = BUFFERS};
    s->layout = (ingot_layout){0};
}

/* The first call fixes the buffers' lives. */
static size_t fit(sample *s) {
    if (!s->layout.slots) {
        assert_ok(ingot_layout_init(&s->plan, &s->layout));
    }
    ingot_layout_fit(&s->plan, s->sizes, &s->layout);
    return s->layout.bytes;
}

static void shuffle_lifetimes(sample *s, ingot_random *random) {
    size_t step = 0;
    for (size_t i = 0; i < BUFFERS; i++) {
        step += ingot_random_below(random, 2);
        s->buffers[i].first_step = step;
        s->buffers[i].last_step = step + ingot_random_below(random, i % 8 == 0 ? 20 : 4);
        if (ingot_random_below(random, 16) == 0) {
            s->buffers[i].last_step = 0; /* no step takes it */
        }
        s->buffers[i].kind =
            ingot_random_below(random, 5) ? INGOT_BUFFER_ARENA : INGOT_BUFFER_BOUND;
    }
}

static void expect_apart_from_earlier(const sample *s, size_t later) {
    size_t start = s->layout.slots[later].offset;
    size_t end = start + (size_t)s->sizes[later];
    assert_int_equal(start % INGOT_BUFFER_ALIGNMENT, 0);
    assert_true(end <= s->layout.bytes);
    for (size_t i = 0; i < later; i++) {
        bool alive_together = s->buffers[i].kind == INGOT_BUFFER_ARENA &&
                              s->buffers[i].last_step >= s->buffers[later].first_step;
        size_t other_start = s->layout.slots[i].offset;
        size_t other_end = other_start + (size_t)s->sizes[i];
        require(!alive_together || ingot_max(start, other_start) >= ingot_min(end, other_end),
                "buffers %zu and %zu overlap", i, later);
    }
}

static void buffers_alive_together_never_overlap(void **state) {
    (void)state;
    ingot_random random = {1};
    for (int round = 0; round < 500; round++) {
        sample s;
        make_chain(&s, 0);
        shuffle_lifetimes(&s, &random);
        for (int resize = 0; resize < 4; resize++) {
            for (size_t i = 0; i < BUFFERS; i++) {
                bool empty = ingot_random_below(&random, 4) == 0;
                s.sizes[i] = empty ? 0 : (int64_t)ingot_random_below(&random, 1000);
            }
            fit(&s);
            for (size_t i = 0; i < BUFFERS; i++) {
                if (s.buffers[i].kind == INGOT_BUFFER_ARENA) {
                    expect_apart_from_earlier(&s, i);
                }
            }
        }
        ingot_layout_free(&s.layout);
    }
}

static void a_chain_takes_turns_in_two_slots(void **state) {
    (void)state;
    sample s;
    make_chain(&s, 1000);
    assert_int_equal(fit(&s), 2 * 1024);
    ingot_layout_free(&s.layout);
}

static void only_arena_buffers_take_room(void **state) {
    (void)state;
    sample s;
    make_chain(&s, 64);
    s.buffers[3].kind = INGOT_BUFFER_PACKED;
    s.sizes[3] = 1 << 20;
    assert_int_equal(fit(&s), 2 * 64);
    ingot_layout_free(&s.layout);
}

static void slots_shrink_only_when_cleared(void **state) {
    (void)state;
    sample s;
    make_chain(&s, 64);
    s.sizes[0] = 640;
    assert_int_equal(fit(&s), 640 + 64);
    s.sizes[0] = 64;
    assert_int_equal(fit(&s), 640 + 64);
    assert_int_equal(s.layout.slots[1].offset, 640);
    ingot_layout_clear(&s.plan, &s.layout);
    assert_int_equal(fit(&s), 2 * 64);
    ingot_layout_free(&s.layout);
}

static void a_total_that_overflows_cannot_be_allocated(void **state) {
    (void)state;
    sample s;
    make_chain(&s, INT64_MAX / 4);
    for (size_t i = 0; i < BUFFERS; i++) {
        s.buffers[i].last_step = BUFFERS;
    }
    assert_int_equal(fit(&s), SIZE_MAX);
    ingot_layout_free(&s.layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_alive_together_never_overlap),
        cmocka_unit_test(a_chain_takes_turns_in_two_slots),
        cmocka_unit_test(only_arena_buffers_take_room),
        cmocka_unit_test(slots_shrink_only_when_cleared),
        cmocka_unit_test(a_total_that_overflows_cannot_be_allocated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
