#include "quantize/moments.h"

#include "base/memory.h"
#include "ingot/ops.h"
#include "ingot/tensor_ops.h"

#include <string.h>

enum {
    BATCH_ROWS = 512
};

ingot_status ingot_moments_start(ingot_context *context, size_t width, ingot_moments *moments) {
    *moments = (ingot_moments){
        .width = width,
        .sums = ingot_alloc(width, width * sizeof(float)),
        .batch = ingot_alloc(BATCH_ROWS, width * sizeof(float)),
        .next_sums = ingot_alloc(width, width * sizeof(float)),
    };
    if (!moments->sums || !moments->batch || !moments->next_sums) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_graph_create(context, "moments", NULL, &moments->graph));
    ingot_dim size = (ingot_dim)width;
    ingot_tensor *batch =
        ingot_graph_input(moments->graph, "batch", INGOT_TYPE_F32, INGOT_SHAPE(BATCH_ROWS, size));
    ingot_tensor *before =
        ingot_graph_input(moments->graph, "before", INGOT_TYPE_F32, INGOT_SHAPE(size, size));
    ingot_tensor *columns = ingot_transpose(batch, (const int64_t[]){1, 0});
    ingot_graph_output(ingot_add(ingot_matmul(columns, batch, false), before), "after");
    return ingot_graph_finalize(moments->graph);
}

ingot_status ingot_moments_flush(ingot_moments *moments) {
    if (moments->batch_rows == 0) {
        return INGOT_OK;
    }
    size_t row_bytes = moments->width * sizeof(float);
    size_t sum_bytes = moments->width * row_bytes;
    memset(moments->batch + moments->batch_rows * moments->width, 0,
           (BATCH_ROWS - moments->batch_rows) * row_bytes);
    ingot_graph *graph = moments->graph;
    float *after = moments->next_sums;
    const ingot_binding bindings[] = {
        {ingot_graph_input_at(graph, 0), moments->batch, .bytes = BATCH_ROWS * row_bytes},
        {ingot_graph_input_at(graph, 1), moments->sums, .bytes = sum_bytes},
        {ingot_graph_output_at(graph, 0), after, .bytes = sum_bytes},
    };
    moments->batch_rows = 0;
    moments->next_sums = moments->sums;
    moments->sums = after;
    return ingot_graph_execute(graph, bindings, INGOT_COUNT(bindings));
}

ingot_status ingot_moments_add(ingot_moments *moments, const float *sample,
                               const ingot_reordering *order) {
    float *row = moments->batch + moments->batch_rows * moments->width;
    const size_t run = order->run ? order->run : moments->width;
    for (size_t i = 0; i < moments->width; i += run) {
        memcpy(row + i, sample + ingot_source_index(order, i), run * sizeof *sample);
    }
    moments->samples++;
    return ++moments->batch_rows == BATCH_ROWS ? ingot_moments_flush(moments) : INGOT_OK;
}

void ingot_moments_free(ingot_moments *moments) {
    ingot_graph_free(moments->graph);
    ingot_free(moments->sums);
    ingot_free(moments->batch);
    ingot_free(moments->next_sums);
    *moments = (ingot_moments){0};
}
