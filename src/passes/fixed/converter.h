/* Turning a quantized graph into one of integers.
 *
 * A QDQ model says how some of its values are rounded. Each other float value takes the coding of
 * the quantize_linear that it is on its way to, or else 16 bits over its range. The nodes between
 * two coded values become one fixed_point node, and what only moves elements moves the codes.
 * Floats exist only where something needs them: at the graph's edges, and around a node that has
 * no integer form. */
#ifndef INGOT_PASSES_FIXED_CONVERTER_H
#define INGOT_PASSES_FIXED_CONVERTER_H

#include "graph/ops/fixed_point.h"
#include "passes/rewrite.h"

typedef enum fixed_demand {
    DEMANDS_NOTHING,
    DEMANDS_CODING, /* all its readers would round it alike */
    DEMANDS_PRECISION,
} fixed_demand;

/* One of the tensors that the graph had when the pass began. */
typedef struct fixed_value {
    fixed_demand demand;
    ingot_coding demanded;
    const ingot_node *decode; /* makes it from its codes; NULL while it has none */
    bool is_made;             /* by a node of the result */
    bool is_whole;            /* it was cast from integers */
    ingot_tensor *stand_in;   /* of codes: the same ones, as the result has them */
} fixed_value;

/* The calls need no checks: the graph keeps the first failure, and they then do nothing. */
typedef struct fixed_converter {
    ingot_rewrite *rewrite;
    ingot_graph *graph;
    fixed_value *values; /* by tensor id */
} fixed_converter;

/* ---- codings.c ---- */

void fixed_find_demands(fixed_converter *self);

/* The coding that a value has, or else the one that suits it. False if nothing tells. */
bool fixed_choose_coding(const fixed_converter *self, const ingot_tensor *value,
                         ingot_coding *coding);

/* 16 bits over all that the stages can yield from their operands, where that is easily told. */
bool fixed_bound_result(const fixed_converter *self, const ingot_cluster *stages,
                        ingot_coding *coding);

/* How many of its leading inputs it only moves, or selects from. */
size_t fixed_count_moved(const ingot_node *node);

/* ---- values.c ---- */

/* Appends a lasting copy of the node to the result. */
void fixed_schedule(fixed_converter *self, ingot_node node);

/* Of the shape of `value`. */
ingot_tensor *fixed_new_tensor(fixed_converter *self, const ingot_tensor *value, ingot_type type);

/* A constant as ops read it, for the caller to free; NULL after a failure. */
float *fixed_read_constant(const ingot_tensor *constant);

/* Says what stands for `value` from here on. */
void fixed_define(fixed_converter *self, ingot_tensor *value, ingot_tensor *codes,
                  ingot_coding coding);

/* Its codes, in a coding that may be other than its own. */
ingot_tensor *fixed_codes_in(fixed_converter *self, ingot_tensor *value, ingot_coding coding);

/* What a node of the result reads in its place. Floats are made if they have not been. */
ingot_tensor *fixed_plain(fixed_converter *self, ingot_tensor *value);

/* Schedules the stages as one node, whose operands can all be coded, and returns its codes. With no
 * stage it gives `value`, the last one's result, another coding. */
ingot_tensor *fixed_form(fixed_converter *self, ingot_fixed_kind kind, const ingot_cluster *stages,
                         ingot_tensor *value, ingot_coding coding);

/* ---- stages.c ---- */

/* The nodes from `root` on that one kernel computes, unless it has no integer form. */
ingot_fixed_kind fixed_find_stages(const fixed_converter *self, const ingot_node *root,
                                   ingot_cluster *stages);

#endif
