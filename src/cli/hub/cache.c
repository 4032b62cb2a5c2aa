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

static ingot_status read_ref(hub_repo *repo, const char **commit) {
    const char *path;
    INGOT_TRY(ref_path(repo, &path));
    ingot_buffer ref = {0};
    ingot_status status = ingot_file_read(path, MAX_REF_BYTES, &ref);
    if (status == INGOT_OK) {
        const char *text = ingot_buffer_view(&ref).data;
        status = hub_format(repo, commit, "%.*s", (int)strcspn(text, "\r\n"), text);
    }
    ingot_buffer_free(&ref);
    if (status == INGOT_OK && !hub_is_hash(*commit, HUB_SHA1_DIGITS)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a commit", path);
    }
    return status;
}

ingot_status hub_list_cached(hub_repo *repo) {
    INGOT_TRY(read_ref(repo, &repo->commit));
    const char *snapshot;
    INGOT_TRY(hub_snapshot_path(repo, NULL, &snapshot));
    repo->file_count = 0;
    return list_folder(repo, snapshot, strlen(snapshot));
}

static bool has_size(const char *path, uint64_t size) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && (uint64_t)info.st_size == size;
}

ingot_status hub_find_contents(hub_repo *repo, const hub_file *file, const char **path) {
    INGOT_TRY(hub_blob_path(repo, file, path));
    if (!has_size(*path, file->size)) {
        INGOT_TRY(hub_snapshot_path(repo, file, path));
        *path = has_size(*path, file->size) ? *path : NULL;
    }
    return INGOT_OK;
}

static ingot_status write_file(const char *path, const void *bytes, size_t size) {
    INGOT_TRY(hub_make_parents(path));
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    return ingot_output_finish(file, ingot_output_write(file, bytes, size));
}

/* Backup programs pass over a folder that has this file. */
void hub_tag_cache(hub_repo *repo) {
    static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n";
    const char *path;
    if (hub_format(repo, &path, "%s/CACHEDIR.TAG", repo->cache) == INGOT_OK &&
        !ingot_path_exists(path)) {
        write_file(path, tag, strlen(tag));
    }
}

void hub_record_absence(hub_repo *repo, const char *file_path) {
    const char *path;
    if (absence_path(repo, file_path, &path) == INGOT_OK && !ingot_path_exists(path)) {
        write_file(path, "", 0);
    }
}

bool hub_is_known_absent(hub_repo *repo, const char *file_path) {
    const char *path;
    return absence_path(repo, file_path, &path) == INGOT_OK && ingot_path_exists(path);
}

/* The link is relative, so that the cache can be moved. Learns if the file system has none. */
static ingot_status link_blob(hub_repo *repo, const hub_file *file, const char *blob,
                              const char *link) {
    const char *target;
    INGOT_TRY(hub_format(repo, &target, "../../blobs/%s", file->checksum));
    for (const char *slash = strchr(file->path, '/'); slash; slash = strchr(slash + 1, '/')) {
        INGOT_TRY(hub_format(repo, &target, "../%s", target));
    }
    /* Renamed into place, since another process may be opening the same name. */
    const char *temporary;
    INGOT_TRY(hub_format(repo, &temporary, "%s.%d.link", blob, (int)getpid()));
    unlink(temporary);
    if (symlink(target, temporary) != 0) {
        repo->avoids_links = errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS;
        return repo->avoids_links ? INGOT_OK : ingot_fail_errno(link, "link");
    }
    if (rename(temporary, link) != 0) {
        ingot_status status = ingot_fail_errno(link, "link");
        unlink(temporary);
        return status;
    }
    return INGOT_OK;
}

static ingot_status copy_blob(const char *blob, const char *path) {
    ingot_mapping contents;
    INGOT_TRY(ingot_file_map(blob, &contents));
    unlink(path); /* if it is a link, the copy would replace its target */
    const ingot_status status = write_file(path, contents.data, contents.size);
    ingot_file_unmap(&contents);
    return status;
}

/* Files of equal contents share a blob. The first of them is the one that `is_new`. */
static ingot_status place_file(hub_repo *repo, const hub_file *file) {
    const char *blob;
    const char *path;
    INGOT_TRY(hub_blob_path(repo, file, &blob));
    INGOT_TRY(hub_snapshot_path(repo, file, &path));
    if (!file->is_new && has_size(path, file->size)) {
        return INGOT_OK;
    }
    INGOT_TRY(hub_make_parents(path));
    INGOT_TRY(repo->avoids_links ? INGOT_OK : link_blob(repo, file, blob, path));
    if (!repo->avoids_links) {
        return INGOT_OK;
    }
    if (!file->is_new) {
        return copy_blob(blob, path);
    }
    return rename(blob, path) == 0 ? INGOT_OK : ingot_fail_errno(path, "write");
}

static ingot_status place_files(hub_repo *repo, bool are_new) {
    for (size_t i = 0; i < repo->file_count; i++) {
        if (repo->files[i].wanted && repo->files[i].is_new == are_new) {
            INGOT_TRY(place_file(repo, &repo->files[i]));
        }
    }
    return INGOT_OK;
}

ingot_status hub_publish_snapshot(hub_repo *repo) {
    INGOT_TRY(place_files(repo, false)); /* first, since the others may take their blobs away */
    INGOT_TRY(place_files(repo, true));
    const char *current;
    if (read_ref(repo, &current) == INGOT_OK && strcmp(current, repo->commit) == 0) {
        return INGOT_OK;
    }
    const char *ref;
    INGOT_TRY(ref_path(repo, &ref));
    return write_file(ref, repo->commit, strlen(repo->commit));
}
