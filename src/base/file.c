#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

ingot_status ingot_fail_errno(const char *path, const char *action) {
    char reason[128];
    return ingot_fail(INGOT_IO_ERROR, "%s: cannot %s: %s", path, action,
                      strerror_r(errno, reason, sizeof reason));
}

bool ingot_path_exists(const char *path) {
    return access(path, F_OK) == 0 ||
           (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG && errno != EACCES);
}

bool ingot_path_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool ingot_path_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static ingot_status fail_too_large(const char *path, size_t limit) {
    return ingot_fail(INGOT_LIMIT, "%s: larger than the limit of %zu bytes", path, limit);
}

static ingot_status read_all(FILE *stream, const char *path, size_t limit, ingot_buffer *contents) {
    struct stat info;
    if (fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode) &&
        (uint64_t)info.st_size > limit) {
        return fail_too_large(path, limit);
    }
    char chunk[1 << 14];
    size_t total = 0; /* a pipe, or a file in /proc, shows its size only by being read */
    do {
        size_t size = fread(chunk, 1, sizeof chunk, stream);
        if (ferror(stream)) {
            return ingot_fail_errno(path, "read");
        }
        total += size;
        if (total > limit) {
            return fail_too_large(path, limit);
        }
        INGOT_TRY(ingot_buffer_append(contents, chunk, size));
    } while (!feof(stream));
    return INGOT_OK;
}

ingot_status ingot_file_read(const char *path, size_t limit, ingot_buffer *contents) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        return ingot_fail_errno(path, "open");
    }
    ingot_status status = read_all(stream, path, limit, contents);
    fclose(stream);
    return status;
}

static ingot_status map_descriptor(int descriptor, const char *path, ingot_mapping *mapping) {
    struct stat info;
    if (fstat(descriptor, &info) != 0) {
        return ingot_fail_errno(path, "read");
    }
    if (!S_ISREG(info.st_mode)) {
        return ingot_fail(INGOT_IO_ERROR, "%s: not a regular file", path);
    }
    if (info.st_size > 0) {
        void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data == MAP_FAILED) {
            return ingot_fail_errno(path, "map");
        }
        *mapping = (ingot_mapping){data, (size_t)info.st_size};
    }
    return INGOT_OK;
}

ingot_status ingot_file_map_open(const char *path, ingot_mapping *mapping, int *descriptor) {
    *mapping = (ingot_mapping){0};
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang us */
    return *descriptor < 0 ? ingot_fail_errno(path, "open")
                           : map_descriptor(*descriptor, path, mapping);
}

ingot_status ingot_file_map(const char *path, ingot_mapping *mapping) {
    int descriptor;
    ingot_status status = ingot_file_map_open(path, mapping, &descriptor);
    ingot_close(&descriptor);
    return status;
}

void ingot_close(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}

void ingot_file_unmap(ingot_mapping *mapping) {
    if (mapping->data) {
        munmap((void *)mapping->data, mapping->size);
    }
    *mapping = (ingot_mapping){0};
}

void ingot_file_release_pages(const void *data, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before_first_page = -(uintptr_t)data % page;
    if (size > before_first_page) {
        size_t whole_pages = (size - before_first_page) / page * page;
        madvise((char *)data + before_first_page, whole_pages, MADV_DONTNEED);
    }
}

ingot_status ingot_make_folders(const char *path) {
    ingot_buffer part = {0};
    ingot_status status = INGOT_OK;
    while (status == INGOT_OK && path[part.size]) {
        const char *next = path + part.size;
        status = ingot_buffer_append(&part, next, 1 + strcspn(next + 1, "/"));
        if (status == INGOT_OK && mkdir(part.data, ACCESSPERMS) != 0 &&
            (errno != EEXIST || !ingot_path_is_folder(part.data))) {
            status = ingot_fail_errno(part.data, "create");
        }
    }
    ingot_buffer_free(&part);
    return status;
}
