#include "cli/graph/layers.h"

#include "cli/graph/samples.h"

#include <math.h>
#include <string.h>

cli_layer *cli_layers_find(const cli_layers *layers, const char *name) {
    uint32_t index;
    return ingot_string_map_get(&layers->by_name, ingot_string_of(name), &index)
               ? &layers->items[index]
               : NULL;
}

static cli_layer *add(cli_layers *layers, const char *name) {
    cli_layer layer = {.name = ingot_arena_format(&layers->names, "%s", name)};
    if (!layer.name || INGOT_GROW(layers->items, layers->capacity, layers->count + 1) != INGOT_OK ||
        ingot_string_map_put(&layers->by_name, ingot_string_of(layer.name),
                             (uint32_t)layers->count) != INGOT_OK) {
        return NULL;
    }
    layers->items[layers->count] = layer;
    return &layers->items[layers->count++];
}

bool cli_layers_keep(void *user, const ingot_debug_output *output) {
    cli_layers *layers = user;
    if (output->is_intermediate) {
        return true;
    }
    cli_layer *layer = cli_layers_find(layers, output->name);
    layer = layer ? layer : add(layers, output->name);
    void *copy = layer ? ingot_alloc(output->bytes, 1) : NULL;
    if (!copy) {
        layers->is_out_of_memory = true;
        return false;
    }
    ingot_free(layer->base.data);
    layer->node = output->node;
    layer->base = cli_value_of(output->type, output->shape, copy);
    ingot_copy_elements(&layer->base, 0, &(ingot_value){.data = (void *)output->data}, 0,
                        layer->base.count);
    return true;
}

static void add_pair(cli_layer *layer, double own, double base) {
    if (!isfinite(own) || !isfinite(base)) {
        layer->differs_in_form |= own != base && !(isnan(own) && isnan(base));
        return;
    }
    layer->largest_error = fmax(layer->largest_error, fabs(own - base));
    layer->squared_error += (own - base) * (own - base);
    layer->squared_base += base * base;
    layer->squared_own += own * own;
    layer->product += own * base;
}

bool cli_layers_compare(void *user, const ingot_debug_output *output) {
    cli_layer *layer = output->is_intermediate ? NULL : cli_layers_find(user, output->name);
    if (!layer || !layer->base.data) {
        return true;
    }
    ingot_value own = cli_value_of(output->type, output->shape, output->data);
    ingot_shape base_shape = ingot_value_shape(&layer->base);
    bool is_alike = ingot_shape_equal(&output->shape, &base_shape);
    layer->is_compared = true;
    layer->differs_in_form |= !is_alike;
    for (size_t i = 0; is_alike && i < own.count; i++) {
        add_pair(layer, ingot_real_at(&own, i), ingot_real_at(&layer->base, i));
    }
    ingot_free(layer->base.data);
    layer->base.data = NULL;
    return true;
}

void cli_layers_free(cli_layers *layers) {
    for (size_t i = 0; i < layers->count; i++) {
        ingot_free(layers->items[i].base.data);
    }
    ingot_free(layers->items);
    ingot_string_map_free(&layers->by_name);
    ingot_arena_free(&layers->names);
}

double cli_layer_error(const cli_layer *layer) {
    return layer->differs_in_form      ? INFINITY
           : layer->squared_error == 0 ? 0
                                       : sqrt(layer->squared_error / layer->squared_base);
}

double cli_layer_cosine(const cli_layer *layer) {
    double lengths = sqrt(layer->squared_base) * sqrt(layer->squared_own);
    return lengths > 0 ? layer->product / lengths : layer->squared_error == 0;
}
