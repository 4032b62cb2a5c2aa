/* Device memory. Each allocation ends at a page that faults, and starts out poisoned. */
#include "base/size.h"
#include "emulator.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALIGNMENT = 16 /* less than CUDA's 256, so that an overrun shows sooner */
};

typedef struct allocation {
    uint8_t *data;
    size_t bytes;
    uint8_t *mapping;
    size_t mapped_bytes;
    struct allocation *next;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *allocations;
static size_t used_bytes;

size_t device_capacity(void) {
    const char *bytes = getenv("EMULATOR_MEMORY");
    return bytes ? strtoull(bytes, NULL, 10) : (size_t)16 << 30;
}

size_t device_free_bytes(void) {
    pthread_mutex_lock(&lock);
    size_t bytes = device_capacity() - used_bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}

static bool map(allocation *self) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t usable = ingot_round_up(self->bytes, page);
    self->mapped_bytes = usable + page;
    self->mapping = mmap(NULL, self->mapped_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (self->mapping == MAP_FAILED) {
        return false;
    }
    mprotect(self->mapping + usable, page, PROT_NONE);
    self->data = self->mapping + usable - ingot_round_up(self->bytes, ALIGNMENT);
    if (!getenv("EMULATOR_SKIPS_KERNELS")) {
        memset(self->mapping, POISON, usable);
    }
    return true;
}

void *device_allocate(size_t bytes) {
    allocation *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    pthread_mutex_lock(&lock);
    *self = (allocation){.bytes = bytes, .next = allocations};
    bool fits = bytes <= device_capacity() - used_bytes && map(self);
    if (fits) {
        allocations = self;
        used_bytes += bytes;
    }
    pthread_mutex_unlock(&lock);
    if (!fits) {
        free(self);
        return NULL;
    }
    return self->data;
}

bool device_free(void *memory) {
    pthread_mutex_lock(&lock);
    allocation **link = &allocations;
    while (*link && (*link)->data != memory) {
        link = &(*link)->next;
    }
    allocation *found = *link;
    if (found) {
        *link = found->next;
        used_bytes -= found->bytes;
        munmap(found->mapping, found->mapped_bytes);
    }
    pthread_mutex_unlock(&lock);
    bool was_allocated = found;
    free(found);
    return was_allocated;
}

bool device_holds(const void *memory, size_t bytes) {
    const uint8_t *first = memory;
    bool holds = false;
    pthread_mutex_lock(&lock);
    for (const allocation *at = allocations; at && !holds; at = at->next) {
        holds = first >= at->data && first + bytes <= at->data + at->bytes;
    }
    pthread_mutex_unlock(&lock);
    return holds;
}
