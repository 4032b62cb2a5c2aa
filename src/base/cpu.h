/* Which instruction sets this processor and its operating system can run. */
#ifndef INGOT_BASE_CPU_H
#define INGOT_BASE_CPU_H

#include "base/status.h"

/* This architecture's levels, from the slowest. A processor may lack one below its best. */
/* clang-format off */
#if defined(__x86_64__)
#define INGOT_OWN_ISAS(ROW) \
    ROW(scalar, INGOT_ISA_SCALAR) \
    ROW(avx2, INGOT_ISA_AVX2) /* with FMA and F16C */ \
    ROW(avxvnni, INGOT_ISA_AVXVNNI) \
    ROW(avx512, INGOT_ISA_AVX512) /* F, BW, DQ and VL */ \
    ROW(avx512vnni, INGOT_ISA_AVX512VNNI) \
    ROW(amx, INGOT_ISA_AMX)
#elif defined(__aarch64__)
#define INGOT_OWN_ISAS(ROW) \
    ROW(scalar, INGOT_ISA_SCALAR) \
    ROW(neon, INGOT_ISA_NEON) \
    ROW(dotprod, INGOT_ISA_DOTPROD) \
    ROW(i8mm, INGOT_ISA_I8MM)
#else
#define INGOT_OWN_ISAS(ROW) ROW(scalar, INGOT_ISA_SCALAR)
#endif
/* clang-format on */

#define INGOT_ISA_CONSTANT(name, constant) constant,
typedef enum ingot_isa {
    INGOT_OWN_ISAS(INGOT_ISA_CONSTANT) INGOT_ISA_COUNT
} ingot_isa;

const char *ingot_isa_name(ingot_isa isa);

/* About how many products of 8 bits take the time of one of 16. */
static inline size_t ingot_isa_byte_advantage(ingot_isa isa) {
#if defined(__x86_64__)
    return isa == INGOT_ISA_AVXVNNI || isa >= INGOT_ISA_AVX512VNNI ? 2 : 1;
#else
    return isa > INGOT_ISA_SCALAR ? 4 : 1;
#endif
}

/* For AMX this asks Linux to let the process use tiles. */
bool ingot_isa_runs(ingot_isa isa);

/* The best level that runs here. */
ingot_isa ingot_isa_detect(void);

/* The best level that runs here and is no higher than the one named by `cap`. A NULL `cap` is
 * taken from the environment variable INGOT_ISA. */
ingot_status ingot_isa_choose(const char *cap, ingot_isa *isa);

typedef struct ingot_cpu_name {
    char text[49];
} ingot_cpu_name;

ingot_cpu_name ingot_cpu_brand(void);

#endif
