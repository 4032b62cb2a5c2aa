/* An OpenCL device, and the library behind it, which is loaded at run time. */
#ifndef INGOT_BACKENDS_GPU_OPENCL_DEVICE_H
#define INGOT_BACKENDS_GPU_OPENCL_DEVICE_H

#include "backends/gpu/driver.h"
#include "base/memory.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

/* All are of OpenCL 1.2. */
/* clang-format off */
#define INGOT_OPENCL_FUNCTIONS(ROW) \
    ROW(GetPlatformIDs) ROW(GetPlatformInfo) ROW(GetDeviceIDs) ROW(GetDeviceInfo) \
    ROW(GetExtensionFunctionAddressForPlatform) ROW(CreateContext) ROW(ReleaseContext) \
    ROW(CreateCommandQueue) ROW(ReleaseCommandQueue) ROW(Finish) ROW(CreateBuffer) \
    ROW(ReleaseMemObject) ROW(EnqueueWriteBuffer) ROW(EnqueueReadBuffer) \
    ROW(CreateProgramWithSource) ROW(CreateProgramWithBinary) ROW(BuildProgram) \
    ROW(GetProgramBuildInfo) ROW(GetProgramInfo) ROW(ReleaseProgram) ROW(CreateKernel) \
    ROW(ReleaseKernel) ROW(SetKernelArg) ROW(EnqueueNDRangeKernel) ROW(WaitForEvents) \
    ROW(GetEventProfilingInfo) ROW(ReleaseEvent) ROW(GetKernelWorkGroupInfo) ROW(Flush)
/* clang-format on */

typedef struct ingot_opencl_api {
#define INGOT_OPENCL_POINTER(name) __typeof__(cl##name) *name; /* NOLINT */
    INGOT_OPENCL_FUNCTIONS(INGOT_OPENCL_POINTER)

    /* These two may be NULL. */
    __typeof__(clCreateCommandQueueWithProperties) *CreateCommandQueueWithProperties;
    cl_int (*SetPerfHintQCOM)(cl_context context, cl_uint hint);
} ingot_opencl_api;

/* The extension that carries a setting. */
typedef enum ingot_opencl_route {
    INGOT_OPENCL_NO_ROUTE,
    INGOT_OPENCL_QCOM,
    INGOT_OPENCL_KHR,
} ingot_opencl_route;

typedef struct ingot_opencl_device {
    ingot_gpu_device base;
    ingot_opencl_api cl;
    cl_platform_id platform;
    cl_device_id id;
    cl_ulong largest_buffer;
    ingot_opencl_route hints;
    ingot_opencl_route priorities;
    ingot_arena texts;
} ingot_opencl_device;

ingot_status ingot_opencl_open_device(size_t index, ingot_gpu_device **opened);
void ingot_opencl_close_device(ingot_gpu_device *device);

/* `doing` names the call in the error. */
ingot_status ingot_opencl_check(cl_int error, const char *doing);

#endif
