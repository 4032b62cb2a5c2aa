#include "llm/reply/calls.h"

#include "base/json_writer.h"
#include "text/grammar/schema_set.h"

#include <string.h>

/* Within this file, a malformed call is this status. */
#define MALFORMED INGOT_BAD_FILE

typedef struct reader {
    ingot_tool_calls *calls;
    const ingot_call_syntax *syntax;
    const ingot_json *tools;
    ingot_arena scratch;
} reader;

void ingot_tool_calls_free(ingot_tool_calls *calls) {
    ingot_free(calls->items);
    ingot_arena_free(&calls->arena);
}

const ingot_json *ingot_find_tool(const ingot_json *tools, ingot_string name) {
    for (size_t i = 0; i < tools->count; i++) {
        const ingot_json *function = ingot_json_get(&tools->items[i], "function");
        const ingot_json *own = ingot_json_get(function, "name");
        if (ingot_json_text(own) && ingot_string_equal(own->string, name)) {
            return function;
        }
    }
    return NULL;
}

static ingot_status add_call(reader *r, ingot_string name, ingot_string arguments) {
    ingot_tool_calls *calls = r->calls;
    if (name.size == 0) {
        return MALFORMED;
    }
    INGOT_TRY(INGOT_GROW(calls->items, calls->capacity, calls->count + 1));
    name.data = ingot_arena_text(&calls->arena, name.data, name.size);
    arguments.data = ingot_arena_text(&calls->arena, arguments.data, arguments.size);
    calls->items[calls->count++] = (ingot_tool_call){name, arguments};
    return name.data && arguments.data ? INGOT_OK : ingot_fail_memory();
}

static ingot_string take(ingot_string *text, size_t size) {
    const ingot_string front = {text->data, size};
    *text = (ingot_string){text->data + size, text->size - size};
    return front;
}

/* It takes the white space before the prefix in any case. */
static bool skip(ingot_string *text, const char *prefix) {
    *text = ingot_string_trim_start(*text);
    return ingot_string_starts_with(*text, prefix) && take(text, strlen(prefix)).data;
}

/* Takes the marker too, and gives {NULL} if there is none. */
static ingot_string take_until(ingot_string *text, const char *marker) {
    const size_t size = ingot_string_find(*text, marker, 0);
    if (size == text->size) {
        return (ingot_string){0};
    }
    return (ingot_string){take(text, size + strlen(marker)).data, size};
}

/* ---- JSON. Arguments keep the model's own text, in which no number is rounded. ---- */

/* One value, or a key, as far as brackets and quotes tell. */
static ingot_string take_value(ingot_string *text) {
    *text = ingot_string_trim_start(*text);
    size_t depth = 0;
    bool is_quoted = false;
    size_t size = 0;
    for (; size < text->size; size++) {
        const char byte = text->data[size];
        if (is_quoted) {
            size += byte == '\\' && size + 1 < text->size;
            is_quoted = byte != '"';
        } else if (depth == 0 && size > 0 && strchr(",:;{}]", byte)) {
            break;
        } else {
            is_quoted = byte == '"';
            depth += byte == '{' || byte == '[';
            if ((byte == '}' || byte == ']') && depth > 0 && --depth == 0) {
                return take(text, size + 1);
            }
        }
    }
    return take(text, size);
}

static ingot_status parse_object(reader *r, ingot_string text, const ingot_json **object) {
    ingot_status status = ingot_json_parse(&r->scratch, text, object);
    if (status == INGOT_NO_MEMORY) {
        return status;
    }
    return status == INGOT_OK && (*object)->kind == INGOT_JSON_OBJECT ? INGOT_OK : MALFORMED;
}

static ingot_string text_of_member(ingot_string object, size_t index) {
    ingot_string value = {0};
    for (size_t i = 0; i <= index; i++) {
        skip(&object, i == 0 ? "{" : ",");
        take_value(&object);
        skip(&object, ":");
        value = take_value(&object);
    }
    return value;
}

static ingot_status read_json_call(reader *r, ingot_string text) {
    const ingot_json *call;
    INGOT_TRY(parse_object(r, text, &call));
    const ingot_json *name = ingot_json_get(call, "name");
    const ingot_json *given = ingot_json_get(call, "arguments");
    given = given ? given : ingot_json_get(call, "parameters");
    /* Without a marker, only these tell a call from an answer in JSON. */
    if (!ingot_json_text(name) ||
        (!r->syntax->opening && !(given && ingot_find_tool(r->tools, name->string)))) {
        return MALFORMED;
    }
    ingot_string arguments = ingot_string_of("{}");
    if (given) {
        arguments = ingot_json_text(given) ? given->string
                                           : text_of_member(text, (size_t)(given - call->items));
    }
    INGOT_TRY(parse_object(r, arguments, &given));
    return add_call(r, name->string, arguments);
}

static ingot_status read_json(reader *r, ingot_string *body) {
    const bool is_array = skip(body, "[");
    do {
        INGOT_TRY(read_json_call(r, take_value(body)));
        skip(body, is_array ? "," : ";");
    } while (ingot_string_starts_with(ingot_string_trim_start(*body), "{"));
    return !is_array || skip(body, "]") ? INGOT_OK : MALFORMED;
}

static ingot_string take_name(ingot_string *text) {
    *text = ingot_string_trim_start(*text);
    size_t size = 0;
    while (size < text->size && text->data[size] &&
           strchr(INGOT_TOOL_NAME_LETTERS, text->data[size])) {
        size++;
    }
    return take(text, size);
}

static ingot_status read_named(reader *r, ingot_string *body) {
    const ingot_string name = take_name(body);
    if (r->syntax->other_marker && skip(body, r->syntax->other_marker)) {
        take_name(body);
    }
    if (!skip(body, ingot_string_trim_start(ingot_string_of(r->syntax->before_arguments)).data)) {
        return MALFORMED;
    }
    const ingot_string arguments = take_value(body);
    const ingot_json *object;
    INGOT_TRY(parse_object(r, arguments, &object));
    return add_call(r, name, arguments);
}

/* ---- XML ---- */

bool ingot_is_text_argument(size_t types) {
    return (types & ~(size_t)INGOT_SCHEMA_NULL) == INGOT_SCHEMA_STRING;
}

static size_t types_of_argument(const ingot_json *root, ingot_string name) {
    ingot_grammar failures = {0};
    ingot_schema_reader schemas = {&failures, .root = root, .is_lenient = true};
    ingot_schema_set all = {.types = INGOT_SCHEMA_OBJECT};
    ingot_schema_set_add(&schemas, &all, root);
    const ingot_schema_set own = ingot_schema_of_property(&schemas, &all, name);
    return ingot_schema_possible_types(&schemas, &own);
}

/* Templates print some values as Python does. */
static ingot_string as_json(ingot_string value) {
    static const char *const words[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    value = ingot_string_trim_end(ingot_string_trim_start(value));
    for (size_t i = 0; i < INGOT_COUNT(words); i++) {
        value = ingot_string_is(value, words[i][0]) ? ingot_string_of(words[i][1]) : value;
    }
    return value;
}

static ingot_status put_argument(reader *r, ingot_json_writer *json, const ingot_json *schema,
                                 ingot_string key, ingot_string value) {
    take(&value, ingot_string_starts_with(value, "\n"));
    value.size -= ingot_string_ends_with(value, "\n");
    const ingot_string literal = as_json(value);
    const size_t types = types_of_argument(schema, key);
    ingot_status status = MALFORMED;
    if (!ingot_is_text_argument(types) ||
        (types & INGOT_SCHEMA_NULL && ingot_string_is(literal, "null"))) {
        const ingot_json *parsed;
        status = ingot_json_parse(&r->scratch, literal, &parsed);
    }
    ingot_json_put_string(json, NULL, key);
    if (status == INGOT_OK) {
        ingot_json_put_verbatim(json, NULL, ingot_string_skip_bom(literal));
    } else {
        ingot_json_put_string(json, NULL, value);
    }
    return status == INGOT_NO_MEMORY ? status : INGOT_OK;
}

static ingot_status put_arguments(reader *r, ingot_json_writer *json, const ingot_json *schema,
                                  ingot_string *body) {
    ingot_json_open_object(json, NULL);
    while (skip(body, "<parameter=")) {
        const ingot_string key = take_until(body, ">");
        const ingot_string value = take_until(body, "</parameter>");
        INGOT_TRY(key.data && value.data ? put_argument(r, json, schema, key, value) : MALFORMED);
    }
    ingot_json_close_object(json);
    return skip(body, "</function>") ? INGOT_OK : MALFORMED;
}

static ingot_status read_xml(reader *r, ingot_string *body) {
    const ingot_string name = skip(body, "<function=") ? take_until(body, ">") : (ingot_string){0};
    if (name.size == 0) {
        return MALFORMED;
    }
    const ingot_json *schema = ingot_json_get(ingot_find_tool(r->tools, name), "parameters");
    ingot_buffer arguments = {0};
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &arguments));
    ingot_status status = put_arguments(r, &json, schema, body);
    const ingot_status written = ingot_json_finish(&json);
    if (status == INGOT_OK) {
        status = written == INGOT_OK ? add_call(r, name, ingot_buffer_view(&arguments)) : written;
    }
    ingot_buffer_free(&arguments);
    return status;
}

ingot_status ingot_tool_calls_parse(ingot_tool_calls *calls, const ingot_call_syntax *syntax,
                                    const ingot_json *tools, ingot_string *body) {
    static ingot_status (*const readers[])(reader *,
                                           ingot_string *) = {[INGOT_BODY_JSON] = read_json,
                                                              [INGOT_BODY_NAMED] = read_named,
                                                              [INGOT_BODY_XML] = read_xml};
    reader r = {calls, syntax, .tools = tools};
    const size_t count_before = calls->count;
    ingot_status status = readers[syntax->body](&r, body);
    const bool may_go_on = syntax->opening && !syntax->closing;
    if (status == INGOT_OK && !may_go_on && ingot_string_trim_start(*body).size > 0) {
        status = MALFORMED;
    }
    ingot_arena_free(&r.scratch);
    calls->count = status == INGOT_OK ? calls->count : count_before;
    return status == MALFORMED ? INGOT_OK : status;
}
