#include "base/shared_memory.h"

#include "base/file.h"
#include "base/size.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ingot_status ingot_shared_map(int descriptor, size_t size, bool is_writable, ingot_pages *pages) {
    void *data =
        mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED) {
        return ingot_fail(INGOT_NO_MEMORY, "cannot map %zu bytes of shared memory", size);
    }
    madvise(data, size, MADV_DONTFORK);
    *pages = (ingot_pages){data, size};
    return INGOT_OK;
}

ingot_status ingot_shared_create(const char *name, size_t size, ingot_pages *pages,
                                 int *descriptor) {
    size = ingot_max(size, 1);
    *descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_made = *descriptor >= 0 && ftruncate(*descriptor, (off_t)size) == 0 &&
                   fcntl(*descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    ingot_status status = is_made ? ingot_shared_map(*descriptor, size, true, pages)
                                  : ingot_fail_errno("shared memory", "create");
    if (status != INGOT_OK) {
        ingot_close(descriptor);
    }
    return status;
}

void ingot_word_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t limit_ns) {
    struct timespec limit = {(time_t)(limit_ns / 1000000000), (long)(limit_ns % 1000000000)};
    syscall(SYS_futex, word, FUTEX_WAIT, seen, limit_ns ? &limit : NULL, NULL, 0);
}

void ingot_word_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
