/* Contexts, and the lives of their graphs. */
#include "base/config.h"
#include "ingot/npu.h"
#include "runtime/runtime.h"

#include <string.h>

enum {
    DEFAULT_QUEUE_DEPTH = 64,
    MAX_QUEUE_DEPTH = 1 << 16
};

static ingot_status open_own_part(ingot_context *context, const ingot_context_options *options) {
    const ingot_backend_class *class = context->backend->class;
    if (!class->open_context) {
        return INGOT_OK;
    }
    context->own = ingot_alloc(1, class->context_bytes);
    return context->own ? class->open_context(context->backend, options, context->own)
                        : ingot_fail_memory();
}

ingot_status ingot_context_create(ingot_backend *backend, const ingot_config *configs,
                                  ingot_context **created) {
    ingot_context_options options = {INGOT_PRIORITY_NORMAL, .hint = -1, .tunes = -1, .band = -1};
    int64_t depth = DEFAULT_QUEUE_DEPTH;
    const ingot_config_rule gpu_rules[] = {
        {INGOT_KEY(INGOT_GPU_KERNEL_REPOSITORY), .text = &options.kernel_repository},
        {INGOT_KEY(INGOT_GPU_PERFORMANCE_HINT), .integer = &options.hint, .max = INGOT_HINT_LOW},
        {INGOT_KEY(INGOT_GPU_TUNE), .integer = &options.tunes, .max = 1},
        {0},
    };
    const ingot_config_rule npu_rules[] = {
        {INGOT_KEY(INGOT_NPU_BAND), .integer = &options.band, .max = INGOT_NPU_REALTIME}, {0}};
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_CONTEXT_PRIORITY), .integer = &options.priority, .min = INGOT_PRIORITY_LOW,
         .max = INGOT_PRIORITY_HIGH},
        {INGOT_KEY(INGOT_CONTEXT_QUEUE_DEPTH), .integer = &depth, .min = 1, .max = MAX_QUEUE_DEPTH},
        {.more = ingot_gpu_get_info(backend)   ? gpu_rules
                 : ingot_npu_get_info(backend) ? npu_rules
                                               : NULL},
    };
    *created = NULL;
    INGOT_TRY(ingot_config_read(configs, rules, "a context"));
    ingot_context *context = ingot_alloc(1, sizeof *context);
    if (!context) {
        return ingot_fail_memory();
    }
    context->backend = backend;
    context->priority = (ingot_priority)options.priority;
    ingot_queue_init(&context->queue, (size_t)depth);
    ingot_status status = open_own_part(context, &options);
    if (status != INGOT_OK) {
        ingot_context_free(context);
        return status;
    }
    *created = context;
    return INGOT_OK;
}

ingot_status ingot_context_lend(ingot_context *context, void *data, size_t bytes,
                                bool keeps_contents) {
    return context->own ? context->backend->class->lend(context->own, data, bytes, keeps_contents)
                        : INGOT_OK;
}

ingot_status ingot_context_reclaim(ingot_context *context, void *data, bool keeps_contents) {
    return context->own ? context->backend->class->reclaim(context->own, data, keeps_contents)
                        : INGOT_OK;
}

static ingot_status copy_state(ingot_context *context, const ingot_state_copy *copy) {
    return context->own ? context->backend->class->copy_state(context->own, copy)
                        : ingot_copy_state_at(copy->data, SIZE_MAX, copy);
}

ingot_status ingot_context_read_state(ingot_context *context, const void *data, size_t offset,
                                      void *copy, size_t bytes) {
    return copy_state(context, &(ingot_state_copy){(void *)data, offset, copy, bytes, false});
}

ingot_status ingot_context_write_state(ingot_context *context, void *data, size_t offset,
                                       const void *copy, size_t bytes) {
    return copy_state(context, &(ingot_state_copy){data, offset, (void *)copy, bytes, true});
}

void ingot_shared_file_release(ingot_shared_file *file) {
    if (file && --file->users == 0) {
        ingot_file_unmap(&file->mapping);
        ingot_close(&file->descriptor);
        ingot_free(file);
    }
}

/* Also those that follow it in its list. */
static void destroy(ingot_runnable *runnable) {
    while (runnable) {
        ingot_runnable *next = runnable->next;
        ingot_graph *graph = &runnable->graph;
        destroy(runnable->subgraphs);
        if (runnable->program) {
            runnable->context->backend->class->release(runnable->program);
        }
        for (size_t i = 0; i < graph->outputs.count; i++) {
            if (runnable->ports) {
                ingot_pages_free(&runnable->ports[graph->outputs.items[i]->id].lent);
            }
            if (runnable->as_subgraph.kept) {
                ingot_buffer_free(&runnable->as_subgraph.kept[i]);
            }
        }
        ingot_free(runnable->program);
        ingot_free(runnable->source.schedule.items);
        pthread_mutex_destroy(&runnable->turn);
        ingot_graph_release(graph);
        ingot_shared_file_release(runnable->binary);
        ingot_free(runnable);
        runnable = next;
    }
}

void ingot_context_free(ingot_context *context) {
    if (context) {
        ingot_queue_close(&context->queue);
        destroy(context->graphs);
        if (context->own) {
            context->backend->class->close_context(context->own);
        }
        ingot_free(context->own);
        ingot_free(context);
    }
}

ingot_graph *ingot_context_find_graph(const ingot_context *context, const char *name) {
    for (ingot_runnable *runnable = context->graphs; name && runnable; runnable = runnable->next) {
        if (strcmp(runnable->graph.name, name) == 0) {
            return &runnable->graph;
        }
    }
    return NULL;
}

ingot_graph *ingot_context_graph(const ingot_context *context, size_t index) {
    ingot_runnable *runnable = context->graphs;
    for (; runnable && index > 0; index--) {
        runnable = runnable->next;
    }
    return runnable ? &runnable->graph : NULL;
}

static ingot_status read_options(const ingot_backend *backend, const ingot_config *configs,
                                 ingot_pass_options *options, ingot_program_options *program,
                                 ingot_debug_callback *debug) {
    int64_t precision = INGOT_PRECISION_USER;
    int64_t falls_back = 1;
    int64_t activations = INGOT_ACTIVATIONS_OPEN;
    int64_t fuse = 1;
    int64_t skipped = 0;
    const void *callback = NULL;
    const ingot_config_rule gpu_rules[] = {
        {INGOT_KEY(INGOT_GPU_GRAPH_FIRST_NODE), .text = &program->first_node}, {0}};
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_GRAPH_ACTIVATIONS), .integer = &activations, .max = INGOT_ACTIVATIONS_A16},
        {INGOT_KEY(INGOT_GRAPH_FUSE), .integer = &fuse, .max = 1},
        {INGOT_KEY(INGOT_GRAPH_SKIP_FUSIONS), .integer = &skipped, .max = INGOT_ALL_FUSIONS},
        {INGOT_KEY(INGOT_CPU_GRAPH_DEBUG), .pointer = &callback},
        {INGOT_KEY(INGOT_GRAPH_PRECISION), .integer = &precision, .max = INGOT_PRECISION_HYBRID},
        {INGOT_KEY(INGOT_GRAPH_FALLBACK), .integer = &falls_back, .max = 1},
        {.more = ingot_gpu_get_info(backend) ? gpu_rules : NULL},
    };
    INGOT_TRY(ingot_config_read(configs, rules, "a graph"));
    if (callback) {
        INGOT_TRY(ingot_struct_read(callback, debug, sizeof *debug, "ingot_debug_callback"));
    }
    program->precision = (ingot_precision)precision;
    program->falls_back = falls_back;
    options->activations = (ingot_activations)activations;
    options->fusions = fuse && !debug->on_output ? (uint32_t)(INGOT_ALL_FUSIONS - skipped) : 0;
    return INGOT_OK;
}

/* Puts it in `*link`, before what was there. */
static ingot_status create(ingot_context *context, const char *name, ingot_pass_options options,
                           ingot_program_options program, ingot_runnable **link) {
    ingot_runnable *runnable = ingot_alloc(1, sizeof *runnable);
    if (!runnable) {
        return ingot_fail_memory();
    }
    runnable->context = context;
    runnable->options = options;
    runnable->source.context = context->own;
    runnable->source.graph = &runnable->graph;
    runnable->graph.packages = &context->backend->packages;
    pthread_mutex_init(&runnable->turn, NULL);
    runnable->graph.name = ingot_arena_text(&runnable->graph.arena, name, strlen(name));
    runnable->source.options = program;
    if (program.first_node) {
        runnable->source.options.first_node =
            ingot_arena_format(&runnable->graph.arena, "%s", program.first_node);
    }
    if (!runnable->graph.name || (program.first_node && !runnable->source.options.first_node)) {
        destroy(runnable);
        return ingot_fail_memory();
    }
    runnable->next = *link;
    *link = runnable;
    return INGOT_OK;
}

ingot_status ingot_graph_create(ingot_context *context, const char *name,
                                const ingot_config *configs, ingot_graph **graph) {
    ingot_pass_options options;
    ingot_program_options program = {0};
    ingot_debug_callback debug = {0};
    *graph = NULL;
    INGOT_TRY(read_options(context->backend, configs, &options, &program, &debug));
    if (!name || ingot_context_find_graph(context, name)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a graph needs a name of its own; found '%s'",
                          name ? name : "");
    }
    ingot_runnable **link = &context->graphs;
    while (*link) {
        link = &(*link)->next;
    }
    INGOT_TRY(create(context, name, options, program, link));
    (*link)->source.debug = debug;
    (*link)->graph.is_observed = debug.on_output;
    *graph = &(*link)->graph;
    return INGOT_OK;
}

ingot_status ingot_graph_create_subgraph(ingot_graph *parent, const char *name,
                                         ingot_graph **subgraph) {
    ingot_runnable *owner = ingot_runnable_of(parent);
    *subgraph = NULL;
    INGOT_TRY(ingot_graph_check_open(parent));
    size_t depth = 1;
    for (const ingot_graph *graph = parent; graph->as_subgraph;
         graph = graph->as_subgraph->parent) {
        depth++;
    }
    if (depth > INGOT_MAX_NESTING) {
        return ingot_fail(INGOT_LIMIT, "subgraphs are nested more than %d deep", INGOT_MAX_NESTING);
    }
    ingot_program_options program = owner->source.options;
    program.first_node = NULL;
    INGOT_TRY(create(owner->context, name ? name : "", owner->options, program, &owner->subgraphs));
    ingot_runnable *created = owner->subgraphs;
    created->as_subgraph = (ingot_subgraph){.parent = parent, .run = ingot_run_subgraph};
    created->graph.as_subgraph = &created->as_subgraph;
    *subgraph = &created->graph;
    return INGOT_OK;
}

void ingot_graph_free(ingot_graph *graph) {
    if (!graph || graph->as_subgraph) {
        return;
    }
    ingot_runnable *runnable = ingot_runnable_of(graph);
    ingot_queue_drain(&runnable->context->queue, graph);
    ingot_runnable **link = &runnable->context->graphs;
    while (*link != runnable) {
        link = &(*link)->next;
    }
    *link = runnable->next;
    runnable->next = NULL;
    destroy(runnable);
}
