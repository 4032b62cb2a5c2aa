/* Usage: tokenizer_to_gguf MODEL OUT.gguf
 *
 * Writes a vocabulary-only GGUF, so that the Python tests can check tokenizer metadata without a
 * model to go with it. */
#include "text/tokenizer_gguf.h"

#include "base/size.h"

#include <stdio.h>

static ingot_status convert(const char *model, const char *output, ingot_tokenizer **tokenizer) {
    INGOT_TRY(ingot_tokenizer_open(model, tokenizer));
    size_t padded_size = ingot_round_up(ingot_tokenizer_vocabulary_size(*tokenizer), 64);
    ingot_gguf_writer *writer;
    INGOT_TRY(ingot_gguf_writer_open(output, &writer));
    ingot_status status =
        ingot_gguf_set_string(writer, "general.architecture", ingot_string_of("llama"));
    if (status == INGOT_OK) {
        status = ingot_tokenizer_write_gguf(*tokenizer, padded_size, writer);
    }
    if (status != INGOT_OK) {
        ingot_gguf_writer_discard(writer);
        return status;
    }
    return ingot_gguf_writer_commit(writer);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: tokenizer_to_gguf MODEL OUT.gguf\n", stderr);
        return 2;
    }
    ingot_tokenizer *tokenizer = NULL;
    ingot_status status = convert(argv[1], argv[2], &tokenizer);
    ingot_tokenizer_free(tokenizer);
    if (status != INGOT_OK) {
        fprintf(stderr, "%s\n", ingot_last_error());
    }
    return status != INGOT_OK;
}
