/* Writing for people: text from files made safe to show, sizes, and messages. */
#ifndef INGOT_CLI_TERMINAL_H
#define INGOT_CLI_TERMINAL_H

#include "base/string.h"

#include <stdio.h>

/* Fails if this or any earlier write to stdout failed. */
ingot_status cli_flush_stdout(void);

/* Control characters, which could steer a terminal, and bytes that are not UTF-8 come out as \n,
 * \x1b and so on. */
void cli_print_escaped(FILE *stream, ingot_string text);

/* The same, but newlines and tabs stay. */
void cli_print_paragraphs(FILE *stream, ingot_string text);

/* Prints "ingot: <message>" to stderr, escaped but for its newlines. */
void cli_report(const char *message);

typedef struct cli_label {
    char text[32];
} cli_label;

cli_label cli_bytes_label(uint64_t bytes); /* "269.1 MB", in powers of 1000 */
cli_label cli_count_label(uint64_t count); /* "134.5 M" */

#endif
