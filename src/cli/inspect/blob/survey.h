/* What a blob's tables give at some sizes: the driver's own emitter writes the batches, and they
 * are counted in place of being submitted. Indices that would come from the data are taken as zero.
 */
#ifndef INGOT_CLI_INSPECT_BLOB_SURVEY_H
#define INGOT_CLI_INSPECT_BLOB_SURVEY_H

#include "backends/npu/blob/blob.h"
#include "backends/npu/table/emitter.h"
#include "cli/inspect/blob.h"

typedef struct stage_totals {
    bool fits;
    uint64_t tasks;
    uint64_t tiles;
    uint64_t batch_bytes;
    uint64_t bytes_moved;
} stage_totals;

typedef struct surveyed_graph {
    ingot_npu_table table;
    ingot_npu_emitter emitter;
    ingot_npu_place *places;
    stage_totals *totals;
    size_t first_stage; /* its number in the blob */
} surveyed_graph;

typedef struct survey {
    ingot_npu_blob blob;
    size_t cores;
    surveyed_graph *graphs;
    size_t graph_count;

    surveyed_graph *chosen_graph; /* NULL if there is no stage at all */
    size_t chosen_stage;
    ingot_buffer listing; /* of the start of that stage's batch, a line for each command */
} survey;

/* Fills a survey that has only its checked blob. The caller frees it after a failure too. */
ingot_status survey_blob(const inspect_blob_settings *settings, survey *self);
void survey_free(survey *self);

static inline const char *name_in(const surveyed_graph *graph, uint64_t name) {
    return graph->table.names.items + name;
}

static inline int64_t value_in(surveyed_graph *graph, ingot_npu_value term) {
    return ingot_npu_evaluate(&graph->emitter.values, term);
}

/* ---- listing.c ---- */

typedef struct short_text {
    char text[160];
} short_text;

short_text list_kernel_name(const ingot_npu_code *code, int64_t kernel); /* "dma" for none */
short_text list_value(const ingot_npu_table *table,
                      ingot_npu_value term);                         /* "12", "tokens", "%7" */
short_text list_formula(const ingot_npu_table *table, size_t index); /* "min(%7, 256)" */
ingot_status list_command(const ingot_npu_code *code, size_t at, const ingot_npu_command *command,
                          ingot_buffer *lines);

/* ---- as_text.c and as_json.c ---- */

ingot_status survey_print_text(survey *self);
ingot_status survey_print_json(survey *self);

#endif
