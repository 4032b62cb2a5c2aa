/* The kernels' language is what OpenCL C and CUDA C++ have in common, under the names of the two
 * dialect files. For CUDA, a file in cuda/ takes the place of the one here that has its name.
 *
 * A kernel is a `run` function and the type of its `shared` memory. The host (source.c) puts before
 * it this file, its constants, and the struct `arguments`, whose fields are those that its step in
 * steps/ passes. A group is a row of ITEMS items, and the groups make a grid of two axes. */
#include "dialect.cl"

#define UNROLL _Pragma("unroll")

/* For kernels with one item for each element. */
#define INDEX (GROUP_X * ITEMS + ITEM)

/* Shares `count` things among a group's items. */
#define FOR_ITEMS(i, count) for (uint i = ITEM; i < (count); i += ITEMS)

DEVICE int signed_byte(uint word, uint index) {
    return (int)(word << (24 - 8 * index)) >> 24;
}

/* Of four signed bytes each. */
DEVICE int dot_bytes(uint a, uint b, int sum) {
#if defined(__CUDACC_RTC__) /* NVRTC 12.0 declares __dp4a, and lacks its code */
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(__CUDACC__)
    return __dp4a((int)a, (int)b, sum);
#elif defined(INGOT_KHR_DOTS) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_ss_int(a, b);
#elif defined(INGOT_ARM_DOTS)
    return sum + arm_dot(as_char4(a), as_char4(b));
#else
    UNROLL
    for (uint i = 0; i < 4; i++) {
        sum += signed_byte(a, i) * signed_byte(b, i);
    }
    return sum;
#endif
}

/* NaN stays. */
DEVICE float limit(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}

/* To nearest even, and past the range to infinity. */
DEVICE float round_to_half(float x) {
    ushort bits;
    vstore_half(x, 0, (half *)&bits);
    return vload_half(0, (const half *)&bits);
}
