/* Failing with a message, and passing a failure up. */
#ifndef INGOT_BASE_STATUS_H
#define INGOT_BASE_STATUS_H

#include "ingot/core.h"

#define INGOT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define INGOT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    INGOT_MAX_ERROR_BYTES = 2048
};

void ingot_error_set(const char *format, ...) INGOT_PRINTF(1);
void ingot_error_prefix(const char *format, ...) INGOT_PRINTF(1);

/* These two are macros so that the compiler and the analyzer see which status comes back. */

/* Records the message and yields `status`: `return ingot_fail(INGOT_BAD_FILE, "...", ...);` */
#define ingot_fail(status, ...) (ingot_error_set(__VA_ARGS__), (status))

/* Puts "<context>: " before the recorded message and yields `status`. */
#define ingot_fail_within(status, ...) (ingot_error_prefix(__VA_ARGS__), (status))

#define ingot_fail_memory() ingot_fail(INGOT_NO_MEMORY, "out of memory")

/* Returns from the enclosing function if `call` fails. */
#define INGOT_TRY(call)                                                                            \
    do {                                                                                           \
        ingot_status try_status = (call);                                                          \
        if (try_status != INGOT_OK) {                                                              \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

/* As INGOT_TRY, and names the file, node or tensor that the failure belongs to. */
#define INGOT_TRY_WITHIN(call, ...)                                                                \
    do {                                                                                           \
        ingot_status try_status = (call);                                                          \
        if (try_status != INGOT_OK) {                                                              \
            return ingot_fail_within(try_status, __VA_ARGS__);                                     \
        }                                                                                          \
    } while (0)

void ingot_log(const ingot_logger *logger, ingot_log_level level, const char *format, ...)
    INGOT_PRINTF(3);

#endif
