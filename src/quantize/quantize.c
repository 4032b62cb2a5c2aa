/* A whole model, tensor by tensor, so that it need not fit in memory. */
#include "ingot/quantize.h"

#include "base/config.h"
#include "base/size.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "llm/builder.h"
#include "llm/metadata.h"
#include "llm/scales.h"
#include "quantize/convert.h"

#include <string.h>

enum {
    BATCH_BYTES = 2 << 20
};

/* GGUF's general.file_type. */
static const uint32_t file_types[] = {
    [INGOT_TYPE_F32] = 0,  [INGOT_TYPE_F16] = 1,    [INGOT_TYPE_BF16] = 32,
    [INGOT_TYPE_Q8_0] = 7, [INGOT_TYPE_NVFP4] = 39,
};

/* One tensor of the new file, and what is written after it. */
typedef struct planned_tensor {
    const ingot_stored_tensor *source;
    ingot_weight_scales source_scales;
    ingot_type type;
    bool has_scale;
    bool keeps_input_scale;
} planned_tensor;

typedef struct quantizer {
    ingot_quantization request;
    ingot_checkpoint checkpoint;
    ingot_pool *pool;
    ingot_gguf_writer *writer;
    planned_tensor *plan;
    size_t count;
    uint8_t *batch;
    size_t batch_capacity;
    float *scales; /* of the current tensor's matrices */
    size_t scale_capacity;
    uint64_t done;
    uint64_t total;
} quantizer;

/* Building the graph, which reads no weights, checks every tensor's name and shape. */
static ingot_status check_model(const ingot_checkpoint *checkpoint) {
    ingot_backend *backend = NULL;
    ingot_context *context = NULL;
    ingot_graph *graph = NULL;
    ingot_llm_ports ports = {0};
    const ingot_llm_options options = {1, INGOT_TYPE_F16, .value_type = INGOT_TYPE_F16};
    ingot_status status = ingot_backend_create("reference", NULL, &backend);
    status = status ? status : ingot_context_create(backend, NULL, &context);
    status = status ? status : ingot_graph_create(context, "model", NULL, &graph);
    status = status ? status : ingot_llm_build(checkpoint, graph, &options, &ports);
    ingot_free(ports.caches);
    ingot_context_free(context);
    ingot_backend_free(backend);
    return status;
}

/* Norms and biases are small and stay exact, and so does a router, whose errors would change the
 * experts chosen. The embedding and the output layer suffer most from four bits and get eight. Rows
 * that are not whole blocks take the next wider type. */
static ingot_type choose_type(const quantizer *q, const ingot_stored_tensor *tensor) {
    ingot_type type = q->request.type;
    if (tensor->rank < 2 || strstr(tensor->name, ".ffn_gate_inp.")) {
        return INGOT_TYPE_F32;
    }
    if (type == INGOT_TYPE_NVFP4 &&
        !ingot_string_starts_with(ingot_string_of(tensor->name), "blk.")) {
        type = INGOT_TYPE_Q8_0;
    }
    ingot_type wanted = type;
    size_t row = tensor->shape[tensor->rank - 1];
    while (row % ingot_type_lookup(type)->block_elements != 0) {
        type = type == INGOT_TYPE_NVFP4 ? INGOT_TYPE_Q8_0 : INGOT_TYPE_F16;
    }
    if (type != wanted) {
        ingot_log(q->request.logger, INGOT_LOG_WARNING,
                  "%s is stored as %s: its rows of %zu are not whole %s blocks", tensor->name,
                  ingot_type_name(type), row, ingot_type_name(wanted));
    }
    return type;
}

static size_t interleaved_head(const ingot_checkpoint *checkpoint, const char *name) {
    bool is_rotated = strstr(name, ".attn_q.") || strstr(name, ".attn_k.");
    bool differs =
        checkpoint->architecture->gguf_interleaves_heads && !checkpoint->hyper.rope_adjacent;
    return is_rotated && differs ? (size_t)checkpoint->hyper.head_size : 0;
}

static ingot_status declare_scales(quantizer *q, const ingot_stored_tensor *weight,
                                   const char *suffix) {
    int stem = (int)(strlen(weight->name) - strlen("weight"));
    const char *name =
        ingot_arena_format(&q->checkpoint.arena, "%.*s%s", stem, weight->name, suffix);
    size_t count = ingot_stored_matrix_count(weight);
    return name ? ingot_gguf_declare_tensor(q->writer, name, INGOT_TYPE_F32, 1, &count)
                : ingot_fail_memory();
}

static ingot_status declare(quantizer *q, const ingot_stored_tensor *tensor) {
    planned_tensor *planned = &q->plan[q->count++];
    *planned = (planned_tensor){.source = tensor, .type = choose_type(q, tensor)};
    INGOT_TRY(ingot_weight_scales_find(&q->checkpoint.tensors, tensor, &planned->source_scales));
    planned->has_scale = planned->type == INGOT_TYPE_NVFP4;
    /* It describes the activations, which stay the same, but only NVFP4 weights have a use for it.
     */
    planned->keeps_input_scale = planned->has_scale && planned->source_scales.input;
    q->total += tensor->elements;

    INGOT_TRY(ingot_gguf_declare_tensor(q->writer, tensor->name, planned->type, tensor->rank,
                                        tensor->shape));
    if (planned->has_scale) {
        INGOT_TRY(declare_scales(q, tensor, "scale"));
    }
    return planned->keeps_input_scale ? declare_scales(q, tensor, "input_scale") : INGOT_OK;
}

static ingot_status declare_all(quantizer *q) {
    const ingot_tensor_table *tensors = &q->checkpoint.tensors;
    q->plan = ingot_alloc(tensors->count, sizeof *q->plan);
    if (!q->plan) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < tensors->count; i++) {
        ingot_string name = ingot_string_of(tensors->items[i].name);
        if (!ingot_string_ends_with(name, ".scale") &&
            !ingot_string_ends_with(name, ".input_scale")) {
            INGOT_TRY(declare(q, &tensors->items[i])); /* its scales go with it */
        }
    }
    return INGOT_OK;
}

static ingot_status write_matrix(quantizer *q, ingot_conversion *conversion) {
    const ingot_stored_tensor *source = conversion->source;
    INGOT_TRY_WITHIN(ingot_conversion_measure(q->pool, conversion), "%s", q->checkpoint.path);
    size_t rows = ingot_conversion_rows(conversion);
    size_t row_bytes = ingot_conversion_row_bytes(conversion);
    size_t batch_rows = ingot_ceil_div(BATCH_BYTES, row_bytes);
    INGOT_TRY(INGOT_GROW(q->batch, q->batch_capacity, batch_rows * row_bytes));
    for (size_t row = 0; row < rows; row += batch_rows) {
        size_t count = ingot_min(batch_rows, rows - row);
        ingot_conversion_encode(q->pool, conversion, row, count, q->batch);
        INGOT_TRY(ingot_gguf_write_data(q->writer, q->batch, count * row_bytes));
        q->done += source->elements / rows * count;
        if (q->request.on_progress && !q->request.on_progress(q->request.user, q->done, q->total)) {
            return ingot_fail(INGOT_LIMIT, "cancelled; %s was not written", q->request.destination);
        }
    }
    if (!source->is_copy) {
        ingot_file_release_pages(source->data, source->bytes);
    }
    return INGOT_OK;
}

static ingot_status write_tensor(quantizer *q, const planned_tensor *planned) {
    size_t matrices = ingot_stored_matrix_count(planned->source);
    INGOT_TRY(INGOT_GROW(q->scales, q->scale_capacity, matrices));
    for (size_t i = 0; i < matrices; i++) {
        ingot_stored_tensor matrix = ingot_stored_matrix(planned->source, i);
        ingot_conversion conversion = {
            .source = &matrix,
            .source_scale = ingot_weight_scale(&planned->source_scales, i),
            .interleaved_head = interleaved_head(&q->checkpoint, matrix.name),
            .type = planned->type,
        };
        INGOT_TRY(write_matrix(q, &conversion));
        q->scales[i] = conversion.scale;
    }
    if (planned->has_scale) {
        INGOT_TRY(ingot_gguf_write_data(q->writer, q->scales, matrices * sizeof *q->scales));
    }
    if (planned->keeps_input_scale) {
        const ingot_stored_tensor *input = planned->source_scales.input;
        ingot_decode(input->type, input->data, 0, matrices, q->scales);
        INGOT_TRY(ingot_gguf_write_data(q->writer, q->scales, matrices * sizeof *q->scales));
    }
    return INGOT_OK;
}

static ingot_status check_request(const ingot_quantization *request) {
    if (!request->source || !request->destination) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "quantizing needs a source and a destination");
    }
    if (!ingot_type_encoder(request->type)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected the type nvfp4, q8_0, f16, bf16 or f32");
    }
    if (ingot_path_same_file(request->source, request->destination)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: the result would replace its own source",
                          request->destination);
    }
    return INGOT_OK;
}

static ingot_status quantize(quantizer *q, const ingot_quantization *given) {
    const ingot_quantization *request = &q->request;
    INGOT_TRY(ingot_struct_read(given, &q->request, sizeof q->request, "ingot_quantization"));
    INGOT_TRY(check_request(request));
    INGOT_TRY(ingot_checkpoint_open(request->source, &q->checkpoint));
    INGOT_TRY(check_model(&q->checkpoint));
    INGOT_TRY(ingot_pool_create(request->threads, &q->pool));
    INGOT_TRY(ingot_gguf_writer_open(request->destination, &q->writer));
    INGOT_TRY(ingot_write_model_metadata(&q->checkpoint, request->logger, q->writer));
    INGOT_TRY(ingot_gguf_set_u32(q->writer, "general.file_type", file_types[request->type]));
    INGOT_TRY(ingot_gguf_set_u32(q->writer, "general.quantization_version", 2));
    INGOT_TRY(declare_all(q));
    for (size_t i = 0; i < q->count; i++) {
        INGOT_TRY(write_tensor(q, &q->plan[i]));
    }
    ingot_gguf_writer *writer = q->writer;
    q->writer = NULL;
    return ingot_gguf_writer_commit(writer);
}

ingot_status ingot_quantize_model(const ingot_quantization *quantization) {
    quantizer q = {0};
    ingot_status status = quantize(&q, quantization);
    ingot_gguf_writer_discard(q.writer);
    ingot_free(q.batch);
    ingot_free(q.scales);
    ingot_free(q.plan);
    ingot_pool_free(q.pool);
    ingot_checkpoint_close(&q.checkpoint);
    return status;
}
