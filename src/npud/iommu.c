#include "npud/iommu.h"

#include "base/shared_memory.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OFFSET_MASK (ingot_npu_address(1) - 1)

void npud_iommu_init(npud_iommu *self) {
    self->protection_key = pkey_alloc(0, 0);
}

void npud_lock_memory(const npud_iommu *self, bool is_locked) {
    if (self->protection_key >= 0) {
        pkey_set(self->protection_key, is_locked ? PKEY_DISABLE_ACCESS : 0);
    }
}

static ingot_status find_entry(npud_iommu *self, uint64_t address, bool is_used,
                               npud_mapping **entry) {
    uint64_t number = address >> INGOT_NPU_OFFSET_BITS;
    if (number == 0 || number >= INGOT_NPU_MAX_BUFFERS || (address & OFFSET_MASK) != 0 ||
        (self->mappings[number].pages.data != NULL) != is_used) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "0x%" PRIx64 " is not the start of %s", address,
                          is_used ? "a buffer object" : "a free range");
    }
    *entry = &self->mappings[number];
    return INGOT_OK;
}

ingot_status npud_map(npud_iommu *self, uint64_t address, int file, size_t bytes,
                      bool is_writable) {
    npud_mapping *entry;
    ingot_pages pages;
    INGOT_TRY(find_entry(self, address, false, &entry));
    if (bytes > OFFSET_MASK || lseek(file, 0, SEEK_END) < (off_t)bytes) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the file to map does not hold %zu bytes", bytes);
    }
    INGOT_TRY(ingot_shared_map(file, bytes, is_writable, &pages));
    if (self->protection_key >= 0) {
        pkey_mprotect(pages.data, bytes, PROT_READ | (is_writable ? PROT_WRITE : 0),
                      self->protection_key);
    }
    *entry = (npud_mapping){pages, is_writable};
    self->mapped_bytes += bytes;
    return INGOT_OK;
}

ingot_status npud_unmap(npud_iommu *self, uint64_t address) {
    npud_mapping *entry;
    INGOT_TRY(find_entry(self, address, true, &entry));
    self->mapped_bytes -= entry->pages.size;
    ingot_pages_free(&entry->pages);
    return INGOT_OK;
}

ingot_status npud_translate_box(const npud_iommu *self, uint64_t address, ingot_npu_reach reach,
                                bool writes, void *data_address) {
    uint64_t number = address >> INGOT_NPU_OFFSET_BITS;
    uint64_t offset = address & OFFSET_MASK;
    npud_mapping entry = self->mappings[number < INGOT_NPU_MAX_BUFFERS ? number : 0];
    if (!entry.pages.data) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the address 0x%" PRIx64 " is not mapped", address);
    }
    if (reach.before > offset || reach.after > entry.pages.size ||
        offset > entry.pages.size - reach.after) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "the addresses 0x%" PRIx64 " to 0x%" PRIx64
                          " leave their buffer object of %zu bytes",
                          address - reach.before, address + reach.after - 1, entry.pages.size);
    }
    if (writes && !entry.is_writable) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the address 0x%" PRIx64 " is read-only", address);
    }
    uint8_t *data = entry.pages.data + offset;
    memcpy(data_address, &data, sizeof data);
    return INGOT_OK;
}

ingot_status npud_translate(const npud_iommu *self, uint64_t address, size_t bytes, bool writes,
                            void *data_address) {
    if (address % sizeof(uint64_t) != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the address 0x%" PRIx64 " is not aligned", address);
    }
    return npud_translate_box(self, address, (ingot_npu_reach){.after = bytes}, writes,
                              data_address);
}
