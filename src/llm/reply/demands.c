#include "llm/reply/demands.h"

#include "text/grammar/schema.h"
#include "text/tokenizer_parts.h"

#define PARAMETER_END "</parameter>"

enum {
    BLANKS_AFTER_REASONING = 2
};

typedef struct builder {
    const ingot_reply_options *reply;
    const ingot_reply_demands *demands;
    ingot_grammar *grammar;
    ingot_schema_compiler schemas;
} builder;

/* A marker that is a control token must be written as that token. */
static ingot_state spell(builder *b, ingot_string text, ingot_state next) {
    const ingot_tokenizer *tokenizer = b->reply->tokenizer;
    ingot_token_match match = {0};
    while (ingot_added_tokens_find(&tokenizer->found_in_raw_text, text, match.end, &match)) {
        if (ingot_tokenizer_is_control(tokenizer, match.id)) {
            const ingot_symbol symbol = INGOT_FIRST_CONTROL + (ingot_symbol)match.id;
            next = spell(b, (ingot_string){text.data + match.end, text.size - match.end}, next);
            next = ingot_grammar_range(b->grammar, symbol, symbol, next);
            text.size = match.start;
            break;
        }
    }
    return ingot_grammar_bytes(b->grammar, text, next);
}

static ingot_state markup(builder *b, const char *text, ingot_state next) {
    return text ? spell(b, ingot_string_of(text), next) : next;
}

static ingot_state anything_until(builder *b, const char *marker, ingot_state next) {
    const ingot_tokenizer *tokenizer = b->reply->tokenizer;
    const int32_t id = ingot_vocabulary_find(&tokenizer->vocabulary, ingot_string_of(marker));
    if (!ingot_tokenizer_is_control(tokenizer, id)) {
        return ingot_grammar_until(b->grammar, marker, next);
    }
    const ingot_state byte = ingot_grammar_range(b->grammar, 0, UINT8_MAX, INGOT_STATE_END);
    return ingot_grammar_repeat(b->grammar, byte, 0, INGOT_UNBOUNDED, markup(b, marker, next));
}

/* Text has no quotes here, so of a string's keywords only the listed values are enforced. The
 * choices before `choice` are made. */
static ingot_state xml_text(builder *b, const ingot_schema_set *set, size_t choice,
                            ingot_state next) {
    ingot_grammar *g = b->grammar;
    ingot_schema_reader *r = &b->schemas.reader;
    ingot_state state = INGOT_STATE_NONE;
    for (; choice < ingot_schema_choice_count(set); choice++) {
        const ingot_json *branches = ingot_schema_choice(r, set, choice);
        for (size_t i = 0; branches && i < branches->count && ingot_schema_spend(r, 0); i++) {
            const ingot_schema_set chosen = ingot_schema_with(r, set, &branches->items[i]);
            state = ingot_grammar_either(g, state, xml_text(b, &chosen, choice + 1, next));
        }
        if (branches) {
            return state;
        }
    }
    const ingot_json_list values = ingot_schema_values(r, set);
    const ingot_state closing = ingot_grammar_text(g, "\n" PARAMETER_END, next);
    if (!values.items) {
        return set->types & INGOT_SCHEMA_STRING ? ingot_grammar_until(g, PARAMETER_END, next)
                                                : ingot_schema_value(&b->schemas, set, closing);
    }
    for (size_t i = 0; i < values.count && ingot_schema_spend(r, 0); i++) {
        const ingot_json *value = &values.items[i];
        if (ingot_schema_lists(r, set, value)) {
            state = ingot_grammar_either(g, state,
                                         ingot_json_text(value)
                                             ? ingot_grammar_bytes(g, value->string, closing)
                                             : ingot_grammar_json(g, value, closing));
        }
    }
    return state;
}

static ingot_state xml_value(builder *b, const ingot_schema_set *all, ingot_string name,
                             ingot_state next) {
    ingot_schema_reader *r = &b->schemas.reader;
    const ingot_schema_set own = ingot_schema_of_property(r, all, name);
    if (ingot_is_text_argument(ingot_schema_possible_types(r, &own))) {
        return xml_text(b, &own, 0, next);
    }
    return ingot_schema_value(&b->schemas, &own,
                              ingot_grammar_text(b->grammar, "\n" PARAMETER_END, next));
}

static ingot_state xml_arguments(builder *b, const ingot_schema_set *all, ingot_state next) {
    ingot_grammar *g = b->grammar;
    for (size_t choice = 0; choice < ingot_schema_choice_count(all); choice++) {
        if (ingot_schema_choice(&b->schemas.reader, all, choice)) {
            return ingot_grammar_fail(g, INGOT_UNSUPPORTED,
                                      "in this model's syntax, a choice between whole sets of "
                                      "parameters cannot be enforced");
        }
    }
    size_t count;
    const ingot_string *names = ingot_schema_names(&b->schemas, all, &count);
    for (size_t i = count; i-- > 0 && ingot_schema_spend(&b->schemas.reader, count);) {
        ingot_state state = xml_value(b, all, names[i], ingot_grammar_text(g, "\n", next));
        state = ingot_grammar_bytes(g, names[i], ingot_grammar_text(g, ">\n", state));
        state = ingot_grammar_text(g, "<parameter=", state);
        const bool is_required = ingot_schema_requires(&b->schemas.reader, all, names[i]);
        next = ingot_grammar_either(g, state, is_required ? INGOT_STATE_NONE : next);
    }
    return next;
}

/* From the name to the end of the arguments. */
static ingot_state call_of(builder *b, const ingot_json *function, ingot_state next) {
    static const ingot_json none = {
        INGOT_JSON_OBJECT, {"properties", sizeof "properties" - 1}, .count = 0};
    static const ingot_json no_parameters = {INGOT_JSON_OBJECT, .items = &none, .count = 1};
    const ingot_call_syntax *syntax = b->reply->syntax->calls;
    const ingot_json *schema = ingot_json_get(function, "parameters");
    const ingot_schema_set all =
        ingot_schema_begin(&b->schemas, schema ? schema : &no_parameters, INGOT_SCHEMA_OBJECT);
    next = syntax->body == INGOT_BODY_XML ? xml_arguments(b, &all, next)
                                          : ingot_schema_value(&b->schemas, &all, next);
    return ingot_grammar_bytes(b->grammar, ingot_json_get(function, "name")->string,
                               markup(b, syntax->before_arguments, next));
}

static ingot_state calls(builder *b) {
    ingot_grammar *g = b->grammar;
    const ingot_call_syntax *syntax = b->reply->syntax->calls;
    const ingot_json *tools = b->reply->tools;
    const ingot_state closing =
        markup(b, syntax->after_arguments, markup(b, syntax->closing, INGOT_STATE_END));
    ingot_state one = INGOT_STATE_NONE;
    for (size_t i = 0; i < tools->count; i++) {
        const ingot_json *function = ingot_json_get(&tools->items[i], "function");
        if (!b->demands->only_tool || function == b->demands->only_tool) {
            one = ingot_grammar_either(g, one, call_of(b, function, closing));
        }
    }
    one = markup(b, syntax->opening, markup(b, syntax->before_name, one));
    ingot_state rest = INGOT_STATE_END;
    if (b->demands->allows_several_calls && syntax->between) {
        rest = ingot_grammar_repeat(g, markup(b, syntax->between, one), 0, INGOT_UNBOUNDED, rest);
    }
    return ingot_grammar_call(g, one, rest);
}

static ingot_state json(builder *b) {
    const ingot_json *schema = b->demands->schema;
    const ingot_schema_set set =
        ingot_schema_begin(&b->schemas, schema, schema ? INGOT_SCHEMA_ANY : INGOT_SCHEMA_OBJECT);
    const ingot_state value = ingot_schema_value(&b->schemas, &set, INGOT_STATE_END);
    const bool has_channels = b->reply->syntax && b->reply->syntax->has_channels;
    return markup(b, has_channels ? "<|channel|>final<|message|>" : NULL, value);
}

static ingot_state after_reasoning(builder *b, ingot_state answer) {
    ingot_grammar *g = b->grammar;
    const ingot_reply_syntax *syntax = b->reply->syntax;
    if (syntax->has_channels) {
        const ingot_state thought =
            anything_until(b, "<|end|>", markup(b, "<|start|>assistant", answer));
        return markup(b, "<|channel|>analysis<|message|>", thought);
    }
    const ingot_state blank = ingot_grammar_text(g, "\n", INGOT_STATE_END);
    const ingot_state thought = anything_until(
        b, syntax->tags.closing, ingot_grammar_repeat(g, blank, 0, BLANKS_AFTER_REASONING, answer));
    return b->reply->reasoning == INGOT_REASONING_OPENED ? thought
                                                         : markup(b, syntax->tags.opening, thought);
}

static ingot_state whole_reply(builder *b) {
    ingot_grammar *g = b->grammar;
    const ingot_reply_options *reply = b->reply;
    ingot_state state = b->demands->allows_json ? json(b) : INGOT_STATE_NONE;
    state = ingot_grammar_either(g, state, b->demands->allows_calls ? calls(b) : INGOT_STATE_NONE);
    if (reply->syntax && reply->syntax->reasons && reply->reasoning != INGOT_REASONING_CLOSED) {
        const ingot_state at_once =
            reply->reasoning == INGOT_REASONING_OPENED ? INGOT_STATE_NONE : state;
        state = ingot_grammar_either(g, at_once, after_reasoning(b, state));
    }
    const bool has_space = ingot_tokenizer_prefixes_space(reply->tokenizer);
    return ingot_grammar_either(g, state,
                                has_space ? ingot_grammar_text(g, " ", state) : INGOT_STATE_NONE);
}

ingot_status ingot_reply_grammar(const ingot_reply_options *reply,
                                 const ingot_reply_demands *demands, ingot_grammar *grammar) {
    ingot_grammar_init(grammar);
    builder b = {reply, demands, grammar, {.reader = {.grammar = grammar}}};
    const ingot_state start = whole_reply(&b);
    ingot_schema_compiler_free(&b.schemas);
    return ingot_grammar_finish(grammar, start);
}
