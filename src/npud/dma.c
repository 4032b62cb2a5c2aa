#include "npud/dma.h"

#include <string.h>

typedef struct copy_axis {
    size_t count;
    ptrdiff_t from_step;
    ptrdiff_t to_step;
} copy_axis;

static inline void copy_runs(size_t run, copy_axis axis, uint8_t *to, const uint8_t *from) {
    for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++) {
        memcpy(to + i * axis.to_step, from + i * axis.from_step, run);
    }
}

static void copy_box(size_t run, const copy_axis *axes, size_t rank, uint8_t *to,
                     const uint8_t *from) {
    if (rank > 1) {
        for (ptrdiff_t i = 0; i < (ptrdiff_t)axes->count; i++) {
            copy_box(run, axes + 1, rank - 1, to + i * axes->to_step, from + i * axes->from_step);
        }
        return;
    }
    switch (run) { /* single elements, as in a transposition, are too short for a call */
    case 1:
        copy_runs(1, *axes, to, from);
        break;
    case 2:
        copy_runs(2, *axes, to, from);
        break;
    case 4:
        copy_runs(4, *axes, to, from);
        break;
    default:
        copy_runs(run, *axes, to, from);
    }
}

ingot_status npud_transfer(const npud_iommu *iommu, const ingot_npu_dma *dma, uint8_t *cmx,
                           uint64_t *moved) {
    bool stores = dma->header.type == INGOT_NPU_DMA_OUT;
    ingot_npu_reach reach = ingot_npu_reach_of(dma);
    uint8_t *memory;
    INGOT_TRY(npud_translate_box(iommu, dma->address, reach, stores, &memory));
    copy_axis axes[INGOT_NPU_DMA_AXES] = {{.count = 1}};
    for (size_t i = 0; i < dma->rank; i++) {
        const ingot_npu_dma_axis *axis = &dma->axes[i];
        axes[i] = stores ? (copy_axis){axis->count, axis->cmx_stride, axis->stride}
                         : (copy_axis){axis->count, axis->stride, axis->cmx_stride};
    }
    copy_box(dma->run, axes, dma->rank, stores ? memory : cmx + dma->cmx,
             stores ? cmx + dma->cmx : memory);
    *moved = reach.bytes;
    return INGOT_OK;
}

void npud_fill(const ingot_npu_fill *fill, uint8_t *cmx) {
    for (uint32_t i = 0; i < fill->count; i++) {
        uint32_t word = (uint32_t)fill->first + i * (uint32_t)fill->step;
        memcpy(cmx + fill->cmx + i * sizeof word, &word, sizeof word);
    }
}
