/* The kernels' language in OpenCL C 1.2; basics.cl describes it. */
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

#define RUN_WITH_SHARED(a)                                                                         \
    __local shared s;                                                                              \
    run(a, &s)
