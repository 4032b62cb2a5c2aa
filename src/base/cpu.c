#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

static const char *const isa_names[INGOT_ISA_COUNT] = {"scalar", "avx2", "avx512", "avx512vnni"};

const char *ingot_isa_name(ingot_isa isa) {
    return isa_names[isa];
}

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct registers {
    unsigned eax, ebx, ecx, edx;
} registers;

/* Zeros for a leaf that the processor lacks. */
static registers cpuid(unsigned leaf) {
    registers result = {0};
    __get_cpuid_count(leaf, 0, &result.eax, &result.ebx, &result.ecx, &result.edx);
    return result;
}

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* A register file that the kernel does not save is unusable, whatever CPUID says. */
static unsigned saved_register_files(void) {
    unsigned low;
    unsigned high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

ingot_isa ingot_isa_detect(void) {
    const unsigned ymm_files = 0x06;
    const unsigned zmm_files = 0xE6;
    registers extended = cpuid(7);
    if (!has_all(cpuid(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
        !has_all(extended.ebx, bit_AVX2) || !has_all(saved_register_files(), ymm_files)) {
        return INGOT_ISA_SCALAR;
    }
    if (!has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) ||
        !has_all(saved_register_files(), zmm_files)) {
        return INGOT_ISA_AVX2;
    }
    return has_all(extended.ecx, bit_AVX512VNNI) ? INGOT_ISA_AVX512VNNI : INGOT_ISA_AVX512;
}

ingot_cpu_name ingot_cpu_brand(void) {
    registers parts[] = {cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004)};
    ingot_cpu_name name = {0};
    memcpy(name.text, parts, sizeof parts);
    for (size_t end = strlen(name.text); end > 0 && name.text[end - 1] == ' '; end--) {
        name.text[end - 1] = '\0';
    }
    return name.text[0] ? name : (ingot_cpu_name){"x86-64"};
}
#else
ingot_isa ingot_isa_detect(void) {
    return INGOT_ISA_SCALAR;
}

ingot_cpu_name ingot_cpu_brand(void) {
    return (ingot_cpu_name){"CPU"};
}
#endif

ingot_status ingot_isa_choose(const char *cap, ingot_isa *isa) {
    const char *name = cap ? cap : getenv("INGOT_ISA");
    *isa = ingot_isa_detect();
    if (!name || !name[0] || strcmp(name, "amx") == 0) { /* above every level with kernels */
        return INGOT_OK;
    }
    for (ingot_isa level = 0; level < INGOT_ISA_COUNT; level++) {
        if (strcmp(name, isa_names[level]) == 0) {
            *isa = level < *isa ? level : *isa;
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_BAD_ARGUMENT,
                      "%s: expected scalar, avx2, avx512, avx512vnni or amx, found '%s'",
                      cap ? "instruction set" : "INGOT_ISA", name);
}
