#include "runtime/binary/records.h"

typedef struct body_writer {
    ingot_binary_writer *file;
    ingot_stream_writer *out;
    const ingot_graph *graph;
    size_t
        *formulas; /* by index and by id: the number in the file + 1, or zero before its record */
    size_t *tensors;
    size_t formula_count;
    size_t tensor_count;
} body_writer;

static void put_blob(ingot_binary_writer *file, ingot_string bytes) {
    uint32_t number = (uint32_t)file->blob_count;
    if (file->out.status == INGOT_OK &&
        !ingot_string_map_get(&file->blobs_by_content, bytes, &number)) {
        file->out.status = INGOT_GROW(file->blobs, file->blob_capacity, file->blob_count + 1);
        if (file->out.status == INGOT_OK) {
            file->blobs[file->blob_count++] = bytes;
            file->out.status = ingot_string_map_put(&file->blobs_by_content, bytes, number);
        }
    }
    ingot_put_word(&file->out, number);
}

static void put_data(ingot_binary_writer *file, const ingot_tensor *constant) {
    const void *data = NULL;
    if (file->out.status == INGOT_OK) {
        file->out.status = ingot_constant_bytes(constant, &file->lazy_blobs, &data);
    }
    put_blob(file, (ingot_string){data, constant->bytes});
}

static void put_size(const body_writer *self, ingot_dim dim) {
    ingot_put_word(self->out, ingot_dim_is_number(dim)
                                  ? (uint64_t)dim
                                  : INGOT_FIRST_FORMULA + self->formulas[ingot_dim_index(dim)] - 1);
}

static void put_sizes(const body_writer *self, const ingot_dim *dims, size_t count) {
    ingot_put_word(self->out, count);
    for (size_t i = 0; i < count; i++) {
        put_size(self, dims[i]);
    }
}

static size_t list_factors(const ingot_term *term, ingot_dim factors[INGOT_MAX_FACTORS]) {
    size_t count = 0;
    for (; count < INGOT_MAX_FACTORS && term->factors[count] != 0; count++) {
        factors[count] = INGOT_FIRST_FORMULA + term->factors[count] - 1;
    }
    return count;
}

static void declare_sizes(body_writer *self, const ingot_dim *dims, size_t count);

static void declare_formula(body_writer *self, size_t index) {
    const ingot_dim_entry *entry = &self->graph->dims.entries[index];
    const ingot_formula *formula = entry->formula;
    ingot_dim factors[INGOT_MAX_FACTORS];
    declare_sizes(self, formula->operands, INGOT_COUNT(formula->operands));
    for (size_t i = 0; i < formula->term_count; i++) {
        declare_sizes(self, factors, list_factors(&formula->terms[i], factors));
    }
    if (formula->kind == INGOT_FORMULA_SYMBOL) {
        ingot_put_word(self->out, INGOT_RECORD_SYMBOL);
        ingot_put_text(self->out, entry->name);
        ingot_put_word(self->out, (uint64_t)formula->max);
    } else if (formula->kind == INGOT_FORMULA_SUM) {
        ingot_put_word(self->out, INGOT_RECORD_SUM);
        ingot_put_word(self->out, formula->term_count);
        for (size_t i = 0; i < formula->term_count; i++) {
            ingot_put_word(self->out, (uint64_t)formula->terms[i].coefficient);
            put_sizes(self, factors, list_factors(&formula->terms[i], factors));
        }
    } else if (formula->kind == INGOT_FORMULA_DEMAND) {
        ingot_put_word(self->out, INGOT_RECORD_DEMAND);
        ingot_put_text(self->out, entry->name);
        put_size(self, formula->operands[0]);
        put_size(self, formula->operands[1]);
        return;
    } else {
        ingot_put_word(self->out, INGOT_RECORD_FUNCTION);
        ingot_put_word(self->out, formula->kind);
        for (size_t i = 0; i < INGOT_COUNT(formula->operands); i++) {
            put_size(self, formula->operands[i]);
        }
    }
    self->formulas[index] = ++self->formula_count;
}

/* Writes the records of those that have none yet. */
static void declare_sizes(body_writer *self, const ingot_dim *dims, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!ingot_dim_is_number(dims[i]) && self->formulas[ingot_dim_index(dims[i])] == 0) {
            declare_formula(self, ingot_dim_index(dims[i]));
        }
    }
}

static void declare_formulas_of(body_writer *self, ingot_formula_kind kind) {
    for (size_t i = 0; i < self->graph->dims.count; i++) {
        if (self->graph->dims.entries[i].formula->kind == kind) {
            declare_formula(self, i);
        }
    }
}

static void declare_tensor(body_writer *self, ingot_record record, const ingot_tensor *tensor) {
    declare_sizes(self, tensor->shape.dims, tensor->shape.rank);
    ingot_put_word(self->out, record);
    ingot_put_text(self->out, tensor->name);
    ingot_put_word(self->out, tensor->type);
    put_sizes(self, tensor->shape.dims, tensor->shape.rank);
    self->tensors[tensor->id] = ++self->tensor_count;
    if (record == INGOT_RECORD_CONSTANT) {
        ingot_granularity granularity = tensor->encoding.granularity;
        size_t scales = granularity == INGOT_PER_AXIS ? (size_t)tensor->shape.dims[0]
                                                      : granularity == INGOT_PER_TENSOR;
        put_data(self->file, tensor);
        ingot_put_real(self->out, tensor->global_scale);
        ingot_put_word(self->out, granularity);
        ingot_put_string(self->out, tensor->encoding.scales, scales * sizeof(float));
    }
}

static ingot_integers sizes_in(const ingot_attribute *attribute) {
    if (attribute->kind == INGOT_ATTRIBUTE_SHAPE) {
        return (ingot_integers){attribute->value.shape->dims, attribute->value.shape->rank};
    }
    return attribute->kind == INGOT_ATTRIBUTE_SIZES ? attribute->value.integers
                                                    : (ingot_integers){0};
}

static void put_attribute(const body_writer *self, const ingot_attribute *attribute) {
    ingot_stream_writer *out = self->out;
    ingot_put_text(out, attribute->name);
    ingot_put_word(out, attribute->kind);
    switch (attribute->kind) {
    case INGOT_ATTRIBUTE_INTEGER:
        ingot_put_word(out, (uint64_t)attribute->value.integer);
        break;
    case INGOT_ATTRIBUTE_REAL:
        ingot_put_real(out, attribute->value.real);
        break;
    case INGOT_ATTRIBUTE_SHAPE:
    case INGOT_ATTRIBUTE_SIZES:
        put_sizes(self, sizes_in(attribute).items, sizes_in(attribute).count);
        break;
    case INGOT_ATTRIBUTE_INTEGERS:
        ingot_put_string(out, attribute->value.integers.items,
                         attribute->value.integers.count * sizeof(int64_t));
        break;
    case INGOT_ATTRIBUTE_REALS:
        ingot_put_string(out, attribute->value.reals.items,
                         attribute->value.reals.count * sizeof(float));
        break;
    case INGOT_ATTRIBUTE_TEXT:
        ingot_put_text(out, attribute->value.text);
        break;
    case INGOT_ATTRIBUTE_GRAPH:
        ingot_put_text(out, attribute->value.graph->name);
        ingot_write_body(self->file, attribute->value.graph);
        break;
    }
}

static void put_node(body_writer *self, const ingot_node *node) {
    ingot_stream_writer *out = self->out;
    for (size_t i = 0; i < node->input_count; i++) {
        if (self->tensors[node->inputs[i]->id] == 0) {
            declare_tensor(self, INGOT_RECORD_CONSTANT, node->inputs[i]);
        }
    }
    for (size_t i = 0; i < node->attribute_count; i++) {
        declare_sizes(self, sizes_in(&node->attributes[i]).items,
                      sizes_in(&node->attributes[i]).count);
    }
    ingot_put_word(out, INGOT_RECORD_NODE);
    ingot_put_text(out, node->op->name);
    ingot_put_text(out, node->info.name);
    ingot_put_word(out, node->input_count);
    for (size_t i = 0; i < node->input_count; i++) {
        ingot_put_word(out, self->tensors[node->inputs[i]->id] - 1);
    }
    ingot_put_word(out, node->attribute_count);
    for (size_t i = 0; i < node->attribute_count; i++) {
        put_attribute(self, &node->attributes[i]);
    }
    ingot_put_word(out, node->output_count);
    for (size_t i = 0; i < node->output_count; i++) {
        ingot_put_text(out, node->outputs[i]->name);
        ingot_put_word(out, node->outputs[i]->is_intermediate);
        self->tensors[node->outputs[i]->id] = ++self->tensor_count;
    }
    ingot_put_word(out, node->measured_count);
    for (size_t i = 0; i < node->measured_count; i++) {
        self->formulas[node->first_measured + i] = ++self->formula_count;
    }
}

static void put_records(body_writer *self) {
    const ingot_graph *graph = self->graph;
    declare_formulas_of(self, INGOT_FORMULA_SYMBOL);
    for (size_t id = 0; id < graph->tensor_count; id++) {
        const ingot_tensor *tensor = graph->tensors[id];
        if (tensor->kind == INGOT_TENSOR_INPUT || tensor->kind == INGOT_TENSOR_STATE) {
            declare_tensor(self, tensor->state ? INGOT_RECORD_STATE : INGOT_RECORD_INPUT, tensor);
        }
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        put_node(self, graph->nodes.items[i]);
    }
    declare_formulas_of(self, INGOT_FORMULA_DEMAND);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        ingot_put_word(self->out, INGOT_RECORD_OUTPUT);
        ingot_put_text(self->out, graph->outputs.items[i]->name);
        ingot_put_word(self->out, self->tensors[graph->outputs.items[i]->id] - 1);
    }
    ingot_put_word(self->out, INGOT_RECORD_END);
}

void ingot_write_body(ingot_binary_writer *writer, const ingot_graph *graph) {
    body_writer self = {
        .file = writer,
        .out = &writer->out,
        .graph = graph,
        .formulas = ingot_alloc(graph->dims.count, sizeof *self.formulas),
        .tensors = ingot_alloc(graph->tensor_count, sizeof *self.tensors),
    };
    if (self.formulas && self.tensors) {
        put_records(&self);
    } else {
        writer->out.status = ingot_fail_memory();
    }
    ingot_free(self.formulas);
    ingot_free(self.tensors);

    ingot_prepared_weights weights = ingot_weights_of(graph);
    ingot_put_word(&writer->out, weights.fingerprint);
    ingot_put_word(&writer->out, weights.count);
    for (size_t i = 0; i < weights.count; i++) {
        put_blob(writer, weights.blobs[i]);
    }
    if (writer->out.status == INGOT_OK &&
        (writer->out.status = INGOT_GROW(writer->programs, writer->program_capacity,
                                         writer->program_count + 1)) == INGOT_OK) {
        writer->programs[writer->program_count++] = ingot_runnable_of(graph)->program;
    }
}
