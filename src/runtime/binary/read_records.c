/* Every record goes through the calls that a program has, so a file gets the same checks. */
#include "dtype/dtype.h"
#include "runtime/binary/records.h"

typedef struct body_reader {
    ingot_binary_reader *file;
    ingot_stream_reader *in;
    ingot_graph *graph;
    ingot_loaded_body *body;
    ingot_tensor_list tensors;
    ingot_dim *formulas;
    size_t formula_count;
    size_t formula_capacity;
} body_reader;

static ingot_status check(const body_reader *self) {
    INGOT_TRY(self->in->is_malformed ? ingot_fail(INGOT_BAD_FILE, "its index is malformed")
                                     : INGOT_OK);
    return ingot_graph_status(self->graph);
}

static ingot_status add_formula(body_reader *self, ingot_dim dim) {
    INGOT_TRY(INGOT_GROW(self->formulas, self->formula_capacity, self->formula_count + 1));
    self->formulas[self->formula_count++] = dim;
    return INGOT_OK;
}

static ingot_dim get_size(const body_reader *self) {
    ingot_dim dim = (ingot_dim)ingot_get_word(self->in);
    if (ingot_dim_is_number(dim)) {
        return dim;
    }
    self->in->is_malformed |= ingot_dim_index(dim) >= self->formula_count;
    return self->in->is_malformed ? 0 : self->formulas[ingot_dim_index(dim)];
}

static ingot_shape get_shape(const body_reader *self) {
    ingot_shape shape = {.rank = ingot_get_below(self->in, INGOT_MAX_RANK + 1)};
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = get_size(self);
    }
    return shape;
}

static ingot_tensor *get_tensor(const body_reader *self) {
    size_t number = ingot_get_below(self->in, self->tensors.count);
    return number < self->tensors.count && !self->in->is_malformed ? self->tensors.items[number]
                                                                   : NULL;
}

static ingot_status read_sum(body_reader *self) {
    ingot_dim sum = 0;
    for (size_t terms = ingot_get_count(self->in); terms > 0; terms--) {
        ingot_dim term = get_size(self);
        for (size_t factors = ingot_get_count(self->in); factors > 0; factors--) {
            term = ingot_dim_mul(self->graph, term, get_size(self));
        }
        sum = ingot_dim_add(self->graph, sum, term);
    }
    return add_formula(self, sum);
}

static ingot_status read_function(body_reader *self) {
    ingot_formula_kind kind = (ingot_formula_kind)ingot_get_below(self->in, INGOT_FORMULA_DEMAND);
    ingot_dim operands[3];
    ingot_dim result;
    for (size_t i = 0; i < INGOT_COUNT(operands); i++) {
        operands[i] = get_size(self);
    }
    INGOT_TRY(ingot_dims_apply(&self->graph->dims, kind, operands, &result));
    return add_formula(self, result);
}

/* An aligned copy of the next string, which holds items of this size. */
static void *get_array(const body_reader *self, size_t item_size, size_t *count) {
    ingot_string bytes = ingot_get_string(self->in);
    *count = bytes.size / item_size;
    return ingot_arena_copy(&self->file->temporary, bytes.data, *count, item_size);
}

static ingot_status read_constant(body_reader *self, ingot_constant_desc desc) {
    ingot_loaded_body *body = self->body;
    size_t blob = ingot_get_below(self->in, self->file->blob_count);
    size_t scales;
    desc.input_scale = (float)ingot_get_real(self->in);
    desc.encoding.granularity = (ingot_granularity)ingot_get_below(self->in, INGOT_PER_BLOCK);
    desc.encoding.scales = get_array(self, sizeof(float), &scales);
    self->in->is_malformed |= scales != (desc.encoding.granularity == INGOT_PER_AXIS
                                             ? (size_t)desc.shape.dims[0]
                                             : desc.encoding.granularity == INGOT_PER_TENSOR);
    INGOT_TRY(check(self));
    desc.data = self->file->blobs[blob].bytes.data;
    desc.bytes = self->file->blobs[blob].bytes.size;
    desc.storage = INGOT_MAPPED_DATA;
    INGOT_TRY(INGOT_GROW(body->constants, body->constant_capacity, body->constant_count + 1));
    body->constants[body->constant_count++] = blob;
    return ingot_tensor_list_append(&self->tensors, ingot_graph_constant(self->graph, &desc));
}

static ingot_status read_tensor(body_reader *self, ingot_record record) {
    ingot_constant_desc desc = {.struct_size = sizeof desc,
                                .name = ingot_get_string(self->in).data};
    desc.type = (ingot_type)ingot_get_below(self->in, INGOT_TYPE_COUNT);
    desc.shape = get_shape(self);
    if (record == INGOT_RECORD_CONSTANT) {
        return read_constant(self, desc);
    }
    return ingot_tensor_list_append(
        &self->tensors, (record == INGOT_RECORD_STATE ? ingot_graph_state : ingot_graph_input)(
                            self->graph, desc.name, desc.type, desc.shape));
}

static ingot_status read_sizes(const body_reader *self, ingot_integers *sizes) {
    sizes->count = ingot_get_count(self->in);
    ingot_dim *items = ingot_arena_alloc(&self->file->temporary, sizes->count, sizeof *items);
    for (size_t i = 0; items && i < sizes->count; i++) {
        items[i] = get_size(self);
    }
    sizes->items = items;
    return items ? INGOT_OK : ingot_fail_memory();
}

static ingot_status read_attribute(const body_reader *self, ingot_attribute *attribute) {
    attribute->name = ingot_get_string(self->in).data;
    attribute->kind = (ingot_attribute_kind)ingot_get_below(self->in, INGOT_ATTRIBUTE_GRAPH + 1);
    ingot_shape shape;
    switch (attribute->kind) {
    case INGOT_ATTRIBUTE_INTEGER:
        attribute->value.integer = (int64_t)ingot_get_word(self->in);
        break;
    case INGOT_ATTRIBUTE_REAL:
        attribute->value.real = ingot_get_real(self->in);
        break;
    case INGOT_ATTRIBUTE_SHAPE:
        shape = get_shape(self);
        attribute->value.shape = ingot_arena_copy(&self->file->temporary, &shape, 1, sizeof shape);
        break;
    case INGOT_ATTRIBUTE_SIZES:
        return read_sizes(self, &attribute->value.integers);
    case INGOT_ATTRIBUTE_INTEGERS:
        attribute->value.integers.items =
            get_array(self, sizeof(int64_t), &attribute->value.integers.count);
        break;
    case INGOT_ATTRIBUTE_REALS:
        attribute->value.reals.items =
            get_array(self, sizeof(float), &attribute->value.reals.count);
        break;
    case INGOT_ATTRIBUTE_TEXT:
        attribute->value.text = ingot_get_string(self->in).data;
        break;
    case INGOT_ATTRIBUTE_GRAPH:
        INGOT_TRY(ingot_graph_create_subgraph(self->graph, ingot_get_string(self->in).data,
                                              &attribute->value.graph));
        return ingot_read_body(self->file, attribute->value.graph);
    }
    return INGOT_OK;
}

static ingot_status read_outputs(body_reader *self, const ingot_node_desc *desc) {
    ingot_graph *graph = self->graph;
    size_t count = ingot_get_count(self->in);
    ingot_tensor **outputs = ingot_arena_alloc(&self->file->temporary, count, sizeof *outputs);
    INGOT_TRY(outputs ? check(self) : ingot_fail_memory());
    INGOT_TRY(ingot_graph_add_node(graph, desc, outputs, count));
    for (size_t i = 0; i < count; i++) {
        outputs[i]->name = ingot_get_string(self->in).data; /* the graph keeps the file mapped */
        outputs[i]->is_intermediate = ingot_get_word(self->in);
        INGOT_TRY(ingot_tensor_list_append(&self->tensors, outputs[i]));
    }
    const ingot_node *node = graph->nodes.items[graph->nodes.count - 1];
    self->in->is_malformed |= ingot_get_word(self->in) != node->measured_count;
    for (size_t i = 0; i < node->measured_count; i++) {
        INGOT_TRY(add_formula(self, INGOT_FIRST_FORMULA + (ingot_dim)(node->first_measured + i)));
    }
    return INGOT_OK;
}

static ingot_status read_node(body_reader *self) {
    ingot_arena *temporary = &self->file->temporary;
    ingot_node_desc desc = {.struct_size = sizeof desc, .op = ingot_get_string(self->in).data};
    desc.name = ingot_get_string(self->in).data;
    desc.input_count = ingot_get_count(self->in);
    ingot_tensor **inputs = ingot_arena_alloc(temporary, desc.input_count, sizeof *inputs);
    for (size_t i = 0; inputs && i < desc.input_count; i++) {
        inputs[i] = get_tensor(self);
    }
    desc.attribute_count = ingot_get_count(self->in);
    ingot_attribute *attributes =
        ingot_arena_alloc(temporary, desc.attribute_count, sizeof *attributes);
    if (!inputs || !attributes) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < desc.attribute_count; i++) {
        INGOT_TRY(read_attribute(self, &attributes[i]));
    }
    desc.inputs = inputs;
    desc.attributes = attributes;
    return read_outputs(self, &desc);
}

static ingot_status read_record(body_reader *self, ingot_record record) {
    if (record == INGOT_RECORD_SUM || record == INGOT_RECORD_FUNCTION) {
        return record == INGOT_RECORD_SUM ? read_sum(self) : read_function(self);
    }
    if (record == INGOT_RECORD_NODE) {
        return read_node(self);
    }
    if (record >= INGOT_RECORD_INPUT && record <= INGOT_RECORD_CONSTANT) {
        return read_tensor(self, record);
    }
    const char *name = ingot_get_string(self->in).data;
    if (record == INGOT_RECORD_OUTPUT) {
        ingot_graph_output(get_tensor(self), name);
        return INGOT_OK;
    }
    ingot_dim first = get_size(self);
    return record == INGOT_RECORD_SYMBOL
               ? add_formula(self, ingot_graph_symbol(self->graph, name, first))
               : ingot_dims_demand(&self->graph->dims, first, get_size(self), name);
}

static ingot_status read_prepared(const body_reader *self) {
    ingot_prepared_weights *stored = &ingot_runnable_of(self->graph)->source.stored;
    stored->fingerprint = ingot_get_word(self->in);
    stored->count = ingot_get_count(self->in);
    ingot_string *blobs = ingot_arena_alloc(&self->graph->arena, stored->count, sizeof *blobs);
    size_t *numbers = ingot_arena_alloc(&self->file->temporary, stored->count, sizeof *numbers);
    if (!blobs || !numbers) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < stored->count; i++) {
        numbers[i] = ingot_get_below(self->in, self->file->blob_count);
        INGOT_TRY(check(self));
        blobs[i] = self->file->blobs[numbers[i]].bytes;
    }
    stored->blobs = blobs;
    ingot_runnable_of(self->graph)->source.origin = self->file->origin;
    self->file->origin.number++;
    self->body->prepared = numbers;
    return check(self);
}

static ingot_status read_records(body_reader *self) {
    for (ingot_record record;
         (record = (ingot_record)ingot_get_below(self->in, INGOT_RECORD_OUTPUT + 1));) {
        INGOT_TRY(read_record(self, record));
        INGOT_TRY(check(self));
    }
    return read_prepared(self);
}

ingot_status ingot_read_body(ingot_binary_reader *reader, ingot_graph *graph) {
    ingot_loaded_body body = {.graph = graph, .next = reader->bodies};
    body_reader self = {reader, &reader->in, graph,
                        .body = ingot_arena_copy(&reader->temporary, &body, 1, sizeof body)};
    if (!self.body) {
        return ingot_fail_memory();
    }
    reader->bodies = self.body;
    graph->defers_checks = true;
    ingot_status status = read_records(&self);
    ingot_free(self.tensors.items);
    ingot_free(self.formulas);
    return status;
}
