#include "cli/terminal.h"

#include <errno.h>
#include <string.h>
#include <utf8proc.h>

ingot_status cli_flush_stdout(void) {
    if (fflush(stdout) != 0) {
        return ingot_fail(INGOT_IO_ERROR, "cannot write to standard output: %s", strerror(errno));
    }
    if (ferror(stdout)) {
        return ingot_fail(INGOT_IO_ERROR, "cannot write to standard output");
    }
    return INGOT_OK;
}

static void print_escape(FILE *stream, uint8_t byte) {
    switch (byte) {
    case '\n':
        fputs("\\n", stream);
        break;
    case '\r':
        fputs("\\r", stream);
        break;
    case '\t':
        fputs("\\t", stream);
        break;
    default:
        fprintf(stream, "\\x%02x", byte);
    }
}

static void print_safely(FILE *stream, ingot_string text, bool keeps_layout) {
    for (size_t i = 0; i < text.size;) {
        const uint8_t *bytes = (const uint8_t *)text.data + i;
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.size - i), &code);
        bool is_layout = keeps_layout && (bytes[0] == '\n' || bytes[0] == '\t');
        if (length <= 0 || (utf8proc_category(code) == UTF8PROC_CATEGORY_CC && !is_layout)) {
            print_escape(stream, bytes[0]);
            i++;
        } else {
            fwrite(bytes, 1, (size_t)length, stream);
            i += (size_t)length;
        }
    }
}

void cli_print_escaped(FILE *stream, ingot_string text) {
    print_safely(stream, text, false);
}

void cli_print_paragraphs(FILE *stream, ingot_string text) {
    print_safely(stream, text, true);
}

void cli_report(const char *message) {
    fputs("ingot: ", stderr);
    do {
        size_t length = strcspn(message, "\n");
        cli_print_escaped(stderr, (ingot_string){message, length});
        fputc('\n', stderr);
        message += length + (message[length] == '\n');
    } while (*message);
}

enum {
    UNIT_COUNT = 5
};

static cli_label scaled_label(uint64_t amount, const char *const units[UNIT_COUNT]) {
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.95 && unit + 1 < UNIT_COUNT; unit++) {
        value /= 1000;
    }
    cli_label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", unit > 0 ? 1 : 0, value, units[unit]);
    return label;
}

cli_label cli_bytes_label(uint64_t bytes) {
    return scaled_label(bytes, (const char *const[]){" B", " kB", " MB", " GB", " TB"});
}

cli_label cli_count_label(uint64_t count) {
    return scaled_label(count, (const char *const[]){"", " K", " M", " B", " T"});
}
