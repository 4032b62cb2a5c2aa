#ifndef INGOT_BASE_CLOCK_H
#define INGOT_BASE_CLOCK_H

#include <stddef.h>
#include <stdint.h>

/* Monotonic nanoseconds since an arbitrary start. */
uint64_t ingot_clock_ns(void);

/* A signal may end it early. */
void ingot_pause_ms(double milliseconds);

/* The local time through strftime, with English names whatever the host program's locale.
 * Returns the length, or zero if the text does not fit. */
size_t ingot_clock_format_local(const char *format, char *text, size_t capacity);

#endif
