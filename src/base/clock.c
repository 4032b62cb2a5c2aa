#include "base/clock.h"

#include <locale.h>
#include <time.h>

uint64_t ingot_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void ingot_pause_ms(double milliseconds) {
    int64_t nanoseconds = (int64_t)(milliseconds * 1e6);
    if (nanoseconds > 0) {
        nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    }
}

size_t ingot_clock_format_local(const char *format, char *text, size_t capacity) {
    time_t now = time(NULL);
    struct tm local;
    locale_t c_locale = localtime_r(&now, &local) ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!c_locale) {
        return 0;
    }
    size_t length = strftime_l(text, capacity, format, &local, c_locale);
    freelocale(c_locale);
    return length;
}
