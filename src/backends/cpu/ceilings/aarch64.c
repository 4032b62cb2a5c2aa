#include "backends/cpu/ceilings/loops.h"

#if defined(__aarch64__)

enum {
    CHAINS = 20 /* the widest cores have four pipes, with a latency of four */
};

/* Registers 8 to 15 belong to the caller. */
#define CHAIN_REGISTERS "2,3,4,5,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* In `multiply`, \chain is a chain's register, and registers 0 and 1 are the factors. */
/* clang-format off */
#define MULTIPLY_LOOP(name, architecture, multiply) \
    __attribute__((target("arch=" architecture))) static void name(uint64_t turns) { \
        __asm__ volatile(".irp each, 0,1," CHAIN_REGISTERS "\n" \
                         "movi v\\each\\().16b, 0\n" \
                         ".endr\n" \
                         "1:\n" \
                         ".irp chain, " CHAIN_REGISTERS "\n" \
                         multiply "\n" \
                         ".endr\n" \
                         "subs %0, %0, 1\n" \
                         "b.ne 1b" \
                         : "+r"(turns) \
                         : \
                         : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v16", "v17", "v18", "v19", \
                           "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", \
                           "v30", "v31"); \
    }

MULTIPLY_LOOP(fp32_neon, "armv8-a", "fmla v\\chain\\().4s, v0.4s, v1.4s")
MULTIPLY_LOOP(int8_neon, "armv8-a", "smlal v\\chain\\().8h, v0.8b, v1.8b")
MULTIPLY_LOOP(int8_dotprod, "armv8.2-a+dotprod", "sdot v\\chain\\().4s, v0.16b, v1.16b")
MULTIPLY_LOOP(int8_i8mm, "armv8.2-a+i8mm", "smmla v\\chain\\().4s, v0.16b, v1.16b")
/* clang-format on */

static void read_neon(const uint8_t *data, size_t stream_bytes) {
    INGOT_READ_IN_VECTORS(16, data, stream_bytes)
}

const ingot_ceiling_loops *ingot_ceiling_loops_for(ingot_isa isa) {
    /* clang-format off */
    static const ingot_ceiling_loops loops[INGOT_ISA_COUNT] = {
        [INGOT_ISA_SCALAR] =
            {{fp32_neon, CHAINS * 4}, {int8_neon, CHAINS * 8}, .read = read_neon},
        [INGOT_ISA_NEON] =
            {{fp32_neon, CHAINS * 4}, {int8_neon, CHAINS * 8}, .read = read_neon},
        [INGOT_ISA_DOTPROD] =
            {{fp32_neon, CHAINS * 4}, {int8_dotprod, CHAINS * 16}, .read = read_neon},
        [INGOT_ISA_I8MM] =
            {{fp32_neon, CHAINS * 4}, {int8_i8mm, CHAINS * 32}, .read = read_neon},
    };
    /* clang-format on */
    return &loops[isa];
}

#endif
