/* The DMA engine. It takes decoded commands, whose scratchpad ranges have been checked. */
#ifndef INGOT_NPUD_DMA_H
#define INGOT_NPUD_DMA_H

#include "npud/iommu.h"

ingot_status npud_transfer(const npud_iommu *iommu, const ingot_npu_dma *dma, uint8_t *cmx,
                           uint64_t *moved);
void npud_fill(const ingot_npu_fill *fill, uint8_t *cmx);

#endif
