#ifndef INGOT_CLI_TEXT_INPUT_H
#define INGOT_CLI_TEXT_INPUT_H

#include "base/string.h"

enum {
    CLI_MAX_TEXT_BYTES = 128 << 20
};

/* Reads a file, or standard input if `path` is "-", into an empty `text` that the caller frees,
 * after a failure too. A UTF-8 byte-order mark is dropped, UTF-16 and UTF-32 are refused, and
 * every other byte is kept. */
ingot_status cli_read_text(const char *path, ingot_buffer *text);

/* As cli_read_text, for text that a model reads: CRLF becomes LF, and the newline that ends the
 * last line is dropped, so the result does not depend on the editor that saved it. */
ingot_status cli_read_prose(const char *path, ingot_buffer *text);

#endif
