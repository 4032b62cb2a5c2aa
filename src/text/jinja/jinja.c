#include "text/jinja/jinja.h"

#include "text/jinja/evaluator.h"
#include "text/jinja/lexer.h"
#include "text/jinja/variables.h"

struct ingot_jinja_template {
    jinja_heap heap; /* holds the other two */
    ingot_string source;
    jinja_node *statements;
};

ingot_status ingot_jinja_compile(ingot_string source, ingot_jinja_template **compiled) {
    *compiled = NULL;
    if (source.size > INGOT_JINJA_MAX_SOURCE_BYTES) {
        return ingot_fail(INGOT_LIMIT, "a template of %zu bytes exceeds the limit of %d",
                          source.size, INGOT_JINJA_MAX_SOURCE_BYTES);
    }
    ingot_jinja_template *result = ingot_alloc(1, sizeof *result);
    if (!result) {
        return ingot_fail_memory();
    }
    ingot_status status = jinja_clean_source(&result->heap, source, &result->source);
    if (status == INGOT_OK) {
        status = jinja_parse(&result->heap, result->source, &result->statements);
    }
    if (status != INGOT_OK) {
        ingot_jinja_free(result);
        return status;
    }
    *compiled = result;
    return INGOT_OK;
}

void ingot_jinja_free(ingot_jinja_template *compiled) {
    if (compiled) {
        ingot_arena_free(&compiled->heap.arena);
        ingot_free(compiled);
    }
}

static ingot_status export_text(jinja_text text, ingot_jinja_output *output) {
    size_t capacity = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t start = at;
        while (at < text.size && jinja_text_is_from_data(text, at)) {
            at++;
        }
        if (at > start) {
            INGOT_TRY(INGOT_GROW(output->data_ranges, capacity, output->data_range_count + 1));
            output->data_ranges[output->data_range_count++] = (ingot_jinja_range){start, at};
        }
    }
    return ingot_buffer_append(&output->text, text.data, text.size);
}

static ingot_status render(jinja_evaluator *evaluator, const ingot_jinja_template *compiled,
                           const ingot_jinja_variables *variables, ingot_jinja_output *output) {
    evaluator->scope_count = 1;
    INGOT_TRY(jinja_import_variables(&evaluator->heap, variables, &evaluator->scopes[0].variables));
    ingot_status status = jinja_execute(evaluator, compiled->statements);
    if (status == INGOT_OK) {
        return export_text(evaluator->output, output);
    }
    if (status != INGOT_BAD_ARGUMENT && evaluator->failed_node) {
        jinja_error_locate(compiled->source, evaluator->failed_node->offset);
    }
    return status;
}

ingot_status ingot_jinja_render(const ingot_jinja_template *compiled,
                                const ingot_jinja_variables *variables,
                                ingot_jinja_output *output) {
    *output = (ingot_jinja_output){0};
    jinja_evaluator *evaluator = ingot_alloc(1, sizeof *evaluator);
    if (!evaluator) {
        return ingot_fail_memory();
    }
    ingot_status status = render(evaluator, compiled, variables, output);
    ingot_arena_free(&evaluator->heap.arena);
    ingot_free(evaluator);
    if (status != INGOT_OK) {
        ingot_jinja_output_free(output);
    }
    return status;
}

void ingot_jinja_output_free(ingot_jinja_output *output) {
    if (output) {
        ingot_buffer_free(&output->text);
        ingot_free(output->data_ranges);
        *output = (ingot_jinja_output){0};
    }
}
