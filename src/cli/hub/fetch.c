#include "cli/hub/fetch.h"

#include "cli/hub/cache.h"
#include "cli/hub/download.h"
#include "cli/hub/listing.h"
#include "cli/hub/selection.h"
#include "cli/terminal.h"

/* Other programs cache single files, so a snapshot can look usable and yet lack, say, its chat
 * template. It is complete once each of these is there or is known not to exist. */
static const char *const expected_files[] = {
    HUB_CONFIG,
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
};

static bool is_complete(hub_repo *repo, const hub_selection *selection) {
    for (size_t i = 0; !selection->single && i < INGOT_COUNT(expected_files); i++) {
        if (!hub_repo_find_file(repo, expected_files[i]) &&
            !hub_is_known_absent(repo, expected_files[i])) {
            return false;
        }
    }
    return true;
}

static void record_absences(hub_repo *repo, const hub_selection *selection) {
    for (size_t i = 0; !selection->single && i < INGOT_COUNT(expected_files); i++) {
        if (!hub_repo_find_file(repo, expected_files[i])) {
            hub_record_absence(repo, expected_files[i]);
        }
    }
}

static ingot_status find_in_cache(hub_repo *repo, bool with_weights, hub_selection *selection) {
    INGOT_TRY(hub_list_cached(repo));
    INGOT_TRY(hub_select(repo, with_weights, selection));
    if (selection->index) {
        const char *index_path;
        INGOT_TRY(hub_snapshot_path(repo, selection->index, &index_path));
        INGOT_TRY(hub_select_shards(repo, index_path));
    }
    return INGOT_OK;
}

static ingot_status download_wanted(hub_http *http, hub_repo *repo) {
    for (size_t i = 0; i < repo->file_count; i++) {
        if (repo->files[i].wanted) {
            INGOT_TRY_WITHIN(hub_download(http, repo, &repo->files[i]), "%s", repo->files[i].path);
        }
    }
    return INGOT_OK;
}

/* The snapshot changes only when every blob is there, so a failure leaves the old one usable. */
static ingot_status update_cache(hub_http *http, hub_repo *repo, bool with_weights,
                                 hub_selection *selection) {
    INGOT_TRY(hub_http_open(repo, http));
    INGOT_TRY(hub_list_remote(http, repo));
    INGOT_TRY(hub_select(repo, with_weights, selection));
    INGOT_TRY(download_wanted(http, repo));
    if (selection->index) {
        const char *index_path;
        INGOT_TRY(hub_find_contents(repo, selection->index, &index_path));
        if (!index_path) {
            return ingot_fail(INGOT_IO_ERROR, "%s has vanished from the cache",
                              selection->index->path);
        }
        INGOT_TRY(hub_select_shards(repo, index_path));
        INGOT_TRY(download_wanted(http, repo));
    }
    record_absences(repo, selection);
    return hub_publish_snapshot(repo);
}

static ingot_status obtain(hub_repo *repo, hub_policy policy, bool with_weights,
                           hub_selection *selection) {
    if (policy == HUB_CACHE_ONLY || repo->offline) {
        INGOT_TRY_WITHIN(find_in_cache(repo, with_weights, selection), "not in the cache%s",
                         repo->offline ? ", and HF_HUB_OFFLINE is set" : "");
        return INGOT_OK;
    }
    bool usable =
        policy == HUB_CACHE_FIRST && find_in_cache(repo, with_weights, selection) == INGOT_OK;
    if (usable && is_complete(repo, selection)) {
        return INGOT_OK;
    }
    hub_http http;
    ingot_status status = update_cache(&http, repo, with_weights, selection);
    hub_http_close(&http);
    if (status != INGOT_OK && usable) {
        ingot_error_prefix("warning: using the cached %s/%s, which may lack files",
                           repo->name->owner, repo->name->repo);
        cli_report(ingot_last_error());
        return find_in_cache(repo, with_weights, selection);
    }
    return status;
}

static ingot_status locate(hub_repo *repo, hub_policy policy, bool with_weights,
                           ingot_buffer *path) {
    hub_selection selection;
    INGOT_TRY_WITHIN(obtain(repo, policy, with_weights, &selection), "%s/%s", repo->name->owner,
                     repo->name->repo);
    const char *found;
    INGOT_TRY(hub_snapshot_path(repo, selection.single, &found));
    return ingot_buffer_format(path, "%s", found);
}

ingot_status hub_fetch(const hub_name *name, hub_policy policy, bool with_weights,
                       ingot_buffer *path) {
    hub_repo repo;
    ingot_status status = hub_repo_open(name, &repo);
    if (status == INGOT_OK) {
        status = locate(&repo, policy, with_weights, path);
    }
    hub_repo_close(&repo);
    return status;
}
