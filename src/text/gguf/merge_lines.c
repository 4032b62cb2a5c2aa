#include "text/gguf/parts.h"

#include <string.h>

static const char merges_key[] = "tokenizer.ggml.merges";

ingot_status ingot_read_merge_lines(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_gguf_entry *merges;
    INGOT_TRY(ingot_gguf_get_strings(file, merges_key, &merges));
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, merges->count));
    ingot_buffer scratch = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < merges->count; i++) {
        status = ingot_bpe_add_merge_line(&tokenizer->bpe, merges->strings[i], &scratch);
    }
    ingot_buffer_free(&scratch);
    return status;
}

static bool fits_in_line(ingot_string spelling) {
    return !memchr(spelling.data, ' ', spelling.size) &&
           !memchr(spelling.data, '\0', spelling.size);
}

ingot_status ingot_write_merge_lines(const ingot_bpe *bpe, ingot_arena *arena,
                                     ingot_gguf_writer *writer) {
    ingot_string *lines = ingot_arena_alloc(arena, bpe->merge_count, sizeof *lines);
    if (!lines) {
        return ingot_fail_memory();
    }
    for (size_t rank = 0; rank < bpe->merge_count; rank++) {
        ingot_string left = bpe->vocabulary->tokens[bpe->merges[rank].left].spelling;
        ingot_string right = bpe->vocabulary->tokens[bpe->merges[rank].right].spelling;
        if (!fits_in_line(left) || !fits_in_line(right)) {
            return ingot_fail(INGOT_UNSUPPORTED, "GGUF cannot hold the space or NUL in merge %zu",
                              rank);
        }
        const char *line = ingot_arena_format(arena, "%.*s %.*s", (int)left.size, left.data,
                                              (int)right.size, right.data);
        if (!line) {
            return ingot_fail_memory();
        }
        lines[rank] = ingot_string_of(line);
    }
    return ingot_gguf_set_strings(writer, merges_key, lines, bpe->merge_count);
}
