#include "kernels/kernels.h"

#define DECLARE_TABLE(name, constant) extern const ingot_kernel ingot_kernels_##name[];
INGOT_OWN_ISAS(DECLARE_TABLE)

const ingot_kernel *ingot_kernels_for(ingot_isa isa) {
#define TABLE(name, constant) [constant] = ingot_kernels_##name,
    static const ingot_kernel *const tables[INGOT_ISA_COUNT] = {INGOT_OWN_ISAS(TABLE)};
    return tables[isa];
}

const char *ingot_kernel_name(ingot_kernel_id kernel) {
#define NAME(name) #name,
    static const char *const names[] = {INGOT_KERNELS(NAME)};
    return names[kernel];
}
