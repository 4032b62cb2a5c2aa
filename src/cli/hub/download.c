#include "cli/hub/download.h"

#include "base/file.h"
#include "cli/hub/cache.h"
#include "cli/progress.h"
#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LOCK_MODE = 0664 /* whatever the umask, so that a group can share the cache */
};

typedef struct download {
    const hub_file *file;
    const char *url;
    const char *blob_path;
    const char *partial_path;
    FILE *partial;
    const struct nettle_hash *hash;
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } hash_state; /* of all that `partial` holds */
    cli_progress progress;
} download;

static void start_hash(download *job) {
    bool is_git_blob = strlen(job->file->checksum) == HUB_SHA1_DIGITS;
    job->hash = is_git_blob ? &nettle_sha1 : &nettle_sha256;
    job->hash->init(&job->hash_state);
    if (is_git_blob) { /* git hashes a header too, with its NUL */
        char header[32];
        int length = snprintf(header, sizeof header, "blob %" PRIu64, job->file->size);
        job->hash->update(&job->hash_state, (size_t)length + 1, (const uint8_t *)header);
    }
}

static ingot_status check_hash(download *job) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    char found[HUB_SHA256_DIGITS + 1] = "";
    job->hash->digest(&job->hash_state, job->hash->digest_size, digest);
    base16_encode_update(found, job->hash->digest_size, digest);
    if (strcmp(found, job->file->checksum) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "checksum mismatch: expected %s %s, found %s",
                          job->hash->name, job->file->checksum, found);
    }
    return INGOT_OK;
}

/* Hashes what an earlier run left, and leaves the stream at its end. */
static ingot_status take_up_partial(download *job, uint64_t *size) {
    start_hash(job);
    rewind(job->partial);
    for (*size = 0; !feof(job->partial);) {
        uint8_t chunk[1 << 16];
        size_t length = fread(chunk, 1, sizeof chunk, job->partial);
        if (ferror(job->partial)) {
            return ingot_fail_errno(job->partial_path, "read");
        }
        job->hash->update(&job->hash_state, length, chunk);
        *size += length;
    }
    return INGOT_OK;
}

static ingot_status write_partial(void *user, uint64_t offset, const void *bytes, size_t size) {
    download *job = user;
    if (fwrite(bytes, 1, size, job->partial) != size) {
        return ingot_fail_errno(job->partial_path, "write");
    }
    job->hash->update(&job->hash_state, size, bytes);
    cli_progress_update(&job->progress, offset + size);
    return INGOT_OK;
}

static void warn_of_little_room(const download *job, uint64_t needed) {
    struct statvfs disk;
    if (fstatvfs(fileno(job->partial), &disk) != 0 || disk.f_blocks == 0) {
        return;
    }
    const uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (room < needed) {
        fprintf(stderr, "ingot: warning: it needs %s, and the cache's disk has %s free\n",
                cli_bytes_label(needed).text, cli_bytes_label(room).text);
    }
}

static ingot_status fetch_rest(hub_http *http, download *job, uint64_t present) {
    const hub_file *file = job->file;
    if (present >= file->size) {
        return INGOT_OK;
    }
    fprintf(stderr, "%s ", present > 0 ? "Resuming" : "Downloading");
    cli_print_escaped(stderr, ingot_string_of(file->path));
    fprintf(stderr, " (%s)\n", cli_bytes_label(file->size).text);
    warn_of_little_room(job, file->size - present);
    hub_sink sink = {write_partial, job, present, file->size, .resumable = true};
    job->progress = cli_progress_start(file->path, NULL, present, file->size);
    ingot_status status = hub_http_get(http, job->url, &sink);
    cli_progress_finish(&job->progress);
    return status;
}

/* Bytes that fail the checksum are dropped. If some were an earlier run's, they may be the ones at
 * fault, so the file is fetched once more from its start. */
static ingot_status fill_partial(hub_http *http, download *job) {
    for (;;) {
        uint64_t present;
        INGOT_TRY(take_up_partial(job, &present));
        INGOT_TRY(fetch_rest(http, job, present));
        ingot_status status = check_hash(job);
        if (status == INGOT_OK) {
            return INGOT_OK;
        }
        if (ftruncate(fileno(job->partial), 0) != 0 || present == 0) {
            unlink(job->partial_path);
            return status;
        }
    }
}

static ingot_status make_blob(hub_http *http, download *job) {
    INGOT_TRY(hub_make_parents(job->partial_path));
    job->partial = fopen(job->partial_path, "a+be");
    if (!job->partial) {
        return ingot_fail_errno(job->partial_path, "create");
    }
    setvbuf(job->partial, NULL, _IONBF, 0); /* what has arrived then outlives a kill */
    ingot_status status = fill_partial(http, job);
    if (status == INGOT_OK &&
        (fsync(fileno(job->partial)) != 0 || rename(job->partial_path, job->blob_path) != 0)) {
        status = ingot_fail_errno(job->blob_path, "write");
    }
    fclose(job->partial);
    return status;
}

/* Another user's may not be writable, which only some file systems need for a lock. */
static int open_lock(const char *path) {
    const int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
    if (lock >= 0) {
        fchmod(lock, LOCK_MODE);
        return lock;
    }
    const int cause = errno;
    const int readable = cause == EACCES ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    errno = cause;
    return readable;
}

/* The lock that Hugging Face's client takes. A file system without locks is used without. */
static ingot_status lock_blob(hub_repo *repo, const hub_file *file, int *lock) {
    const char *path;
    INGOT_TRY(hub_format(repo, &path, "%s/%s.lock", repo->lock_folder, file->checksum));
    INGOT_TRY(hub_make_parents(path));
    for (;;) {
        *lock = open_lock(path);
        if (*lock < 0) {
            return ingot_fail_errno(path, "create");
        }
        if (flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return INGOT_OK;
        }
        fputs("Waiting for another download of ", stderr);
        cli_print_escaped(stderr, ingot_string_of(file->path));
        fputc('\n', stderr);
        flock(*lock, LOCK_EX);
        /* Its holder may have deleted the file, whose lock then keeps nobody out. */
        struct stat info;
        if (fstat(*lock, &info) != 0 || info.st_nlink > 0) {
            return INGOT_OK;
        }
        ingot_close(lock);
    }
}

static ingot_status file_url(hub_repo *repo, const hub_file *file, const char **url) {
    INGOT_TRY(hub_format(repo, url, "%s/%s/%s/resolve/%s", repo->endpoint, repo->name->owner,
                         repo->name->repo, repo->commit));
    for (const char *part = file->path; *part;) {
        size_t length = strcspn(part, "/");
        char *escaped = curl_easy_escape(NULL, part, (int)length);
        ingot_status status =
            escaped ? hub_format(repo, url, "%s/%s", *url, escaped) : ingot_fail_memory();
        curl_free(escaped);
        INGOT_TRY(status);
        part += length + (part[length] == '/');
    }
    return INGOT_OK;
}

ingot_status hub_download(hub_http *http, hub_repo *repo, hub_file *file) {
    if (!file->checksum) {
        return ingot_fail(INGOT_IO_ERROR, "the hub gave no valid checksum; a gated model needs its "
                                          "terms accepted on its page, and HF_TOKEN");
    }
    const char *contents;
    INGOT_TRY(hub_find_contents(repo, file, &contents));
    if (contents) {
        return INGOT_OK;
    }
    download job = {.file = file};
    INGOT_TRY(hub_blob_path(repo, file, &job.blob_path));
    INGOT_TRY(hub_format(repo, &job.partial_path, "%s.incomplete", job.blob_path));
    INGOT_TRY(file_url(repo, file, &job.url));
    hub_tag_cache(repo);
    int lock = -1;
    INGOT_TRY(lock_blob(repo, file, &lock));
    ingot_status status = hub_find_contents(repo, file, &contents);
    if (status == INGOT_OK && !contents) {
        status = make_blob(http, &job);
        file->is_new = true;
    }
    close(lock);
    return status;
}
