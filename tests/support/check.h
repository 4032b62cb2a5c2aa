/* cmocka, assertions on a status, and scratch files. */
#ifndef INGOT_TESTS_CHECK_H
#define INGOT_TESTS_CHECK_H

#include "ingot/core.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* cmocka's own fail() does not tell the analyzer that it never returns. */
_Noreturn void test_fail(const char *file, int line, const char *format, ...);
void test_check_failure(const char *file, int line, ingot_status actual, ingot_status expected,
                        const char *fragment);

#define require(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            test_fail(__FILE__, __LINE__, __VA_ARGS__);                                            \
        }                                                                                          \
    } while (0)

#define assert_ok(call) require((call) == INGOT_OK, "%s failed: %s", #call, ingot_last_error())

/* The call fails with this status, and its message holds `fragment`. */
#define assert_fails(call, status, fragment)                                                       \
    test_check_failure(__FILE__, __LINE__, call, status, fragment)

/* A path in a folder that is removed at exit. The string lives until then. */
const char *test_path(const char *name);

/* Writes the file, making the folders in `name`, and returns its test_path. */
const char *test_write_file(const char *name, const void *bytes, size_t size);
const char *test_write_text(const char *name, const char *text);

bool cuda_is_emulated(void);

#endif
