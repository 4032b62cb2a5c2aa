/* Checks every kernel of every instruction set against its plain C twin, to the bit, and times it.
 * An instruction set that this processor lacks is checked through SIMDe, and not timed. */
#include "base/clock.h"
#include "dtype/dtype.h"
#include "kernels/case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: kernel_harness check|time [KERNEL [WEIGHT_TYPE]]\n"
                            "  check    compare with the twin, emulating what this CPU lacks\n"
                            "  time     rates on one thread, at a 1B model's sizes\n";

enum {
    SEEDS = 60,
    MATMUL_SEEDS = 200, /* for its many formats and paths */
    UNWRITTEN = 0xA5,   /* a byte that the twin leaves alone must stay so */
    TIMING_NS = 200000000
};

#define CASE_MAKER(name) make_##name,
static void (*const makers[INGOT_KERNEL_COUNT])(kernel_case *) = {INGOT_KERNELS(CASE_MAKER)};

/* NULL for those that the build has left out. */
#define DECLARE_EMULATION(name, constant)                                                          \
    extern const ingot_kernel ingot_kernels_simde_##name[] __attribute__((weak));
#define EMULATION(name, constant) [constant] = ingot_kernels_simde_##name,
INGOT_OWN_ISAS(DECLARE_EMULATION)
static const ingot_kernel *const emulations[INGOT_ISA_COUNT] = {INGOT_OWN_ISAS(EMULATION)};

static bool is_native[INGOT_ISA_COUNT];

static bool run_afresh(const kernel_case *test, ingot_kernel kernel) {
    for (size_t i = 0; i < test->buffer_count; i++) {
        if (test->buffers[i].is_output || test->buffers[i].data == test->scratch) {
            memset(test->buffers[i].data, UNWRITTEN, test->buffers[i].bytes);
        }
    }
    return case_run(test, kernel);
}

static bool has_written(const case_buffer *buffer) {
    for (size_t i = 0; i < buffer->bytes; i++) {
        if (buffer->data[i] != UNWRITTEN) {
            return true;
        }
    }
    return false;
}

/* Runs the twin, and keeps a copy of every buffer in `expected`. */
static bool run_twin(const kernel_case *test, ingot_kernel_id id, kernel_case *expected) {
    bool ran = run_afresh(test, ingot_kernels_for(INGOT_ISA_SCALAR)[id]);
    for (const case_buffer *buffer = test->buffers; buffer < test->buffers + test->buffer_count;
         buffer++) {
        memcpy(case_alloc(expected, buffer->bytes), buffer->data, buffer->bytes);
        ran &= !buffer->is_output || has_written(buffer);
    }
    return ran;
}

/* Inputs are compared too, so a kernel that changes one is caught. */
static bool agrees(const kernel_case *test, const kernel_case *expected) {
    bool same = true;
    for (size_t i = 0; i < expected->buffer_count; i++) {
        const case_buffer *buffer = &test->buffers[i];
        same &= buffer->data == test->scratch ||
                memcmp(buffer->data, expected->buffers[i].data, buffer->bytes) == 0;
    }
    return same;
}

static void check_case(ingot_kernel_id id, uint64_t seed, size_t *failures) {
    kernel_case test = {.random = {seed * INGOT_KERNEL_COUNT + id}};
    kernel_case expected = {0};
    makers[id](&test);
    bool twin_ran = run_twin(&test, id, &expected);
    for (ingot_isa isa = INGOT_ISA_SCALAR + 1; isa < INGOT_ISA_COUNT; isa++) {
        if (!is_native[isa] && !emulations[isa]) {
            continue;
        }
        ingot_kernel kernel = is_native[isa] ? ingot_kernels_for(isa)[id] : emulations[isa][id];
        if (!run_afresh(&test, kernel) || !twin_ran || !agrees(&test, &expected)) {
            failures[isa]++;
            fprintf(stderr, "%s on %s differs from its twin: %s\n", ingot_kernel_name(id),
                    ingot_isa_name(isa), test.label);
        }
    }
    case_free(&expected);
    case_free(&test);
}

static bool check_kernel(ingot_kernel_id id) {
    size_t failures[INGOT_ISA_COUNT] = {0};
    size_t seeds = id == INGOT_KERNEL_linear_a8 ? MATMUL_SEEDS : SEEDS;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        check_case(id, seed, failures);
    }

    bool passed = true;
    printf("%-16s", ingot_kernel_name(id));
    for (ingot_isa isa = INGOT_ISA_SCALAR + 1; isa < INGOT_ISA_COUNT; isa++) {
        const char *verdict = failures[isa] ? "FAILED" : "ok";
        printf("  %s %s%s", ingot_isa_name(isa),
               is_native[isa] || emulations[isa] ? verdict : "SKIPPED",
               !is_native[isa] && emulations[isa] ? " (emulated)" : "");
        passed &= failures[isa] == 0;
    }
    putchar('\n');
    return passed;
}

static double best_nanoseconds(const kernel_case *timed, ingot_kernel kernel) {
    uint64_t best = UINT64_MAX;
    uint64_t end = ingot_clock_ns() + TIMING_NS;
    for (uint64_t start = ingot_clock_ns(); start < end; start = ingot_clock_ns()) {
        case_run(timed, kernel);
        best = ingot_min(best, ingot_clock_ns() - start);
    }
    return (double)best;
}

static void time_kernel(ingot_kernel_id id, size_t tokens, ingot_type weights) {
    kernel_case timed = {.timed_tokens = tokens, .timed_weights = weights};
    makers[id](&timed);
    printf("%-16s %-48s", ingot_kernel_name(id), timed.label);
    double nanoseconds = 0;
    for (ingot_isa isa = INGOT_ISA_SCALAR; isa < INGOT_ISA_COUNT; isa++) {
        if (is_native[isa]) {
            nanoseconds = best_nanoseconds(&timed, ingot_kernels_for(isa)[id]);
            printf(" %11.2f", nanoseconds / 1000);
        }
    }
    if (timed.multiply_adds > 0) {
        printf(" %7.1f GMAC/s", timed.multiply_adds / nanoseconds);
    }
    putchar('\n');
    case_free(&timed);
}

static void print_timing_header(void) {
    printf("%-65s", "microseconds on one thread");
    for (ingot_isa isa = INGOT_ISA_SCALAR; isa < INGOT_ISA_COUNT; isa++) {
        if (is_native[isa]) {
            printf(" %11s", ingot_isa_name(isa));
        }
    }
    putchar('\n');
}

int main(int argc, char **argv) {
    const char *mode = argc >= 2 && argc <= 4 ? argv[1] : "";
    bool timing = strcmp(mode, "time") == 0;
    ingot_type weights = INGOT_TYPE_NVFP4;
    if ((!timing && strcmp(mode, "check") != 0) ||
        (argc == 4 && !ingot_type_from_name(argv[3], &weights))) {
        fputs(usage, stderr);
        return 2;
    }
    for (ingot_isa isa = INGOT_ISA_SCALAR; isa < INGOT_ISA_COUNT; isa++) {
        is_native[isa] = ingot_isa_runs(isa);
    }
    if (timing) {
        print_timing_header();
    }
    bool passed = true;
    bool found = false;
    for (ingot_kernel_id id = 0; id < INGOT_KERNEL_COUNT; id++) {
        if (argc >= 3 && strcmp(argv[2], ingot_kernel_name(id)) != 0) {
            continue;
        }
        found = true;
        if (timing) {
            time_kernel(id, 512, weights);
            time_kernel(id, 1, weights);
        } else {
            passed &= check_kernel(id);
        }
    }
    if (!found) {
        fprintf(stderr, "there is no kernel '%s'\n", argv[2]);
        return 2;
    }
    return passed ? 0 : 1;
}
