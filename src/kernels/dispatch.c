#include "kernels/kernels.h"

extern const ingot_kernel ingot_kernels_scalar[];
extern const ingot_kernel ingot_kernels_avx2[];
extern const ingot_kernel ingot_kernels_avx512[];
extern const ingot_kernel ingot_kernels_avx512vnni[];

const ingot_kernel *ingot_kernels_for(ingot_isa isa) {
    switch (isa) {
#if defined(__x86_64__)
    case INGOT_ISA_AVX2:
        return ingot_kernels_avx2;
    case INGOT_ISA_AVX512:
        return ingot_kernels_avx512;
    case INGOT_ISA_AVX512VNNI:
        return ingot_kernels_avx512vnni;
#endif
    default:
        return ingot_kernels_scalar;
    }
}

const char *ingot_kernel_name(ingot_kernel_id kernel) {
#define NAME(name) #name,
    static const char *const names[] = {INGOT_KERNELS(NAME)};
    return names[kernel];
}
