#include "cli/hub/repo.h"

#include "base/file.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    DEFAULT_STALL_SECONDS = 30,
    MAX_STALL_SECONDS = 86400,
    MAX_TOKEN_FILE_BYTES = 1 << 16
};

const char *hub_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_switched_on(const char *variable) {
    const char *value = hub_variable(variable);
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

/* Joins `base` and `rest`. A leading "~/" is expanded, as Hugging Face's client does. */
static ingot_status expand_path(hub_repo *repo, const char *base, const char *rest,
                                const char **path) {
    if (strncmp(base, "~/", 2) != 0) {
        return hub_format(repo, path, "%s%s", base, rest);
    }
    const char *home = hub_variable("HOME");
    if (!home) {
        const struct passwd *user = getpwuid(getuid());
        if (!user) {
            return ingot_fail(INGOT_IO_ERROR, "there is no home folder for the cache; set HF_HOME");
        }
        home = user->pw_dir;
    }
    return hub_format(repo, path, "%s%s%s", home, base + 1, rest);
}

/* Where `variable` says, or else at `entry` in Hugging Face's home. */
static ingot_status locate(hub_repo *repo, const char *variable, const char *entry,
                           const char **path) {
    const char *chosen = hub_variable(variable);
    if (chosen) {
        return expand_path(repo, chosen, "", path);
    }
    const char *home = hub_variable("HF_HOME");
    if (!home) {
        const char *caches = hub_variable("XDG_CACHE_HOME");
        INGOT_TRY(hub_format(repo, &home, "%s/huggingface", caches ? caches : "~/.cache"));
    }
    return expand_path(repo, home, entry, path);
}

static ingot_status choose_endpoint(hub_repo *repo) {
    const char *variable = hub_variable("HF_ENDPOINT");
    ingot_string url = ingot_string_of(variable ? variable : "https://huggingface.co");
    if (!ingot_string_starts_with(url, "https://") && !ingot_string_starts_with(url, "http://")) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "HF_ENDPOINT must start with https:// or http://, found '%s'", url.data);
    }
    while (ingot_string_ends_with(url, "/")) {
        url.size--;
    }
    return hub_format(repo, &repo->endpoint, "%.*s", (int)url.size, url.data);
}

static long choose_stall_seconds(void) {
    const char *variable = hub_variable("HF_HUB_DOWNLOAD_TIMEOUT");
    long seconds = variable ? strtol(variable, NULL, 10) : 0;
    if (seconds <= 0) {
        return DEFAULT_STALL_SECONDS;
    }
    return seconds < MAX_STALL_SECONDS ? seconds : MAX_STALL_SECONDS;
}

ingot_status hub_repo_open(const hub_name *name, hub_repo *repo) {
    *repo = (hub_repo){.name = name,
                       .offline = is_switched_on("HF_HUB_OFFLINE"),
                       .stall_seconds = choose_stall_seconds()};
    const char *cache;
    const char *entry;
    INGOT_TRY(locate(repo, "HF_HUB_CACHE", "/hub", &cache));
    INGOT_TRY(hub_format(repo, &entry, "models--%s--%s", name->owner, name->repo));
    INGOT_TRY(hub_format(repo, &repo->folder, "%s/%s", cache, entry));
    INGOT_TRY(hub_format(repo, &repo->lock_folder, "%s/.locks/%s", cache, entry));
    return choose_endpoint(repo);
}

void hub_repo_close(hub_repo *repo) {
    ingot_free(repo->files);
    ingot_arena_free(&repo->arena);
}

/* The token goes into a header, so a line break inside it must not pass. */
static ingot_status keep_token(hub_repo *repo, ingot_string text, const char *source,
                               const char **token) {
    text = ingot_string_skip_bom(text);
    while (text.size > 0 && isspace((unsigned char)text.data[0])) {
        text = (ingot_string){text.data + 1, text.size - 1};
    }
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1])) {
        text.size--;
    }
    for (size_t i = 0; i < text.size; i++) {
        if (!isgraph((unsigned char)text.data[i])) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "%s: a token must be one word of printable ASCII",
                              source);
        }
    }
    return text.size > 0 ? hub_format(repo, token, "%.*s", (int)text.size, text.data) : INGOT_OK;
}

ingot_status hub_repo_token(hub_repo *repo, const char **token) {
    *token = NULL;
    const char *variable = hub_variable("HF_TOKEN");
    if (variable) {
        return keep_token(repo, ingot_string_of(variable), "HF_TOKEN", token);
    }
    const char *path;
    INGOT_TRY(locate(repo, "HF_TOKEN_PATH", "/token", &path));
    if (access(path, R_OK) != 0) {
        return INGOT_OK;
    }
    ingot_buffer contents = {0};
    ingot_status status = ingot_file_read(path, MAX_TOKEN_FILE_BYTES, &contents);
    if (status == INGOT_OK) {
        status = keep_token(repo, ingot_buffer_view(&contents), path, token);
    }
    ingot_buffer_free(&contents);
    return status;
}

ingot_status hub_repo_add_file(hub_repo *repo, hub_file file) {
    if (repo->file_count == HUB_MAX_FILES) {
        return ingot_fail(INGOT_LIMIT, "the repository holds more than %d files", HUB_MAX_FILES);
    }
    INGOT_TRY(INGOT_GROW(repo->files, repo->file_capacity, repo->file_count + 1));
    repo->files[repo->file_count++] = file;
    return INGOT_OK;
}

hub_file *hub_repo_find_file(const hub_repo *repo, const char *path) {
    for (size_t i = 0; i < repo->file_count; i++) {
        if (strcmp(repo->files[i].path, path) == 0) {
            return &repo->files[i];
        }
    }
    return NULL;
}
