#include "cli/hub/listing.h"

#include "base/json.h"

enum {
    MAX_ANSWER_BYTES = 32 << 20,
    MAX_PAGES = 1000
};

static ingot_status write_answer(void *user, uint64_t offset, const void *bytes, size_t size) {
    ingot_buffer *answer = user;
    answer->size = offset;
    return ingot_buffer_append(answer, bytes, size);
}

/* The tree lives in `arena`. */
static ingot_status get_json(hub_http *http, const char *url, ingot_arena *arena,
                             const ingot_json **root) {
    ingot_buffer answer = {0};
    hub_sink sink = {.write = write_answer, .user = &answer, .limit = MAX_ANSWER_BYTES};
    ingot_status status = hub_http_get(http, url, &sink);
    if (status == INGOT_OK) {
        answer.size = sink.size;
        status = ingot_json_parse(arena, ingot_buffer_view(&answer), root);
        if (status != INGOT_OK) {
            ingot_error_prefix("%s did not answer as a hub does", url);
        }
    }
    ingot_buffer_free(&answer);
    return status;
}

static ingot_status add_entry(hub_repo *repo, const ingot_json *entry) {
    const char *type = ingot_json_text(ingot_json_get(entry, "type"));
    if (!type || !ingot_string_is(ingot_string_of(type), "file")) {
        return INGOT_OK;
    }
    const ingot_json *path = ingot_json_get(entry, "path");
    const ingot_json *size = ingot_json_get(entry, "size");
    if (!ingot_json_is(path, INGOT_JSON_STRING) || !ingot_json_is(size, INGOT_JSON_INTEGER) ||
        size->integer < 0) {
        return ingot_fail(INGOT_BAD_FILE, "the hub lists a file without a path or a size");
    }
    if (!hub_is_safe_path(path->string)) {
        return ingot_fail(INGOT_BAD_FILE, "the hub lists an unsafe file name, '%.*s'",
                          INGOT_STRING_ARGS(path->string));
    }
    hub_file file = {.size = (uint64_t)size->integer};
    INGOT_TRY(hub_format(repo, &file.path, "%s", path->string.data));
    const ingot_json *lfs = ingot_json_get(entry, "lfs");
    const char *checksum = ingot_json_text(ingot_json_get(lfs ? lfs : entry, "oid"));
    if (hub_is_hash(checksum, lfs ? HUB_SHA256_DIGITS : HUB_SHA1_DIGITS)) {
        INGOT_TRY(hub_format(repo, &file.checksum, "%s", checksum));
    }
    return hub_repo_add_file(repo, file);
}

static ingot_status add_page(hub_http *http, hub_repo *repo, const char *url,
                             ingot_arena *scratch) {
    const ingot_json *entries;
    INGOT_TRY(get_json(http, url, scratch, &entries));
    if (entries->kind != INGOT_JSON_ARRAY) {
        return ingot_fail(INGOT_BAD_FILE, "%s did not answer with a list of files", url);
    }
    for (size_t i = 0; i < entries->count; i++) {
        INGOT_TRY(add_entry(repo, &entries->items[i]));
    }
    return INGOT_OK;
}

/* Only the query of a link is followed. The token then stays with the endpoint, and a mirror that
 * passes on the original's links still works. */
static ingot_status add_pages(hub_http *http, hub_repo *repo, const char *api,
                              const char *revision) {
    ingot_string query = ingot_string_of("?recursive=true&expand=false");
    for (size_t page = 0; query.size > 0; page++) {
        if (page == MAX_PAGES) {
            return ingot_fail(INGOT_LIMIT, "the list of files has more than %d pages", MAX_PAGES);
        }
        const char *url;
        INGOT_TRY(
            hub_format(repo, &url, "%s/tree/%s%.*s", api, revision, (int)query.size, query.data));
        ingot_arena scratch = {0};
        ingot_status status = add_page(http, repo, url, &scratch);
        ingot_arena_free(&scratch);
        INGOT_TRY(status);
        query = hub_http_next_query(http);
    }
    return INGOT_OK;
}

ingot_status hub_list_remote(hub_http *http, hub_repo *repo) {
    const char *api;
    const char *url;
    INGOT_TRY(hub_format(repo, &api, "%s/api/models/%s/%s", repo->endpoint, repo->name->owner,
                         repo->name->repo));
    INGOT_TRY(hub_format(repo, &url, "%s/revision/" HUB_BRANCH, api));
    const ingot_json *revision;
    INGOT_TRY(get_json(http, url, &repo->arena, &revision));
    repo->commit = ingot_json_text(ingot_json_get(revision, "sha"));
    if (!hub_is_hash(repo->commit, HUB_SHA1_DIGITS)) {
        return ingot_fail(INGOT_BAD_FILE, "%s did not answer with a commit", url);
    }
    repo->file_count = 0;
    ingot_status status = add_pages(http, repo, api, repo->commit);

    /* Some mirrors list only branches. If this one has moved on, the checksums show it. */
    bool is_unlisted =
        status != INGOT_OK && repo->file_count == 0 && hub_http_last_code(http) == 404;
    return is_unlisted ? add_pages(http, repo, api, HUB_BRANCH) : status;
}
