#include "backends/cpu/ceilings/loops.h"

#if defined(__x86_64__)

enum {
    CHAINS = 12, /* in registers 2 to 13 */
    TILE_CHAINS = 4,
    TILE_ROWS = 16,
    TILE_ROW_BYTES = 64
};

/* In `multiply`, \chain is a chain's register, and registers 0 and 1 are the factors. `clear`
 * zeroes them all, as leftovers could be denormal, and keeps dirty upper halves from slowing the
 * caller. */
/* clang-format off */
#define MULTIPLY_LOOP(name, clear, multiply) \
    static void name(uint64_t turns) { \
        __asm__ volatile(clear "\n" \
                         ".p2align 6\n" \
                         "1:\n" \
                         ".irp chain, 2,3,4,5,6,7,8,9,10,11,12,13\n" \
                         multiply "\n" \
                         ".endr\n" \
                         "dec %0\n" \
                         "jnz 1b\n" \
                         clear \
                         : "+r"(turns) \
                         : \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }

#define CLEAR_SSE ".irp each, 0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" \
                  "pxor %%xmm\\each, %%xmm\\each\n" \
                  ".endr"

/* Where no instruction also accumulates, the multiplier alone is the bound. No kernel reaches it. */
MULTIPLY_LOOP(fp32_sse2, CLEAR_SSE, "mulps %%xmm0, %%xmm\\chain")
MULTIPLY_LOOP(int8_sse2, CLEAR_SSE, "pmaddwd %%xmm0, %%xmm\\chain")
MULTIPLY_LOOP(int8_avx2, "vzeroall", "vpmaddubsw %%ymm0, %%ymm1, %%ymm\\chain")
MULTIPLY_LOOP(int8_avx512, "vzeroall", "vpmaddubsw %%zmm0, %%zmm1, %%zmm\\chain")

MULTIPLY_LOOP(fp32_avx2, "vzeroall", "vfmadd231ps %%ymm0, %%ymm1, %%ymm\\chain")
MULTIPLY_LOOP(fp32_avx512, "vzeroall", "vfmadd231ps %%zmm0, %%zmm1, %%zmm\\chain")
MULTIPLY_LOOP(int8_avxvnni, "vzeroall", "%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm\\chain")
MULTIPLY_LOOP(int8_avx512vnni, "vzeroall", "vpdpbusd %%zmm0, %%zmm1, %%zmm\\chain")
/* clang-format on */

static void int8_amx(uint64_t turns) {
    struct {
        _Alignas(64) uint8_t palette;
        uint8_t reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } configuration = {.palette = 1};
    for (size_t tile = 0; tile < 2 + TILE_CHAINS; tile++) {
        configuration.row_bytes[tile] = TILE_ROW_BYTES;
        configuration.rows[tile] = TILE_ROWS;
    }
    __asm__ volatile("ldtilecfg %1\n"
                     "1:\n"
                     ".irp chain, 2,3,4,5\n"
                     "tdpbssd %%tmm0, %%tmm1, %%tmm\\chain\n"
                     ".endr\n"
                     "dec %0\n"
                     "jnz 1b\n"
                     "tilerelease"
                     : "+r"(turns)
                     : "m"(configuration)
                     : "cc");
}

static void read_sse2(const uint8_t *data, size_t stream_bytes) {
    INGOT_READ_IN_VECTORS(16, data, stream_bytes)
}

__attribute__((target("avx2"))) static void read_avx2(const uint8_t *data, size_t stream_bytes) {
    INGOT_READ_IN_VECTORS(32, data, stream_bytes)
}

__attribute__((target("avx512f"))) static void read_avx512(const uint8_t *data,
                                                           size_t stream_bytes) {
    INGOT_READ_IN_VECTORS(64, data, stream_bytes)
}

const ingot_ceiling_loops *ingot_ceiling_loops_for(ingot_isa isa) {
    /* clang-format off */
    static const ingot_ceiling_loops loops[INGOT_ISA_COUNT] = {
        [INGOT_ISA_SCALAR] =
            {{fp32_sse2, CHAINS * 4}, {int8_sse2, CHAINS * 8}, .read = read_sse2},
        [INGOT_ISA_AVX2] =
            {{fp32_avx2, CHAINS * 8}, {int8_avx2, CHAINS * 32}, .read = read_avx2},
        [INGOT_ISA_AVXVNNI] =
            {{fp32_avx2, CHAINS * 8}, {int8_avxvnni, CHAINS * 32}, .read = read_avx2},
        [INGOT_ISA_AVX512] =
            {{fp32_avx512, CHAINS * 16}, {int8_avx512, CHAINS * 64}, .read = read_avx512},
        [INGOT_ISA_AVX512VNNI] =
            {{fp32_avx512, CHAINS * 16}, {int8_avx512vnni, CHAINS * 64}, .read = read_avx512},
        [INGOT_ISA_AMX] =
            {{fp32_avx512, CHAINS * 16}, {int8_avx512vnni, CHAINS * 64}, .read = read_avx512,
             .amx = {int8_amx, TILE_CHAINS * TILE_ROWS * TILE_ROWS * TILE_ROW_BYTES}},
    };
    /* clang-format on */
    return &loops[isa];
}

#endif
