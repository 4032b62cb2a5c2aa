#include "cli/graph/layers.h"
#include "cli/graph/network.h"
#include "cli/graph/samples.h"
#include "cli/json_output.h"
#include "cli/terminal.h"

#include <string.h>

static struct {
    const char *model;
    const char *list;
    const char *against;
    const char *graph;
    double tolerance;
    bool json;
} settings = {.tolerance = 0.01};

static const cli_option options[] = {
    {NULL, "input-list", "FILE", "a line for each sample, as for `ingot exec`",
     .text = &settings.list, .required = true},
    {NULL, "against", "MODEL_OR_BACKEND", "the base: another model, or this one on another backend",
     .text = &settings.against, .required = true},
    {NULL, "tolerance", "E", "the relative error above which a layer diverges (default 0.01)",
     .real = &settings.tolerance},
    {NULL, "graph", "NAME", "which graph of a context binary that has several",
     .text = &settings.graph},
    {NULL, "json", NULL, "print JSON", .flag = &settings.json},
    {0},
};

enum {
    BASE,
    OWN
};

typedef struct comparison {
    cli_network networks[2];
    cli_input_list lists[2];
    ingot_graph *graphs[2];
    cli_layers layers;
} comparison;

static bool is_backend(const char *name) {
    bool found = false;
    for (size_t i = 0; ingot_backend_list(i); i++) {
        found |= strcmp(ingot_backend_list(i)->name, name) == 0;
    }
    return found;
}

static ingot_status open_side(comparison *self, size_t side) {
    ingot_debug_callback debug = {sizeof debug, side == BASE ? cli_layers_keep : cli_layers_compare,
                                  &self->layers};
    cli_model_settings flags = cli_model_flags;
    const char *name = settings.model;
    if (side == BASE) {
        *(is_backend(settings.against) ? &flags.backend : &name) = settings.against;
        flags.profile = NULL;
        if (is_backend(settings.against)) { /* the precision is what is being compared */
            flags.precision = INGOT_PRECISION_USER;
            flags.sets_precision = true;
            flags.npu = (cli_npu_settings){0};
            flags.gpu = (cli_gpu_settings){.device = flags.gpu.device};
        }
    }
    cli_network *network = &self->networks[side];
    INGOT_TRY(cli_network_start(network, name, &flags, &debug));
    INGOT_TRY(cli_network_add(network, name));
    bool has_several = ingot_context_graph(network->context, 1);
    self->graphs[side] = has_several ? ingot_context_find_graph(network->context, settings.graph)
                                     : ingot_context_graph(network->context, 0);
    if (!self->graphs[side]) {
        return cli_fail_usage(
            "%s has several graphs; --graph must name one that `ingot inspect` shows", name);
    }
    return cli_read_input_list(settings.list, self->graphs[side], &self->lists[side]);
}

/* Both sides read the same files, so equal inputs say nothing. */
static void leave_out_inputs(comparison *self) {
    for (size_t side = BASE; side <= OWN; side++) {
        for (size_t i = 0; i < self->graphs[side]->inputs.count; i++) {
            cli_layer *layer =
                cli_layers_find(&self->layers, self->graphs[side]->inputs.items[i]->name);
            if (layer) {
                layer->is_compared = false;
            }
        }
    }
}

/* The next output of either side that was not compared, or NULL. `place` starts from zero. */
static const char *next_unmatched(const comparison *self, size_t *place) {
    const ingot_tensor_list *own = &self->graphs[OWN]->outputs;
    const ingot_tensor_list *base = &self->graphs[BASE]->outputs;
    while (*place < own->count + base->count) {
        size_t i = (*place)++;
        const char *name = (i < own->count ? own->items[i] : base->items[i - own->count])->name;
        const cli_layer *layer = cli_layers_find(&self->layers, name);
        if (!layer || !layer->is_compared) {
            return name;
        }
    }
    return NULL;
}

static void print_unmatched(const comparison *self) {
    size_t place = 0;
    for (const char *name; (name = next_unmatched(self, &place));) {
        fputs("The output ", stdout);
        cli_print_escaped(stdout, ingot_string_of(name));
        puts(" has no match on the other side, and was not compared.");
    }
}

static void print_text(const cli_layers *layers, const cli_layer *first) {
    printf("%12s %10s %12s  layer\n", "rel. error", "cosine", "max error");
    for (const cli_layer *layer = layers->items; layer < layers->items + layers->count; layer++) {
        if (layer->is_compared) {
            printf("%12.3e %10.6f %12.3e  ", cli_layer_error(layer), cli_layer_cosine(layer),
                   layer->largest_error);
            cli_print_escaped(stdout, ingot_string_of(layer->name));
            putchar('\n');
        }
    }
    if (!first) {
        printf("\nNo layer's relative error is above %g.\n", settings.tolerance);
        return;
    }
    fputs("\nThe first to diverge is ", stdout);
    cli_print_escaped(stdout, ingot_string_of(first->name));
    fputs(", from the node ", stdout);
    cli_print_escaped(stdout, ingot_string_of(first->node));
    if (first->differs_in_form) {
        puts(": its shape differs, or where it is not finite.");
    } else {
        printf(": its relative error of %.3g is above %g.\n", cli_layer_error(first),
               settings.tolerance);
    }
}

static ingot_status print_json(const comparison *self, const cli_layer *first) {
    const cli_layers *layers = &self->layers;
    size_t place = 0;
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "first_diverging", first ? first->name : NULL);
    ingot_json_open_array(&json, "unmatched_outputs");
    for (const char *name; (name = next_unmatched(self, &place));) {
        ingot_json_put_text(&json, NULL, name);
    }
    ingot_json_close_array(&json);
    ingot_json_open_array(&json, "layers");
    for (const cli_layer *layer = layers->items; layer < layers->items + layers->count; layer++) {
        if (layer->is_compared) {
            ingot_json_open_object(&json, NULL);
            ingot_json_put_text(&json, "name", layer->name);
            ingot_json_put_text(&json, "node", layer->node);
            ingot_json_put_real(&json, "relative_error", cli_layer_error(layer));
            ingot_json_put_real(&json, "cosine", cli_layer_cosine(layer));
            ingot_json_put_real(&json, "max_error", layer->largest_error);
            ingot_json_close_object(&json);
        }
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

static ingot_status report(const comparison *self) {
    const cli_layers *layers = &self->layers;
    const cli_layer *first = NULL;
    bool any = false;
    for (size_t i = layers->count; i-- > 0;) {
        const cli_layer *layer = &layers->items[i];
        any |= layer->is_compared;
        first = layer->is_compared && cli_layer_error(layer) > settings.tolerance ? layer : first;
    }
    if (!any) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s and %s have no layer of the same name",
                          settings.model, settings.against);
    }
    if (settings.json) {
        return print_json(self, first);
    }
    print_text(layers, first);
    print_unmatched(self);
    return INGOT_OK;
}

static ingot_status compare(comparison *self) {
    INGOT_TRY(open_side(self, OWN));
    INGOT_TRY(open_side(self, BASE));
    for (size_t i = 0; i < self->lists[OWN].count && i < self->lists[BASE].count; i++) {
        for (size_t side = BASE; side <= OWN; side++) {
            ingot_status status = cli_run_sample(self->graphs[side], &self->lists[side], i);
            INGOT_TRY(self->layers.is_out_of_memory ? ingot_fail_memory() : status);
        }
    }
    leave_out_inputs(self);
    return report(self);
}

static ingot_status run(void) {
    comparison self = {0};
    ingot_status status = compare(&self);
    cli_layers_free(&self.layers);
    for (size_t side = BASE; side <= OWN; side++) {
        cli_input_list_free(&self.lists[side]);
        cli_network_close(&self.networks[side]);
    }
    return status;
}

const cli_command cli_compare_command = {
    .name = "compare",
    .summary = "Show each layer's error against another model or backend",
    .description = "Layers are matched by name, and both sides run without fusion. The relative "
                   "error is the length of the "
                   "difference over the length of the base, over all samples. A divergence is a "
                   "result, so the exit status is 0.",
    .operands = {{"MODEL", CLI_NETWORK_HELP, .text = &settings.model}},
    .options = options,
    .groups = {&cli_input_options, &cli_network_options, &cli_backend_options, &cli_thread_options},
    .example =
        "ingot compare int8.onnx --input_list inputs.txt --against float.onnx --tolerance 0.1",
    .run = run,
};
