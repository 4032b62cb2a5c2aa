/* Files that appear whole or not at all. */
#include "base/file.h"

#include "base/memory.h"
#include "base/size.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STEM_BYTES = NAME_MAX - 32 /* leaves room for the ending of a temporary name */
};

struct ingot_output_file {
    ingot_buffer path;
    ingot_buffer final_path;     /* `path` with its links followed; empty for a device or a pipe */
    ingot_buffer temporary_path; /* empty unless the file has that name */
    char handle[32];             /* the path in /proc of a file without a name; or empty */
    FILE *stream;
};

/* Of the path up to and with its last slash. */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* The kernel drops a file without a name however its writer ends. The stream stays NULL where the
 * file system has no such files, or where /proc, through which one gets its name, is missing. */
static void open_nameless(ingot_output_file *file) {
    char folder[PATH_MAX + 1];
    const char *path = file->final_path.data;
    snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(path), path);
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    snprintf(file->handle, sizeof file->handle, "/proc/self/fd/%d", descriptor);
    if (descriptor >= 0 && ingot_path_exists(file->handle)) {
        file->stream = fdopen(descriptor, "wb");
    }
    if (!file->stream) {
        file->handle[0] = '\0';
        ingot_close(&descriptor);
    }
}

static bool link_nameless(const ingot_output_file *file, const char *name) {
    return linkat(AT_FDCWD, file->handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Gives a free name beside the final one to the nameless file, or else to a new one. */
static ingot_status take_temporary_name(ingot_output_file *file) {
    const char *path = file->final_path.data;
    const int stem = (int)ingot_min(strlen(path), folder_length(path) + MAX_STEM_BYTES);
    for (unsigned attempt = 0;; attempt++) {
        ingot_buffer name = {0};
        ingot_status status =
            ingot_buffer_format(&name, "%.*s.%d-%u.partial", stem, path, (int)getpid(), attempt);
        if (status == INGOT_OK) {
            if (!file->handle[0]) {
                file->stream = fopen(name.data, "wbxe");
            }
            if (file->handle[0] ? link_nameless(file, name.data) : file->stream != NULL) {
                file->temporary_path = name;
                return INGOT_OK;
            }
            status = errno == EEXIST ? INGOT_OK : ingot_fail_errno(file->path.data, "create");
        }
        ingot_buffer_free(&name);
        INGOT_TRY(status);
    }
}

static ingot_status open_stream(ingot_output_file *file, const char *path) {
    INGOT_TRY(ingot_buffer_format(&file->path, "%s", path));
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (!exists && (errno == ENAMETOOLONG || !path[0])) { /* before the work, and not after it */
        return ingot_fail_errno(path, "create");
    }
    if (exists && !S_ISREG(info.st_mode)) {
        file->stream = fopen(path, "wbe"); /* renaming would replace /dev/null itself */
        return file->stream ? INGOT_OK : ingot_fail_errno(path, "write");
    }
    char target[PATH_MAX]; /* a link, such as /dev/stdout, must outlive the rename */
    if (exists && !realpath(path, target)) {
        return ingot_fail_errno(path, "write");
    }
    INGOT_TRY(ingot_buffer_format(&file->final_path, "%s", exists ? target : path));
    open_nameless(file);
    INGOT_TRY(file->stream ? INGOT_OK : take_temporary_name(file));
    if (exists) { /* a private file stays private, where the file system has modes */
        fchmod(fileno(file->stream), info.st_mode & ACCESSPERMS);
    }
    return INGOT_OK;
}

static void free_output(ingot_output_file *file) {
    ingot_buffer_free(&file->path);
    ingot_buffer_free(&file->final_path);
    ingot_buffer_free(&file->temporary_path);
    ingot_free(file);
}

ingot_status ingot_output_open(const char *path, ingot_output_file **file) {
    *file = NULL;
    ingot_output_file *opened = ingot_alloc(1, sizeof *opened);
    if (!opened) {
        return ingot_fail_memory();
    }
    ingot_status status = open_stream(opened, path);
    if (status != INGOT_OK) {
        free_output(opened);
        return status;
    }
    *file = opened;
    return INGOT_OK;
}

ingot_status ingot_output_write(ingot_output_file *file, const void *bytes, size_t size) {
    if (size > 0 && fwrite(bytes, 1, size, file->stream) != size) {
        return ingot_fail_errno(file->path.data, "write");
    }
    return INGOT_OK;
}

int ingot_output_descriptor(const ingot_output_file *file) {
    return fileno(file->stream);
}

static ingot_status publish(ingot_output_file *file) {
    const bool is_direct = file->final_path.size == 0;
    if (fflush(file->stream) != 0 || (!is_direct && fsync(fileno(file->stream)) != 0)) {
        return ingot_fail_errno(file->path.data, "write");
    }
    if (is_direct || (file->handle[0] && link_nameless(file, file->final_path.data))) {
        return INGOT_OK;
    }
    /* A link cannot replace a file. Only a rename can. */
    INGOT_TRY(file->handle[0] ? take_temporary_name(file) : INGOT_OK);
    return rename(file->temporary_path.data, file->final_path.data) == 0
               ? INGOT_OK
               : ingot_fail_errno(file->path.data, "write");
}

ingot_status ingot_output_commit(ingot_output_file *file) {
    const ingot_status status = publish(file);
    if (status != INGOT_OK) {
        ingot_output_discard(file);
        return status;
    }
    fclose(file->stream);
    free_output(file);
    return INGOT_OK;
}

void ingot_output_discard(ingot_output_file *file) {
    if (!file) {
        return;
    }
    fclose(file->stream);
    if (file->temporary_path.size > 0) {
        unlink(file->temporary_path.data);
    }
    free_output(file);
}

ingot_status ingot_output_finish(ingot_output_file *file, ingot_status status) {
    if (status == INGOT_OK) {
        return ingot_output_commit(file);
    }
    ingot_output_discard(file);
    return status;
}

static ingot_status create_through(char *temporary, const char *path, ingot_string contents) {
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) {
        return ingot_fail_errno(path, "create");
    }
    errno = ENOSPC; /* a short write sets none */
    bool is_done = write(descriptor, contents.data, contents.size) == (ssize_t)contents.size &&
                   fsync(descriptor) == 0 && (link(temporary, path) == 0 || errno == EEXIST);
    ingot_status status = is_done ? INGOT_OK : ingot_fail_errno(path, "write");
    close(descriptor);
    unlink(temporary);
    return status;
}

ingot_status ingot_file_create_secret(const char *path, ingot_string contents) {
    ingot_buffer temporary = {0};
    ingot_status status = ingot_buffer_format(&temporary, "%s.XXXXXX", path);
    status = status == INGOT_OK ? create_through(temporary.data, path, contents) : status;
    ingot_buffer_free(&temporary);
    return status;
}
