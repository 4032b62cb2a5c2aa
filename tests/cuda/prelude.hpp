/* CUDA's keywords and built-in functions, for a kernel that a host's compiler reads. */
extern "C" {
#include "kernel_interface.h"
}

typedef unsigned long size_t;

#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define shared_memory emulated_shared_memory

/* The low bytes of the result are those of the value. */
template <typename To, typename From> static inline To same_bits(From value) {
    To result = 0;
    __builtin_memcpy(&result, &value, sizeof value < sizeof result ? sizeof value : sizeof result);
    return result;
}

static inline float __uint_as_float(unsigned bits) {
    return same_bits<float>(bits);
}

static inline unsigned __float_as_uint(float value) {
    return same_bits<unsigned>(value);
}

static inline float __fmul_rn(float a, float b) {
    return a * b;
}

static inline void __syncthreads() {
    emulated_barrier();
}

template <typename T> static inline T __shfl_xor_sync(unsigned mask, T value, unsigned lane_mask) {
    return same_bits<T>(emulated_shuffle(mask, same_bits<uint32_t>(value), lane_mask));
}

static inline unsigned long __cvta_generic_to_shared(const void *place) {
    return (const unsigned char *)place - emulated_shared_memory;
}

static inline int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8) {
        sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    }
    return sum;
}

/* Only one thread runs at a time. */

static inline unsigned atomicAdd(unsigned *place, unsigned value) {
    return (*place += value) - value;
}

static inline void atomicMin(unsigned *place, unsigned value) {
    *place = value < *place ? value : *place;
}

template <typename A, typename B> static inline auto min(A a, B b) {
    return a < b ? a : b;
}

template <typename A, typename B> static inline auto max(A a, B b) {
    return a > b ? a : b;
}

#define cos __builtin_cosf
#define copysign __builtin_copysignf
#define erf __builtin_erff
#define exp __builtin_expf
#define exp2 __builtin_exp2f
#define fabs __builtin_fabsf
#define fma __builtin_fmaf
#define fmax __builtin_fmaxf
#define fmin __builtin_fminf
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define log __builtin_logf
#define log1p __builtin_log1pf
#define rint __builtin_rintf
#define sin __builtin_sinf
#define sqrt __builtin_sqrtf
#define tanh __builtin_tanhf

/* What compile.py makes of an `asm` statement's operands. */

template <typename T> static inline emulated_operand asm_input(T value) {
    return {same_bits<uint64_t>(value), nullptr, sizeof value};
}

template <typename T> static inline emulated_operand asm_output(T &place) {
    return {same_bits<uint64_t>(place), &place, sizeof place};
}

template <typename Parameters> static Parameters parameters_of(void (*kernel)(Parameters));

#define EXPORT_KERNEL(name)                                                                        \
    extern "C" const emulated_kernel emulated_##name = {                                           \
        [](const void *all) { name(*(const decltype(parameters_of(name)) *)all); },                \
        sizeof(parameters_of(name)), ITEMS + FEEDERS};
