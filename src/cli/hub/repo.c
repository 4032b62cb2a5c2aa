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

/* Hugging Face's client still reads the names that its variables once had. */
static const char *either_variable(const char *name, const char *old_name) {
    const char *value = hub_variable(name);
    return value ? value : hub_variable(old_name);
}

static bool is_switched_on(const char *value) {
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

/* Of a leading "~" or "~user". An unknown user's stays as it is. */
static ingot_status expand_home(hub_repo *repo, const char **path) {
    if (**path != '~') {
        return INGOT_OK;
    }
    const size_t length = strcspn(*path, "/");
    const char *name;
    INGOT_TRY(hub_format(repo, &name, "%.*s", (int)length - 1, *path + 1));
    const char *home = *name ? NULL : hub_variable("HOME");
    if (!home) {
        const struct passwd *user = *name ? getpwnam(name) : getpwuid(getuid());
        if (!user) {
            return *name ? INGOT_OK
                         : ingot_fail(INGOT_IO_ERROR,
                                      "there is no home folder for the cache; set HF_HOME");
        }
        home = user->pw_dir;
    }
    const char *rest = *path + length;
    return hub_format(repo, path, "%s%s", home, rest);
}

/* Of each $NAME and ${NAME}. One that is not set stays as it is. */
static ingot_status expand_variables(hub_repo *repo, const char **path) {
    const char *done = "";
    const char *rest = *path;
    for (const char *sign = strchr(rest, '$'); sign; sign = strchr(sign + 1, '$')) {
        const bool has_braces = sign[1] == '{';
        const char *start = sign + 1 + has_braces;
        const char *end = start;
        while (isalnum((unsigned char)*end) || *end == '_') {
            end++;
        }
        const char *name;
        INGOT_TRY(hub_format(repo, &name, "%.*s", (int)(end - start), start));
        const char *value = has_braces && *end != '}' ? NULL : getenv(name);
        if (value) {
            INGOT_TRY(hub_format(repo, &done, "%s%.*s%s", done, (int)(sign - rest), rest, value));
            rest = end + has_braces;
        }
    }
    return hub_format(repo, path, "%s%s", done, rest);
}

/* At `chosen` if there is one, or else at `entry` in Hugging Face's home. Its client expands these
 * paths, since an environment file or a service's unit does not. */
static ingot_status locate(hub_repo *repo, const char *chosen, const char *entry,
                           const char **path) {
    const char *home = hub_variable("HF_HOME");
    const char *caches = hub_variable("XDG_CACHE_HOME");
    if (chosen) {
        *path = chosen;
    } else if (home) {
        INGOT_TRY(hub_format(repo, path, "%s/%s", home, entry));
    } else {
        INGOT_TRY(hub_format(repo, path, "%s/huggingface/%s", caches ? caches : "~/.cache", entry));
    }
    INGOT_TRY(expand_home(repo, path));
    return expand_variables(repo, path);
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
    *repo = (hub_repo){
        .name = name,
        .offline = is_switched_on(either_variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")),
        .avoids_links = is_switched_on(hub_variable("HF_HUB_DISABLE_SYMLINKS")),
        .stall_seconds = choose_stall_seconds(),
    };
    const char *chosen = either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE");
    const char *entry;
    INGOT_TRY(locate(repo, chosen, "hub", &repo->cache));
    INGOT_TRY(hub_format(repo, &entry, "models--%s--%s", name->owner, name->repo));
    INGOT_TRY(hub_format(repo, &repo->folder, "%s/%s", repo->cache, entry));
    INGOT_TRY(hub_format(repo, &repo->lock_folder, "%s/.locks/%s", repo->cache, entry));
    return choose_endpoint(repo);
}

void hub_repo_close(hub_repo *repo) {
    ingot_free(repo->files);
    ingot_arena_free(&repo->arena);
}

/* The token goes into a header, so a line break inside it must not pass. */
static ingot_status keep_token(hub_repo *repo, ingot_string text, const char *source,
                               const char **token) {
    text = ingot_string_trim_end(ingot_string_trim_start(ingot_string_skip_bom(text)));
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
    if (is_switched_on(hub_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
        return INGOT_OK;
    }
    const char *variable = hub_variable("HF_TOKEN") ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
    const char *value = hub_variable(variable);
    INGOT_TRY(keep_token(repo, ingot_string_of(value ? value : ""), variable, token));
    if (*token) {
        return INGOT_OK;
    }
    const char *path;
    INGOT_TRY(locate(repo, hub_variable("HF_TOKEN_PATH"), "token", &path));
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
