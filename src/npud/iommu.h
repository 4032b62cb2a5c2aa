/* A context's device addresses. Every transfer and every signal goes through here. */
#ifndef INGOT_NPUD_IOMMU_H
#define INGOT_NPUD_IOMMU_H

#include "backends/npu/protocol/commands.h"
#include "backends/npu/protocol/queue.h"
#include "base/memory.h"

typedef struct npud_mapping {
    ingot_pages pages;
    bool is_writable;
} npud_mapping;

/* One thread maps while others translate. A driver that unmaps what a job still uses faults only
 * its own context. */
typedef struct npud_iommu {
    int protection_key; /* of all mappings; -1 if the processor has none */
    size_t mapped_bytes;
    npud_mapping mappings[INGOT_NPU_MAX_BUFFERS];
} npud_iommu;

/* Fills zeroed memory, before any thread that will use it is started. */
void npud_iommu_init(npud_iommu *self);

ingot_status npud_map(npud_iommu *self, uint64_t address, int file, size_t bytes, bool is_writable);
ingot_status npud_unmap(npud_iommu *self, uint64_t address);

/* Checks that all within `reach` of the address lies in one buffer object. */
ingot_status npud_translate_box(const npud_iommu *self, uint64_t address, ingot_npu_reach reach,
                                bool writes, void *data_address);

/* The same for aligned words. `data_address` is the address of a pointer. */
ingot_status npud_translate(const npud_iommu *self, uint64_t address, size_t bytes, bool writes,
                            void *data_address);

/* While it is locked, the calling thread faults on all of the mappings. That keeps a kernel to its
 * scratchpad. It catches mistakes; against malice there is the sandbox. */
void npud_lock_memory(const npud_iommu *self, bool is_locked);

#endif
