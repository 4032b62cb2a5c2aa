/* Which side runs each node. */
#include "backends/gpu/op_limits.h"
#include "backends/gpu/program.h"

#include <string.h>

enum {
    MOST_CAUSES = 8 /* in one message */
};

/* The nodes that fall back, by their cause. */
typedef struct fallbacks {
    struct {
        const char *text;
        const char *first_node;
        size_t count;
    } causes[MOST_CAUSES];
    size_t cause_count;
    size_t count;
} fallbacks;

size_t ingot_gpu_count_uses(const ingot_gpu_program *self, size_t step) {
    const ingot_step *planned = &self->host.plan.steps[step];
    const ingot_node *node = ingot_gpu_node_of(self, step);
    return planned->action == INGOT_STEP_LAUNCHES   ? planned->relocation_count
           : planned->action == INGOT_STEP_OBSERVES ? node->output_count
                                                    : node->output_count + node->input_count;
}

size_t ingot_gpu_buffer_used(const ingot_gpu_program *self, size_t step, size_t index) {
    const ingot_step *planned = &self->host.plan.steps[step];
    const ingot_node *node = ingot_gpu_node_of(self, step);
    if (planned->action == INGOT_STEP_LAUNCHES) {
        const ingot_relocation *relocation = &planned->relocations[index];
        return relocation->is_buffer ? (size_t)relocation->buffer_or_size : INGOT_GPU_NO_BUFFER;
    }
    const ingot_tensor *tensor = index < node->output_count
                                     ? node->outputs[index]
                                     : node->inputs[index - node->output_count];
    return self->host.plan.tensor_buffers[tensor->id];
}

/* The cause is the last error. */
static ingot_status note_fallback(ingot_gpu_program *self, const ingot_node *node,
                                  fallbacks *found) {
    size_t i = 0;
    while (i < found->cause_count && strcmp(found->causes[i].text, ingot_last_error()) != 0) {
        i++;
    }
    found->count++;
    if (i == MOST_CAUSES) {
        return INGOT_OK;
    }
    if (i == found->cause_count) {
        found->causes[found->cause_count++].first_node = node->info.name;
        found->causes[i].text = ingot_arena_format(&self->storage, "%s", ingot_last_error());
    }
    found->causes[i].count++;
    return found->causes[i].text ? INGOT_OK : ingot_fail_memory();
}

static ingot_status report_fallbacks(const ingot_gpu_program *self, const fallbacks *found) {
    ingot_buffer text = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < found->cause_count; i++) {
        status = ingot_buffer_format(&text, "%s%s (%zu, from '%.80s')", i > 0 ? "; " : "",
                                     found->causes[i].text, found->causes[i].count,
                                     found->causes[i].first_node);
    }
    if (status == INGOT_OK && found->count > 0 && !self->source.options.falls_back) {
        status = ingot_fail(INGOT_UNSUPPORTED, "the device cannot run %zu of the nodes: %s",
                            found->count, text.data);
    } else if (status == INGOT_OK && found->count > 0) {
        ingot_log(ingot_gpu_logger(self->context), INGOT_LOG_WARNING,
                  "the CPU runs %zu of the nodes of '%s': %s", found->count,
                  self->source.graph->name, text.data);
    }
    ingot_buffer_free(&text);
    return status;
}

/* `holds_data` is by tensor id, and is set here for the outputs. What follows from sizes and
 * constants alone is bookkeeping, which must be exact. The host does it, as no fallback. */
static bool reads_data(const ingot_node *node, bool *holds_data) {
    bool reads = false;
    for (size_t i = 0; i < node->input_count; i++) {
        reads |= holds_data[node->inputs[i]->id] || ingot_tensor_is_bound(node->inputs[i]);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        holds_data[node->outputs[i]->id] = reads;
    }
    return reads;
}

static ingot_status check_node(const ingot_node *node, const ingot_step *steps, size_t count) {
    INGOT_TRY(ingot_gpu_check_limits(node));
    for (size_t i = 0; i < count; i++) {
        if (!ingot_gpu_has_step(&steps[i], node)) {
            return ingot_fail(INGOT_UNSUPPORTED, "%s: its kernel does not take this form",
                              node->op->name);
        }
    }
    return INGOT_OK;
}

static void count_users(ingot_gpu_program *self, size_t step) {
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t buffer = ingot_gpu_buffer_used(self, step, i);
        if (buffer != INGOT_GPU_NO_BUFFER) {
            self->buffers[buffer].users |=
                self->steps[step].is_on_device ? INGOT_ON_DEVICE : INGOT_ON_HOST;
        }
    }
}

ingot_status ingot_gpu_place_steps(ingot_gpu_program *self) {
    const ingot_program_source *source = &self->source;
    const ingot_plan *plan = &self->host.plan;
    const char *awaited = source->options.first_node;
    bool *holds_data = ingot_arena_alloc(&self->storage, source->graph->tensor_count, sizeof(bool));
    if (!holds_data) {
        return ingot_fail_memory();
    }
    fallbacks found = {0};
    for (size_t index = 0, step = 0; index < source->schedule.count; index++) {
        const ingot_node *node = source->schedule.items[index];
        size_t count = 0;
        while (step + count < plan->step_count && plan->steps[step + count].node == index &&
               plan->steps[step + count].action != INGOT_STEP_OBSERVES) {
            count++;
        }
        if (awaited && strncmp(node->info.name, awaited, strlen(awaited)) == 0) {
            awaited = NULL;
        }
        bool is_wanted = reads_data(node, holds_data) && !awaited && count > 0;
        bool fits = is_wanted && check_node(node, plan->steps + step, count) == INGOT_OK;
        if (is_wanted && !fits) {
            INGOT_TRY(note_fallback(self, node, &found));
        }
        for (size_t i = 0; step < plan->step_count && plan->steps[step].node == index;
             i++, step++) {
            self->steps[step].is_on_device = fits && i < count;
            count_users(self, step);
        }
    }
    return report_fallbacks(self, &found);
}
