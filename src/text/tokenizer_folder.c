/* Reads a Hugging Face folder: tokenizer.json or else tokenizer.model, then the optional files that
 * name its special tokens and hold its chat template. */
#include "text/tokenizer_parts.h"

#include "text/sentencepiece_file.h"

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
        ingot_token_make_control(&vocabulary->tokens[id]);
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
static const ingot_json *find_template(const ingot_json *templates, size_t use) {
    if (!templates || templates->kind != INGOT_JSON_ARRAY) {
        return use == INGOT_TEMPLATE_DEFAULT ? templates : NULL;
    }
    for (size_t i = 0; i < templates->count; i++) {
        const char *name = ingot_json_text(ingot_json_get(&templates->items[i], "name"));
        if (name && strcmp(name, ingot_template_uses[use].entry) == 0) {
            return ingot_json_get(&templates->items[i], "template");
        }
    }
    return NULL;
}

static ingot_status load_templates(ingot_tokenizer *tokenizer, const ingot_json *root) {
    for (size_t use = 0; use < INGOT_TEMPLATE_COUNT; use++) {
        const ingot_json *found = find_template(ingot_json_get(root, "chat_template"), use);
        ingot_buffer *source = &tokenizer->templates[use].source;
        if (!found || source->size > 0) {
            continue;
        }
        if (found->kind != INGOT_JSON_STRING) {
            return ingot_fail(INGOT_BAD_FILE, "expected a string at \"chat_template\"");
        }
        INGOT_TRY(ingot_buffer_append(source, found->string.data, found->string.size));
    }
    return INGOT_OK;
}

static ingot_status load_tokenizer_config(ingot_tokenizer *tokenizer, const ingot_json *root) {
    INGOT_TRY_WITHIN(load_added_tokens_decoder(tokenizer, root), "added_tokens_decoder");
    INGOT_TRY(load_special_tokens(tokenizer, root));
    return load_templates(tokenizer, root);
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

/* added_tokens.json, which gives an id for each spelling. */
static ingot_status load_added_ids(ingot_tokenizer *tokenizer, const ingot_json *root) {
    if (root->kind != INGOT_JSON_OBJECT) {
        return ingot_fail(INGOT_BAD_FILE, "expected an object of tokens");
    }
    ingot_vocabulary *vocabulary = &tokenizer->vocabulary;
    for (const ingot_json *id = root->items; id < root->items + root->count; id++) {
        if (id->kind != INGOT_JSON_INTEGER) {
            return ingot_fail(INGOT_BAD_FILE, "expected an integer as the id of '%.*s'",
                              INGOT_STRING_ARGS(id->key));
        }
        if (ingot_vocabulary_find(vocabulary, id->key) == INGOT_NO_TOKEN) {
            INGOT_TRY(ingot_vocabulary_define(vocabulary, id->integer, id->key, INGOT_TOKEN_ADDED));
        }
    }
    return INGOT_OK;
}

typedef struct folder {
    const char *path;
    ingot_arena arena;
} folder;

/* `path` becomes NULL if the folder has no such file. */
static ingot_status find_file(folder *from, const char *name, const char **path) {
    *path = ingot_arena_format(&from->arena, "%s/%s", from->path, name);
    if (!*path) {
        return ingot_fail_memory();
    }
    if (!ingot_path_exists(*path)) {
        *path = NULL;
    }
    return INGOT_OK;
}

typedef ingot_status file_loader(ingot_tokenizer *tokenizer, const ingot_json *root);

static ingot_status load_json_file(ingot_tokenizer *tokenizer, folder *from, const char *name,
                                   file_loader *load) {
    const ingot_json *root;
    INGOT_TRY(ingot_json_read_optional(&from->arena, from->path, name, &root));
    if (root) {
        INGOT_TRY_WITHIN(load(tokenizer, root), "%s/%s", from->path, name);
    }
    return INGOT_OK;
}

/* Where two files name a role's token or hold a template, the earlier wins. */
static ingot_status load_configs(ingot_tokenizer *tokenizer, folder *from) {
    INGOT_TRY(load_json_file(tokenizer, from, "tokenizer_config.json", load_tokenizer_config));
    INGOT_TRY(load_json_file(tokenizer, from, "special_tokens_map.json", load_special_tokens));
    INGOT_TRY(load_json_file(tokenizer, from, "chat_template.json", load_templates));
    INGOT_TRY(load_json_file(tokenizer, from, "generation_config.json", load_end_ids));
    return load_json_file(tokenizer, from, "config.json", load_end_ids);
}

static ingot_status load_sentencepiece(ingot_tokenizer *tokenizer, folder *from, const char *path) {
    const ingot_json *config;
    int32_t own_roles[INGOT_ROLE_COUNT];
    INGOT_TRY(ingot_json_read_optional(&from->arena, from->path, "tokenizer_config.json", &config));
    INGOT_TRY(ingot_sentencepiece_load_file(tokenizer, path, config, own_roles));
    INGOT_TRY(load_json_file(tokenizer, from, "added_tokens.json", load_added_ids));
    INGOT_TRY(load_configs(tokenizer, from));

    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        if (tokenizer->role_ids[role] == INGOT_NO_TOKEN) {
            tokenizer->role_ids[role] = own_roles[role];
        }
    }
    if (ingot_json_flag(ingot_json_get(config, "add_bos_token"), true)) {
        tokenizer->opening_id = tokenizer->role_ids[INGOT_ROLE_BOS];
    }
    if (ingot_json_flag(ingot_json_get(config, "add_eos_token"), false)) {
        tokenizer->closing_id = tokenizer->role_ids[INGOT_ROLE_EOS];
    }
    /* Added tokens are cut out before SentencePiece sees the text. */
    for (size_t id = 0; id < tokenizer->vocabulary.count; id++) {
        tokenizer->vocabulary.tokens[id].matching.after_normalizing = false;
    }
    return INGOT_OK;
}

static ingot_status load_vocabulary_and_configs(ingot_tokenizer *tokenizer, folder *from) {
    const char *path;
    INGOT_TRY(find_file(from, "tokenizer.json", &path));
    if (path) {
        INGOT_TRY(load_json_file(tokenizer, from, "tokenizer.json", ingot_tokenizer_load_json));
        return load_configs(tokenizer, from);
    }
    INGOT_TRY(find_file(from, "tokenizer.model", &path));
    if (path) {
        return load_sentencepiece(tokenizer, from, path);
    }
    return ingot_fail(INGOT_UNSUPPORTED, "%s: the folder has no tokenizer.json or tokenizer.model",
                      from->path);
}

/* Such a file replaces a template from the JSON files. */
static ingot_status load_template_file(ingot_buffer *source, folder *from, const char *name) {
    const char *path;
    INGOT_TRY(find_file(from, name, &path));
    if (!path) {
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

ingot_status ingot_tokenizer_load_folder(ingot_tokenizer *tokenizer, const char *path) {
    folder from = {.path = path};
    ingot_status status = load_vocabulary_and_configs(tokenizer, &from);
    for (size_t use = 0; status == INGOT_OK && use < INGOT_TEMPLATE_COUNT; use++) {
        status = load_template_file(&tokenizer->templates[use].source, &from,
                                    ingot_template_uses[use].file);
    }
    ingot_arena_free(&from.arena);
    return status;
}
