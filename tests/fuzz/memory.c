/* The linker sends the product's allocations and mappings through here.
 *
 * A small mapping becomes a block of the heap, of its exact size, so that AddressSanitizer sees an
 * access past its end, and a leak. A large request fails as on a small machine. */
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    MOST_MOVED_BYTES = 1 << 20,
    MOST_BYTES = 64 << 20,
    MOST_RESERVED_BYTES = 1 << 30,
    MOST_BLOCKS = 256
};

void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__real_mmap(void *at, size_t size, int rights, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t size);

void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);
void *__wrap_mmap(void *at, size_t size, int rights, int flags, int file, off_t offset);
int __wrap_munmap(void *at, size_t size);
int __wrap_madvise(void *at, size_t size, int advice);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t blocks[MOST_BLOCKS]; /* negated, or the leak check would count them as held */

static bool replace_block(const void *old, const void *new) {
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (i < MOST_BLOCKS && blocks[i] != -(uintptr_t)old) {
        i++;
    }
    if (i < MOST_BLOCKS) {
        blocks[i] = -(uintptr_t) new;
    }
    pthread_mutex_unlock(&lock);
    return i < MOST_BLOCKS;
}

void *__wrap_calloc(size_t count, size_t size) {
    return count * size > MOST_BYTES ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return size > MOST_BYTES ? NULL : __real_realloc(old, size);
}

void *__wrap_mmap(void *at, size_t size, int rights, int flags, int file, off_t offset) {
    if (at || rights == PROT_NONE || flags & MAP_SHARED) {
        return __real_mmap(at, size, rights, flags, file, offset);
    }
    if (size > (flags & MAP_NORESERVE ? MOST_RESERVED_BYTES : MOST_BYTES)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    void *block = NULL;
    if (size > MOST_MOVED_BYTES || posix_memalign(&block, PAGE_BYTES, size) != 0 ||
        !replace_block(NULL, block)) {
        free(block);
        return __real_mmap(at, size, rights, flags, file, offset);
    }
    memset(block, 0, size);
    if (file >= 0 && pread(file, block, size, offset) < 0) {
        abort();
    }
    return block;
}

int __wrap_munmap(void *at, size_t size) {
    if (!replace_block(at, NULL)) {
        return __real_munmap(at, size);
    }
    free(at);
    return 0;
}

/* Giving a file's pages back would zero a block of the heap. */
int __wrap_madvise(void *at, size_t size, int advice) {
    (void)at;
    (void)size;
    (void)advice;
    return 0;
}
