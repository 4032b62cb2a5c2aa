#include "backends/gpu/opencl/device.h"

#include "base/library.h"
#include "base/size.h"
#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

#define WHAT_TO_INSTALL                                                                            \
    "install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian: pocl-opencl-icd)"

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES = 64, /* of one platform */
    MAX_AXES = 16,
    MOST_ARGUMENT_BYTES =
        INGOT_GPU_MAX_BUFFERS * sizeof(cl_ulong) + INGOT_GPU_MAX_WORDS * sizeof(cl_uint)
};

/* Those that a driver or its user may cause. */
static const char *explain(cl_int error) {
    switch (error) {
    case CL_DEVICE_NOT_AVAILABLE:
        return ": the device is not available";
    case CL_OUT_OF_RESOURCES:
        return ": the device ran out of memory, registers or time, or a kernel faulted";
    case CL_INVALID_BINARY:
        return ": the driver refuses the binary";
    case CL_INVALID_BUILD_OPTIONS:
        return ": the compiler refuses an option; see INGOT_OPENCL_BUILD_OPTIONS";
    case CL_INVALID_GLOBAL_WORK_SIZE:
        return ": the device cannot count so many items";
    default:
        return "";
    }
}

ingot_status ingot_opencl_check(cl_int error, const char *doing) {
    if (error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
        return ingot_fail(INGOT_NO_MEMORY, "OpenCL ran out of memory while %s", doing);
    }
    return error == CL_SUCCESS ? INGOT_OK
                               : ingot_fail(INGOT_IO_ERROR, "OpenCL gave error %d while %s%s",
                                            (int)error, doing, explain(error));
}

/* One that the process already has comes before the system's, as a debugger's is preloaded. It is
 * never unloaded, since drivers leave threads and exit handlers behind. */
static ingot_status find_library(void **library) {
    const char *name = getenv("INGOT_OPENCL_LIBRARY");
    if (name && name[0]) {
        return ingot_library_search(name, library);
    }
    INGOT_TRY(ingot_library_search(NULL, library));
    bool is_found = ingot_library_function(*library, "clGetPlatformIDs") ||
                    ingot_library_search("libOpenCL.so.1", library) == INGOT_OK;
    return is_found ? INGOT_OK : ingot_library_search("libOpenCL.so", library);
}

static ingot_status load_library(ingot_opencl_api *cl, void **library) {
    if (find_library(library) != INGOT_OK) {
        return ingot_fail_within(INGOT_UNSUPPORTED, "there is no OpenCL; " WHAT_TO_INSTALL);
    }
#define LOAD(function)                                                                             \
    if (!(cl->function =                                                                           \
              (__typeof__(cl->function))ingot_library_function(*library, "cl" #function))) {       \
        return ingot_fail(INGOT_UNSUPPORTED, "the OpenCL library lacks cl%s", #function);          \
    }
    INGOT_OPENCL_FUNCTIONS(LOAD)
    return INGOT_OK;
}

/* Counts the devices of some types, and takes the one at `index`. */
static void count_devices(ingot_opencl_device *self, cl_device_type types, size_t index,
                          size_t *count) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    self->cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    for (size_t i = 0; i < ingot_min(platform_count, MAX_PLATFORMS); i++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint found = 0;
        self->cl.GetDeviceIDs(platforms[i], types, MAX_DEVICES, devices, &found);
        for (size_t k = 0; k < ingot_min(found, MAX_DEVICES); k++) {
            cl_device_type type = 0;
            self->cl.GetDeviceInfo(devices[k], CL_DEVICE_TYPE, sizeof type, &type, NULL);
            bool was_counted = types != CL_DEVICE_TYPE_GPU && (type & CL_DEVICE_TYPE_GPU);
            if (!was_counted && (*count)++ == index) {
                self->platform = platforms[i];
                self->id = devices[k];
            }
        }
    }
}

static ingot_status find_device(ingot_opencl_device *self, size_t index) {
    static pthread_mutex_t first_call = PTHREAD_MUTEX_INITIALIZER; /* some drivers start unsafely */
    size_t count = 0;
    pthread_mutex_lock(&first_call);
    count_devices(self, CL_DEVICE_TYPE_GPU, index, &count);
    count_devices(self, CL_DEVICE_TYPE_ALL, index, &count);
    pthread_mutex_unlock(&first_call);
    if (count == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "OpenCL has no device; " WHAT_TO_INSTALL);
    }
    return index < count
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_ARGUMENT, "there is no OpenCL device %zu; the last is %zu",
                            index, count - 1);
}

static ingot_status read_value(const ingot_opencl_device *self, cl_device_info what, void *value,
                               size_t size) {
    return ingot_opencl_check(self->cl.GetDeviceInfo(self->id, what, size, value, NULL),
                              "describing the device");
}

static ingot_status read_text(ingot_opencl_device *self, cl_device_info what, const char **text) {
    size_t size = 0;
    self->cl.GetDeviceInfo(self->id, what, 0, NULL, &size);
    char *room = ingot_arena_alloc(&self->texts, size + 1, 1);
    *text = room;
    return room ? read_value(self, what, room, size) : ingot_fail_memory();
}

static bool lists(const char *extensions, const char *name) {
    size_t length = strlen(name);
    for (const char *at = extensions; (at = strstr(at, name)); at += length) {
        if (at[length] == ' ' || at[length] == '\0') {
            return true;
        }
    }
    return false;
}

static void find_routes(ingot_opencl_device *self, const char *extensions) {
    static const char *const hint_effects[][3] = {
        [INGOT_OPENCL_NO_ROUTE] = {"nothing", "nothing", "nothing"},
        [INGOT_OPENCL_QCOM] = {"asks for the highest clock (cl_qcom_perf_hint)",
                               "lets the clock follow the load (cl_qcom_perf_hint)",
                               "asks for a low clock (cl_qcom_perf_hint)"},
        [INGOT_OPENCL_KHR] = {"asks for full throttle (cl_khr_throttle_hints)",
                              "asks for medium throttle (cl_khr_throttle_hints)",
                              "asks for low throttle (cl_khr_throttle_hints)"},
    };
    static const char *const priority_effects[] = {
        [INGOT_OPENCL_NO_ROUTE] = "only orders this backend's own executions",
        [INGOT_OPENCL_QCOM] = "sets the context's priority (cl_qcom_priority_hint)",
        [INGOT_OPENCL_KHR] = "sets the queue's priority (cl_khr_priority_hints)",
    };
    bool has_properties = self->cl.CreateCommandQueueWithProperties;
    self->hints =
        lists(extensions, "cl_qcom_perf_hint") && self->cl.SetPerfHintQCOM ? INGOT_OPENCL_QCOM
        : lists(extensions, "cl_khr_throttle_hints") && has_properties     ? INGOT_OPENCL_KHR
                                                                           : INGOT_OPENCL_NO_ROUTE;
    self->priorities = lists(extensions, "cl_qcom_priority_hint") ? INGOT_OPENCL_QCOM
                       : lists(extensions, "cl_khr_priority_hints") && has_properties
                           ? INGOT_OPENCL_KHR
                           : INGOT_OPENCL_NO_ROUTE;
    memcpy(self->base.info.hint_effects, hint_effects[self->hints], sizeof *hint_effects);
    self->base.info.priority_effect = priority_effects[self->priorities];
}

static ingot_any_function find_extension(const ingot_opencl_device *self, const char *name) {
    return (ingot_any_function)self->cl.GetExtensionFunctionAddressForPlatform(self->platform,
                                                                               name);
}

static bool is_version(const char *version, const char *start) {
    return ingot_string_starts_with(ingot_string_of(version), start);
}

/* A platform may give the address of a function that this device lacks. */
static void load_extensions(ingot_opencl_device *self, void *library, const char *extensions,
                            const char *version) {
    ingot_opencl_api *cl = &self->cl;
    ingot_any_function create_queue = NULL;
    if (!is_version(version, "OpenCL 1.")) {
        create_queue = ingot_library_function(library, "clCreateCommandQueueWithProperties");
    } else if (lists(extensions, "cl_khr_create_command_queue")) {
        create_queue = find_extension(self, "clCreateCommandQueueWithPropertiesKHR");
    }
    cl->CreateCommandQueueWithProperties =
        (__typeof__(cl->CreateCommandQueueWithProperties))create_queue;

    ingot_any_function set_hint = ingot_library_function(library, "clSetPerfHintQCOM");
    if (!set_hint) {
        set_hint = find_extension(self, "clSetPerfHintQCOM");
    }
    cl->SetPerfHintQCOM = (__typeof__(cl->SetPerfHintQCOM))set_hint;
}

/* The kernels go by our macros, since some compilers define an extension's although their device
 * lacks it. Khronos's dot product is declared only in the newer language. */
static ingot_status choose_build_options(ingot_opencl_device *self, const char *extensions,
                                         const char *version) {
    bool has_khr_dots =
        lists(extensions, "cl_khr_integer_dot_product") && is_version(version, "OpenCL 3.");
    const char *dots = lists(extensions, "cl_arm_integer_dot_product_int8") ? " -DINGOT_ARM_DOTS"
                       : has_khr_dots ? " -cl-std=CL3.0 -DINGOT_KHR_DOTS"
                                      : "";
    cl_device_fp_config floats;
    INGOT_TRY(read_value(self, CL_DEVICE_SINGLE_FP_CONFIG, &floats, sizeof floats));
    const char *division = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                               ? " -cl-fp32-correctly-rounded-divide-sqrt"
                               : "";
    const char *more = getenv("INGOT_OPENCL_BUILD_OPTIONS");
    self->base.info.has_integer_dots = dots[0] != '\0';
    self->base.build_options =
        ingot_arena_format(&self->texts, "-w%s%s %s", dots, division, more ? more : "");
    return self->base.build_options ? INGOT_OK : ingot_fail_memory();
}

/* The embedded profile may round toward zero and lack infinities, and so may any device's halves.
 */
static bool follows_ieee(const ingot_opencl_device *self, cl_device_info precision) {
    const cl_device_fp_config needed = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    cl_device_fp_config config = 0;
    self->cl.GetDeviceInfo(self->id, precision, sizeof config, &config, NULL);
    return (config & needed) == needed;
}

static bool answers_yes(const ingot_opencl_device *self, cl_device_info what) {
    cl_bool answer = CL_FALSE;
    self->cl.GetDeviceInfo(self->id, what, sizeof answer, &answer, NULL);
    return answer;
}

/* It comes before any call of OpenCL 1.2, which the loader passes on to an older driver unchecked.
 */
static ingot_status check_requirements(ingot_opencl_device *self, const char *extensions,
                                       const char *version) {
    const char *profile;
    size_t argument_bytes;
    INGOT_TRY(read_text(self, CL_DEVICE_PROFILE, &profile));
    INGOT_TRY(
        read_value(self, CL_DEVICE_MAX_PARAMETER_SIZE, &argument_bytes, sizeof argument_bytes));
    const struct {
        bool is_met;
        const char *lack;
    } requirements[] = {
        {!is_version(version, "OpenCL 1.0") && !is_version(version, "OpenCL 1.1"),
         "is older than OpenCL 1.2"},
        {answers_yes(self, CL_DEVICE_AVAILABLE), "is not available"},
        {answers_yes(self, CL_DEVICE_COMPILER_AVAILABLE), "has no compiler"},
        {answers_yes(self, CL_DEVICE_ENDIAN_LITTLE), "is big-endian"},
        {strcmp(profile, "EMBEDDED_PROFILE") != 0 || lists(extensions, "cles_khr_int64"),
         "has no 64-bit integers"},
        {follows_ieee(self, CL_DEVICE_SINGLE_FP_CONFIG),
         "has floats without infinities or rounding to nearest"},
        {argument_bytes >= MOST_ARGUMENT_BYTES, "has too little room for a kernel's arguments"},
    };
    for (size_t i = 0; i < INGOT_COUNT(requirements); i++) {
        if (!requirements[i].is_met) {
            return ingot_fail(INGOT_LIMIT, "%s %s", self->base.info.name, requirements[i].lack);
        }
    }
    return INGOT_OK;
}

/* A group is one row, and the first axis has a limit of its own. */
static ingot_status read_most_items(ingot_opencl_device *self) {
    size_t in_group;
    size_t along_axes[MAX_AXES];
    INGOT_TRY(read_value(self, CL_DEVICE_MAX_WORK_GROUP_SIZE, &in_group, sizeof in_group));
    INGOT_TRY(read_value(self, CL_DEVICE_MAX_WORK_ITEM_SIZES, along_axes, sizeof along_axes));
    self->base.most_items = ingot_min(in_group, along_axes[0]);
    return INGOT_OK;
}

static ingot_status describe(ingot_opencl_device *self, void *library) {
    ingot_gpu_info *info = &self->base.info;
    const char *extensions;
    const char *version;
    cl_device_type type;
    cl_ulong local_bytes;
    char platform[256] = "";
    INGOT_TRY(read_text(self, CL_DEVICE_NAME, &info->name));
    INGOT_TRY(read_text(self, CL_DRIVER_VERSION, &info->driver_version));
    INGOT_TRY(read_text(self, CL_DEVICE_VERSION, &version));
    INGOT_TRY(read_text(self, CL_DEVICE_EXTENSIONS, &extensions));
    INGOT_TRY(check_requirements(self, extensions, version));
    INGOT_TRY(read_value(self, CL_DEVICE_TYPE, &type, sizeof type));
    INGOT_TRY(read_value(self, CL_DEVICE_GLOBAL_MEM_SIZE, &info->memory_bytes, sizeof(cl_ulong)));
    INGOT_TRY(
        read_value(self, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &self->largest_buffer, sizeof(cl_ulong)));
    INGOT_TRY(read_value(self, CL_DEVICE_LOCAL_MEM_SIZE, &local_bytes, sizeof local_bytes));
    INGOT_TRY(read_most_items(self));
    self->cl.GetPlatformInfo(self->platform, CL_PLATFORM_NAME, sizeof platform - 1, platform, NULL);

    self->base.local_bytes = local_bytes;
    info->platform = ingot_arena_format(&self->texts, "%s", platform);
    info->is_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    info->has_half_arithmetic = /* a sum's overflow must show */
        lists(extensions, "cl_khr_fp16") && follows_ieee(self, CL_DEVICE_HALF_FP_CONFIG);
    load_extensions(self, library, extensions, version);
    find_routes(self, extensions);
    return info->platform ? choose_build_options(self, extensions, version) : ingot_fail_memory();
}

ingot_status ingot_opencl_open_device(size_t index, ingot_gpu_device **opened) {
    ingot_opencl_device *self = ingot_alloc(1, sizeof *self);
    if (!self) {
        return ingot_fail_memory();
    }
    void *library;
    ingot_status status = load_library(&self->cl, &library);
    status = status == INGOT_OK ? find_device(self, index) : status;
    status = status == INGOT_OK ? describe(self, library) : status;
    if (status != INGOT_OK) {
        ingot_opencl_close_device(&self->base);
        return status;
    }
    *opened = &self->base;
    return INGOT_OK;
}

void ingot_opencl_close_device(ingot_gpu_device *device) {
    ingot_arena_free(&((ingot_opencl_device *)device)->texts);
    ingot_free(device);
}
