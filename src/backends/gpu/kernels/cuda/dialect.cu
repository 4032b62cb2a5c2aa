/* The kernels' language in CUDA C++; basics.cl describes it. It uses no header, since NVRTC may be
 * installed without them. */
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define KERNEL extern "C" __global__ __launch_bounds__(ITEMS + FEEDERS, 1)
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define TABLE static __device__ const
#define ITEM threadIdx.x
#define GROUP_X blockIdx.x

#if FEEDERS == 0
#define BARRIER() __syncthreads()
#else /* which it leaves out; see ring.cu */
#define BARRIER() asm volatile("bar.sync 1, %0;" : : "n"(ITEMS) : "memory")
#endif

/* y ends at 65535, and goes on in z unless that counts joined launches. */
#define GROUP_Y (JOINS ? blockIdx.y : blockIdx.z * 65535 + blockIdx.y)

/* Only memory that the launch sizes may exceed 48 KB. */
extern __shared__ __align__(1024) uchar shared_memory[];
#define RUN_WITH_SHARED(a) run(a, (shared *)shared_memory)

#define as_float __uint_as_float
#define as_uint __float_as_uint
#define atomic_min atomicMin
#define atomic_inc(counter) atomicAdd(counter, 1u)
#ifndef INFINITY
#define INFINITY as_float(0x7F800000)
#endif

struct half {
    ushort bits;

    half() = default;

    __device__ half(float value) {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }

    __device__ explicit operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }

    __device__ half operator*(half other) const {
        half product;
        asm("mul.f16 %0, %1, %2;" : "=h"(product.bits) : "h"(bits), "h"(other.bits));
        return product;
    }

    __device__ void operator+=(half other) {
        asm("add.f16 %0, %1, %2;" : "=h"(bits) : "h"(bits), "h"(other.bits));
    }
};

#define vload_half(index, halves) ((float)(halves)[index])
#define vstore_half(value, index, halves) ((halves)[index] = half(value))

template <typename T, int N> struct vector_of {
    T lanes[N];

    __device__ vector_of(T value = 0) {
        for (int i = 0; i < N; i++) {
            lanes[i] = value;
        }
    }

    template <typename U> __device__ explicit vector_of(vector_of<U, N> other) {
        for (int i = 0; i < N; i++) {
            lanes[i] = (T)other.lanes[i];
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
