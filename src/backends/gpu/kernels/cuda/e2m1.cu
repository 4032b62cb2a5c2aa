/* The elements of NVFP4 and MXFP4, doubled, as signed bytes. */

/* Each of four nibbles picks a byte of the table, or with its top bit set that byte's sign. */
DEVICE uint magnitudes_if_positive(uint nibbles) {
    uint bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(0x03020100), "r"(0x0C080604), "r"(nibbles));
    return bytes;
}

/* The offset keeps a byte from borrowing. */
DEVICE uint doubled_elements(uint nibbles) {
    const uint offset = 0x80808080;
    return (offset + magnitudes_if_positive(nibbles) - magnitudes_if_positive(nibbles ^ 0x8888)) ^
           offset;
}
