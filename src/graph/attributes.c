#include "graph/attributes.h"

#include "graph/subgraph.h"

#include <string.h>

static const char *const kind_names[] = {
    "", "integer", "real", "shape", "sizes", "integers", "reals", "text", "graph",
};

static bool is_well_formed(const ingot_attribute *given) {
    switch (given->name ? given->kind : 0) {
    case INGOT_ATTRIBUTE_INTEGER:
    case INGOT_ATTRIBUTE_REAL:
        return true;
    case INGOT_ATTRIBUTE_SHAPE:
        return given->value.shape;
    case INGOT_ATTRIBUTE_SIZES:
    case INGOT_ATTRIBUTE_INTEGERS:
        return given->value.integers.items || given->value.integers.count == 0;
    case INGOT_ATTRIBUTE_REALS:
        return given->value.reals.items || given->value.reals.count == 0;
    case INGOT_ATTRIBUTE_TEXT:
        return given->value.text;
    case INGOT_ATTRIBUTE_GRAPH:
        return given->value.graph;
    default:
        return false;
    }
}

/* Replaces what the attribute points to by a copy in the graph. */
static ingot_status own_value(ingot_graph *graph, ingot_attribute *attribute) {
    ingot_arena *arena = &graph->arena;
    ingot_integers *integers = &attribute->value.integers;
    ingot_reals *reals = &attribute->value.reals;
    const void *copy = attribute;
    for (size_t i = 0; attribute->kind == INGOT_ATTRIBUTE_SIZES && i < integers->count; i++) {
        INGOT_TRY(ingot_dims_check(&graph->dims, integers->items[i]));
    }
    switch (attribute->kind) {
    case INGOT_ATTRIBUTE_SHAPE:
        INGOT_TRY(ingot_graph_check_shape(graph, attribute->value.shape));
        copy = attribute->value.shape =
            ingot_arena_copy(arena, attribute->value.shape, 1, sizeof(ingot_shape));
        break;
    case INGOT_ATTRIBUTE_SIZES:
    case INGOT_ATTRIBUTE_INTEGERS:
        copy = integers->items =
            ingot_arena_copy(arena, integers->items, integers->count, sizeof(int64_t));
        break;
    case INGOT_ATTRIBUTE_REALS:
        copy = reals->items = ingot_arena_copy(arena, reals->items, reals->count, sizeof(float));
        break;
    case INGOT_ATTRIBUTE_TEXT:
        copy = attribute->value.text =
            ingot_arena_text(arena, attribute->value.text, strlen(attribute->value.text));
        break;
    case INGOT_ATTRIBUTE_GRAPH:
        return ingot_subgraph_claim(graph, attribute->value.graph);
    default:
        break;
    }
    return copy ? INGOT_OK : ingot_fail_memory();
}

static ingot_status find_value(const ingot_node_desc *desc, ingot_attribute *wanted) {
    for (size_t i = 0; i < desc->attribute_count; i++) {
        const ingot_attribute *given = &desc->attributes[i];
        if (is_well_formed(given) && given->kind == wanted->kind &&
            strcmp(given->name, wanted->name) == 0) {
            wanted->value = given->value;
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_BAD_ARGUMENT, "the %s attribute '%s' is missing",
                      kind_names[wanted->kind], wanted->name);
}

static ingot_status take_as_given(ingot_graph *graph, const ingot_attribute *given,
                                  ingot_attribute *taken) {
    if (!is_well_formed(given) || given->kind == INGOT_ATTRIBUTE_GRAPH) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "an attribute lacks a name or a plain value");
    }
    *taken = *given;
    taken->name = ingot_arena_text(&graph->arena, given->name, strlen(given->name));
    return taken->name ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_take_attributes(ingot_graph *graph, const ingot_node_desc *desc,
                                   ingot_node *node) {
    const ingot_op *op = node->op;
    size_t count = op->takes_any_attributes ? desc->attribute_count : 0;
    while (!op->takes_any_attributes && count < INGOT_MAX_OP_ATTRIBUTES &&
           op->attributes[count].name) {
        count++;
    }
    ingot_attribute *attributes = ingot_arena_alloc(&graph->arena, count, sizeof *attributes);
    if (!attributes) {
        return ingot_fail_memory();
    }
    size_t required = count - op->optional_attributes;
    size_t expected = desc->attribute_count == required ? required : count;
    for (size_t i = 0; i < count; i++) {
        if (op->takes_any_attributes) {
            INGOT_TRY(take_as_given(graph, &desc->attributes[i], &attributes[i]));
        } else {
            attributes[i] = op->attributes[i];
            INGOT_TRY(i < expected ? find_value(desc, &attributes[i]) : INGOT_OK);
        }
        INGOT_TRY(own_value(graph, &attributes[i]));
    }
    if (desc->attribute_count != expected) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %zu attributes, found %zu", count,
                          desc->attribute_count);
    }
    node->attributes = attributes;
    node->attribute_count = count;
    return INGOT_OK;
}
