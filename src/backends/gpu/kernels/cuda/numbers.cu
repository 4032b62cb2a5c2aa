/* Single instructions on numbers. The approximate ones are off by an ulp or two. */
#define LOG2_E 1.44269504f

DEVICE float power_of_two(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

DEVICE float reciprocal(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

/* Each of four nibbles picks one of the eight bytes, or with its top bit set that byte's sign. */
DEVICE uint pick_bytes(uint low, uint high, uint nibbles) {
    uint bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(nibbles));
    return bytes;
}

/* The first lies in the low bits. */
DEVICE uint join_halves(float first, float second) {
#if __CUDA_ARCH__ >= 800
    uint both;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    return both;
#else
    return half(first).bits | (uint)half(second).bits << 16;
#endif
}

DEVICE float half_in(uint both, uint index) {
    half found;
    found.bits = (ushort)(both >> 16 * index);
    return (float)found;
}

/* Those that are too large become the largest. */
DEVICE uint join_finite_halves(float first, float second) {
    return join_halves(limit(first, -LARGEST_HALF, LARGEST_HALF),
                       limit(second, -LARGEST_HALF, LARGEST_HALF));
}

DEVICE uint join_bf16(float first, float second) {
#if __CUDA_ARCH__ >= 800
    uint both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    return both;
#else
    const auto rounded = [](float x) {
        return x == x ? (as_uint(x) + 0x7FFF + (as_uint(x) >> 16 & 1)) >> 16 : 0x7FFF;
    };
    return rounded(first) | rounded(second) << 16;
#endif
}

/* `form` is F16 or BF16. */
DEVICE uint join_as(uint form, float first, float second) {
    return form == INGOT_TYPE_F16 ? join_finite_halves(first, second) : join_bf16(first, second);
}
