#include "cli/hub/selection.h"

#include "formats/safetensors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What a folder needs beside its weights. */
static const char *const small_files[] = {
    HUB_CONFIG,
    "generation_config.json",
    "hf_quant_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/tool_use.jinja",
    "1_Pooling/config.json",
};

enum {
    MAX_CHOICES_BYTES = INGOT_MAX_ERROR_BYTES * 3 / 4
};

/* An "mmproj" file is a vision encoder that accompanies a model. */
static bool is_gguf_model(const char *path) {
    return ingot_string_ends_with(ingot_string_of(path), ".gguf") && !strcasestr(path, "mmproj");
}

/* As a whole word: Q4_K is not in x-Q4_K_M.gguf, nor F16 in x-BF16.gguf. */
static bool has_tag(const char *path, const char *tag) {
    for (const char *at = strcasestr(path, tag); at; at = strcasestr(at + 1, tag)) {
        char next = at[strlen(tag)];
        if ((at == path || strchr("-._/", at[-1])) && next != '\0' && strchr("-./", next)) {
            return true;
        }
    }
    return false;
}

/* `tag` may be NULL, to match any. */
static bool is_match(const hub_file *file, const char *tag) {
    return is_gguf_model(file->path) && (!tag || has_tag(file->path, tag));
}

/* A split model's files end so. */
#define PART_FORMAT "-%05u-of-%05u.gguf"
#define PART_EXAMPLE "-00001-of-00002.gguf"

typedef struct part {
    int stem; /* the length of the path before that ending */
    unsigned number;
    unsigned count; /* zero for a whole model */
} part;

static part part_of(const hub_file *file) {
    const size_t size = strlen(file->path);
    const size_t ending_size = strlen(PART_EXAMPLE);
    bool fits = size >= ending_size;
    const char *ending = file->path + (fits ? size - ending_size : 0);
    for (size_t i = 0; fits && i < ending_size; i++) {
        fits = isdigit((unsigned char)PART_EXAMPLE[i]) ? isdigit((unsigned char)ending[i])
                                                       : ending[i] == PART_EXAMPLE[i];
    }
    if (!fits) {
        return (part){0};
    }
    return (part){(int)(size - ending_size), (unsigned)strtoul(ending + strlen("-"), NULL, 10),
                  (unsigned)strtoul(ending + strlen("-00001-of-"), NULL, 10)};
}

/* A split model's first part stands for it, unless the repository also holds it whole. */
static bool is_choice(hub_repo *repo, const hub_file *file, const char *tag) {
    const part own = part_of(file);
    if (!is_match(file, tag) || own.count == 0) {
        return is_match(file, tag);
    }
    const char *whole;
    return own.number == 1 &&
           (hub_format(repo, &whole, "%.*s.gguf", own.stem, file->path) != INGOT_OK ||
            !hub_repo_find_file(repo, whole));
}

static ingot_status want_parts(hub_repo *repo, const hub_file *first) {
    const part own = part_of(first);
    if (own.number > 1) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "name the first part, which brings the others");
    }
    for (unsigned number = 2; number <= own.count; number++) {
        const char *path;
        INGOT_TRY(
            hub_format(repo, &path, "%.*s" PART_FORMAT, own.stem, first->path, number, own.count));
        hub_file *file = hub_repo_find_file(repo, path);
        if (!file) {
            return ingot_fail(INGOT_BAD_FILE, "the part '%s' is missing", path);
        }
        file->wanted = true;
    }
    return INGOT_OK;
}

/* Adds the GGUF files that match `tag` to the recorded error, one a line. */
static ingot_status add_choices_to_error(hub_repo *repo, const char *tag) {
    const char *choices = "";
    size_t left_out = 0;
    for (size_t i = 0; i < repo->file_count; i++) {
        if (!is_choice(repo, &repo->files[i], tag)) {
            continue;
        }
        if (strlen(choices) < MAX_CHOICES_BYTES) {
            INGOT_TRY(hub_format(repo, &choices, "%s\n  %s", choices, repo->files[i].path));
        } else {
            left_out++;
        }
    }
    if (left_out > 0) {
        INGOT_TRY(hub_format(repo, &choices, "%s\n  and %zu more", choices, left_out));
    }
    if (*choices) {
        ingot_error_set("%s; name one as %s/%s:FILE%s", ingot_last_error(), repo->name->owner,
                        repo->name->repo, choices);
    }
    return INGOT_OK;
}

static ingot_status select_gguf(hub_repo *repo, const char *tag, hub_file **chosen) {
    size_t matches = 0;
    for (size_t i = 0; i < repo->file_count; i++) {
        if (is_choice(repo, &repo->files[i], tag)) {
            *chosen = &repo->files[i];
            matches++;
        }
    }
    if (matches == 1) {
        return INGOT_OK;
    }
    if (matches > 1) {
        ingot_error_set("%zu GGUF files match", matches);
        INGOT_TRY(add_choices_to_error(repo, tag));
        return INGOT_BAD_ARGUMENT;
    }
    if (tag) {
        ingot_error_set("no file or quantization is called '%s'", tag);
        INGOT_TRY(add_choices_to_error(repo, NULL));
        return INGOT_BAD_ARGUMENT;
    }
    return ingot_fail(INGOT_UNSUPPORTED, "the repository holds neither a GGUF file nor %s with %s",
                      HUB_CONFIG, INGOT_SAFETENSORS_WEIGHTS);
}

static ingot_status select_single(hub_repo *repo, bool with_weights, hub_selection *selection) {
    const char *selector = repo->name->selector;
    hub_file *file = selector ? hub_repo_find_file(repo, selector) : NULL;
    if (!file) {
        INGOT_TRY(select_gguf(repo, selector, &file));
    }
    file->wanted = true;
    selection->single = file;
    return with_weights ? want_parts(repo, file) : INGOT_OK;
}

static bool has_gguf_model(const hub_repo *repo) {
    for (size_t i = 0; i < repo->file_count; i++) {
        if (is_gguf_model(repo->files[i].path)) {
            return true;
        }
    }
    return false;
}

ingot_status hub_select(hub_repo *repo, bool with_weights, hub_selection *selection) {
    *selection = (hub_selection){0};
    hub_file *whole = hub_repo_find_file(repo, INGOT_SAFETENSORS_WEIGHTS);
    hub_file *weights = whole ? whole : hub_repo_find_file(repo, INGOT_SAFETENSORS_INDEX);
    hub_file *tokenizer = hub_repo_find_file(repo, "tokenizer.json");
    tokenizer = tokenizer ? tokenizer : hub_repo_find_file(repo, "tokenizer.model");
    bool has_tokenizer = tokenizer != NULL;
    bool folder_serves = with_weights ? weights && hub_repo_find_file(repo, HUB_CONFIG)
                                      : has_tokenizer && (weights || !has_gguf_model(repo));
    if (!repo->name->selector && !with_weights && !has_tokenizer && !has_gguf_model(repo)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the repository holds neither a GGUF file nor tokenizer.json");
    }
    if (repo->name->selector || !folder_serves) {
        return select_single(repo, with_weights, selection);
    }
    for (size_t i = 0; i < INGOT_COUNT(small_files); i++) {
        hub_file *file = hub_repo_find_file(repo, small_files[i]);
        if (file) {
            file->wanted = true;
        }
    }
    if (tokenizer) {
        tokenizer->wanted = true;
    }
    if (with_weights) {
        weights->wanted = true;
        selection->index = whole ? NULL : weights;
    }
    return INGOT_OK;
}

static ingot_status want_shards(hub_repo *repo, const ingot_json *weight_map,
                                ingot_string_map *files_by_path) {
    for (size_t i = 0; i < repo->file_count; i++) {
        INGOT_TRY(
            ingot_string_map_put(files_by_path, ingot_string_of(repo->files[i].path), (uint32_t)i));
    }
    for (size_t i = 0; i < weight_map->count; i++) {
        ingot_string shard = weight_map->items[i].string;
        uint32_t index;
        if (!ingot_string_map_get(files_by_path, shard, &index)) {
            return ingot_fail(INGOT_BAD_FILE, "%s names the shard '%.*s', which is missing",
                              INGOT_SAFETENSORS_INDEX, INGOT_STRING_ARGS(shard));
        }
        repo->files[index].wanted = true;
    }
    return INGOT_OK;
}

ingot_status hub_select_shards(hub_repo *repo, const char *index_path) {
    const ingot_json *weight_map;
    INGOT_TRY(ingot_safetensors_read_index(&repo->arena, index_path, &weight_map));
    ingot_string_map files_by_path = {0};
    ingot_status status = want_shards(repo, weight_map, &files_by_path);
    ingot_string_map_free(&files_by_path);
    return status;
}
