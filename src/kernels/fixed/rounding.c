#include "kernels/fixed/rounding.h"

vu32 VARIANT(load_few)(size_t bytes, const uint8_t *elements, size_t count) {
    uint32_t lanes[LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        lanes[i] = step_at((ingot_fixed_operand){elements, {.bytes = bytes}}, i);
    }
    return vu32_load(lanes);
}

void VARIANT(store_few)(size_t bytes, uint8_t *elements, vu32 codes, size_t count) {
    uint32_t lanes[LANES];
    vu32_store(lanes, codes);
    for (size_t i = 0; i < count; i++) {
        if (bytes == 1) {
            elements[i] = (uint8_t)lanes[i];
        } else if (bytes == 2) {
            ((uint16_t *)elements)[i] = (uint16_t)lanes[i];
        } else {
            ((uint32_t *)elements)[i] = lanes[i];
        }
    }
}
