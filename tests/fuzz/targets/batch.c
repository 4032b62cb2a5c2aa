/* Batch buffers and control code, run by the device's own streamer, cores and array in this
 * process. The input is buffer object 1, and starts with a batch. Control code is addressed from
 * its start too. Buffer object 2 is data.
 *
 * A kernel's parameters are its own business, and its faults the sandbox's, so the kernels here do
 * next to nothing. */
#include "fuzz/fuzz.h"

#include "npud/array/array.h"

#include <setjmp.h>

enum {
    DATA_BYTES = 1 << 16,
    MOST_CHECKS = 2000, /* streams may circle for ever, which the watchdog would end */
    PROGRAM_COUNT = INGOT_ARRAY_PROGRAMS_END - INGOT_ARRAY_NO_PROGRAM - 1
};

static npud_worker worker;
static jmp_buf after_failure;
static size_t checks;

/* These three replace src/npud/faults.c. */

void npud_catch_faults(npud_worker *self) {
    (void)self;
}

void npud_blame(npud_core *core) {
    (void)core;
}

void npud_check(ingot_status status) {
    worker.queue->is_aborting = ++checks > MOST_CHECKS;
    if (!fuzz_ok(status)) {
        longjmp(after_failure, 1);
    }
}

static ingot_fault kernel(const ingot_kernel_args *args, ingot_tile tile) {
    (void)args;
    return tile.x == 3 ? INGOT_FAULT_NONE + 1 : INGOT_FAULT_NONE;
}

/* It passes a lock on and waits for another, as the first bytes of its memory say. */
static int program(uint8_t *data, ingot_array_lock *locks) {
    const size_t count = ingot_array_kind_of(INGOT_ARRAY_FIRST_CORE_ROW).locks;
    if (ingot_array_is_available(&locks[data[0] % count])) {
        ingot_array_acquire(&locks[data[0] % count]);
        ingot_array_release(&locks[data[1] % count]);
    }
    return (int8_t)data[2];
}

static npud_code *make_code(void (*entry)(void)) {
    npud_code *code = ingot_alloc(1, sizeof *code + PROGRAM_COUNT * sizeof *code->kernels);
    fuzz_require(code);
    memcpy(&code->text.data, &entry, sizeof entry);
    for (; code->kernel_count < PROGRAM_COUNT; code->kernel_count++) {
        code->kernels[code->kernel_count] =
            (ingot_npu_kernel){"kernel", INGOT_ARRAY_NO_PROGRAM + 1 + (uint32_t)code->kernel_count,
                               .size = 64, .parameter_bytes = 16, .pointers = {1}};
    }
    return code;
}

static void set_up(void) {
    static ingot_npu_queue queue;
    static npud_control control;
    static uint8_t cmx[INGOT_NPU_CMX_BYTES];
    static _Alignas(64) uint8_t data[DATA_BYTES];
    worker.setup = (npud_worker_setup){.cores = 1, .columns = INGOT_ARRAY_MOST_COLUMNS};
    worker.queue = &queue;
    worker.control = &control;
    worker.cores[0] = (npud_core){.cmx = cmx, .report = control.cores};
    worker.instructions = ingot_npu_address(1);
    worker.iommu.protection_key = -1;
    worker.iommu.mappings[2] = (npud_mapping){{data, sizeof data}, .is_writable = true};
    worker.loader.codes[0] = make_code((void (*)(void))kernel);
    worker.loader.codes[1] = make_code((void (*)(void))program);
    fuzz_require(ingot_pool_create(1, &worker.pool) == INGOT_OK &&
                 npud_make_array(&worker) == INGOT_OK);
}

static void run_job(npud_array *array) {
    worker.array = array;
    worker.queue->is_aborting = false;
    checks = 0;
    for (size_t i = 0; array && i < INGOT_ARRAY_MOST_COLUMNS; i++) {
        array->columns[i].is_taken = false; /* a failure leaves it so */
    }
    if (setjmp(after_failure) == 0) {
        fuzz_ok(npud_run_job(&worker, (ingot_npu_job){.batch = ingot_npu_address(1)}));
    }
}

/* The device leaves it to the sandbox if a kernel is run as a program, or the reverse. */
static void offer_code(size_t number, npud_array *array) {
    npud_code *other = worker.loader.codes[1 - number];
    worker.loader.codes[1 - number] = NULL;
    run_job(array);
    worker.loader.codes[1 - number] = other;
}

void fuzz_batch(ingot_string input) {
    if (!worker.pool) {
        set_up();
    }
    ingot_pages *pages = &worker.iommu.mappings[1].pages;
    fuzz_require(ingot_pages_alloc(input.size, true, pages) == INGOT_OK);
    memcpy(pages->data, input.data, input.size);
    npud_array *array = worker.array;
    offer_code(0, NULL);
    offer_code(1, array);
    ingot_pages_free(pages);
}
