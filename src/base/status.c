#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[INGOT_MAX_ERROR_BYTES];

ingot_version ingot_library_version(void) {
    return (ingot_version){INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR, INGOT_VERSION_PATCH};
}

const char *ingot_last_error(void) {
    return last_error;
}

void ingot_error_set(const char *format, ...) {
    char message[INGOT_MAX_ERROR_BYTES]; /* an argument may be the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void ingot_error_prefix(const char *format, ...) {
    char context[INGOT_MAX_ERROR_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    ingot_error_set("%s: %s", context, last_error);
}

void ingot_log(const ingot_logger *logger, ingot_log_level level, const char *format, ...) {
    if (!logger || !logger->write || level > logger->level) {
        return;
    }
    char message[INGOT_MAX_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    logger->write(logger->user, level, message);
}
