/* Makes one of the program's allocations or system calls fail, and counts what it leaves behind.
 *
 * INGOT_FAIL_AT=N fails the Nth call, and N+ every call from that one on. At exit, a line on stderr
 * gives the number of calls, the first that failed, and the blocks, mapped bytes, descriptors and
 * threads that were not given back. */
#include "base/hash.h"
#include "base/status.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <libelf.h>
#include <locale.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static long fails_at;
static bool goes_on_failing;
static atomic_long calls;
static const char *_Atomic failed;

static atomic_long blocks;
static atomic_long mapped_bytes;
static atomic_long threads;
static long descriptors_at_start;

/* An instrumented build makes thousands of allocations in place of an arena's few, and is slow. So
 * there a call counts only if it is the first from its callers. */
static bool is_repeated(void) {
#ifdef INGOT_INSTRUMENTED
    static _Atomic uint64_t seen[1 << 16];
    void *callers[8] = {0};
    backtrace(callers, INGOT_COUNT(callers));
    const uint64_t path = ingot_hash(callers, sizeof callers, 0);
    for (size_t slot = path;; slot++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&seen[slot % INGOT_COUNT(seen)], &found, path) ||
            found == path) {
            return found == path;
        }
    }
#else
    return false;
#endif
}

static bool is_due(const char *name, int error) {
    if (!(failed && goes_on_failing) && is_repeated()) {
        return false;
    }
    const long number = ++calls;
    if (fails_at == 0 || number < fails_at || (number > fails_at && !goes_on_failing)) {
        return false;
    }
    failed = failed ? failed : name;
    errno = error;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARE(name, type, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;

#define FAILING(name, type, parameters, arguments, failure, error)                                 \
    DECLARE(name, type, parameters)                                                                \
    type __wrap_##name parameters {                                                                \
        return is_due(#name, error) ? failure : __real_##name arguments;                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
FAILING(access, int, (const char *path, int mode), (path, mode), -1, EIO)
FAILING(stat, int, (const char *path, struct stat *info), (path, info), -1, EIO)
FAILING(fstat, int, (int file, struct stat *info), (file, info), -1, EIO)
FAILING(realpath, char *, (const char *path, char *real), (path, real), NULL, EIO)
FAILING(open, int, (const char *path, int flags, mode_t mode), (path, flags, mode), -1, EMFILE)
FAILING(fopen, FILE *, (const char *path, const char *mode), (path, mode), NULL, EMFILE)
FAILING(fdopen, FILE *, (int file, const char *mode), (file, mode), NULL, ENOMEM)
FAILING(mkostemp, int, (char *path, int flags), (path, flags), -1, ENOSPC)
FAILING(mkdir, int, (const char *path, mode_t mode), (path, mode), -1, ENOSPC)
FAILING(write, ssize_t, (int file, const void *data, size_t size), (file, data, size), -1, ENOSPC)
FAILING(fsync, int, (int file), (file), -1, EIO)
FAILING(rename, int, (const char *from, const char *to), (from, to), -1, EIO)
FAILING(link, int, (const char *from, const char *to), (from, to), -1, ENOSPC)
FAILING(linkat, int, (int a, const char *from, int b, const char *to, int flags),
        (a, from, b, to, flags), -1, ENOSPC)
FAILING(memfd_create, int, (const char *name, unsigned flags), (name, flags), -1, EMFILE)
FAILING(ftruncate, int, (int file, off_t size), (file, size), -1, ENOSPC)
FAILING(socketpair, int, (int domain, int type, int protocol, int *ends),
        (domain, type, protocol, ends), -1, EMFILE)
FAILING(sendmsg, ssize_t, (int file, const struct msghdr *message, int flags),
        (file, message, flags), -1, ENOBUFS)
FAILING(recvmsg, ssize_t, (int file, struct msghdr *message, int flags),
        (file, message, flags), -1, ENOMEM)
FAILING(posix_spawnp, int, (pid_t *process, const char *path, const posix_spawn_file_actions_t *files,
                            const posix_spawnattr_t *how, char *const *words, char *const *settings),
        (process, path, files, how, words, settings), EAGAIN, EAGAIN)
FAILING(newlocale, locale_t, (int mask, const char *name, locale_t base), (mask, name, base), NULL, ENOMEM)
FAILING(elf_memory, Elf *, (char *data, size_t size), (data, size), NULL, ENOMEM)
FAILING(elf_begin, Elf *, (int file, Elf_Cmd command, Elf *parent), (file, command, parent), NULL, ENOMEM)
FAILING(elf_newscn, Elf_Scn *, (Elf *elf), (elf), NULL, ENOMEM)
FAILING(elf_newdata, Elf_Data *, (Elf_Scn *section), (section), NULL, ENOMEM)
FAILING(elf_update, int64_t, (Elf *elf, Elf_Cmd command), (elf, command), -1, ENOSPC)

DECLARE(main, int, (int argc, char **argv))
DECLARE(calloc, void *, (size_t count, size_t size))
DECLARE(realloc, void *, (void *old, size_t size))
DECLARE(free, void, (void *block))
DECLARE(mmap, void *, (void *at, size_t size, int rights, int flags, int file, off_t offset))
DECLARE(munmap, int, (void *at, size_t size))
DECLARE(fread, size_t, (void *data, size_t size, size_t count, FILE *stream))
DECLARE(fwrite, size_t, (const void *data, size_t size, size_t count, FILE *stream))
DECLARE(fflush, int, (FILE *stream))
DECLARE(pthread_create, int, (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *job))
DECLARE(pthread_join, int, (pthread_t thread, void **result))
/* clang-format on */

void *__wrap_calloc(size_t count, size_t size) {
    void *block = is_due("calloc", ENOMEM) ? NULL : __real_calloc(count, size);
    blocks += block != NULL;
    return block;
}

void *__wrap_realloc(void *old, size_t size) {
    const bool is_new = !old;
    void *block = is_due("realloc", ENOMEM) ? NULL : __real_realloc(old, size);
    blocks += block && is_new;
    return block;
}

void __wrap_free(void *block) {
    blocks -= block != NULL;
    __real_free(block);
}

void *__wrap_mmap(void *at, size_t size, int rights, int flags, int file, off_t offset) {
    void *data =
        is_due("mmap", ENOMEM) ? MAP_FAILED : __real_mmap(at, size, rights, flags, file, offset);
    mapped_bytes += data == MAP_FAILED ? 0 : (long)size;
    return data;
}

int __wrap_munmap(void *at, size_t size) {
    mapped_bytes -= (long)size;
    return __real_munmap(at, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *job) {
    const int error =
        is_due("pthread_create", EAGAIN) ? EAGAIN : __real_pthread_create(thread, how, run, job);
    threads += error == 0;
    return error;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    threads--;
    return __real_pthread_join(thread, result);
}

/* A stream fails as stdio makes it fail: its descriptor becomes that of a device that refuses. */
static void break_if_due(const char *name, FILE *stream) {
    if (stream && stream != stderr && is_due(name, 0)) {
        const int refusing = __real_open("/dev/full", O_WRONLY, 0);
        dup2(refusing, fileno(stream));
        close(refusing);
    }
}

size_t __wrap_fread(void *data, size_t size, size_t count, FILE *stream) {
    break_if_due("fread", stream);
    return __real_fread(data, size, count, stream);
}

/* If the last call only added to this stream's buffer, failing this one would be the same trial. */
size_t __wrap_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    static _Thread_local const FILE *last_stream;
    static _Thread_local long last_call;
    static _Thread_local size_t pending_if_buffered;
    if (stream != last_stream || calls != last_call || __fpending(stream) != pending_if_buffered) {
        break_if_due("fwrite", stream);
    }
    last_stream = stream;
    last_call = calls;
    pending_if_buffered = __fpending(stream) + size * count;
    return __real_fwrite(data, size, count, stream);
}

int __wrap_fflush(FILE *stream) {
    break_if_due("fflush", stream);
    return __real_fflush(stream);
}

static long count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    long count = 0;
    if (!folder) {
        abort();
    }
    while (readdir(folder)) {
        count++;
    }
    closedir(folder);
    return count;
}

static void report(void) {
    fprintf(stderr, "\ncalls %ld failed %s left %ld %ld %ld %ld\n", (long)calls,
            failed ? failed : "none", (long)blocks, (long)mapped_bytes,
            count_descriptors() - descriptors_at_start, (long)threads);
}

/* What came before main() is not the program's: a profiler maps its counters there. */
int __wrap_main(int argc, char **argv) {
    calls = blocks = mapped_bytes = 0;
    const char *setting = getenv("INGOT_FAIL_AT");
    char *end;
    fails_at = strtol(setting ? setting : "0", &end, 10);
    goes_on_failing = *end == '+';
    descriptors_at_start = count_descriptors();
    atexit(report);
    return __real_main(argc, argv);
}
