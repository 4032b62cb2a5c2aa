/* Stands between Ingot and the real OpenCL library, which answers every call that is not here.
 *
 *     MOCK_DEVICE, MOCK_DRIVER   replace the device's name and the driver's version
 *     MOCK_EXTENSIONS            replaces its extensions
 *     MOCK_VERSION, MOCK_PROFILE replace its version of OpenCL and its profile
 *     MOCK_NUMBER                "QUERY=VALUE" replaces the first number of another answer
 *     MOCK_LAZY_LIMIT            a buffer of more bytes is created, and fails at its first write
 *     MOCK_FASTEST_TILING        "INDEX/COUNT" is the one that wins each tuning
 *     MOCK_SMALL_GROUPS          has every kernel take only 64 items
 *     MOCK_REFUSE_BINARIES       has the driver refuse stored kernels
 *     MOCK_LOG                   a file that gets a line for each hint, priority and read
 *     MOCK_SOURCES               a folder that gets each kernel's source */
#define CL_TARGET_OPENCL_VERSION 200
#pragma GCC visibility push(default)
#include <CL/cl.h>
cl_int clSetPerfHintQCOM(cl_context context, cl_uint hint);
#pragma GCC visibility pop

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static void note(const char *what, unsigned long key, unsigned long value) {
    const char *path = getenv("MOCK_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %#lx %#lx\n", what, key, value);
        fclose(log);
    }
}

/* Two numbers with a sign between them. */
static bool read_pair(const char *variable, unsigned long pair[2]) {
    char *text = getenv(variable);
    if (text) {
        pair[0] = strtoul(text, &text, 0);
        pair[1] = strtoul(text + 1, NULL, 0);
    }
    return text;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    const char *text = param_name == CL_DEVICE_NAME         ? getenv("MOCK_DEVICE")
                       : param_name == CL_DRIVER_VERSION    ? getenv("MOCK_DRIVER")
                       : param_name == CL_DEVICE_EXTENSIONS ? getenv("MOCK_EXTENSIONS")
                       : param_name == CL_DEVICE_VERSION    ? getenv("MOCK_VERSION")
                       : param_name == CL_DEVICE_PROFILE    ? getenv("MOCK_PROFILE")
                                                            : NULL;
    unsigned long number[2];
    if (read_pair("MOCK_NUMBER", number) && number[0] == param_name) {
        memcpy(param_value, &number[1],
               param_value_size < sizeof *number ? param_value_size : sizeof *number);
        return CL_SUCCESS;
    }
    if (!text) {
        return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    }
    if (param_value) {
        snprintf(param_value, param_value_size, "%s", text);
    }
    if (param_value_size_ret) {
        *param_value_size_ret = strlen(text) + 1;
    }
    return CL_SUCCESS;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret) {
    if (param_name == CL_KERNEL_WORK_GROUP_SIZE && getenv("MOCK_SMALL_GROUPS")) {
        *(size_t *)param_value = 64;
        return CL_SUCCESS;
    }
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, param_name, param_value_size, param_value,
                                          param_value_size_ret);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void (*pfn_notify)(const char *, const void *, size_t, void *),
                           void *user_data, cl_int *errcode_ret) {
    const cl_context_properties platform[] = {properties[0], properties[1], 0};
    for (properties += 2; properties[0] != 0; properties += 2) {
        note("context", (unsigned long)properties[0], (unsigned long)properties[1]);
    }
    return REAL(clCreateContext)(platform, num_devices, devices, pfn_notify, user_data,
                                 errcode_ret);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *errcode_ret) {
    const cl_queue_properties plain[] = {properties[0], properties[1], 0};
    for (properties += 2; properties[0] != 0; properties += 2) {
        note("queue", properties[0], properties[1]);
    }
    return REAL(clCreateCommandQueueWithProperties)(context, device, plain, errcode_ret);
}

cl_int clSetPerfHintQCOM(cl_context context, cl_uint hint) {
    note("hint", 0, hint);
    return context ? CL_SUCCESS : CL_INVALID_CONTEXT;
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
    note("read", offset, size);
    return REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset, size, ptr,
                                     num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
    const char *limit = getenv("MOCK_LAZY_LIMIT");
    size_t bytes = 0;
    if (limit) {
        REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    }
    if (limit && bytes > strtoul(limit, NULL, 0)) {
        return CL_OUT_OF_RESOURCES;
    }
    return REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size, ptr,
                                      num_events_in_wait_list, event_wait_list, event);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret) {
    const size_t runs_per_tiling = 4;
    static size_t runs;
    unsigned long fastest[2];
    if (!read_pair("MOCK_FASTEST_TILING", fastest)) {
        return REAL(clGetEventProfilingInfo)(event, param_name, param_value_size, param_value,
                                             param_value_size_ret);
    }
    cl_ulong *time = param_value;
    *time = 0;
    if (param_name == CL_PROFILING_COMMAND_END) {
        *time = runs++ / runs_per_tiling % fastest[1] == fastest[0] ? 1 : 2;
    }
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    const char *folder = getenv("MOCK_SOURCES");
    char path[4096];
    snprintf(path, sizeof path, "%s/XXXXXX", folder ? folder : "");
    FILE *file = folder ? fdopen(mkstemp(path), "w") : NULL;
    if (file) {
        fwrite(strings[0], 1, lengths[0], file);
        fclose(file);
    }
    return REAL(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret) {
    if (getenv("MOCK_REFUSE_BINARIES")) {
        *errcode_ret = CL_INVALID_BINARY;
        return NULL;
    }
    return REAL(clCreateProgramWithBinary)(context, num_devices, device_list, lengths, binaries,
                                           binary_status, errcode_ret);
}
