/* Times CLBlast's SGEMM on the first OpenCL device: clblast_gemm ROWS COLUMNS DEPTH RUNS. It prints
 * the nanoseconds of each run after the first, with the operands already on the device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(int error, const char *doing) {
    if (error != 0) {
        fprintf(stderr, "error %d while %s\n", error, doing);
        exit(1);
    }
}

static cl_mem make_matrix(cl_context context, size_t count) {
    float *values = malloc(count * sizeof *values);
    check(!values, "allocating");
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)(i % 251) / 251;
    }
    cl_int error;
    cl_mem matrix =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, &error);
    check(error, "creating a buffer");
    free(values);
    return matrix;
}

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* GPUs come first, as they do for Ingot. */
static cl_device_id find_device(void) {
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    check(clGetPlatformIDs(16, platforms, &count), "finding a platform");
    for (cl_uint i = 0; !device && count <= 16 && i < 2 * count; i++) {
        clGetDeviceIDs(platforms[i % count], types[i / count], 1, &device, NULL);
    }
    check(!device, "finding a device");
    return device;
}

int main(int argc, char **argv) {
    check(argc != 5, "reading ROWS COLUMNS DEPTH RUNS");
    size_t rows = strtoul(argv[1], NULL, 10);
    size_t columns = strtoul(argv[2], NULL, 10);
    size_t depth = strtoul(argv[3], NULL, 10);
    cl_device_id device = find_device();
    cl_int error;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error, "creating a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check(error, "creating a queue");
    cl_mem a = make_matrix(context, rows * depth);
    cl_mem b = make_matrix(context, depth * columns);
    cl_mem c = make_matrix(context, rows * columns);
    for (size_t run = 0; run <= strtoul(argv[4], NULL, 10); run++) {
        double start = now_ns();
        check(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, rows,
                           columns, depth, 1, a, 0, depth, b, 0, columns, 0, c, 0, columns, &queue,
                           NULL),
              "multiplying");
        check(clFinish(queue), "waiting");
        if (run > 0) {
            printf("%.0f\n", now_ns() - start);
        }
    }
    return 0;
}
