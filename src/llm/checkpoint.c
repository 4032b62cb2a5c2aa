#include "llm/checkpoint.h"

#include "formats/sniff.h"
#include "text/tokenizer_gguf.h"

#include <string.h>

/* Such files also spell settings and order heads in ways of their own. */
static ingot_status refuse_bundle(const ingot_tensor_table *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        ingot_string name = ingot_string_of(tensors->items[i].name);
        if (ingot_string_starts_with(name, "v.") || ingot_string_starts_with(name, "mtp.")) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "tensor '%s' marks it as Ollama's export, which is not supported; "
                              "use a file that llama.cpp converted, or the Hugging Face folder",
                              name.data);
        }
    }
    return INGOT_OK;
}

static ingot_status read_metadata(ingot_checkpoint *checkpoint) {
    const ingot_gguf *file = checkpoint->gguf;
    ingot_string name;
    INGOT_TRY(ingot_gguf_get_string(file, "general.architecture", &name));
    INGOT_TRY(ingot_architecture_find(name, INGOT_NAMING_GGUF, &checkpoint->architecture));
    INGOT_TRY(refuse_bundle(&checkpoint->tensors));
    INGOT_TRY(ingot_hyperparameters_from_gguf(file, checkpoint->architecture, &checkpoint->hyper));
    checkpoint->hyper.rope_adjacent = checkpoint->architecture->gguf_interleaves_heads;
    const ingot_stored_tensor *embedding =
        ingot_tensor_table_find(&checkpoint->tensors, "token_embd.weight");
    if (checkpoint->hyper.vocabulary == 0 && embedding && embedding->rank == 2) {
        checkpoint->hyper.vocabulary = (int64_t)embedding->shape[0];
    }
    return INGOT_OK;
}

ingot_status ingot_checkpoint_describe_gguf(ingot_checkpoint *checkpoint) {
    INGOT_TRY(ingot_gguf_open_parts(checkpoint->gguf, &checkpoint->parts, &checkpoint->tensors));
    INGOT_TRY_WITHIN(read_metadata(checkpoint), "%s", checkpoint->path);
    return INGOT_OK;
}

ingot_status ingot_checkpoint_open(const char *path, ingot_checkpoint *checkpoint) {
    checkpoint->path = ingot_arena_text(&checkpoint->arena, path, strlen(path));
    if (!checkpoint->path) {
        return ingot_fail_memory();
    }
    if (ingot_path_is_folder(path)) {
        return ingot_checkpoint_read_folder(checkpoint);
    }
    ingot_file_kind kind;
    INGOT_TRY(ingot_sniff_path(path, &kind));
    if (kind == INGOT_FILE_SAFETENSORS) {
        return ingot_fail(
            INGOT_BAD_FILE,
            "%s: a safetensors file needs its config.json; name the folder that holds both", path);
    }
    INGOT_TRY(ingot_gguf_open(path, &checkpoint->gguf));
    return ingot_checkpoint_describe_gguf(checkpoint);
}

void ingot_checkpoint_close(ingot_checkpoint *checkpoint) {
    ingot_tensor_table_free(&checkpoint->tensors);
    ingot_gguf_close_parts(&checkpoint->parts);
    ingot_gguf_close(checkpoint->gguf);
    ingot_safetensors_close(checkpoint->safetensors);
    ingot_arena_free(&checkpoint->arena);
}

ingot_status ingot_checkpoint_tokenizer(const ingot_checkpoint *checkpoint,
                                        ingot_tokenizer **tokenizer) {
    return checkpoint->gguf ? ingot_tokenizer_from_gguf(checkpoint->gguf, tokenizer)
                            : ingot_tokenizer_open(checkpoint->path, tokenizer);
}
