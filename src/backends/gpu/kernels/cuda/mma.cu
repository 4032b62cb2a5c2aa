/* The tensor cores' instructions. A warp adds A * B to sums of 16 rows by 8 columns.
 *
 * A lane is in row MMA_ROW of eight, and is number MMA_PART of the four that share that row. A word
 * holds neighbouring inputs, and the four lanes' words lie side by side:
 *
 *     a[0], a[1]   rows MMA_ROW and MMA_ROW + 8      b[0]   column MMA_ROW
 *     a[2], a[3]   the same rows, 16 bytes on        b[1]   the same column, 16 bytes on
 *     sums[0], sums[1]   row MMA_ROW, columns 2 * MMA_PART and the next
 *     sums[2], sums[3]   row MMA_ROW + 8, the same columns */
#include "warp.cu"

#define MMA_ROW (LANE / 4)
#define MMA_PART (LANE % 4)

/* 16 inputs of int8. */
DEVICE void mma_int8_run(int *sums, uint upper, uint lower, uint b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(upper), "r"(lower), "r"(b));
#else
    FOR_EACH(i, 2) {
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(sums[2 * i]), "+r"(sums[2 * i + 1])
                     : "r"(i == 0 ? upper : lower), "r"(b));
    }
#endif
}

/* 32 inputs of int8. */
DEVICE void mma_int8(int *sums, const uint *a, const uint *b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    mma_int8_run(sums, a[0], a[1], b[0]);
    mma_int8_run(sums, a[2], a[3], b[1]);
#endif
}

/* 16 inputs. */
DEVICE void mma_f16(float *sums, const uint *a, const uint *b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    FOR_EACH(i, 2) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
#endif
}

/* 16 inputs; from sm_80. */
DEVICE void mma_bf16(float *sums, const uint *a, const uint *b) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* 32 inputs; from sm_89. */
DEVICE void mma_fp8(float *sums, const uint *a, const uint *b) {
    asm volatile("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* 64 inputs, with a byte of scale for each 16; sm_120 and sm_121. Of four lanes, the first gives
 * the scales of its column and of its upper row, and the second those of its lower row. */
DEVICE void mma_nvfp4(float *sums, const uint *a, const uint *b, uint a_scales, uint b_scales) {
    const ushort first = 0;
    asm volatile("mma.sync.aligned.kind::mxf4nvf4.block_scale.scale_vec::4X.m16n8k64.row.col"
                 ".f32.e2m1.e2m1.f32.ue4m3 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, "
                 "{%10}, {%12, %12}, {%11}, {%12, %12};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(a_scales),
                   "r"(b_scales), "h"(first));
}
