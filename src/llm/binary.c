#include "llm/binary.h"

#include "dtype/dtype.h"
#include "graph/graph.h"
#include "llm/metadata.h"
#include "runtime/binary/binary.h"

static ingot_status put_description(const ingot_model *model, ingot_gguf_writer *writer,
                                    ingot_buffer *header) {
    const ingot_model_info *info = &model->info;
    INGOT_TRY(ingot_write_model_metadata(&model->checkpoint, NULL, writer));
    INGOT_TRY(ingot_gguf_set_u64(writer, "ingot.parameters", info->parameters));
    INGOT_TRY(ingot_gguf_set_u64(writer, "ingot.weight_bytes", info->weight_bytes));
    INGOT_TRY(ingot_gguf_set_u64(writer, "ingot.type", info->type));
    INGOT_TRY(ingot_gguf_set_string(writer, "ingot.type_label", ingot_string_of(info->type_label)));
    return ingot_gguf_writer_header(writer, header);
}

ingot_status ingot_model_save(const ingot_model *model, const char *path) {
    ingot_gguf_writer *writer;
    ingot_buffer header = {0};
    INGOT_TRY(ingot_gguf_writer_open(NULL, &writer));
    ingot_status status = put_description(model, writer, &header);
    status = status == INGOT_OK
                 ? ingot_binary_save(model->context, path, ingot_buffer_view(&header))
                 : status;
    ingot_gguf_writer_discard(writer);
    ingot_buffer_free(&header);
    return status;
}

static ingot_status check_options(const ingot_model *model, const ingot_llm_options *options,
                                  int64_t most) {
    const ingot_type wanted[] = {options->key_type, options->value_type};
    size_t half = 0; /* keys and values take turns */
    for (size_t i = 0; i < model->ports.cache_count; i++) {
        if (model->ports.caches[i].kind == INGOT_CACHE_SEQUENCES) {
            continue;
        }
        ingot_type found = model->ports.caches[i].state->type;
        if (wanted[half] != INGOT_TYPE_F32 && wanted[half] != found) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "it was compiled for a KV cache of %s, not %s",
                              ingot_type_name(found), ingot_type_name(wanted[half]));
        }
        half = 1 - half;
    }
    if (options->chunk > most || most < 1) {
        return ingot_fail(INGOT_LIMIT,
                          "it was compiled for chunks of at most %lld tokens, not %lld",
                          (long long)most, (long long)options->chunk);
    }
    return INGOT_OK;
}

/* `suffix` follows the architecture's name in the key. */
static ingot_status read_size(ingot_checkpoint *checkpoint, const char *suffix, int64_t *size) {
    ingot_string name;
    INGOT_TRY(ingot_gguf_get_string(checkpoint->gguf, "general.architecture", &name));
    const char *key =
        ingot_arena_format(&checkpoint->arena, "%.*s.%s", INGOT_STRING_ARGS(name), suffix);
    INGOT_TRY(key ? ingot_gguf_get_integer(checkpoint->gguf, key, size) : ingot_fail_memory());
    return *size >= 1 && *size <= INGOT_MAX_MODEL_SIZE
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "%s is out of range", key);
}

static ingot_status read_description(ingot_model *model, const ingot_llm_options *options) {
    ingot_checkpoint *checkpoint = &model->checkpoint;
    int64_t numbers[3];
    ingot_string label;
    INGOT_TRY(ingot_llm_find_ports(model->graph, &model->ports));
    if (model->ports.is_long) {
        INGOT_TRY(read_size(checkpoint, "rope.scaling.original_context_length",
                            &model->ports.short_context));
    }
    int64_t most = model->graph->dims.entries[ingot_dim_index(model->ports.tokens->shape.dims[0])]
                       .formula->max;
    INGOT_TRY(check_options(model, options, most));
    INGOT_TRY(ingot_gguf_get_integer(checkpoint->gguf, "ingot.parameters", &numbers[0]));
    INGOT_TRY(ingot_gguf_get_integer(checkpoint->gguf, "ingot.weight_bytes", &numbers[1]));
    INGOT_TRY(ingot_gguf_get_integer(checkpoint->gguf, "ingot.type", &numbers[2]));
    INGOT_TRY(ingot_gguf_get_string(checkpoint->gguf, "ingot.type_label", &label));
    ingot_string name;
    int64_t context;
    INGOT_TRY(ingot_gguf_get_string(checkpoint->gguf, "general.architecture", &name));
    INGOT_TRY(read_size(checkpoint, "context_length", &context));
    if ((size_t)numbers[2] >= INGOT_TYPE_COUNT) {
        return ingot_fail(INGOT_BAD_FILE, "its type is out of range");
    }
    model->info = (ingot_model_info){
        .architecture = ingot_arena_text(&checkpoint->arena, name.data, name.size),
        .vocabulary = (size_t)ingot_last_dim(model->ports.logits),
        .context = (size_t)context,
        .chunk = (size_t)(options->chunk ? options->chunk : most),
        .parameters = (uint64_t)numbers[0],
        .weight_bytes = (uint64_t)numbers[1],
        .type = (ingot_type)numbers[2],
        .backend = model->backend,
        .type_label = ingot_arena_text(&checkpoint->arena, label.data, label.size),
    };
    return model->info.architecture && model->info.type_label ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_model_load_binary(ingot_model *model, const char *path,
                                     ingot_config *graph_configs,
                                     const ingot_llm_options *options) {
    if (!(model->checkpoint.path = ingot_arena_format(&model->checkpoint.arena, "%s", path))) {
        return ingot_fail_memory();
    }
    int64_t layers;
    INGOT_TRY(ingot_gguf_open(path, &model->checkpoint.gguf));
    INGOT_TRY_WITHIN(read_size(&model->checkpoint, "block_count", &layers), "%s", path);
    INGOT_TRY(ingot_model_split(model, layers, options->gpu_layers, graph_configs));
    INGOT_TRY(ingot_binary_load(model->context, path, graph_configs));
    model->graph = ingot_context_graph(model->context, 0);
    INGOT_TRY_WITHIN(read_description(model, options), "%s", path);
    return INGOT_OK;
}
