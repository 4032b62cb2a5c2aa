/* Which instruction sets this processor and its operating system can run. */
#ifndef INGOT_BASE_CPU_H
#define INGOT_BASE_CPU_H

#include "base/status.h"

/* Each level includes those before it. */
typedef enum ingot_isa {
    INGOT_ISA_SCALAR,
    INGOT_ISA_AVX2,   /* with FMA and F16C */
    INGOT_ISA_AVX512, /* F, BW, DQ and VL */
    INGOT_ISA_AVX512VNNI,
    INGOT_ISA_COUNT,
} ingot_isa;

const char *ingot_isa_name(ingot_isa isa);
ingot_isa ingot_isa_detect(void);

/* The best level that runs here and is no higher than the one named by `cap`. A NULL `cap` is
 * taken from the environment variable INGOT_ISA. */
ingot_status ingot_isa_choose(const char *cap, ingot_isa *isa);

typedef struct ingot_cpu_name {
    char text[49];
} ingot_cpu_name;

ingot_cpu_name ingot_cpu_brand(void);

#endif
