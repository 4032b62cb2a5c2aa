#include "support/graph_targets.h"

#include "base/cpu.h"
#include "ingot/cpu.h"

#include <string.h>

static rig *open_rig;

/* Counts `index` down through the instruction sets that run here. */
static bool cpu_target_at(size_t *index, rig_options *options) {
    for (ingot_isa isa = 0; isa < INGOT_ISA_COUNT; isa++) {
        if (ingot_isa_runs(isa) && (*index)-- == 0) {
            options->isa = ingot_isa_name(isa);

            /* The fastest has a worker, whose polling would slow the suite if all had one. */
            options->extra_threads = isa == ingot_isa_detect();
            return true;
        }
    }
    return false;
}

static bool has_opencl(void) {
    static int known = -1;
    if (known < 0) {
        ingot_backend *backend;
        known = ingot_backend_create("opencl", NULL, &backend) == INGOT_OK;
        ingot_backend_free(backend);
    }
    return known;
}

void skip_without_opencl(void) {
    if (!has_opencl()) {
        print_message("not tested: there is no OpenCL device\n");
        skip();
    }
}

/* The FP32 mode also stands for a device with integer dot products. */
static bool opencl_target_at(size_t *index, rig_options *options) {
    static const ingot_precision modes[] = {INGOT_PRECISION_USER, INGOT_PRECISION_FP32,
                                            INGOT_PRECISION_HYBRID, INGOT_PRECISION_FP16};
    size_t count = !has_opencl() ? 0 : options->shares_context ? INGOT_COUNT(modes) : 1;
    if (*index >= count) {
        *index -= count;
        return false;
    }
    options->precision = modes[*index];
    options->emulations = options->precision == INGOT_PRECISION_FP32 ? INGOT_GPU_EMULATE_DOTS
                                                                     : INGOT_GPU_EMULATE_HALVES;
    return true;
}

/* The FP32 mode has every kernel but those that round floats for the tensor cores. */
static bool cuda_target_at(size_t *index, rig_options *options) {
    static const ingot_precision modes[] = {INGOT_PRECISION_FP32, INGOT_PRECISION_USER,
                                            INGOT_PRECISION_FP16};
    size_t count = options->shares_context ? INGOT_COUNT(modes) : 1;
    if (*index >= count) {
        *index -= count;
        return false;
    }
    options->precision = modes[*index];
    options->emulations = 0;
    return true;
}

/* The target "fixed" takes only quantized graphs, as does the backend "lowpower". */
static bool npu_target_at(size_t *index, rig_options *options) {
    const size_t count = 2;
    if (*index >= count) {
        *index -= count;
        return false;
    }
    options->on_array = *index == 1;
    return true;
}

/* PoCL's compiler keeps what it allocates. */
const char *__lsan_default_suppressions(void);                                         /* NOLINT */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) { /* NOLINT */
    return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}

/* GCC 12's sanitizer reads a header before a loaded library's thread-local block if the block
 * starts 16 bytes into a page. Today's glibc writes none, so the leak check then follows a wild
 * pointer. It counts what the loader allocated as reachable anyway. */
const char *__asan_default_options(void);                                         /* NOLINT */
__attribute__((visibility("default"))) const char *__asan_default_options(void) { /* NOLINT */
    return "intercept_tls_get_addr=0";
}

bool target_at(size_t index, rig_options *options) {
    options->isa = NULL;
    for (size_t backend = 0; ingot_backend_list(backend); backend++) {
        options->precision = INGOT_PRECISION_USER;
        options->on_array = false;
        options->backend = ingot_backend_list(backend)->name;
        bool is_cpu = strcmp(options->backend, "cpu") == 0;
        bool is_opencl = strcmp(options->backend, "opencl") == 0;
        bool is_cuda = strcmp(options->backend, "cuda") == 0;
        bool is_npu = strcmp(options->backend, "npu") == 0;
        options->extra_threads = is_npu; /* a second core */
        if (is_cpu      ? cpu_target_at(&index, options)
            : is_opencl ? opencl_target_at(&index, options)
            : is_cuda   ? cuda_target_at(&index, options)
            : is_npu    ? npu_target_at(&index, options)
                        : strcmp(options->backend, "lowpower") != 0 && index-- == 0) {
            return true;
        }
    }
    return false;
}

void every_instruction_set_is_a_target(void **state) {
    (void)state;
    bool lacks_any = false;
    for (ingot_isa isa = 0; isa < INGOT_ISA_COUNT; isa++) {
        if (!ingot_isa_runs(isa)) {
            print_message("not tested: this processor lacks %s\n", ingot_isa_name(isa));
            lacks_any = true;
            continue;
        }
        rig *r = rig_open((rig_options){.isa = ingot_isa_name(isa)});
        assert_string_equal(ingot_cpu_isa(r->backend), ingot_isa_name(isa));
        rig_close(r);
    }
    if (lacks_any) {
        skip();
    }
}

static void run_on(rig_options options, const rig_test_body *body) {
    open_rig = rig_open(options);
    body->run(open_rig);
    rig_close(open_rig);
    open_rig = NULL;
}

void run_on_default_target(void **state) {
    run_on((rig_options){0}, *state);
}

void run_on_every_target(void **state) {
    rig_options options = {0};
    for (size_t index = 0; target_at(index, &options); index++) {
        run_on(options, *state);
    }
}

int close_rig_after_failure(void **state) {
    (void)state;
    if (open_rig) {
        print_error("the target was: %s\n", open_rig->label);
        rig_close(open_rig);
        open_rig = NULL;
    }
    return 0;
}
