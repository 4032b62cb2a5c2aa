/* Checks every kernel of every instruction set against its plain C twin, to the bit, and times it.
 * An instruction set that this processor lacks is checked through SIMDe, and not timed. */
#include "base/clock.h"
#include "dtype/dtype.h"
#include "kernels/case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: kernel_harness check|emulate|time [KERNEL [WEIGHT_TYPE]]\n"
                            "  check    compare with the twin, emulating what this CPU lacks\n"
                            "  emulate  the same, emulating every instruction set\n"
                            "  time     rates on one thread, at a 1B model's sizes\n";

enum {
    SEEDS = 120,
    EMULATED_SHARE = 3,
    UNWRITTEN = 0xA5, /* a byte that the twin leaves alone must stay so */
    TIMING_NS = 200000000
};

#define CASE_MAKER(name) make_##name,
static void (*const makers[INGOT_KERNEL_COUNT])(kernel_case *) = {INGOT_KERNELS(CASE_MAKER)};

#if defined(WITH_EMULATIONS)
#define ingot_kernels_simde_scalar ingot_kernels_scalar
#define DECLARE_EMULATION(name, constant) extern const ingot_kernel ingot_kernels_simde_##name[];
#define EMULATION(name, constant) [constant] = ingot_kernels_simde_##name,
INGOT_OWN_ISAS(DECLARE_EMULATION)
static const ingot_kernel *const emulations[INGOT_ISA_COUNT] = {INGOT_OWN_ISAS(EMULATION)};
#else
static const ingot_kernel *const emulations[INGOT_ISA_COUNT];
#endif

static bool is_native[INGOT_ISA_COUNT];

/* The same seed gives the same inputs. */
static bool run_seeded(ingot_kernel_id id, uint64_t seed, ingot_kernel kernel, kernel_case *run) {
    *run = (kernel_case){.random = {seed * INGOT_KERNEL_COUNT + id}};
    makers[id](run);
    for (size_t i = 0; i < run->buffer_count; i++) {
        if (run->buffers[i].is_output || run->buffers[i].data == run->scratch) {
            memset(run->buffers[i].data, UNWRITTEN, run->buffers[i].bytes);
        }
    }
    return case_run(run, kernel);
}

static bool has_written(const case_buffer *buffer) {
    for (size_t i = 0; i < buffer->bytes; i++) {
        if (buffer->data[i] != UNWRITTEN) {
            return true;
        }
    }
    return false;
}

/* Inputs are compared too, so a kernel that changes one is caught. */
static bool agree(const kernel_case *twin, const kernel_case *run) {
    for (size_t i = 0; i < twin->buffer_count; i++) {
        const case_buffer *expected = &twin->buffers[i];
        if (expected->is_output && !has_written(expected)) {
            return false;
        }
        if (expected->data != twin->scratch &&
            memcmp(expected->data, run->buffers[i].data, expected->bytes) != 0) {
            return false;
        }
    }
    return true;
}

static bool check_kernel(ingot_kernel_id id) {
    size_t failures[INGOT_ISA_COUNT] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        kernel_case twin;
        bool twin_ran = run_seeded(id, seed, ingot_kernels_for(INGOT_ISA_SCALAR)[id], &twin);
        for (ingot_isa isa = INGOT_ISA_SCALAR + 1; isa < INGOT_ISA_COUNT; isa++) {
            bool native = is_native[isa];
            if (!native && (!emulations[isa] || seed >= SEEDS / EMULATED_SHARE)) {
                continue;
            }
            kernel_case run;
            ingot_kernel kernel = native ? ingot_kernels_for(isa)[id] : emulations[isa][id];
            if (!run_seeded(id, seed, kernel, &run) || !twin_ran || !agree(&twin, &run)) {
                failures[isa]++;
                fprintf(stderr, "%s on %s differs from its twin: %s\n", ingot_kernel_name(id),
                        ingot_isa_name(isa), run.label);
            }
            case_free(&run);
        }
        case_free(&twin);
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
    bool emulating = strcmp(mode, "emulate") == 0;
    ingot_type weights = INGOT_TYPE_NVFP4;
    if ((!timing && !emulating && strcmp(mode, "check") != 0) ||
        (argc == 4 && !ingot_type_from_name(argv[3], &weights))) {
        fputs(usage, stderr);
        return 2;
    }
    for (ingot_isa isa = INGOT_ISA_SCALAR; isa < INGOT_ISA_COUNT; isa++) {
        is_native[isa] = !emulating && ingot_isa_runs(isa);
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
