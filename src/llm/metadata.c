#include "llm/metadata.h"

#include "text/tokenizer_gguf.h"

/* A tokenizer that is there but cannot be read is an error; leaving it out would lose it. */
static bool has_tokenizer_files(const char *folder) {
    static const char *const names[] = {"tokenizer.json", "tokenizer.model", "vocab.json"};
    bool found = false;
    for (size_t i = 0; i < INGOT_COUNT(names); i++) {
        ingot_buffer path = {0};
        found |= ingot_buffer_format(&path, "%s/%s", folder, names[i]) != INGOT_OK ||
                 ingot_path_exists(path.data);
        ingot_buffer_free(&path);
    }
    return found;
}

static ingot_status describe_folder(const ingot_checkpoint *checkpoint, const ingot_logger *logger,
                                    ingot_gguf_writer *writer) {
    const char *architecture = checkpoint->architecture->name;
    INGOT_TRY(ingot_gguf_set_string(writer, "general.architecture", ingot_string_of(architecture)));
    INGOT_TRY(ingot_hyperparameters_write(&checkpoint->hyper, checkpoint->architecture, writer));
    if (!has_tokenizer_files(checkpoint->path)) {
        ingot_log(logger, INGOT_LOG_WARNING, "%s has no tokenizer, so the new file has none",
                  checkpoint->path);
        return ingot_gguf_set_string(writer, "tokenizer.ggml.model", ingot_string_of("no_vocab"));
    }
    ingot_tokenizer *tokenizer = NULL;
    INGOT_TRY(ingot_checkpoint_tokenizer(checkpoint, &tokenizer));
    ingot_status status =
        ingot_tokenizer_write_gguf(tokenizer, (size_t)checkpoint->hyper.vocabulary, writer);
    ingot_tokenizer_free(tokenizer);
    return status;
}

ingot_status ingot_write_model_metadata(const ingot_checkpoint *checkpoint,
                                        const ingot_logger *logger, ingot_gguf_writer *writer) {
    if (checkpoint->gguf) {
        for (size_t i = 0; i < checkpoint->gguf->entry_count; i++) {
            const ingot_gguf_entry *entry = &checkpoint->gguf->entries[i];
            /* The new file is whole. */
            if (!ingot_string_starts_with(ingot_string_of(entry->key), "split.")) {
                INGOT_TRY(ingot_gguf_set_entry(writer, entry));
            }
        }
    } else {
        INGOT_TRY(describe_folder(checkpoint, logger, writer));
    }
    return INGOT_OK;
}
