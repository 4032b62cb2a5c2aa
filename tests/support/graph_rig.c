#include "support/graph_rig.h"

#include "backends/backend.h"
#include "dtype/dtype.h"
#include "ingot/npu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void append_line(void *user, ingot_log_level level, const char *message) {
    (void)level;
    rig_log *log = user;
    size_t length = strlen(log->text);
    snprintf(log->text + length, sizeof log->text - length, "%s\n", message);
}

ingot_logger rig_logger(rig_log *log, ingot_log_level level) {
    log->text[0] = '\0';
    return (ingot_logger){append_line, log, level};
}

static bool is_cuda(const rig *r) {
    return strcmp(r->options.backend, "cuda") == 0;
}

static bool is_gpu(const rig *r) {
    return strcmp(r->options.backend, "opencl") == 0 || is_cuda(r);
}

static bool is_npu(const rig *r) {
    return strcmp(r->options.backend, "npu") == 0;
}

static void create_context(rig *r) {
    const rig_options *options = &r->options;
    ingot_config configs[] = {
        {INGOT_BACKEND_LOGGER, {.pointer = options->logger}},
        {INGOT_CPU_THREADS, {.integer = 1 + options->extra_threads}},
        {INGOT_CPU_ISA, {.text = options->isa}},
        {INGOT_CPU_PROFILER, {.pointer = options->profiler}},
        {is_gpu(r) ? INGOT_GPU_EMULATE : 0, {.integer = options->emulations}},
        {INGOT_GPU_DEVICE, {.integer = options->device}},
        {0},
    };
    if (strcmp(options->backend, "reference") == 0) {
        configs[1] = (ingot_config){0};
    } else if (options->on_array) {
        configs[4] = (ingot_config){INGOT_NPU_TARGET, {.text = "tile"}};
        configs[5] = (ingot_config){0};
    }
    assert_ok(ingot_backend_create(options->backend, configs, &r->backend));
    r->backend->tensor_cores |= options->rounds_for;
    const char *usual = is_cuda(r) ? NULL : INGOT_TEST_KERNELS;
    const char *folder = options->kernel_repository;
    const ingot_config for_gpu[] = {
        {INGOT_GPU_KERNEL_REPOSITORY, {.text = folder ? folder : usual}},
        {INGOT_GPU_TUNE, {.integer = 0}},
        {0},
    };
    assert_ok(ingot_context_create(r->backend, is_gpu(r) ? for_gpu : NULL, &r->context));
}

enum {
    OPENCL_CONTEXTS = 4,
    CUDA_CONTEXTS = 4
};

/* OpenCL's by emulations, CUDA's by device, and then the NPU's two. */
static struct {
    ingot_backend *backend;
    ingot_context *context;
} shared[OPENCL_CONTEXTS + CUDA_CONTEXTS + 2];

int rig_free_shared_contexts(void **state) {
    (void)state;
    for (size_t i = 0; i < INGOT_COUNT(shared); i++) {
        ingot_context_free(shared[i].context);
        ingot_backend_free(shared[i].backend);
    }
    return 0;
}

static void find_context(rig *r) {
    size_t index = is_npu(r)    ? INGOT_COUNT(shared) - 1 - r->options.on_array
                   : is_cuda(r) ? OPENCL_CONTEXTS + (size_t)r->options.device
                                : r->options.emulations;
    r->options.shares_context &= is_gpu(r) || is_npu(r);
    if (r->options.shares_context && shared[index].context) {
        r->backend = shared[index].backend;
        r->context = shared[index].context;
        return;
    }
    create_context(r);
    if (r->options.shares_context) {
        shared[index].backend = r->backend;
        shared[index].context = r->context;
    }
}

static void write_label(rig *r) {
    static const char *const activations[] = {
        [INGOT_ACTIVATIONS_A8] = "a8",
        [INGOT_ACTIVATIONS_F32] = "f32",
        [INGOT_ACTIVATIONS_A4] = "a4",
        [INGOT_ACTIVATIONS_A16] = "a16",
    };
    static const char *const precisions[] = {"user", "fp32", "fp16", "hybrid"};
    const rig_options *options = &r->options;
    snprintf(r->label, sizeof r->label, "%s %s, %s, %s",
             is_cuda(r)          ? ingot_gpu_get_info(r->backend)->name
             : options->on_array ? "tile array"
                                 : options->backend,
             options->isa ? options->isa : precisions[options->precision],
             activations[options->activations], options->unfused ? "unfused" : "fused");
}

rig *rig_open(rig_options options) {
    rig *r = ingot_alloc(1, sizeof *r);
    require(r, "out of memory");
    r->options = options;
    r->options.backend = options.backend ? options.backend : "cpu";
    find_context(r);
    rig_restart(r);
    return r;
}

static void free_graph(rig *r) {
    ingot_graph_free(r->graph);
    ingot_arena_free(&r->borrowed);
    for (; r->binding_count > 0; r->binding_count--) {
        ingot_free(r->bindings[r->binding_count - 1].data);
    }
}

void rig_close(rig *r) {
    free_graph(r);
    if (!r->options.shares_context) {
        ingot_context_free(r->context);
        ingot_backend_free(r->backend);
    }
    ingot_free(r);
}

void rig_restart(rig *r) {
    const ingot_config configs[] = {
        {INGOT_GRAPH_ACTIVATIONS, {.integer = r->options.activations}},
        {INGOT_GRAPH_FUSE, {.integer = !r->options.unfused}},
        {INGOT_GRAPH_PRECISION, {.integer = r->options.precision}},
        /* The vector cores are to pass the conformance suite by themselves. */
        {INGOT_GRAPH_FALLBACK,
         {.integer = !(r->options.shares_context && is_npu(r)) || r->options.on_array}},
        {0},
    };
    free_graph(r);
    char name[32] = "test";
    if (r->options.shares_context) {
        snprintf(name, sizeof name, "%p", (void *)r);
    }
    assert_ok(ingot_graph_create(r->context, name, configs, &r->graph));
    write_label(r);
    r->random = (ingot_random){1};
    r->tokens = 0;
    r->finalized = false;
}

ingot_dim rig_tokens(rig *r) {
    if (r->tokens == 0) {
        r->tokens = ingot_graph_symbol(r->graph, "tokens", 0);
    }
    return r->tokens;
}

static ingot_tensor *track(rig *r, ingot_tensor *tensor, rig_role role, int32_t index_bound) {
    require(tensor, "%s", ingot_last_error());
    require(r->binding_count < RIG_MAX_BINDINGS, "too many bindings");
    r->bindings[r->binding_count] = (ingot_binding){.tensor = tensor};
    r->roles[r->binding_count] = role;
    r->index_bounds[r->binding_count++] = index_bound;
    return tensor;
}

ingot_tensor *rig_input(rig *r, const char *name, ingot_shape shape) {
    return track(r, ingot_graph_input(r->graph, name, INGOT_TYPE_F32, shape), RIG_RANDOM_INPUT, 0);
}

ingot_tensor *rig_indices(rig *r, const char *name, ingot_shape shape, int32_t bound) {
    ingot_tensor *indices = ingot_graph_input(r->graph, name, INGOT_TYPE_I32, shape);
    return track(r, indices, RIG_RANDOM_INPUT, bound);
}

ingot_tensor *rig_random_state(rig *r, const char *name, ingot_shape shape) {
    return track(r, ingot_graph_state(r->graph, name, INGOT_TYPE_F32, shape), RIG_RANDOM_INPUT, 0);
}

ingot_tensor *rig_given(rig *r, const char *name, ingot_type type, ingot_shape shape) {
    return track(r, ingot_graph_input(r->graph, name, type, shape), RIG_GIVEN, 0);
}

ingot_tensor *rig_state(rig *r, const char *name, ingot_type type, ingot_shape shape) {
    return track(r, ingot_graph_state(r->graph, name, type, shape), RIG_GIVEN, 0);
}

ingot_tensor *rig_fixed(rig *r, const char *name, ingot_type type, ingot_shape shape,
                        const void *data) {
    ingot_tensor *input = rig_given(r, name, type, shape);
    rig_bind(r, name, shape, data);
    return input;
}

ingot_tensor *rig_floats(rig *r, const char *name, ingot_shape shape, const float *data) {
    return rig_fixed(r, name, INGOT_TYPE_F32, shape, data);
}

void rig_output(rig *r, ingot_tensor *value, const char *name) {
    track(r, ingot_graph_output(value, name), RIG_OUTPUT, 0);
}

float rig_random_float(rig *r) {
    return (float)(2 * ingot_random_uniform(&r->random) - 1);
}

ingot_binding *rig_binding(rig *r, const char *name) {
    const ingot_tensor *tensor = ingot_graph_find_tensor(r->graph, name);
    for (size_t i = 0; i < r->binding_count; i++) {
        if (r->bindings[i].tensor == tensor) {
            return &r->bindings[i];
        }
    }
    test_fail(__FILE__, __LINE__, "the rig has no tensor '%s'", name);
}

void *rig_data(rig *r, const char *name) {
    void *data = rig_binding(r, name)->data;
    require(data, "'%s' is not bound", name);
    return data;
}

static void allocate(ingot_binding *binding, ingot_shape shape) {
    binding->shape = shape;
    size_t elements = 1;
    for (size_t i = 0; i < shape.rank; i++) {
        elements *= (size_t)shape.dims[i];
    }
    assert_true(ingot_type_bytes(ingot_tensor_type(binding->tensor), elements, &binding->bytes));
    ingot_free(binding->data);
    binding->data = ingot_alloc(binding->bytes, 1);
    require(binding->data, "out of memory");
}

void *rig_bind(rig *r, const char *name, ingot_shape shape, const void *data) {
    ingot_binding *binding = rig_binding(r, name);
    allocate(binding, shape);
    return data ? memcpy(binding->data, data, binding->bytes) : binding->data;
}

static void feed_input(rig *r, ingot_binding *binding, int32_t index_bound, size_t tokens) {
    ingot_shape shape = ingot_tensor_shape(binding->tensor);
    for (size_t i = 0; i < shape.rank; i++) {
        if (r->tokens != 0 && shape.dims[i] == r->tokens) {
            shape.dims[i] = (ingot_dim)tokens;
        }
    }
    allocate(binding, shape);
    for (size_t i = 0; i < binding->bytes / sizeof(float); i++) {
        if (index_bound > 0) {
            ((int32_t *)binding->data)[i] = (int32_t)ingot_random_below(&r->random, index_bound);
        } else {
            ((float *)binding->data)[i] = rig_random_float(r);
        }
    }
}

void rig_feed(rig *r, size_t tokens) {
    for (size_t i = 0; i < r->binding_count; i++) {
        if (r->roles[i] == RIG_RANDOM_INPUT) {
            feed_input(r, &r->bindings[i], r->index_bounds[i], tokens);
        }
    }
}

void rig_finalize(rig *r) {
    if (!r->finalized) {
        assert_ok(ingot_graph_finalize(r->graph));
        r->finalized = true;
    }
}

void rig_expect_refusal(rig *r, const ingot_tensor *result, ingot_status status,
                        const char *fragment) {
    require(!result, "expected \"%s\", but the call succeeded", fragment);
    assert_fails(ingot_graph_finalize(r->graph), status, fragment);
    rig_restart(r);
}

ingot_status rig_execute(rig *r) {
    rig_finalize(r);
    for (size_t i = 0; i < r->binding_count; i++) {
        ingot_binding *binding = &r->bindings[i];
        if (r->roles[i] == RIG_OUTPUT) {
            ingot_shape shape;
            INGOT_TRY(ingot_graph_resolve_shape(r->graph, r->bindings, r->binding_count,
                                                binding->tensor, &shape));
            allocate(binding, shape);
            memset(binding->data, 0xFF, binding->bytes);
        }
    }
    return ingot_graph_execute(r->graph, r->bindings, r->binding_count);
}

void rig_expect_floats(rig *r, const char *name, const float *expected, size_t count,
                       double tolerance) {
    const float *found = rig_data(r, name);
    assert_int_equal(rig_binding(r, name)->bytes, count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        require(fabs((double)found[i] - expected[i]) <= tolerance,
                "%s: %s[%zu] is %.9g, expected %.9g", r->label, name, i, found[i], expected[i]);
    }
}

void rig_expect_same_bits(rig *a, rig *b, const char *name) {
    size_t bytes = rig_binding(a, name)->bytes;
    assert_int_equal(rig_binding(b, name)->bytes, bytes);
    require(memcmp(rig_data(a, name), rig_data(b, name), bytes) == 0,
            "'%s' differs between (%s) and (%s)", name, a->label, b->label);
}
