/* Which operators there are, and what a model needs beyond them. */
#include "formats/onnx/import.h"
#include "formats/onnx/importer.h"
#include "graph/packages.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_KEY = 512,
    MOST_NAMED = 48 /* in one message */
};

static const onnx_operator *operator_at(size_t index) {
#define FAMILY(name) onnx_##name##_operators,
    static const onnx_operator *const families[] = {ONNX_FAMILIES(FAMILY)};
    for (size_t family = 0; family < INGOT_COUNT(families); family++) {
        for (const onnx_operator *row = families[family]; row->name; row++) {
            if (index-- == 0) {
                return row;
            }
        }
    }
    return NULL;
}

const char *onnx_operator_name(size_t index) {
    return operator_at(index) ? operator_at(index)->name : NULL;
}

typedef struct key {
    char text[LONGEST_KEY];
} key;

static key key_of(const onnx_node *node) {
    key made;
    snprintf(made.text, sizeof made.text, "%s%s%s%s%s", node->domain, node->domain[0] ? "." : "",
             node->op, node->overload[0] ? ":" : "", node->overload);
    return made;
}

ingot_status onnx_index_operators(onnx_importer *importer) {
    for (const char *name; (name = onnx_operator_name(importer->operator_count));) {
        INGOT_TRY(ingot_string_map_put(&importer->operators, ingot_string_of(name),
                                       (uint32_t)importer->operator_count++));
    }
    for (size_t i = 0; i < importer->model.function_count; i++) {
        const char *name = ingot_arena_format(&importer->arena, "%s",
                                              key_of(&importer->model.functions[i].head).text);
        INGOT_TRY(name ? ingot_string_map_put(&importer->operators, ingot_string_of(name),
                                              (uint32_t)(importer->operator_count + i))
                       : ingot_fail_memory());
    }
    return INGOT_OK;
}

/* A package's op comes first, so that it can replace a function of the model's. */
onnx_meaning onnx_look_up(const onnx_importer *importer, const onnx_node *node) {
    key name = key_of(node);
    onnx_meaning meaning = {.packaged =
                                ingot_registry_find(importer->storage.owner->packages, name.text)};
    uint32_t index;
    if (!meaning.packaged &&
        ingot_string_map_get(&importer->operators, ingot_string_of(name.text), &index)) {
        meaning.operator= operator_at(index);
        meaning.function =
            meaning.operator? NULL : & importer->model.functions[index - importer->operator_count];
    }
    return meaning;
}

typedef struct survey {
    const onnx_importer *importer;
    key missing[MOST_NAMED];
    size_t count;
    bool has_more;
    bool needs_package;
    bool *is_called; /* by function */
    size_t *called;  /* their indices, as they were found */
    size_t called_count;
} survey;

static INGOT_PRINTF(2) void note(survey *self, const char *format, ...) {
    key item;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item.text, sizeof item.text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < self->count; i++) {
        if (strcmp(self->missing[i].text, item.text) == 0) {
            return;
        }
    }
    self->has_more |= self->count == MOST_NAMED;
    if (!self->has_more) {
        self->missing[self->count++] = item;
    }
}

static void survey_type(survey *self, int64_t number, bool is_stored) {
    ingot_type type;
    if (number != 0 && !onnx_type_of(number, &type) && !(is_stored && onnx_is_narrow(number))) {
        note(self, "the type %s", onnx_type_name(number));
    }
}

static void survey_graph(survey *self, const onnx_graph *graph, int64_t opset);

static void survey_attributes(survey *self, const onnx_node *node, bool is_operator,
                              int64_t opset) {
    for (size_t i = 0; i < node->attributes.count; i++) {
        const onnx_attribute *attribute = &node->attributes.items[i];
        if (attribute->graph) {
            survey_graph(self, attribute->graph, opset);
        } else if (attribute->tensor) {
            survey_type(self, attribute->tensor->type, true);
        } else if (is_operator && (strcmp(attribute->name, "to") == 0 ||
                                   strcmp(attribute->name, "output_dtype") == 0)) {
            survey_type(self, attribute->integer, false);
        }
    }
}

/* Tools keep notes of their own under two underscores, and the oldest files give no types. */
static void check_attribute(survey *self, const char *op, const char *rules,
                            const onnx_attribute *given) {
    const char *type = onnx_attribute_type_name(given->type);
    for (onnx_attribute_rule rule; onnx_next_rule(&rules, &rule);) {
        if (ingot_string_is(rule.name, given->name)) {
            if (given->type != 0 && !ingot_string_is(rule.type, type)) {
                note(self, "%s with '%s' as %s (it must be %.*s)", op, given->name, type,
                     INGOT_STRING_ARGS(rule.type));
            }
            return;
        }
    }
    if (strncmp(given->name, "__", 2) != 0) {
        note(self, "the attribute '%s' of %s", given->name, op);
    }
}

static void check_attributes(survey *self, const char *op, onnx_attributes given) {
    const char *rules = onnx_attribute_rules(op);
    for (size_t i = 0; i < given.count; i++) {
        check_attribute(self, op, rules, &given.items[i]);
    }
    for (onnx_attribute_rule rule; onnx_next_rule(&rules, &rule);) {
        key name;
        snprintf(name.text, sizeof name.text, "%.*s", INGOT_STRING_ARGS(rule.name));
        if (rule.is_required && !onnx_find_attribute(given, name.text)) {
            note(self, "%s without '%s'", op, name.text);
        }
    }
}

static void note_call(survey *self, const onnx_function *function) {
    size_t index = (size_t)(function - self->importer->model.functions);
    if (!self->is_called[index]) {
        self->is_called[index] = true;
        self->called[self->called_count++] = index;
    }
}

static void survey_node(survey *self, const onnx_node *node, int64_t opset) {
    onnx_meaning meaning = onnx_look_up(self->importer, node);
    if (meaning.function) {
        note_call(self, meaning.function);
    }
    if (!meaning.operator&& !meaning.function && !meaning.packaged) {
        note(self, "the op %s", key_of(node).text);
        self->needs_package |=
            node->domain[0] && strncmp(node->domain, "ai.onnx", strlen("ai.onnx")) != 0;
    }
    if (!node->domain[0] && (opset < ONNX_OLDEST_OPSET || opset > ONNX_NEWEST_OPSET)) {
        note(self, "opset %lld (it reads %d to %d)", (long long)opset, ONNX_OLDEST_OPSET,
             ONNX_NEWEST_OPSET);
    } else if (meaning.operator) {
        check_attributes(self, meaning.operator->name, node->attributes);
    }
    survey_attributes(self, node, meaning.operator!= NULL, opset);
}

static void survey_graph(survey *self, const onnx_graph *graph, int64_t opset) {
    for (size_t i = 0; i < graph->node_count; i++) {
        survey_node(self, &graph->nodes[i], opset);
    }
    for (size_t i = 0; i < graph->initializer_count; i++) {
        survey_type(self, graph->initializers[i].type, true);
    }
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++) {
        const onnx_port *port =
            i < graph->input_count ? &graph->inputs[i] : &graph->outputs[i - graph->input_count];
        survey_type(self, port->type, false);
        if (port->other_kind) {
            note(self, "%s as a value", port->other_kind);
        }
    }
    if (graph->has_sparse_initializers) {
        note(self, "sparse initializers");
    }
}

/* A function that nothing calls, as one that a package replaces, may hold anything. */
ingot_status onnx_survey(onnx_importer *importer) {
    const onnx_model *model = &importer->model;
    survey self = {
        .importer = importer,
        .is_called = ingot_arena_alloc(&importer->arena, model->function_count, sizeof(bool)),
        .called = ingot_arena_alloc(&importer->arena, model->function_count, sizeof(size_t)),
    };
    if (!self.is_called || !self.called) {
        return ingot_fail_memory();
    }
    survey_graph(&self, model->graph, model->opset);
    for (size_t i = 0; i < self.called_count; i++) {
        const onnx_function *function = &model->functions[self.called[i]];
        int64_t opset = function->opset ? function->opset : model->opset;
        survey_attributes(&self, &function->head, false, opset);
        survey_graph(&self, &function->body, opset);
    }
    ingot_buffer list = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; i < self.count && status == INGOT_OK; i++) {
        status = ingot_buffer_format(&list, "%s%s", i == 0 ? "" : ", ", self.missing[i].text);
    }
    if (status == INGOT_OK && self.count > 0) {
        status = ingot_fail(
            INGOT_UNSUPPORTED, "Ingot lacks %s%s%s", list.data, self.has_more ? ", and more" : "",
            self.needs_package ? "; an op package can add ops of a custom domain" : "");
    }
    ingot_buffer_free(&list);
    return status;
}
