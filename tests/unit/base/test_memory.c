#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#include <stdalign.h>
#include <string.h>

static void impossible_sizes_fail_and_change_nothing(void **state) {
    (void)state;
    assert_null(ingot_alloc(SIZE_MAX / 2 + 2, 2));
    ingot_arena arena = {0};
    assert_null(ingot_arena_alloc(&arena, SIZE_MAX, 1));
    assert_int_equal(arena.total_bytes, 0);
    ingot_pages pages;
    assert_fails(ingot_pages_alloc(SIZE_MAX / 2, false, &pages), INGOT_NO_MEMORY, "cannot reserve");

    int *items = NULL;
    size_t capacity = 0;
    assert_ok(INGOT_GROW(items, capacity, 1));
    items[0] = 42;
    assert_fails(INGOT_GROW(items, capacity, SIZE_MAX / 2), INGOT_NO_MEMORY, "out of memory");
    assert_ok(INGOT_GROW(items, capacity, 1000));
    assert_true(capacity >= 1000 && items[0] == 42);
    ingot_free(items);
}

static void arena_pieces_are_zeroed_aligned_and_apart(void **state) {
    (void)state;
    ingot_arena arena = {0};
    ingot_random random = {5};
    for (int round = 0; round < 500; round++) {
        size_t size = ingot_random_below(&random, round % 100 == 0 ? 2 << 20 : 300);
        uint8_t *piece = ingot_arena_alloc(&arena, size, 1);
        require(piece && (uintptr_t)piece % alignof(max_align_t) == 0, "round %d", round);
        for (size_t i = 0; i < size; i++) {
            require(piece[i] == 0, "round %d: byte %zu was used before", round, i);
        }
        memset(piece, 0xFF, size);
    }
    assert_string_equal(ingot_arena_text(&arena, "abc", 2), "ab");
    assert_string_equal(ingot_arena_format(&arena, "%s-%d", "a", 1), "a-1");
    ingot_arena_free(&arena);
    assert_int_equal(arena.total_bytes, 0);
}

static void pages_are_zeroed_and_may_be_freed_twice(void **state) {
    (void)state;
    ingot_pages pages;
    assert_ok(ingot_pages_alloc(100000, false, &pages));
    assert_int_equal(pages.data[99999], 0);
    ingot_pages_free(&pages);
    assert_null(pages.data);
    ingot_pages_free(&pages);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_sizes_fail_and_change_nothing),
        cmocka_unit_test(arena_pieces_are_zeroed_aligned_and_apart),
        cmocka_unit_test(pages_are_zeroed_and_may_be_freed_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
