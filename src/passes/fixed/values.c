/* A value's two forms, codes and floats, and the nodes that lead from one to the other. */
#include "passes/fixed/converter.h"

#include <string.h>

enum {
    MOST_OPERANDS = 3 * INGOT_MAX_MEMBERS
};

static bool note(fixed_converter *self, ingot_status status) {
    return ingot_graph_record(self->graph, status) == INGOT_OK && self->graph->status == INGOT_OK;
}

static const ingot_node *place(fixed_converter *self, ingot_node node) {
    const ingot_node *placed = NULL;
    return note(self, INGOT_OK) &&
                   note(self, ingot_place_node(self->rewrite, node, node.info.name, &placed))
               ? placed
               : NULL;
}

void fixed_schedule(fixed_converter *self, ingot_node node) {
    const ingot_node *placed = place(self, node);
    if (placed) {
        note(self, ingot_node_list_append(self->rewrite->result, placed));
    }
}

static ingot_tensor *add_tensor(fixed_converter *self, ingot_tensor prototype) {
    ingot_tensor *tensor = NULL;
    return note(self, ingot_graph_new_tensor(self->graph, &prototype, &tensor)) ? tensor : NULL;
}

ingot_tensor *fixed_new_tensor(fixed_converter *self, const ingot_tensor *value, ingot_type type) {
    return add_tensor(self, (ingot_tensor){.name = value->name,
                                           .type = type,
                                           .shape = value->shape,
                                           .is_intermediate = true});
}

/* `elements` is for the caller to fill. */
static ingot_tensor *add_constant(fixed_converter *self, const char *name, ingot_type type,
                                  ingot_shape shape, ingot_value *elements) {
    ingot_tensor constant = {
        .name = name, .kind = INGOT_TENSOR_CONSTANT, .type = type, .shape = shape};
    *elements = ingot_value_of(&constant, NULL, NULL);
    constant.bytes = ingot_value_bytes(elements);
    constant.data = elements->data = ingot_arena_alloc(&self->graph->arena, constant.bytes, 1);
    return note(self, constant.data ? INGOT_OK : ingot_fail_memory()) ? add_tensor(self, constant)
                                                                      : NULL;
}

static ingot_tensor *add_scalar(fixed_converter *self, ingot_type type, double number) {
    ingot_value element;
    ingot_tensor *scalar = add_constant(self, "coding", type, (ingot_shape){0}, &element);
    if (scalar) {
        ingot_set_real(&element, 0, number);
    }
    return scalar;
}

static const ingot_node *place_conversion(fixed_converter *self, const ingot_op *op,
                                          ingot_tensor *from, ingot_tensor *to,
                                          ingot_coding coding) {
    ingot_tensor *inputs[] = {from, add_scalar(self, INGOT_TYPE_F32, coding.scale),
                              add_scalar(self, coding.type, coding.zero)};
    return place(self, (ingot_node){{.name = from ? from->name : ""},
                                    op,
                                    inputs,
                                    &to,
                                    .input_count = 3,
                                    .output_count = 1});
}

void fixed_define(fixed_converter *self, ingot_tensor *value, ingot_tensor *codes,
                  ingot_coding coding) {
    self->values[value->id].decode =
        place_conversion(self, &ingot_op_dequantize_linear, codes, value, coding);
}

float *fixed_read_constant(const ingot_tensor *constant) {
    float *floats = ingot_alloc(ingot_tensor_elements(constant, NULL), sizeof *floats);
    ingot_status status = floats ? ingot_constant_decode(constant, floats) : ingot_fail_memory();
    if (ingot_graph_record(constant->graph, status) != INGOT_OK) {
        ingot_free(floats);
        return NULL;
    }
    return floats;
}

static ingot_tensor *round_constant(fixed_converter *self, const ingot_tensor *constant,
                                    ingot_coding coding) {
    ingot_value codes;
    ingot_tensor *rounded =
        add_constant(self, constant->name, coding.type, constant->shape, &codes);
    float *floats = fixed_read_constant(constant);
    for (size_t i = 0; rounded && floats && i < codes.count; i++) {
        ingot_set_integer(&codes, i, ingot_round_to_code(coding, floats[i]));
    }
    ingot_free(floats);
    return rounded;
}

static ingot_tensor *round_floats(fixed_converter *self, ingot_tensor *value, ingot_coding coding) {
    ingot_tensor *codes = fixed_new_tensor(self, value, coding.type);
    const ingot_node *encode =
        place_conversion(self, &ingot_op_quantize_linear, value, codes, coding);
    if (encode) {
        fixed_schedule(self, *encode);
    }
    return codes;
}

/* The first time, floats are rounded to `coding`, which the value then keeps. */
static const ingot_node *decoder_of(fixed_converter *self, ingot_tensor *value,
                                    ingot_coding coding) {
    if (!self->values[value->id].decode) {
        fixed_define(self, value, round_floats(self, value, coding), coding);
    }
    return self->values[value->id].decode;
}

ingot_tensor *fixed_codes_in(fixed_converter *self, ingot_tensor *value, ingot_coding coding) {
    if (value->kind == INGOT_TENSOR_CONSTANT) {
        return round_constant(self, value, coding);
    }
    ingot_coding own;
    if (!fixed_choose_coding(self, value, &own)) { /* no one coding suits all its readers */
        return round_floats(self, value, coding);
    }
    const ingot_node *decode = decoder_of(self, value, own);
    return decode && ingot_codings_equal(own, coding)
               ? decode->inputs[0]
               : fixed_form(self, INGOT_FIXED_SCALING, &(ingot_cluster){0}, value, coding);
}

ingot_tensor *fixed_plain(fixed_converter *self, ingot_tensor *value) {
    fixed_value *known = &self->values[value->id];
    if (known->decode && !known->is_made) {
        fixed_schedule(self, *known->decode);
        known->is_made = true;
    }
    return known->stand_in ? known->stand_in : value;
}

/* The node that is being formed. */
typedef struct compound {
    ingot_node node;
    const ingot_node **members;
    ingot_tensor *inputs[MOST_OPERANDS];
} compound;

static void add_operand(fixed_converter *self, ingot_tensor *operand, compound *formed) {
    if (operand->kind == INGOT_TENSOR_CONSTANT) {
        formed->inputs[formed->node.input_count++] = operand;
        return;
    }
    ingot_coding coding = {0};
    fixed_choose_coding(self, operand, &coding);
    const ingot_node *decode = decoder_of(self, operand, coding);
    for (size_t i = 0; decode && i < formed->node.member_count; i++) {
        decode = formed->members[i] == decode ? NULL : decode;
    }
    if (decode) {
        formed->members[formed->node.member_count++] = decode;
        formed->inputs[formed->node.input_count++] = decode->inputs[0];
    }
}

static const char *join_names(fixed_converter *self, const ingot_cluster *stages,
                              const ingot_tensor *value) {
    const char *name = stages->count > 0 ? stages->nodes[0]->info.name : value->name;
    for (size_t i = 1; name && i < stages->count; i++) {
        const char *next = stages->nodes[i]->info.name;
        if (strcmp(next, stages->nodes[i - 1]->info.name) != 0) {
            name = ingot_arena_format(&self->graph->arena, "%s+%s", name, next);
        }
    }
    return name;
}

ingot_tensor *fixed_form(fixed_converter *self, ingot_fixed_kind kind, const ingot_cluster *stages,
                         ingot_tensor *value, ingot_coding coding) {
    ingot_tensor *codes = fixed_new_tensor(self, value, coding.type);
    compound formed = {
        .members = ingot_arena_alloc(&self->graph->arena, INGOT_MAX_MEMBERS, sizeof(void *))};
    const ingot_attribute given = {"kind", INGOT_ATTRIBUTE_INTEGER, {.integer = kind}};
    const ingot_attribute *attribute =
        ingot_arena_copy(&self->graph->arena, &given, 1, sizeof given);
    if (!note(self, formed.members && attribute ? INGOT_OK : ingot_fail_memory()) ||
        !formed.members) {
        return NULL;
    }
    formed.node = (ingot_node){{.name = join_names(self, stages, value)},
                               &ingot_op_fixed_point,
                               formed.inputs,
                               &codes,
                               attribute,
                               .output_count = 1,
                               .attribute_count = 1,
                               .members = formed.members};
    if (stages->count == 0) {
        add_operand(self, value, &formed);
    }
    for (size_t i = 0; i < stages->count; i++) {
        for (size_t k = 0; k < stages->nodes[i]->input_count; k++) {
            if (!ingot_cluster_makes(stages, stages->nodes[i]->inputs[k])) {
                add_operand(self, stages->nodes[i]->inputs[k], &formed);
            }
        }
    }
    for (size_t i = 0; i < stages->count; i++) {
        formed.members[formed.node.member_count++] = stages->nodes[i];
    }
    formed.members[formed.node.member_count++] =
        place_conversion(self, &ingot_op_quantize_linear, value, codes, coding);
    fixed_schedule(self, formed.node);
    return codes;
}
