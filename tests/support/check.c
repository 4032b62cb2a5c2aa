#include "support/check.h"

#include "base/memory.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static ingot_arena paths;
static char *scratch_folder;

/* Tests use this build's device, and neither the user's running one nor the user's keys. */
__attribute__((constructor)) static void isolate_npu(void) {
    setenv("INGOT_NPUD", INGOT_TEST_NPUD, true);
    setenv("INGOT_NPU_SOCKET", "", true);
    setenv("INGOT_NPU_KEYS", INGOT_TEST_NPUD "-test-keys", true);
}

/* They use the emulated GPU too, unless INGOT_TEST_GPU is set. */
__attribute__((constructor)) static void choose_cuda(void) {
    if (cuda_is_emulated()) {
        setenv("INGOT_CUDA_LIBRARY", INGOT_TEST_CUDA, true);
        setenv("INGOT_NVRTC_LIBRARY", INGOT_TEST_CUDA, true);
    }
}

bool cuda_is_emulated(void) {
    return !getenv("INGOT_TEST_GPU");
}

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void test_check_failure(const char *file, int line, ingot_status actual, ingot_status expected,
                        const char *fragment) {
    if (actual != expected || !strstr(ingot_last_error(), fragment)) {
        test_fail(file, line, "expected status %d with \"%s\", got %d with \"%s\"", expected,
                  fragment, actual, actual == INGOT_OK ? "" : ingot_last_error());
    }
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    ingot_arena_free(&paths);
}

const char *test_path(const char *name) {
    if (!scratch_folder) {
        scratch_folder = ingot_arena_format(&paths, "%s/ingot test XXXXXX", P_tmpdir);
        require(scratch_folder && mkdtemp(scratch_folder), "cannot make a scratch folder");
        atexit(remove_scratch_folder);
    }
    return ingot_arena_format(&paths, "%s/%s", scratch_folder, name);
}

const char *test_write_file(const char *name, const void *bytes, size_t size) {
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        mkdir(test_path(ingot_arena_text(&paths, name, (size_t)(slash - name))), 0700);
    }
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    require(file, "cannot create %s", path);
    bool written = fwrite(bytes, 1, size, file) == size;
    require(fclose(file) == 0 && written, "cannot write %s", path);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write_file(name, text, strlen(text));
}
