/* Preparing a graph: its code comes from its blob, or else from the compiler. */
#include "backends/npu/program.h"

#include "backends/fallbacks.h"

static ingot_status load_code(ingot_npu_program *self, const ingot_npu_code *code) {
    INGOT_TRY(ingot_npu_load_code(&self->context->driver, code, &self->code));
    self->has_code = true;
    return INGOT_OK;
}

/* INGOT_UNSUPPORTED gives the reason to compile again. */
static ingot_status use_blob(ingot_npu_program *self, const ingot_npu_blob *blob) {
    INGOT_TRY(ingot_npu_check_code(&blob->code));
    if (ingot_npu_target_of(blob->code.manifest.target) != self->context->host->target) {
        return ingot_fail(INGOT_UNSUPPORTED, "it is for the target %s", blob->code.manifest.target);
    }
    if (self->host.weights.prepared.blobs != self->host.source->stored.blobs) {
        return ingot_npu_fail_other_plan();
    }
    INGOT_TRY(self->engine->use_blob(self, blob));
    return load_code(self, &blob->code);
}

static ingot_status compile(ingot_npu_program *self) {
    ingot_npu_linker linker = {self->context->host->isa, .target = self->context->host->target};
    ingot_status status = self->engine->compile(self, &linker);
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
                                     self->engine->plan_options(runs_here ? isa : host->isa)));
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
    size_t taken;
} placer;

/* A fixed-point device takes and gives codes, and its host converts. */
static bool is_conversion(const ingot_npu_program *self, const ingot_step *step) {
    return self->context->host->target == INGOT_NPU_FIXED && step->action == INGOT_STEP_LAUNCHES &&
           (step->kernel == INGOT_KERNEL_quantize_linear ||
            step->kernel == INGOT_KERNEL_dequantize_linear ||
            step->kernel == INGOT_KERNEL_to_floats);
}

static ingot_status place_node(void *user, size_t index, bool reads_data) {
    placer *at = user;
    ingot_npu_program *self = at->program;
    const ingot_plan *plan = &self->host.plan;
    const char *op = self->host.source->schedule.items[index]->op->name;
    ingot_status status = INGOT_OK;
    for (; at->step < plan->step_count && plan->steps[at->step].node == index; at->step++) {
        const ingot_step *step = &plan->steps[at->step];
        bool is_hosts = step->action == INGOT_STEP_OBSERVES || is_conversion(self, step);
        ingot_status own =
            is_hosts || status != INGOT_OK ? INGOT_OK : self->engine->check_step(self, at->step);
        at->taken += !is_hosts && status == INGOT_OK && own == INGOT_OK;
        if (own != INGOT_OK) {
            self->has_warned |= own == INGOT_LIMIT;
            status = ingot_fail_within(INGOT_UNSUPPORTED, "%s", op);
        }
    }
    return reads_data ? status : INGOT_OK;
}

/* A symbol without a bound counts as 1 here; each execution checks its own sizes again. */
static ingot_status check_placement(ingot_npu_program *self) {
    const ingot_logger *logger = ingot_npu_logger(self->context);
    placer at = {.program = self};
    INGOT_TRY(ingot_place_nodes(self->host.source, logger, place_node, &at));
    ingot_log(logger, INGOT_LOG_INFO, "npu: the device runs %zu of %zu steps", at.taken,
              self->host.plan.step_count);
    return INGOT_OK;
}

ingot_status ingot_npu_prepare(ingot_backend *backend, const ingot_program_source *source,
                               void *program) {
    ingot_npu_program *self = program;
    self->context = source->context;
    self->engine = self->context->host->target == INGOT_NPU_TILE ? &ingot_npu_array_engine
                                                                 : &ingot_npu_table_engine;
    if (ingot_precision_has_halves(source->options.precision) && !source->graph->as_subgraph) {
        ingot_log(&backend->logger, INGOT_LOG_WARNING, "the NPU computes in floats, not halves");
    }
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = plan_and_load(self, source);
    status = status == INGOT_OK ? check_placement(self) : status;
    pthread_mutex_unlock(&self->context->lock);
    return status;
}

void ingot_npu_release_program(void *program) {
    ingot_npu_program *self = program;
    pthread_mutex_lock(&self->context->lock);
    if (self->has_code) {
        ingot_npu_unload_code(&self->context->driver, self->code);
    }
    ingot_npu_free_memory(self);
    pthread_mutex_unlock(&self->context->lock);
    ingot_npu_evaluator_free(&self->emitter.values);
    ingot_npu_table_free(&self->table);
    ingot_free(self->bounds);
    ingot_cpu_program_release(&self->host);
}
