/* The kernels' language: what OpenCL C 1.2 and CUDA C++ have in common, under one set of names.
 *
 * A kernel is a `run` function and the type of its `shared` memory. The host (source.c) puts before
 * it this file, its constants, and the struct `arguments`, whose fields are those that its step in
 * steps/ passes. A group is a row of ITEMS items, and the groups make a grid of two axes. */
#if defined(__CUDACC__)

#include <cuda_fp16.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define KERNEL extern "C" __global__ __launch_bounds__(ITEMS)
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define TABLE static __constant__
#define BARRIER() __syncthreads()
#define ITEM threadIdx.x
#define GROUP_X blockIdx.x
#define GROUP_Y blockIdx.y

#define as_float __uint_as_float
#define as_uint __float_as_uint
#define atomic_min atomicMin
#define vload_half(index, halves) __half2float((halves)[index])
#define vstore_half(value, index, halves) ((halves)[index] = __float2half(value))

template <typename T, int N> struct vector_of {
    T lanes[N];

    __device__ vector_of(T value = 0) {
        for (int i = 0; i < N; i++) {
            lanes[i] = value;
        }
    }

    template <typename U> __device__ explicit vector_of(vector_of<U, N> other) {
        for (int i = 0; i < N; i++) {
            lanes[i] = other.lanes[i];
        }
    }

    __device__ vector_of operator*(T factor) const {
        vector_of product;
        for (int i = 0; i < N; i++) {
            product.lanes[i] = lanes[i] * factor;
        }
        return product;
    }

    __device__ void operator+=(vector_of other) {
        for (int i = 0; i < N; i++) {
            lanes[i] += other.lanes[i];
        }
    }
};

template <int N, typename T> DEVICE vector_of<T, N> load_lanes(const T *address) {
    vector_of<T, N> vector;
    for (int i = 0; i < N; i++) {
        vector.lanes[i] = address[i];
    }
    return vector;
}

template <int N, typename T> DEVICE void store_lanes(vector_of<T, N> vector, T *address) {
    for (int i = 0; i < N; i++) {
        address[i] = vector.lanes[i];
    }
}

#define VECTOR(type, n) vector_of<type, n>
#define LOAD_VECTOR(n, address) load_lanes<n>(address)
#define STORE_VECTOR(n, vector, address) store_lanes<n>(vector, address)
#define LOAD_HALVES(n, address) vector_of<float, n>(load_lanes<n>(address))
#define CONVERT(type, n, vector) vector_of<type, n>(vector)

#else

#if HALF_SUMS == NATIVE
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#if defined(INGOT_ARM_DOTS)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

#define KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define TABLE __constant
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM ((uint)get_local_id(0))
#define GROUP_X ((uint)get_group_id(0))
#define GROUP_Y ((uint)get_group_id(1))

#define PASTE(a, b) a##b
#define VECTOR(type, n) PASTE(type, n)
#define LOAD_VECTOR(n, address) PASTE(vload, n)(0, address)
#define STORE_VECTOR(n, vector, address) PASTE(vstore, n)(vector, 0, address)
#define LOAD_HALVES(n, address) PASTE(vload_half, n)(0, address)
#define CONVERT(type, n, vector) CONVERT_EXPANDED(type, n, vector)
#define CONVERT_EXPANDED(type, n, vector) convert_##type##n(vector)

#endif

#define UNROLL _Pragma("unroll")

/* For kernels with one item for each element. */
#define INDEX (GROUP_X * ITEMS + ITEM)

/* Shares `count` things among a group's items. */
#define FOR_ITEMS(i, count) for (uint i = ITEM; i < (count); i += ITEMS)

DEVICE int signed_byte(uint word, uint index) {
    return (int)(word << (24 - 8 * index)) >> 24;
}

/* Of four signed bytes each. */
DEVICE int dot_bytes(uint a, uint b, int sum) {
#if defined(__CUDACC__)
    return __dp4a((int)a, (int)b, sum);
#elif defined(INGOT_KHR_DOTS) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_ss_int(a, b);
#elif defined(INGOT_ARM_DOTS)
    return sum + arm_dot(as_char4(a), as_char4(b));
#else
    UNROLL
    for (uint i = 0; i < 4; i++) {
        sum += signed_byte(a, i) * signed_byte(b, i);
    }
    return sum;
#endif
}

/* NaN stays. */
DEVICE float limit(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}

/* To nearest even, and past the range to infinity. */
DEVICE float round_to_half(float x) {
    ushort bits;
    vstore_half(x, 0, (half *)&bits);
    return vload_half(0, (const half *)&bits);
}
