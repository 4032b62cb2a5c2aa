/* Preparing a graph: its table and its code come from its blob, or else from the compiler. */
#include "backends/npu/program.h"

#include "backends/fallbacks.h"
#include "backends/npu/blob/blob.h"
#include "backends/npu/tiling/compile.h"

ingot_npu_rows ingot_npu_stages_of(const ingot_npu_program *self, size_t step, size_t *next) {
    ingot_npu_rows stages = {*next, 0};
    for (; *next < self->table.stages.count && self->table.stages.items[*next].step == step;
         ++*next) {
        stages.count++;
    }
    return stages;
}

ingot_status ingot_npu_check_stages(ingot_npu_program *self, ingot_npu_rows stages) {
    for (size_t i = 0; i < stages.count; i++) {
        INGOT_TRY(ingot_npu_check_fit(&self->emitter.values,
                                      &self->table.stages.items[stages.first + i]));
    }
    return INGOT_OK;
}

static ingot_status load_code(ingot_npu_program *self, const ingot_npu_code *code) {
    INGOT_TRY(ingot_npu_load_code(&self->context->driver, code, &self->emitter.code));
    self->has_code = true;
    return INGOT_OK;
}

static size_t count_symbols(const ingot_dims *dims) {
    size_t count = 0;
    for (size_t i = 0; i < dims->count; i++) {
        count += dims->entries[i].formula->kind <= INGOT_FORMULA_MEASURED;
    }
    return count;
}

/* INGOT_UNSUPPORTED gives the reason to compile again. */
static ingot_status use_blob(ingot_npu_program *self, const ingot_npu_blob *blob) {
    const ingot_program_source *source = self->host.source;
    const ingot_npu_table *table = &self->table;
    INGOT_TRY(ingot_npu_check_code(&blob->code));
    INGOT_TRY(ingot_npu_blob_table(blob, source->origin.number, &self->table));
    if (table->fingerprint != ingot_npu_fingerprint(&self->host) ||
        table->buffer_count != self->host.plan.buffer_count ||
        table->symbols.count != count_symbols(&source->graph->dims) ||
        self->host.weights.prepared.blobs != source->stored.blobs) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "it was compiled with other options or another release");
    }
    return load_code(self, &blob->code);
}

static ingot_status compile(ingot_npu_program *self) {
    ingot_npu_linker linker = {.isa = self->context->host->isa};
    ingot_npu_table_free(&self->table);
    ingot_status status = ingot_npu_compile(&self->host, &linker, &self->table);
    ingot_npu_code code = ingot_npu_linked_code(&linker);
    status = status == INGOT_OK ? load_code(self, &code) : status;
    ingot_npu_linker_free(&linker);
    return status;
}

static ingot_status plan_and_load(ingot_npu_program *self, const ingot_program_source *source) {
    const ingot_npu_host *host = self->context->host;
    ingot_npu_blob blob;
    bool has_blob = ingot_npu_is_elf(source->origin.file);
    INGOT_TRY(has_blob ? ingot_npu_read_blob(source->origin.file, &blob) : INGOT_OK);
    ingot_isa isa = host->isa;
    bool runs_here = has_blob && ingot_npu_isa_of(&blob.code.manifest, &isa) &&
                     isa <= host->cpu.isa && ingot_isa_runs(isa);
    INGOT_TRY(ingot_cpu_program_plan(&self->host, &host->cpu, source,
                                     ingot_npu_plan_options(runs_here ? isa : host->isa)));
    INGOT_TRY(ingot_npu_load_weights(self));
    if (!has_blob) {
        return compile(self);
    }
    ingot_status status = runs_here ? use_blob(self, &blob)
                                    : ingot_fail(INGOT_UNSUPPORTED, "its kernels are for %.15s",
                                                 blob.code.manifest.isa);
    const ingot_logger *logger = ingot_npu_logger(self->context);
    if (status == INGOT_OK) {
        ingot_log(logger, INGOT_LOG_INFO, "npu: '%s' runs the blob's code", source->graph->name);
    } else if (status == INGOT_UNSUPPORTED) {
        ingot_log(logger, source->graph->as_subgraph ? INGOT_LOG_INFO : INGOT_LOG_WARNING,
                  "the blob's code is not used, and '%s' is compiled again: %s",
                  source->graph->name, ingot_last_error());
        status = compile(self);
    }
    return status;
}

typedef struct placer {
    ingot_npu_program *program;
    size_t step;
    size_t stage;
} placer;

static ingot_status place_node(void *user, size_t index, bool reads_data) {
    placer *at = user;
    ingot_npu_program *self = at->program;
    const ingot_plan *plan = &self->host.plan;
    const char *op = self->host.source->schedule.items[index]->op->name;
    ingot_status status = INGOT_OK;
    for (; at->step < plan->step_count && plan->steps[at->step].node == index; at->step++) {
        ingot_npu_rows stages = ingot_npu_stages_of(self, at->step, &at->stage);
        if (stages.count == 0 && plan->steps[at->step].action != INGOT_STEP_OBSERVES) {
            status = ingot_fail(INGOT_UNSUPPORTED, "%s: it has no kernel for this form", op);
        } else if (ingot_npu_check_stages(self, stages) != INGOT_OK) {
            status = ingot_fail_within(INGOT_UNSUPPORTED, "%s", op);
            self->has_warned = true;
        }
    }
    return reads_data ? status : INGOT_OK;
}

/* A symbol without a bound counts as 1 here; each execution checks its own sizes again. */
static ingot_status check_placement(ingot_npu_program *self) {
    ingot_npu_evaluator *values = &self->emitter.values;
    INGOT_TRY(ingot_npu_evaluator_init(values, &self->table));
    ingot_npu_take_bounds(values, self->context->driver.cores);
    return ingot_place_nodes(self->host.source, ingot_npu_logger(self->context), place_node,
                             &(placer){.program = self});
}

ingot_status ingot_npu_prepare(ingot_backend *backend, const ingot_program_source *source,
                               void *program) {
    ingot_npu_program *self = program;
    self->context = source->context;
    if (ingot_precision_has_halves(source->options.precision) && !source->graph->as_subgraph) {
        ingot_log(&backend->logger, INGOT_LOG_WARNING, "the NPU computes in floats, not halves");
    }
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = plan_and_load(self, source);
    pthread_mutex_unlock(&self->context->lock);
    INGOT_TRY(status);
    ingot_log(&backend->logger, INGOT_LOG_INFO, "npu: %zu steps in %zu stages",
              self->host.plan.step_count, self->table.stages.count);
    return check_placement(self);
}

void ingot_npu_release_program(void *program) {
    ingot_npu_program *self = program;
    pthread_mutex_lock(&self->context->lock);
    if (self->has_code) {
        ingot_npu_unload_code(&self->context->driver, self->emitter.code);
    }
    ingot_npu_free_memory(self);
    pthread_mutex_unlock(&self->context->lock);
    ingot_npu_evaluator_free(&self->emitter.values);
    ingot_npu_table_free(&self->table);
    ingot_cpu_program_release(&self->host);
}
