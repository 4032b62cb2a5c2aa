#include "cli/text_input.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Not by way of /dev/stdin, which cannot be opened when it is a socket or another user's pipe. */
static ingot_status read_standard_input(ingot_buffer *text) {
    do {
        char chunk[1 << 14];
        size_t size = fread(chunk, 1, sizeof chunk, stdin);
        if (ferror(stdin)) {
            return ingot_fail(INGOT_IO_ERROR, "cannot read standard input: %s", strerror(errno));
        }
        if (text->size + size > CLI_MAX_TEXT_BYTES) {
            return ingot_fail(INGOT_LIMIT, "standard input: larger than the limit of %d bytes",
                              CLI_MAX_TEXT_BYTES);
        }
        INGOT_TRY(ingot_buffer_append(text, chunk, size));
    } while (!feof(stdin));
    return INGOT_OK;
}

/* What the byte-order mark announces, unless that is UTF-8. */
static const char *wide_encoding(ingot_string text) {
    if (text.size >= 4 &&
        (memcmp(text.data, "\xFF\xFE\0\0", 4) == 0 || memcmp(text.data, "\0\0\xFE\xFF", 4) == 0)) {
        return "UTF-32";
    }
    if (ingot_string_starts_with(text, "\xFF\xFE") || ingot_string_starts_with(text, "\xFE\xFF")) {
        return "UTF-16";
    }
    return NULL;
}

ingot_status cli_read_text(const char *path, ingot_buffer *text) {
    bool piped = strcmp(path, "-") == 0;
    INGOT_TRY(piped ? read_standard_input(text) : ingot_file_read(path, CLI_MAX_TEXT_BYTES, text));
    const char *encoding = wide_encoding(ingot_buffer_view(text));
    if (encoding) {
        return ingot_fail(INGOT_BAD_FILE,
                          "%s: expected UTF-8 text, found %s; `iconv -f %s -t UTF-8` converts it",
                          piped ? "standard input" : path, encoding, encoding);
    }
    ingot_string body = ingot_string_skip_bom(ingot_buffer_view(text));
    if (body.size < text->size) {
        memmove(text->data, body.data, body.size + 1);
        text->size = body.size;
    }
    return INGOT_OK;
}

ingot_status cli_read_prose(const char *path, ingot_buffer *text) {
    INGOT_TRY(cli_read_text(path, text));
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] != '\r' || text->data[i + 1] != '\n') {
            text->data[kept++] = text->data[i];
        }
    }
    text->size = kept > 0 && text->data[kept - 1] == '\n' ? kept - 1 : kept;
    return ingot_buffer_append(text, "", 0); /* moves the NUL */
}
