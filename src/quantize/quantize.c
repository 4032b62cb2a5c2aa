/* A whole model, tensor by tensor, so that it need not fit in memory. */
#include "ingot/quantize.h"

#include "base/config.h"
#include "base/size.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "llm/builder.h"
#include "llm/metadata.h"
#include "llm/scales.h"
#include "quantize/calibrator.h"
#include "quantize/convert.h"
#include "quantize/grid.h"
#include "quantize/recipe.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BYTES = 2 << 20
};

/* One tensor of the new file, and what is written after it. */
typedef struct planned_tensor {
    const ingot_stored_tensor *source;
    ingot_weight_scales source_scales;
    ingot_type type;
    ingot_type wanted_type;
    bool has_scale;
    bool has_input_scale;
    size_t turn; /* in the calibration; zero for none */
} planned_tensor;

typedef struct quantizer {
    ingot_quantization request;
    ingot_checkpoint checkpoint;
    ingot_pool *pool;
    ingot_calibrator *calibrator; /* NULL without a text */
    ingot_gguf_writer *writer;
    planned_tensor *plan;
    size_t count;
    uint8_t *batch;
    size_t batch_capacity;
    ingot_pages lazy_matrix; /* the current matrix, if its tensor is lazy */
    float *scales;           /* of the current tensor's matrices */
    size_t scale_capacity;
    float input_peak; /* of the current tensor, if it is calibrated */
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

static ingot_status declare_scales(quantizer *q, const ingot_stored_tensor *weight,
                                   const char *suffix) {
    int stem = (int)(strlen(weight->name) - strlen("weight"));
    const char *name =
        ingot_arena_format(&q->checkpoint.arena, "%.*s%s", stem, weight->name, suffix);
    size_t count = ingot_stored_matrix_count(weight);
    return name ? ingot_gguf_declare_tensor(q->writer, name, INGOT_TYPE_F32, 1, &count)
                : ingot_fail_memory();
}

static ingot_status plan_tensor(quantizer *q, const ingot_stored_tensor *tensor) {
    planned_tensor *planned = &q->plan[q->count++];
    ingot_type_choice choice = ingot_recipe_choose(q->request.type, &q->checkpoint, tensor);
    *planned =
        (planned_tensor){.source = tensor, .type = choice.type, .wanted_type = choice.wanted};
    INGOT_TRY(ingot_weight_scales_find(&q->checkpoint.tensors, tensor, &planned->source_scales));
    if (q->calibrator && ingot_grid_of(planned->type)) {
        planned->turn = ingot_calibrator_turn(q->calibrator, tensor);
    }
    const bool is_nvfp4 = planned->type == INGOT_TYPE_NVFP4;
    planned->has_scale = is_nvfp4 && (q->request.scales_every_tensor ||
                                      ingot_recipe_allows_scale(&q->checkpoint, tensor));
    /* The source's describes the activations, which stay the same. Only NVFP4 has a use for it. */
    planned->has_input_scale = is_nvfp4 && (planned->turn || planned->source_scales.input);
    q->total += tensor->elements;
    return INGOT_OK;
}

/* One line for all that miss the same type, since they may be most of a model. */
static void warn_of_wider_types(const quantizer *q, ingot_type wanted) {
    const planned_tensor *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < q->count; i++) {
        if (q->plan[i].wanted_type == wanted && q->plan[i].type != wanted) {
            first = first ? first : &q->plan[i];
            count++;
        }
    }
    if (first) {
        const ingot_stored_tensor *tensor = first->source;
        ingot_log(q->request.logger, INGOT_LOG_WARNING,
                  "%s is stored as %s: its rows of %zu are not whole %s blocks (such tensors: %zu)",
                  tensor->name, ingot_type_name(first->type), tensor->shape[tensor->rank - 1],
                  ingot_type_name(wanted), count);
    }
}

/* Calibrated tensors come last, in the order in which the model runs. */
static int compare_turns(const void *left, const void *right) {
    const planned_tensor *a = left;
    const planned_tensor *b = right;
    if (a->turn != b->turn) {
        return a->turn < b->turn ? -1 : 1;
    }
    return (a->source > b->source) - (a->source < b->source);
}

static ingot_status declare(quantizer *q, const planned_tensor *planned) {
    const ingot_stored_tensor *tensor = planned->source;
    INGOT_TRY(ingot_gguf_declare_tensor(q->writer, tensor->name, planned->type, tensor->rank,
                                        tensor->shape));
    if (planned->has_scale) {
        INGOT_TRY(declare_scales(q, tensor, "scale"));
    }
    return planned->has_input_scale ? declare_scales(q, tensor, "input_scale") : INGOT_OK;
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
            INGOT_TRY(plan_tensor(q, &tensors->items[i])); /* its scales go with it */
        }
    }
    for (unsigned type = 0; type < INGOT_TYPE_COUNT; type++) {
        warn_of_wider_types(q, (ingot_type)type);
    }
    qsort(q->plan, q->count, sizeof *q->plan, compare_turns);
    for (size_t i = 0; i < q->count; i++) {
        INGOT_TRY(declare(q, &q->plan[i]));
    }
    return INGOT_OK;
}

static ingot_status report_progress(void *user) {
    const quantizer *q = user;
    if (q->request.on_progress && !q->request.on_progress(q->request.user, q->done, q->total)) {
        return ingot_fail(INGOT_LIMIT, "cancelled; %s was not written", q->request.destination);
    }
    return INGOT_OK;
}

static ingot_status write_matrix(quantizer *q, const ingot_conversion *conversion) {
    const ingot_stored_tensor *source = conversion->source;
    size_t rows = ingot_conversion_rows(conversion);
    size_t row_bytes = ingot_conversion_row_bytes(conversion);
    size_t batch_rows = ingot_ceil_div(BATCH_BYTES, row_bytes);
    INGOT_TRY(INGOT_GROW(q->batch, q->batch_capacity, batch_rows * row_bytes));
    for (size_t row = 0; row < rows; row += batch_rows) {
        size_t count = ingot_min(batch_rows, rows - row);
        INGOT_TRY(ingot_conversion_encode(q->pool, conversion, row, count, q->batch));
        INGOT_TRY(ingot_gguf_write_data(q->writer, q->batch, count * row_bytes));
        q->done += source->elements / rows * count;
        INGOT_TRY(report_progress(q));
    }
    ingot_stored_release(source);
    return INGOT_OK;
}

static ingot_status calibrate(quantizer *q, const planned_tensor *planned, size_t matrix,
                              ingot_conversion *conversion) {
    ingot_matrix_inputs inputs;
    INGOT_TRY(ingot_calibrator_measure(q->calibrator, planned->turn, matrix,
                                       ingot_grid_of(planned->type)->group, &inputs));
    if (!inputs.metric) {
        ingot_log(q->request.logger, INGOT_LOG_WARNING,
                  "%s: expert %zu is not calibrated, since no token of the text chose it",
                  planned->source->name, matrix);
    }
    conversion->metric = inputs.metric;
    q->input_peak = inputs.peak;
    return INGOT_OK;
}

static ingot_status write_input_scales(quantizer *q, const planned_tensor *planned,
                                       size_t matrices) {
    if (planned->turn) {
        for (size_t i = 0; i < matrices; i++) {
            q->scales[i] = ingot_nvfp4_tensor_scale(q->input_peak);
        }
    } else {
        const ingot_stored_tensor *input = planned->source_scales.input;
        ingot_decode(input->type, input->data, 0, matrices, q->scales);
    }
    return ingot_gguf_write_data(q->writer, q->scales, matrices * sizeof *q->scales);
}

/* Converting reads a matrix twice and out of order, so a lazy one is made whole. */
static ingot_status find_matrix(quantizer *q, const ingot_stored_tensor *tensor, size_t index,
                                ingot_stored_tensor *matrix) {
    *matrix = ingot_stored_matrix(tensor, index);
    if (!ingot_is_lazy(&matrix->lazy)) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_pages_fit(matrix->bytes, &q->lazy_matrix));
    INGOT_TRY_WITHIN(ingot_stored_read(matrix, q->lazy_matrix.data), "%s", q->checkpoint.path);
    matrix->data = q->lazy_matrix.data;
    matrix->is_copy = true;
    matrix->lazy = (ingot_lazy_rows){0};
    return INGOT_OK;
}

static ingot_status write_tensor(quantizer *q, const planned_tensor *planned) {
    size_t matrices = ingot_stored_matrix_count(planned->source);
    INGOT_TRY(INGOT_GROW(q->scales, q->scale_capacity, matrices));
    for (size_t i = 0; i < matrices; i++) {
        ingot_stored_tensor matrix;
        INGOT_TRY(find_matrix(q, planned->source, i, &matrix));
        ingot_conversion conversion = {
            .source = &matrix,
            .source_scale = ingot_weight_scale(&planned->source_scales, i),
            .rows = ingot_row_reordering(&q->checkpoint, matrix.name),
            .columns = ingot_column_reordering(&q->checkpoint, matrix.name),
            .type = planned->type,
            .has_scale = planned->has_scale,
        };
        INGOT_TRY_WITHIN(ingot_conversion_measure(q->pool, &conversion), "%s", q->checkpoint.path);
        INGOT_TRY(planned->turn ? calibrate(q, planned, i, &conversion) : INGOT_OK);
        INGOT_TRY(write_matrix(q, &conversion));
        q->scales[i] = conversion.scale;
    }
    if (planned->has_scale) {
        INGOT_TRY(ingot_gguf_write_data(q->writer, q->scales, matrices * sizeof *q->scales));
    }
    return planned->has_input_scale ? write_input_scales(q, planned, matrices) : INGOT_OK;
}

static ingot_status check_request(const ingot_quantization *request, uint32_t *file_type) {
    if (!request->source || !request->destination) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "quantizing needs a source and a destination");
    }
    if (!ingot_recipe_file_type(request->type, file_type)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "expected the type nvfp4, q4_0, q4_k, q8_0, f16, bf16 or f32");
    }
    if (request->calibration_text && !ingot_grid_of(request->type)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "calibration is for the 4-bit types, not for %s",
                          ingot_type_name(request->type));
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
    uint32_t file_type = 0;
    INGOT_TRY(check_request(request, &file_type));
    INGOT_TRY(ingot_checkpoint_open(request->source, &q->checkpoint));
    INGOT_TRY(check_model(&q->checkpoint));
    INGOT_TRY(ingot_pool_create(request->threads, &q->pool));
    if (request->calibration_text) {
        const ingot_calibrator_setup setup = {request, &q->checkpoint, q->pool, report_progress, q};
        INGOT_TRY(ingot_calibrator_create(&setup, &q->calibrator));
    }
    INGOT_TRY(ingot_gguf_writer_open(request->destination, &q->writer));
    INGOT_TRY(ingot_write_model_metadata(&q->checkpoint, request->logger, q->writer));
    INGOT_TRY(ingot_gguf_set_u32(q->writer, "general.file_type", file_type));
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
    ingot_calibrator_free(q.calibrator);
    ingot_free(q.batch);
    ingot_pages_free(&q.lazy_matrix);
    ingot_free(q.scales);
    ingot_free(q.plan);
    ingot_pool_free(q.pool);
    ingot_checkpoint_close(&q.checkpoint);
    return status;
}
