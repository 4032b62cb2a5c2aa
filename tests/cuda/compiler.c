/* NVRTC's functions. compile.py does the work, once for each source. */
#include "emulator.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FAILED = 6 /* NVRTC_ERROR_COMPILATION */
};

struct _nvrtcProgram {
    char *source;
    FILE *log;
    char image[4096];
};

static uint64_t hash_of_tools(void) {
    static const char *const paths[] = {EMULATOR_SOURCES "/compile.py",
                                        EMULATOR_SOURCES "/prelude.hpp",
                                        EMULATOR_SOURCES "/kernel_interface.h"};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        char text[1 << 14];
        FILE *file = fopen(paths[i], "r");
        if (file) {
            hash = XXH64(text, fread(text, 1, sizeof text, file), hash);
            fclose(file);
        }
    }
    return hash;
}

static bool run_script(ingot_nvrtc_program self, char *architecture, char *output) {
    FILE *input = tmpfile();
    if (!input) {
        return false;
    }
    fputs(self->source, input);
    rewind(input);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, fileno(self->log), STDERR_FILENO);
    char script[] = EMULATOR_SOURCES "/compile.py";
    char *const command[] = {"python3", "-IS", script, architecture, output, NULL};
    pid_t child;
    int status = 1;
    if (posix_spawnp(&child, command[0], &files, NULL, command, environ) == 0) {
        waitpid(child, &status, 0);
    }
    posix_spawn_file_actions_destroy(&files);
    fclose(input);
    return status == 0;
}

ingot_cu_result nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 0;
    return 0;
}

ingot_cu_result nvrtcCreateProgram(ingot_nvrtc_program *program, const char *source,
                                   const char *name, int header_count, const char *const *headers,
                                   const char *const *header_names) {
    (void)name, (void)header_count, (void)headers, (void)header_names;
    *program = calloc(1, sizeof **program);
    return *program && ((*program)->source = strdup(source)) && ((*program)->log = tmpfile())
               ? 0
               : FAILED;
}

ingot_cu_result nvrtcDestroyProgram(ingot_nvrtc_program *program) {
    fclose((*program)->log);
    free((*program)->source);
    free(*program);
    return 0;
}

/* The kernels tell only Turing from what came later, so those GPUs share their libraries. */
ingot_cu_result nvrtcCompileProgram(ingot_nvrtc_program self, int count,
                                    const char *const *options) {
    bool is_turing = false;
    for (int i = 0; i < count; i++) {
        is_turing |= strcmp(options[i], "--gpu-architecture=sm_75") == 0;
    }
    is_turing = is_turing && strstr(self->source, "__CUDA_ARCH__");
    snprintf(
        self->image, sizeof self->image, EMULATOR_IMAGE_MAGIC "%s/%016llx.so", EMULATOR_CACHE,
        (unsigned long long)XXH64(self->source, strlen(self->source), hash_of_tools() + is_turing));
    char *path = self->image + strlen(EMULATOR_IMAGE_MAGIC);
    return access(path, R_OK) == 0 || run_script(self, is_turing ? "750" : "800", path) ? 0
                                                                                        : FAILED;
}

ingot_cu_result nvrtcGetProgramLogSize(ingot_nvrtc_program self, size_t *size) {
    fseek(self->log, 0, SEEK_END);
    *size = (size_t)ftell(self->log) + 1;
    return 0;
}

ingot_cu_result nvrtcGetProgramLog(ingot_nvrtc_program self, char *log) {
    size_t size;
    nvrtcGetProgramLogSize(self, &size);
    rewind(self->log);
    log[fread(log, 1, size - 1, self->log)] = '\0';
    return 0;
}

ingot_cu_result nvrtcGetCUBINSize(ingot_nvrtc_program self, size_t *size) {
    *size = strlen(self->image) + 1;
    return 0;
}

ingot_cu_result nvrtcGetCUBIN(ingot_nvrtc_program self, char *cubin) {
    memcpy(cubin, self->image, strlen(self->image) + 1);
    return 0;
}
