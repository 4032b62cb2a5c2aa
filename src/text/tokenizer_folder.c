/* Reads a Hugging Face folder: tokenizer.json, then the optional files that name its special
 * tokens and hold its chat template. */
#include "text/tokenizer_parts.h"

#include <stdlib.h>
#include <string.h>

static ingot_status load_added_tokens_decoder(ingot_tokenizer *tokenizer, const ingot_json *root) {
    const ingot_json *entries = ingot_json_get(root, "added_tokens_decoder");
    if (!entries || entries->kind != INGOT_JSON_OBJECT) {
        return INGOT_OK;
    }
    for (const ingot_json *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        char *end;
        int64_t id = strtoll(entry->key.data, &end, 10);
        if (end == entry->key.data || *end != '\0') {
            return ingot_fail(INGOT_BAD_FILE, "expected an id, found '%s'", entry->key.data);
        }
        INGOT_TRY(ingot_tokenizer_load_added_token(tokenizer, id, entry));
    }
    return INGOT_OK;
}

/* Makes the token that `name` gives, as a string or as {"content": ...}, a control token. */
static int32_t mark_special(ingot_vocabulary *vocabulary, const ingot_json *name) {
    if (ingot_json_is(name, INGOT_JSON_OBJECT)) {
        name = ingot_json_get(name, "content");
    }
    if (!name || name->kind != INGOT_JSON_STRING) {
        return INGOT_NO_TOKEN;
    }
    int32_t id = ingot_vocabulary_find(vocabulary, name->string);
    if (id != INGOT_NO_TOKEN) {
        vocabulary->tokens[id].kind = INGOT_TOKEN_CONTROL;
    }
    return id;
}

static ingot_status load_special_tokens(ingot_tokenizer *tokenizer, const ingot_json *root) {
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        if (tokenizer->role_ids[role] == INGOT_NO_TOKEN) {
            const ingot_json *name = ingot_json_get(root, ingot_token_roles[role].variable);
            tokenizer->role_ids[role] = mark_special(&tokenizer->vocabulary, name);
        }
    }
    static const char *const lists[] = {"additional_special_tokens", "extra_special_tokens"};
    for (size_t list = 0; list < INGOT_COUNT(lists); list++) {
        const ingot_json *names = ingot_json_get(root, lists[list]);
        for (size_t i = 0; names && names->kind == INGOT_JSON_ARRAY && i < names->count; i++) {
            mark_special(&tokenizer->vocabulary, &names->items[i]);
        }
    }
    return INGOT_OK;
}

/* "chat_template" is a string, or a list of {"name": ..., "template": ...}. */
static const ingot_json *default_template(const ingot_json *templates) {
    if (!templates || templates->kind != INGOT_JSON_ARRAY) {
        return templates;
    }
    for (size_t i = 0; i < templates->count; i++) {
        const char *name = ingot_json_text(ingot_json_get(&templates->items[i], "name"));
        if (name && strcmp(name, "default") == 0) {
            return ingot_json_get(&templates->items[i], "template");
        }
    }
    return NULL;
}

static ingot_status load_tokenizer_config(ingot_tokenizer *tokenizer, const ingot_json *root) {
    INGOT_TRY_WITHIN(load_added_tokens_decoder(tokenizer, root), "added_tokens_decoder");
    INGOT_TRY(load_special_tokens(tokenizer, root));
    const ingot_json *source = default_template(ingot_json_get(root, "chat_template"));
    if (!source) {
        return INGOT_OK;
    }
    if (source->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected a string at \"chat_template\"");
    }
    return ingot_buffer_append(&tokenizer->chat.source, source->string.data, source->string.size);
}

/* "eos_token_id" is an id or a list of them. Configs copied from another model may name ids that
 * this tokenizer lacks; those end nothing. */
static ingot_status load_end_ids(ingot_tokenizer *tokenizer, const ingot_json *root) {
    const ingot_json *ids = ingot_json_get(root, "eos_token_id");
    if (!ids) {
        return INGOT_OK;
    }
    bool is_list = ids->kind == INGOT_JSON_ARRAY;
    for (size_t i = 0; i < (is_list ? ids->count : 1); i++) {
        const ingot_json *id = is_list ? &ids->items[i] : ids;
        if (id->kind != INGOT_JSON_INTEGER) {
            return ingot_fail(INGOT_BAD_FILE, "expected integers at \"eos_token_id\"");
        }
        if ((uint64_t)id->integer < tokenizer->vocabulary.count) {
            tokenizer->vocabulary.tokens[id->integer].ends_generation = true;
            if (tokenizer->role_ids[INGOT_ROLE_EOS] == INGOT_NO_TOKEN) {
                tokenizer->role_ids[INGOT_ROLE_EOS] = (int32_t)id->integer;
            }
        }
    }
    return INGOT_OK;
}

/* Where two files name a role's token, the earlier wins. */
static const struct json_file {
    const char *name;
    ingot_status (*load)(ingot_tokenizer *tokenizer, const ingot_json *root);
    bool required;
} json_files[] = {
    {"tokenizer.json", ingot_tokenizer_load_json, true},
    {"tokenizer_config.json", load_tokenizer_config, false},
    {"special_tokens_map.json", load_special_tokens, false},
    {"generation_config.json", load_end_ids, false},
    {"config.json", load_end_ids, false},
};

static ingot_status load_json_file(ingot_tokenizer *tokenizer, ingot_arena *arena,
                                   const char *folder, const struct json_file *file) {
    const char *path = ingot_arena_format(arena, "%s/%s", folder, file->name);
    if (!path) {
        return ingot_fail_memory();
    }
    if (!ingot_path_exists(path)) {
        return file->required
                   ? ingot_fail(INGOT_UNSUPPORTED, "%s: the folder has no %s", folder, file->name)
                   : INGOT_OK;
    }
    const ingot_json *root;
    INGOT_TRY(ingot_json_read_file(arena, path, &root));
    INGOT_TRY_WITHIN(file->load(tokenizer, root), "%s", path);
    return INGOT_OK;
}

/* This file replaces the template in tokenizer_config.json. */
static ingot_status load_template_file(ingot_buffer *source, ingot_arena *arena,
                                       const char *folder) {
    const char *path = ingot_arena_format(arena, "%s/chat_template.jinja", folder);
    if (!path) {
        return ingot_fail_memory();
    }
    if (!ingot_path_exists(path)) {
        return INGOT_OK;
    }
    ingot_buffer contents = {0};
    ingot_status status = ingot_file_read(path, INGOT_JINJA_MAX_SOURCE_BYTES, &contents);
    if (status == INGOT_OK) {
        ingot_string text = ingot_string_skip_bom(ingot_buffer_view(&contents));
        source->size = 0;
        status = ingot_buffer_append(source, text.data, text.size);
    }
    ingot_buffer_free(&contents);
    return status;
}

ingot_status ingot_tokenizer_load_folder(ingot_tokenizer *tokenizer, const char *folder) {
    ingot_arena arena = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < INGOT_COUNT(json_files); i++) {
        status = load_json_file(tokenizer, &arena, folder, &json_files[i]);
    }
    if (status == INGOT_OK) {
        status = load_template_file(&tokenizer->chat.source, &arena, folder);
    }
    ingot_arena_free(&arena);
    return status;
}
