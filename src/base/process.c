#include "base/process.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool find_beside_us(const char *name, char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (!slash || strchr(name, '/') || (size_t)(slash - path) + strlen(name) + 2 > PATH_MAX) {
        return false;
    }
    memcpy(slash + 1, name, strlen(name) + 1);
    return access(path, X_OK) == 0;
}

ingot_status ingot_process_start(const char *const *arguments, int file, int *process) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, file, INGOT_INHERITED_FILE) |
                posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0) |
                posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO) |
                posix_spawn_file_actions_addclosefrom_np(&files, INGOT_INHERITED_FILE + 1);
    char path[PATH_MAX];
    const char *program = find_beside_us(arguments[0], path) ? path : arguments[0];
    if (error == 0) {
        error = posix_spawnp(process, program, &files, &attributes, (char **)arguments, environ);
    }
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    return error == 0 ? INGOT_OK : ingot_fail_errno(program, "start");
}

void ingot_process_await(int process) {
    while (waitpid(process, NULL, 0) < 0 && errno == EINTR) {
    }
}
