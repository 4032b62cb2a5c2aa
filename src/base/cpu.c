#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

#define ISA_NAME(name, constant) #name,
static const char *const isa_names[INGOT_ISA_COUNT] = {INGOT_OWN_ISAS(ISA_NAME)};

const char *ingot_isa_name(ingot_isa isa) {
    return isa_names[isa];
}

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct registers {
    unsigned eax, ebx, ecx, edx;
} registers;

/* Zeros for a leaf that the processor lacks. */
static registers cpuid(unsigned leaf, unsigned subleaf) {
    registers result = {0};
    __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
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

static bool may_use_tiles(void) {
    const long request_permission = 0x1023;
    const long tile_data = 18;
    return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

bool ingot_isa_runs(ingot_isa isa) {
    const unsigned ymm_files = 0x06;
    const unsigned zmm_files = 0xE6;
    const unsigned tile_files = 3U << 17;
    const unsigned avx_vnni = 1U << 4;
    const unsigned amx_tile_and_int8 = 3U << 24;
    registers extended = cpuid(7, 0);
    switch (isa) {
    case INGOT_ISA_AVX2:
        return has_all(cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
               has_all(extended.ebx, bit_AVX2) && has_all(saved_register_files(), ymm_files);
    case INGOT_ISA_AVXVNNI:
        return ingot_isa_runs(INGOT_ISA_AVX2) && extended.eax >= 1 &&
               has_all(cpuid(7, 1).eax, avx_vnni);
    case INGOT_ISA_AVX512:
        return ingot_isa_runs(INGOT_ISA_AVX2) &&
               has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
               has_all(saved_register_files(), zmm_files);
    case INGOT_ISA_AVX512VNNI:
        return ingot_isa_runs(INGOT_ISA_AVX512) && has_all(extended.ecx, bit_AVX512VNNI);
    case INGOT_ISA_AMX:
        return ingot_isa_runs(INGOT_ISA_AVX512VNNI) && has_all(extended.edx, amx_tile_and_int8) &&
               has_all(saved_register_files(), tile_files) && may_use_tiles();
    default:
        return true;
    }
}

ingot_cpu_name ingot_cpu_brand(void) {
    registers parts[] = {cpuid(0x80000002, 0), cpuid(0x80000003, 0), cpuid(0x80000004, 0)};
    ingot_cpu_name name = {0};
    memcpy(name.text, parts, sizeof parts);
    for (size_t end = strlen(name.text); end > 0 && name.text[end - 1] == ' '; end--) {
        name.text[end - 1] = '\0';
    }
    return name.text[0] ? name : (ingot_cpu_name){"x86-64"};
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

bool ingot_isa_runs(ingot_isa isa) {
    bool has_dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
    bool has_i8mm = has_dotprod && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
    return isa == INGOT_ISA_I8MM ? has_i8mm : isa != INGOT_ISA_DOTPROD || has_dotprod;
}

ingot_cpu_name ingot_cpu_brand(void) {
    return (ingot_cpu_name){"AArch64"};
}
#else
bool ingot_isa_runs(ingot_isa isa) {
    return isa == INGOT_ISA_SCALAR;
}

ingot_cpu_name ingot_cpu_brand(void) {
    return (ingot_cpu_name){"CPU"};
}
#endif

static ingot_isa best_up_to(ingot_isa cap) {
    while (!ingot_isa_runs(cap)) {
        cap--;
    }
    return cap;
}

ingot_isa ingot_isa_detect(void) {
    return best_up_to(INGOT_ISA_COUNT - 1);
}

ingot_status ingot_isa_choose(const char *cap, ingot_isa *isa) {
    const char *name = cap ? cap : getenv("INGOT_ISA");
    if (!name || !name[0]) {
        *isa = ingot_isa_detect();
        return INGOT_OK;
    }
    for (ingot_isa level = 0; level < INGOT_ISA_COUNT; level++) {
        if (strcmp(name, isa_names[level]) == 0) {
            *isa = best_up_to(level);
            return INGOT_OK;
        }
    }
#define LISTED(name, constant) #name ", "
    return ingot_fail(INGOT_BAD_ARGUMENT,
                      "%s: expected one of " INGOT_OWN_ISAS(LISTED) "found '%s'",
                      cap ? "instruction set" : "INGOT_ISA", name);
}
