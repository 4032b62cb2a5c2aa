/* The elements of NVFP4 and MXFP4, doubled, as signed bytes. */
#include "numbers.cu"

DEVICE uint magnitudes_if_positive(uint nibbles) {
    return pick_bytes(0x03020100, 0x0C080604, nibbles);
}

/* The offset keeps a byte from borrowing. */
DEVICE uint doubled_elements(uint nibbles) {
    const uint offset = 0x80808080;
    return (offset + magnitudes_if_positive(nibbles) - magnitudes_if_positive(nibbles ^ 0x8888)) ^
           offset;
}
