/* Chat templates: the subset of Jinja in docs/templates.md, rendered as transformers renders it.
 *
 * A rendering tells which of its bytes came from the caller's data, so that a control token typed
 * into a message can stay text while the template's own become tokens. */
#ifndef INGOT_TEXT_JINJA_JINJA_H
#define INGOT_TEXT_JINJA_JINJA_H

#include "base/json.h"

/* Going past any of these fails with INGOT_LIMIT. */
enum {
    INGOT_JINJA_MAX_SOURCE_BYTES = 1 << 20,
    INGOT_JINJA_MAX_NESTING = 100,   /* of blocks and expressions in the source, and of values */
    INGOT_JINJA_MAX_RECURSION = 400, /* blocks and expressions under way, through macro calls */
    INGOT_JINJA_MAX_STEPS = 20000000,
    INGOT_JINJA_MAX_TEXT_BYTES = 16 << 20, /* of the output, and of any string on the way to it */
    INGOT_JINJA_MAX_MEMORY_BYTES = 128 << 20,
};

/* Immutable: any number of threads may render one at once. */
typedef struct ingot_jinja_template ingot_jinja_template;

/* Copies what it needs of `source`. Bad syntax gives INGOT_BAD_FILE, and an unknown tag, filter or
 * test INGOT_UNSUPPORTED; the message starts with the line and column. */
ingot_status ingot_jinja_compile(ingot_string source, ingot_jinja_template **compiled);
void ingot_jinja_free(ingot_jinja_template *compiled);

typedef struct ingot_jinja_variables {
    /* JSON objects, or NULL, whose members are the variables. `trusted` wins a shared name. */
    const ingot_json *trusted; /* bos_token, eos_token, add_generation_prompt */
    const ingot_json *data;    /* messages, tools: every key and string in it is tracked */

    /* Templates spell control tokens with roles: '<|' + message.role + '|>'. With this set, a
     * member of `data` named "role", at any depth, is trusted if it holds only ASCII letters and
     * underscores. That lets a role choose any token of this form, so callers that take roles from
     * strangers should accept only those they know. */
    bool trust_plain_roles;
} ingot_jinja_variables;

typedef struct ingot_jinja_range {
    size_t start;
    size_t end; /* exclusive */
} ingot_jinja_range;

typedef struct ingot_jinja_output {
    ingot_buffer text;
    /* The bytes of `text` that stem from strings in `data`: ascending, never empty or adjacent.
     * Numbers, and the quotes and commas that tojson adds, count as the template's. */
    ingot_jinja_range *data_ranges;
    size_t data_range_count;
} ingot_jinja_output;

/* If the template calls raise_exception, the status is INGOT_BAD_ARGUMENT and the message is its
 * reason alone. A template that trips over its variables gives INGOT_BAD_FILE, with the line and
 * column. `output` is overwritten; after a failure it is empty. */
ingot_status ingot_jinja_render(const ingot_jinja_template *compiled,
                                const ingot_jinja_variables *variables, ingot_jinja_output *output);
void ingot_jinja_output_free(ingot_jinja_output *output);

#endif
