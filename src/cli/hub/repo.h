/* One repository during one fetch: where it is, and what it holds. */
#ifndef INGOT_CLI_HUB_REPO_H
#define INGOT_CLI_HUB_REPO_H

#include "base/memory.h"
#include "cli/hub/name.h"

#define HUB_BRANCH "main"

enum {
    HUB_MAX_FILES = 100000
};

typedef struct hub_file {
    const char *path; /* passed hub_is_safe_path */
    /* Its blob's name: the SHA-256 of an LFS file, else git's SHA-1. NULL if the hub withheld it,
     * and in a listing of the cache. */
    const char *checksum;
    uint64_t size;
    bool wanted;
    bool is_new; /* this fetch has made its blob, so no snapshot links to that yet */
} hub_file;

typedef struct hub_repo {
    const hub_name *name;
    const char *endpoint; /* without a final slash */
    const char *cache;
    const char *folder; /* its place there */
    const char *lock_folder;
    bool offline;
    bool avoids_links;
    long stall_seconds;

    const char *commit; /* with `files`, set by listing the hub or the cache */
    hub_file *files;
    size_t file_count;
    size_t file_capacity;
    ingot_arena arena; /* holds every string of the fetch */
} hub_repo;

/* Reads the HF_* variables. Borrows `name`. Close `repo` after a failure too. */
ingot_status hub_repo_open(const hub_name *name, hub_repo *repo);
void hub_repo_close(hub_repo *repo);

/* From HF_TOKEN or the token file; NULL if the user has none, or wants none sent. */
ingot_status hub_repo_token(hub_repo *repo, const char **token);

ingot_status hub_repo_add_file(hub_repo *repo, hub_file file);
hub_file *hub_repo_find_file(const hub_repo *repo, const char *path); /* or NULL */

/* Formats a string that lives as long as `repo`, and yields a status. */
#define hub_format(repo, result, ...)                                                              \
    ((*(result) = ingot_arena_format(&(repo)->arena, __VA_ARGS__)) ? INGOT_OK : ingot_fail_memory())

/* NULL if the environment variable is unset or empty. */
const char *hub_variable(const char *name);

#endif
