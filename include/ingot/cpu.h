/* The options of the backend "cpu". */
#ifndef INGOT_CPU_H
#define INGOT_CPU_H

#include "ingot/graph.h"

enum {
    /* integer: threads, counting the caller's. The default, zero, takes as many as the affinity
     * mask and the cgroup's CPU quota allow. */
    INGOT_CPU_THREADS = 0x1000,
    /* text: the highest instruction set to use. In rising order, "scalar", then on x86-64 "avx2",
     * "avxvnni", "avx512", "avx512vnni" and "amx", and on AArch64 "neon", "dotprod" and "i8mm". The
     * default is the environment variable INGOT_ISA, or no cap. */
    INGOT_CPU_ISA = 0x1001,
};

/* What the backend chose; zero and NULL for a backend of another kind. */
INGOT_API size_t ingot_cpu_threads(const ingot_backend *backend);
INGOT_API const char *ingot_cpu_isa(const ingot_backend *backend);

#endif
