#include "cli/hub/cache.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_REF_BYTES = 256
};

ingot_status hub_make_parents(const char *path) {
    if (strlen(path) >= PATH_MAX) {
        return ingot_fail(INGOT_LIMIT, "%.200s...: the path is too long", path);
    }
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
    return ingot_make_folders(folder);
}

ingot_status hub_blob_path(hub_repo *repo, const hub_file *file, const char **path) {
    return hub_format(repo, path, "%s/blobs/%s", repo->folder, file->checksum);
}

ingot_status hub_snapshot_path(hub_repo *repo, const hub_file *file, const char **path) {
    return hub_format(repo, path, "%s/snapshots/%s%s%s", repo->folder, repo->commit,
                      file ? "/" : "", file ? file->path : "");
}

static ingot_status ref_path(hub_repo *repo, const char **path) {
    return hub_format(repo, path, "%s/refs/" HUB_BRANCH, repo->folder);
}

static ingot_status absence_path(hub_repo *repo, const char *file_path, const char **path) {
    return hub_format(repo, path, "%s/.no_exist/%s/%s", repo->folder, repo->commit, file_path);
}

static ingot_status list_folder(hub_repo *repo, const char *folder, size_t snapshot_length);

/* A link whose blob was deleted does not count, and a link to a folder is not followed. */
static ingot_status list_entry(hub_repo *repo, const char *folder, const char *name,
                               size_t snapshot_length) {
    const char *path;
    INGOT_TRY(hub_format(repo, &path, "%s/%s", folder, name));
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
        return list_folder(repo, path, snapshot_length);
    }
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode)) {
        return hub_repo_add_file(repo, (hub_file){.path = path + snapshot_length + 1});
    }
    return INGOT_OK;
}

static ingot_status list_folder(hub_repo *repo, const char *folder, size_t snapshot_length) {
    DIR *stream = opendir(folder);
    if (!stream) {
        return ingot_fail_errno(folder, "open");
    }
    ingot_status status = INGOT_OK;
    const struct dirent *entry;
    while (status == INGOT_OK && (entry = readdir(stream))) {
        if (hub_is_safe_path(ingot_string_of(entry->d_name))) { /* not "." or ".." */
            status = list_entry(repo, folder, entry->d_name, snapshot_length);
        }
    }
    closedir(stream);
    return status;
}

static ingot_status read_ref(hub_repo *repo) {
    const char *path;
    INGOT_TRY(ref_path(repo, &path));
    ingot_buffer ref = {0};
    ingot_status status = ingot_file_read(path, MAX_REF_BYTES, &ref);
    if (status == INGOT_OK) {
        const char *text = ingot_buffer_view(&ref).data;
        status = hub_format(repo, &repo->commit, "%.*s", (int)strcspn(text, "\r\n"), text);
    }
    ingot_buffer_free(&ref);
    if (status == INGOT_OK && !hub_is_hash(repo->commit, HUB_SHA1_DIGITS)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a commit", path);
    }
    return status;
}

ingot_status hub_list_cached(hub_repo *repo) {
    INGOT_TRY(read_ref(repo));
    const char *snapshot;
    INGOT_TRY(hub_snapshot_path(repo, NULL, &snapshot));
    repo->file_count = 0;
    return list_folder(repo, snapshot, strlen(snapshot));
}

static ingot_status write_text(const char *path, const char *text) {
    INGOT_TRY(hub_make_parents(path));
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    ingot_status status = ingot_output_write(file, text, strlen(text));
    if (status != INGOT_OK) {
        ingot_output_discard(file);
        return status;
    }
    return ingot_output_commit(file);
}

ingot_status hub_record_absence(hub_repo *repo, const char *file_path) {
    const char *path;
    INGOT_TRY(absence_path(repo, file_path, &path));
    return ingot_path_exists(path) ? INGOT_OK : write_text(path, "");
}

bool hub_is_known_absent(hub_repo *repo, const char *file_path) {
    const char *path;
    return absence_path(repo, file_path, &path) == INGOT_OK && ingot_path_exists(path);
}

/* The link is relative, so that the cache can be moved. */
static ingot_status link_file(hub_repo *repo, const hub_file *file) {
    const char *blob;
    const char *link;
    INGOT_TRY(hub_blob_path(repo, file, &blob));
    INGOT_TRY(hub_snapshot_path(repo, file, &link));
    if (ingot_path_same_file(link, blob)) {
        return INGOT_OK;
    }
    INGOT_TRY(hub_make_parents(link));
    const char *target;
    INGOT_TRY(hub_format(repo, &target, "../../blobs/%s", file->checksum));
    for (const char *slash = strchr(file->path, '/'); slash; slash = strchr(slash + 1, '/')) {
        INGOT_TRY(hub_format(repo, &target, "../%s", target));
    }
    /* Renamed into place, since another process may be opening the same name. */
    const char *temporary;
    INGOT_TRY(hub_format(repo, &temporary, "%s.%d.link", blob, (int)getpid()));
    unlink(temporary);
    if (symlink(target, temporary) != 0 || rename(temporary, link) != 0) {
        ingot_status status = ingot_fail_errno(link, "link");
        unlink(temporary);
        return status;
    }
    return INGOT_OK;
}

ingot_status hub_publish_snapshot(hub_repo *repo) {
    for (size_t i = 0; i < repo->file_count; i++) {
        if (repo->files[i].wanted) {
            INGOT_TRY(link_file(repo, &repo->files[i]));
        }
    }
    const char *ref;
    INGOT_TRY(ref_path(repo, &ref));
    return write_text(ref, repo->commit);
}
