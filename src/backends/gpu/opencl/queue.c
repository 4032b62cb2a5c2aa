/* An OpenCL context with its one queue, and the memory and the programs in it. */
#include "backends/gpu/opencl/device.h"
#include "base/size.h"

#include <inttypes.h>

/* Of cl_qcom_perf_hint and cl_qcom_priority_hint. Normal and low follow high. */
enum {
    QCOM_CONTEXT_HINT = 0x40C2,
    QCOM_HINT_HIGH = 0x40C3,
    QCOM_CONTEXT_PRIORITY = 0x40C9,
    QCOM_PRIORITY_HIGH = 0x40CA
};

enum {
    LAUNCHES_PER_FLUSH = 16
};

struct ingot_gpu_queue {
    const ingot_opencl_device *device;
    const ingot_opencl_api *cl;
    cl_context context;
    cl_command_queue commands;
    unsigned priority; /* in steps below high, as a hint is */
    size_t launches;
};

struct ingot_gpu_code {
    cl_program program;
    cl_kernel kernel;
};

static ingot_status finish(ingot_gpu_queue *self) {
    return ingot_opencl_check(self->cl->Finish(self->commands), "waiting for the device");
}

/* A queue's properties cannot change, so another hint needs another queue. */
static ingot_status replace_commands(ingot_gpu_queue *self, ingot_performance_hint hint) {
    const ingot_opencl_device *device = self->device;
    cl_queue_properties properties[7] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    size_t count = 2;
    if (device->hints == INGOT_OPENCL_KHR) {
        properties[count++] = CL_QUEUE_THROTTLE_KHR;
        properties[count++] = CL_QUEUE_THROTTLE_HIGH_KHR << hint;
    }
    if (device->priorities == INGOT_OPENCL_KHR) {
        properties[count++] = CL_QUEUE_PRIORITY_KHR;
        properties[count++] = CL_QUEUE_PRIORITY_HIGH_KHR << self->priority;
    }
    INGOT_TRY(self->commands ? finish(self) : INGOT_OK);
    cl_int error;
    cl_command_queue commands =
        count > 2 ? self->cl->CreateCommandQueueWithProperties(self->context, device->id,
                                                               properties, &error)
                  : self->cl->CreateCommandQueue(self->context, device->id, properties[1], &error);
    INGOT_TRY(ingot_opencl_check(error, "creating a queue"));
    if (self->commands) {
        self->cl->ReleaseCommandQueue(self->commands);
    }
    self->commands = commands;
    return INGOT_OK;
}

static ingot_status set_hint(ingot_gpu_queue *self, ingot_performance_hint hint) {
    if (self->device->hints == INGOT_OPENCL_QCOM) {
        return ingot_opencl_check(self->cl->SetPerfHintQCOM(self->context, QCOM_HINT_HIGH + hint),
                                  "setting the performance hint");
    }
    return self->device->hints == INGOT_OPENCL_KHR ? replace_commands(self, hint) : INGOT_OK;
}

static void close_queue(ingot_gpu_queue *self) {
    if (self->commands) {
        self->cl->Finish(self->commands);
        self->cl->ReleaseCommandQueue(self->commands);
    }
    if (self->context) {
        self->cl->ReleaseContext(self->context);
    }
    ingot_free(self);
}

static ingot_status create_context(ingot_gpu_queue *self, ingot_performance_hint hint) {
    const ingot_opencl_device *device = self->device;
    cl_context_properties properties[7] = {CL_CONTEXT_PLATFORM,
                                           (cl_context_properties)device->platform};
    size_t count = 2;
    if (device->hints == INGOT_OPENCL_QCOM) {
        properties[count++] = QCOM_CONTEXT_HINT;
        properties[count++] = QCOM_HINT_HIGH + (cl_context_properties)hint;
    }
    if (device->priorities == INGOT_OPENCL_QCOM) {
        properties[count++] = QCOM_CONTEXT_PRIORITY;
        properties[count++] = QCOM_PRIORITY_HIGH + (cl_context_properties)self->priority;
    }
    cl_int error;
    self->context = self->cl->CreateContext(properties, 1, &device->id, NULL, NULL, &error);
    INGOT_TRY(ingot_opencl_check(error, "creating a context"));
    return replace_commands(self, hint);
}

static ingot_status open_queue(ingot_gpu_device *device, ingot_performance_hint hint,
                               ingot_priority priority, ingot_gpu_queue **opened) {
    ingot_gpu_queue *self = ingot_alloc(1, sizeof *self);
    if (!self) {
        return ingot_fail_memory();
    }
    self->device = (const ingot_opencl_device *)device;
    self->cl = &self->device->cl;
    self->priority = (unsigned)(INGOT_PRIORITY_HIGH - priority);
    ingot_status status = create_context(self, hint);
    if (status != INGOT_OK) {
        close_queue(self);
        return status;
    }
    *opened = self;
    return INGOT_OK;
}

static void release(ingot_gpu_queue *self, ingot_gpu_memory *memory) {
    if (memory) {
        self->cl->ReleaseMemObject((cl_mem)memory);
    }
}

static ingot_status write_memory(ingot_gpu_queue *self, ingot_gpu_memory *memory, size_t offset,
                                 const void *data, size_t bytes) {
    return bytes == 0 ? INGOT_OK
                      : ingot_opencl_check(
                            self->cl->EnqueueWriteBuffer(self->commands, (cl_mem)memory, CL_TRUE,
                                                         offset, bytes, data, 0, NULL, NULL),
                            "copying to the device");
}

static ingot_status read_memory(ingot_gpu_queue *self, ingot_gpu_memory *memory, size_t offset,
                                void *data, size_t bytes) {
    return bytes == 0 ? INGOT_OK
                      : ingot_opencl_check(
                            self->cl->EnqueueReadBuffer(self->commands, (cl_mem)memory, CL_TRUE,
                                                        offset, bytes, data, 0, NULL, NULL),
                            "copying from the device");
}

/* A driver may find the memory only at a buffer's first use. Using it at once lets the caller learn
 * here that it does not fit, and go on with less. */
static ingot_status allocate(ingot_gpu_queue *self, size_t bytes, ingot_gpu_memory **memory) {
    if (bytes > self->device->largest_buffer) {
        return ingot_fail(INGOT_NO_MEMORY,
                          "a buffer needs %zu bytes, and the device's largest has %" PRIu64, bytes,
                          (uint64_t)self->device->largest_buffer);
    }
    cl_int error;
    cl_mem buffer =
        self->cl->CreateBuffer(self->context, CL_MEM_READ_WRITE, ingot_max(bytes, 1), NULL, &error);
    if (error == CL_SUCCESS) {
        error =
            self->cl->EnqueueWriteBuffer(self->commands, buffer, CL_TRUE, 0, 1, "", 0, NULL, NULL);
    }
    if (error == CL_SUCCESS) {
        *memory = (ingot_gpu_memory *)buffer;
        return INGOT_OK;
    }
    release(self, (ingot_gpu_memory *)buffer);
    error = error == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : error;
    ingot_status status = ingot_opencl_check(error, "allocating");
    return ingot_fail_within(status, "a buffer of %zu bytes", bytes);
}

static void free_code(ingot_gpu_queue *self, ingot_gpu_code *code) {
    if (code->kernel) {
        self->cl->ReleaseKernel(code->kernel);
    }
    if (code->program) {
        self->cl->ReleaseProgram(code->program);
    }
    ingot_free(code);
}

static ingot_status fail_with_log(const ingot_gpu_queue *self, cl_program program) {
    size_t size = 0;
    self->cl->GetProgramBuildInfo(program, self->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = ingot_alloc(size + 1, 1);
    if (log) {
        self->cl->GetProgramBuildInfo(program, self->device->id, CL_PROGRAM_BUILD_LOG, size, log,
                                      NULL);
    }
    ingot_error_set("it does not compile: %.1500s", log ? log : "");
    ingot_free(log);
    return INGOT_UNSUPPORTED;
}

static ingot_status fill_code(ingot_gpu_queue *self, const char *name, ingot_string program,
                              bool is_binary, ingot_gpu_code *code) {
    const ingot_opencl_device *device = self->device;
    const unsigned char *binary = (const unsigned char *)program.data;
    cl_int error;
    code->program = is_binary
                        ? self->cl->CreateProgramWithBinary(self->context, 1, &device->id,
                                                            &program.size, &binary, NULL, &error)
                        : self->cl->CreateProgramWithSource(self->context, 1, &program.data,
                                                            &program.size, &error);
    INGOT_TRY(ingot_opencl_check(error, "creating a program"));
    error = self->cl->BuildProgram(code->program, 1, &device->id, device->base.build_options, NULL,
                                   NULL);
    INGOT_TRY(error == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(self, code->program)
                                                : ingot_opencl_check(error, "building a program"));
    code->kernel = self->cl->CreateKernel(code->program, name, &error);
    return ingot_opencl_check(error, "creating a kernel");
}

static ingot_status build(ingot_gpu_queue *self, const char *name, ingot_string program,
                          bool is_binary, ingot_gpu_code **built) {
    ingot_gpu_code *code = ingot_alloc(1, sizeof *code);
    if (!code) {
        return ingot_fail_memory();
    }
    ingot_status status = fill_code(self, name, program, is_binary, code);
    if (status != INGOT_OK) {
        free_code(self, code);
        return status;
    }
    *built = code;
    return INGOT_OK;
}

static ingot_status save(ingot_gpu_queue *self, ingot_gpu_code *code, ingot_buffer *binary) {
    size_t size = 0;
    INGOT_TRY(ingot_opencl_check(
        self->cl->GetProgramInfo(code->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL),
        "sizing a program"));
    unsigned char *bytes = ingot_alloc(size, 1);
    if (!bytes) {
        return ingot_fail_memory();
    }
    ingot_status status = ingot_opencl_check(
        self->cl->GetProgramInfo(code->program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL),
        "reading a program");
    status = status == INGOT_OK ? ingot_buffer_append(binary, bytes, size) : status;
    ingot_free(bytes);
    return status;
}

static size_t most_items(ingot_gpu_queue *self, ingot_gpu_code *code) {
    size_t most = self->device->base.most_items;
    self->cl->GetKernelWorkGroupInfo(code->kernel, self->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                     sizeof most, &most, NULL);
    return most;
}

static ingot_status add_time(const ingot_gpu_queue *self, cl_event event, uint64_t *device_ns) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    cl_int error = self->cl->WaitForEvents(1, &event);
    error = error ? error
                  : self->cl->GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start,
                                                    &start, NULL);
    error = error ? error
                  : self->cl->GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end,
                                                    &end, NULL);
    self->cl->ReleaseEvent(event);
    *device_ns += end > start ? end - start : 0;
    return ingot_opencl_check(error, "running a kernel");
}

static ingot_status launch(ingot_gpu_queue *self, ingot_gpu_code *code,
                           const ingot_gpu_launch *launch, uint64_t *device_ns) {
    cl_int error = self->cl->SetKernelArg(code->kernel, (cl_uint)launch->buffer_count,
                                          launch->word_count * sizeof(uint32_t), launch->words);
    for (cl_uint i = 0; error == CL_SUCCESS && i < launch->buffer_count; i++) {
        cl_mem memory = (cl_mem)launch->buffers[i];
        error = self->cl->SetKernelArg(code->kernel, i, sizeof(cl_mem), &memory);
    }
    INGOT_TRY(ingot_opencl_check(error, "passing arguments"));
    const size_t all[] = {launch->groups[0] * launch->items, launch->groups[1]};
    const size_t group[] = {launch->items, 1};
    cl_event event;
    INGOT_TRY(ingot_opencl_check(self->cl->EnqueueNDRangeKernel(self->commands, code->kernel, 2,
                                                                NULL, all, group, 0, NULL,
                                                                device_ns ? &event : NULL),
                                 "launching a kernel"));
    if (device_ns) {
        return add_time(self, event, device_ns);
    }
    return ++self->launches % LAUNCHES_PER_FLUSH == 0 /* a driver may otherwise wait for more */
               ? ingot_opencl_check(self->cl->Flush(self->commands), "submitting kernels")
               : INGOT_OK;
}

const ingot_gpu_driver ingot_opencl_driver = {
    .dialect = INGOT_OPENCL_C,
    .open_device = ingot_opencl_open_device,
    .close_device = ingot_opencl_close_device,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .set_hint = set_hint,
    .finish = finish,
    .allocate = allocate,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .build = build,
    .save = save,
    .most_items = most_items,
    .free_code = free_code,
    .launch = launch,
};
