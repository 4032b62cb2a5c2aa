#include "base/json.h"

#include "base/file.h"
#include "base/yajl_memory.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    MAX_VALUES = 1 << 22 /* twice those of 260,000 tokens with 500,000 merges as pairs */
};

/* Finished values wait on a stack until their container closes and moves them to the arena. */
typedef struct tree_builder {
    ingot_arena *arena;
    ingot_json *stack;
    size_t stack_size;
    size_t stack_capacity;
    size_t open_containers[INGOT_JSON_MAX_DEPTH]; /* their places on the stack */
    size_t depth;
    ingot_string next_key;
    locale_t c_locale; /* the host program's locale may write numbers with a comma */
    ingot_status status;
} tree_builder;

/* yajl's callbacks return zero to stop. */
static int stop(tree_builder *builder, ingot_status status) {
    builder->status = status;
    return 0;
}

static int push(tree_builder *builder, ingot_json value) {
    if (INGOT_GROW(builder->stack, builder->stack_capacity, builder->stack_size + 1) != INGOT_OK) {
        return stop(builder, INGOT_NO_MEMORY);
    }
    value.key = builder->next_key;
    builder->next_key = (ingot_string){0};
    builder->stack[builder->stack_size++] = value;
    return 1;
}

static int keep_text(tree_builder *builder, const void *text, size_t size, ingot_string *kept) {
    *kept = (ingot_string){ingot_arena_text(builder->arena, text, size), size};
    return kept->data ? 1 : stop(builder, ingot_fail_memory());
}

static int on_null(void *builder) {
    return push(builder, (ingot_json){.kind = INGOT_JSON_NULL});
}

static int on_boolean(void *builder, int value) {
    return push(builder, (ingot_json){.kind = INGOT_JSON_BOOL, .boolean = value != 0});
}

static int on_number(void *context, const char *text, size_t size) {
    tree_builder *builder = context;
    char digits[400];
    if (size >= sizeof digits) {
        return stop(builder, ingot_fail(INGOT_LIMIT, "a JSON number has %zu digits", size));
    }
    memcpy(digits, text, size);
    digits[size] = '\0';
    char *end;
    errno = 0;
    int64_t integer = strtoll(digits, &end, 10);
    if (*end == '\0' && errno == 0) {
        return push(builder, (ingot_json){.kind = INGOT_JSON_INTEGER, .integer = integer});
    }
    double real = strtod_l(digits, NULL, builder->c_locale);
    return push(builder, (ingot_json){.kind = INGOT_JSON_REAL, .real = real});
}

static int on_string(void *builder, const unsigned char *text, size_t size) {
    ingot_json value = {.kind = INGOT_JSON_STRING};
    return keep_text(builder, text, size, &value.string) && push(builder, value);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    tree_builder *builder = context;
    return keep_text(builder, text, size, &builder->next_key);
}

static int open_container(tree_builder *builder, ingot_json_kind kind) {
    if (builder->depth == INGOT_JSON_MAX_DEPTH) {
        return stop(builder, ingot_fail(INGOT_LIMIT, "JSON is nested deeper than %d levels",
                                        INGOT_JSON_MAX_DEPTH));
    }
    builder->open_containers[builder->depth++] = builder->stack_size;
    return push(builder, (ingot_json){.kind = kind});
}

static int on_object(void *builder) {
    return open_container(builder, INGOT_JSON_OBJECT);
}

static int on_array(void *builder) {
    return open_container(builder, INGOT_JSON_ARRAY);
}

static int on_close(void *context) {
    tree_builder *builder = context;
    size_t place = builder->open_containers[--builder->depth];
    ingot_json *container = &builder->stack[place];
    container->count = builder->stack_size - place - 1;
    container->items =
        ingot_arena_copy(builder->arena, container + 1, container->count, sizeof *container);
    builder->stack_size = place + 1;
    return container->items ? 1 : stop(builder, ingot_fail_memory());
}

static ingot_status fail_syntax(yajl_handle parser, ingot_string text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i + 1 < offset && i < text.size; i++) {
        line += text.data[i] == '\n';
    }
    char *reason = (char *)yajl_get_error(parser, 0, NULL, 0);
    return ingot_fail(INGOT_BAD_FILE, "invalid JSON at line %zu: %.*s", line,
                      (int)strcspn(reason, "\n"), reason);
}

static ingot_status run_parser(yajl_handle parser, tree_builder *builder, ingot_string text,
                               const ingot_json **root) {
    yajl_status result = yajl_parse(parser, (const unsigned char *)text.data, text.size);
    size_t offset = yajl_get_bytes_consumed(parser);
    if (result == yajl_status_ok) {
        result = yajl_complete_parse(parser);
    }
    INGOT_TRY(builder->status);
    if (result != yajl_status_ok) {
        return fail_syntax(parser, text, offset);
    }
    *root = ingot_arena_copy(builder->arena, builder->stack, 1, sizeof **root);
    return *root ? INGOT_OK : ingot_fail_memory();
}

static ingot_status parse_in(ingot_arena *temporary, tree_builder *builder, ingot_string text,
                             const ingot_json **root) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    ingot_yajl_memory memory = {.arena = temporary};
    if (setjmp(memory.on_failure) != 0) {
        return ingot_fail_memory();
    }
    yajl_alloc_funcs allocator = ingot_yajl_allocator(&memory);
    return run_parser(yajl_alloc(&callbacks, &allocator, builder), builder, text, root);
}

/* Counts before any is built, since a value takes twenty times its shortest spelling. Each but the
 * root follows a comma or an opening bracket, so only an empty container counts one too many. */
static bool has_too_many_values(ingot_string text) {
    if (text.size < MAX_VALUES) {
        return false;
    }
    static const uint8_t leads_to_value[256] = {[','] = 1, ['['] = 1, ['{'] = 1};
    size_t count = 1;
    bool is_outside_strings = true;
    for (size_t i = 0; i < text.size && count <= MAX_VALUES; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte == '\\') {
            i++;
            continue;
        }
        is_outside_strings ^= byte == '"';
        count += leads_to_value[byte] & is_outside_strings;
    }
    return count > MAX_VALUES;
}

ingot_status ingot_json_parse(ingot_arena *arena, ingot_string text, const ingot_json **root) {
    if (text.size > INGOT_JSON_MAX_BYTES) {
        return ingot_fail(INGOT_LIMIT, "%zu bytes of JSON exceed the limit of %d", text.size,
                          INGOT_JSON_MAX_BYTES);
    }
    if (has_too_many_values(text)) {
        return ingot_fail(INGOT_LIMIT, "the JSON has more than %d values", MAX_VALUES);
    }
    tree_builder builder = {.arena = arena, .c_locale = newlocale(LC_ALL_MASK, "C", NULL)};
    if (!builder.c_locale) {
        return ingot_fail_memory();
    }
    ingot_arena temporary = {0};
    ingot_status status = parse_in(&temporary, &builder, ingot_string_skip_bom(text), root);
    ingot_arena_free(&temporary);
    freelocale(builder.c_locale);
    ingot_free(builder.stack);
    return status;
}

ingot_status ingot_json_read_file(ingot_arena *arena, const char *path, const ingot_json **root) {
    ingot_buffer text = {0};
    ingot_status status = ingot_file_read(path, INGOT_JSON_MAX_BYTES, &text);
    if (status == INGOT_OK) {
        status = ingot_json_parse(arena, ingot_buffer_view(&text), root);
        if (status != INGOT_OK) {
            ingot_error_prefix("%s", path);
        }
    }
    ingot_buffer_free(&text);
    return status;
}

ingot_status ingot_json_read_optional(ingot_arena *arena, const char *folder, const char *name,
                                      const ingot_json **root) {
    *root = NULL;
    const char *path = ingot_arena_format(arena, "%s/%s", folder, name);
    if (!path) {
        return ingot_fail_memory();
    }
    return ingot_path_exists(path) ? ingot_json_read_file(arena, path, root) : INGOT_OK;
}

const ingot_json *ingot_json_get(const ingot_json *object, const char *key) {
    if (!ingot_json_is(object, INGOT_JSON_OBJECT)) {
        return NULL;
    }
    for (size_t i = object->count; i-- > 0;) {
        const ingot_json *member = &object->items[i];
        if (ingot_string_is(member->key, key)) {
            return member->kind == INGOT_JSON_NULL ? NULL : member;
        }
    }
    return NULL;
}

bool ingot_json_is(const ingot_json *value, ingot_json_kind kind) {
    return value && value->kind == kind;
}

const char *ingot_json_text(const ingot_json *value) {
    return ingot_json_is(value, INGOT_JSON_STRING) ? value->string.data : NULL;
}

bool ingot_json_number(const ingot_json *value, double *number) {
    if (ingot_json_is(value, INGOT_JSON_INTEGER)) {
        *number = (double)value->integer;
        return true;
    }
    if (ingot_json_is(value, INGOT_JSON_REAL)) {
        *number = value->real;
        return true;
    }
    return false;
}

bool ingot_json_flag(const ingot_json *value, bool otherwise) {
    return ingot_json_is(value, INGOT_JSON_BOOL) ? value->boolean : otherwise;
}
