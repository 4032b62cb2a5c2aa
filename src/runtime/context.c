/* Contexts, and the lives of their graphs. */
#include "base/config.h"
#include "runtime/runtime.h"

#include <string.h>

ingot_status ingot_context_create(ingot_backend *backend, const ingot_config *configs,
                                  ingot_context **context) {
    const ingot_config_rule no_rules[] = {{0}};
    *context = NULL;
    INGOT_TRY(ingot_config_read(configs, no_rules, "a context"));
    *context = ingot_alloc(1, sizeof **context);
    if (!*context) {
        return ingot_fail_memory();
    }
    (*context)->backend = backend;
    return INGOT_OK;
}

static void destroy(ingot_runnable *runnable) {
    if (runnable->program) {
        runnable->context->backend->class->release(runnable->program);
    }
    ingot_free(runnable->program);
    ingot_free(runnable->schedule.items);
    pthread_mutex_destroy(&runnable->turn);
    ingot_graph_release(&runnable->graph);
    ingot_free(runnable);
}

void ingot_context_free(ingot_context *context) {
    while (context && context->graphs) {
        ingot_runnable *first = context->graphs;
        context->graphs = first->next;
        destroy(first);
    }
    ingot_free(context);
}

ingot_graph *ingot_context_find_graph(const ingot_context *context, const char *name) {
    for (ingot_runnable *runnable = context->graphs; name && runnable; runnable = runnable->next) {
        if (strcmp(runnable->graph.name, name) == 0) {
            return &runnable->graph;
        }
    }
    return NULL;
}

static ingot_status read_options(const ingot_config *configs, ingot_pass_options *options) {
    int64_t activations = INGOT_ACTIVATIONS_A8;
    int64_t fuse = 1;
    int64_t skipped = 0;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_GRAPH_ACTIVATIONS), .integer = &activations, .max = INGOT_ACTIVATIONS_A4},
        {INGOT_KEY(INGOT_GRAPH_FUSE), .integer = &fuse, .max = 1},
        {INGOT_KEY(INGOT_GRAPH_SKIP_FUSIONS), .integer = &skipped, .max = INGOT_ALL_FUSIONS},
        {0},
    };
    INGOT_TRY(ingot_config_read(configs, rules, "a graph"));
    options->activations = (ingot_activations)activations;
    options->fusions = fuse ? (uint32_t)(INGOT_ALL_FUSIONS - skipped) : 0;
    return INGOT_OK;
}

ingot_status ingot_graph_create(ingot_context *context, const char *name,
                                const ingot_config *configs, ingot_graph **graph) {
    ingot_pass_options options;
    *graph = NULL;
    INGOT_TRY(read_options(configs, &options));
    if (!name || ingot_context_find_graph(context, name)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a graph needs a name of its own; found '%s'",
                          name ? name : "");
    }
    ingot_runnable *runnable = ingot_alloc(1, sizeof *runnable);
    if (!runnable) {
        return ingot_fail_memory();
    }
    runnable->context = context;
    runnable->options = options;
    pthread_mutex_init(&runnable->turn, NULL);
    runnable->graph.name = ingot_arena_text(&runnable->graph.arena, name, strlen(name));
    if (!runnable->graph.name) {
        destroy(runnable);
        return ingot_fail_memory();
    }
    runnable->next = context->graphs;
    context->graphs = runnable;
    *graph = &runnable->graph;
    return INGOT_OK;
}

void ingot_graph_free(ingot_graph *graph) {
    if (!graph) {
        return;
    }
    ingot_runnable *runnable = ingot_runnable_of(graph);
    ingot_runnable **link = &runnable->context->graphs;
    while (*link != runnable) {
        link = &(*link)->next;
    }
    *link = runnable->next;
    destroy(runnable);
}
