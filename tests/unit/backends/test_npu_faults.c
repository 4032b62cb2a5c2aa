/* What goes wrong on the device. Each failure has a bystander, whose job is in the queue all along
 * and must come out right. */
#include "support/npu_client.h"

#include "backends/npu/code/library.h"
#include "base/random.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STIRS = 20000,
    TILES = 200,
    ENDLESS_TILES = 200000,
    FIRST_IN_TASK = sizeof(ingot_npu_batch_header) + sizeof(ingot_npu_task)
};

static client *start_bystander(void) {
    client *self = open_client(INGOT_NPU_NORMAL);
    put_task(self, 0, KERNEL_STIR, STIRS, TILES);
    assert_ok(ingot_npu_flush(&self->stream, NULL));
    return self;
}

static void check_bystander(client *self) {
    put_task(self, 0, KERNEL_STIR, 1, 1);
    assert_ok(ingot_npu_finish(&self->stream, NULL));
    assert_int_equal(self->words[0], stirred(0, STIRS * TILES + 1));
    close_client(self);
}

/* Submits the victim's batch. `at` is the guilty command's place in it, and `what` its name. */
static void expect_failure(client *victim, const char *what, size_t at, const char *cause) {
    client *bystander = start_bystander();
    char expected[256];
    snprintf(expected, sizeof expected, "job 1: %s at 0x%" PRIx64 ": %s", what,
             victim->stream.buffers[0].address + at, cause);
    assert_fails(ingot_npu_finish(&victim->stream, NULL), INGOT_DEVICE_FAILED, expected);
    assert_fails(ingot_npu_submit(&victim->driver, 0, 0, 0), INGOT_DEVICE_FAILED, expected);
    close_client(victim);
    check_bystander(bystander);
}

static void expect_bad_transfer(client *victim, ingot_npu_command_type type, uint64_t address,
                                const char *cause) {
    size_t task = ingot_npu_begin_task(&victim->stream.batch, 0, 0);
    put_transfer(victim, type, address, 16);
    ingot_npu_end_task(&victim->stream.batch, task);
    expect_failure(victim, ingot_npu_command_name(type), FIRST_IN_TASK, cause);
}

static void a_bad_address(void **state) {
    (void)state;
    char cause[128];
    expect_bad_transfer(open_client(INGOT_NPU_REALTIME), INGOT_NPU_DMA_IN, 0xDEAD00,
                        "the address 0xdead00 is not mapped");

    client *victim = open_client(INGOT_NPU_REALTIME);
    uint64_t last = victim->data.address + CLIENT_DATA_BYTES - 15;
    snprintf(cause, sizeof cause, "the addresses 0x%" PRIx64 " to 0x%" PRIx64 " leave", last,
             last + 15);
    expect_bad_transfer(victim, INGOT_NPU_DMA_OUT, last, cause);

    victim = open_client(INGOT_NPU_REALTIME);
    snprintf(cause, sizeof cause, "the address 0x%" PRIx64 " is read-only",
             victim->stream.buffers[0].address);
    expect_bad_transfer(victim, INGOT_NPU_DMA_OUT, victim->stream.buffers[0].address, cause);

    victim = open_client(INGOT_NPU_REALTIME);
    uint64_t released = victim->data.address;
    ingot_npu_release(&victim->driver, &victim->data);
    snprintf(cause, sizeof cause, "the address 0x%" PRIx64 " is not mapped", released);
    expect_bad_transfer(victim, INGOT_NPU_DMA_IN, released, cause);
}

static void a_malformed_batch(void **state) {
    (void)state;
    const size_t task = sizeof(ingot_npu_batch_header);
    const size_t execute = FIRST_IN_TASK + offsetof(ingot_npu_dma, axes);
    const struct {
        size_t command;
        size_t field;
        uint16_t value;
        const char *what;
        const char *cause;
    } cases[] = {
        {task, 0, 0x777, "the command", "malformed batch: 0x777 is no command"},
        {task, 2, 0, "the command", "malformed batch: 'task' claims 0 bytes"},
        {task, 4, 5000, "the command", "malformed batch: a task of 5000 bytes"},
        {FIRST_IN_TASK, 0, INGOT_NPU_FENCE, "the command",
         "malformed batch: 'fence' belongs outside a task"},
        {FIRST_IN_TASK, 6, 0x40, "the command",
         "malformed batch: 8 bytes at 0x400040 lie outside the scratchpad"},
        {FIRST_IN_TASK, 20, 3, "the command",
         "malformed batch: a transfer of 24 bytes claims 3 axes"},
        {execute, 6, 99, "execute", "there is no kernel 99"},
        {execute, 20, 1, "execute stir", "parameter 0 points outside the scratchpad"},
    };
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        client *victim = open_client(INGOT_NPU_REALTIME);
        put_task(victim, 0, KERNEL_STIR, 1, 1);
        memcpy(victim->stream.batch.data + cases[i].command + cases[i].field, &cases[i].value,
               sizeof(uint16_t));
        expect_failure(victim, cases[i].what, cases[i].command, cases[i].cause);
    }
}

/* Whatever a byte is changed to, the job ends or the device's own checks name the fault. */
static void randomly_damaged_batches(void **state) {
    (void)state;
    ingot_random random = {7};
    client *bystander = start_bystander();
    size_t failures = 0;
    for (size_t round = 0; round < 60; round++) {
        client *victim = open_client(INGOT_NPU_REALTIME);
        ingot_npu_batch *batch = &victim->stream.batch;
        size_t task = ingot_npu_begin_task(batch, 0, 0);
        ingot_npu_dma dma = {{INGOT_NPU_DMA_OUT, 0},    64, victim->data.address, 8, 2,
                             {{3, 32, 256}, {2, 8, 16}}};
        ingot_npu_put_dma(batch, &dma);
        ingot_npu_end_task(batch, task);
        batch->data[task + ingot_random_below(&random, batch->size - task)] ^=
            1 << ingot_random_below(&random, 8);
        if (ingot_npu_finish(&victim->stream, NULL) != INGOT_OK) {
            require(strstr(ingot_last_error(), "malformed batch") ||
                        strstr(ingot_last_error(), "the address"),
                    "round %zu: %s", round, ingot_last_error());
            failures++;
        }
        close_client(victim);
    }
    assert_in_range(failures, 20, 59);
    check_bystander(bystander);
}

static void expect_bad_kernel(client *victim, client_kernel kernel, uint64_t number,
                              const char *what, const char *cause) {
    put_task(victim, 0, kernel, number, 1);
    expect_failure(victim, what, FIRST_IN_TASK + offsetof(ingot_npu_dma, axes), cause);
}

static void a_hung_kernel(void **state) {
    (void)state;
    expect_bad_kernel(open_client(INGOT_NPU_REALTIME), KERNEL_HANG, 0, "execute hang", "it hung");
}

static void a_kernel_that_crashes(void **state) {
    (void)state;
    expect_bad_kernel(open_client(INGOT_NPU_REALTIME), KERNEL_TRAP, 0, "execute trap", "");
    expect_bad_kernel(open_client(INGOT_NPU_REALTIME), KERNEL_PEEK, 8, "execute peek",
                      "the kernel reached outside its scratchpad");
}

static void the_sandbox(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__)
    print_message("not tested: under ThreadSanitizer there is no sandbox\n");
    skip();
#endif
    const int calls[] = {SYS_openat, SYS_socket, SYS_execve, SYS_getppid, SYS_write};
    for (size_t i = 0; i < INGOT_COUNT(calls); i++) {
        char cause[64];
        snprintf(cause, sizeof cause, "the sandbox forbids system call %d", calls[i]);
        expect_bad_kernel(open_client(INGOT_NPU_REALTIME), KERNEL_ESCAPE, (uint64_t)calls[i],
                          "execute escape", cause);
    }
}

/* Where the worker has mapped some buffer object, by its own list of mappings. */
static uint64_t find_mapping(int worker) {
    char line[512];
    uint64_t address = 0;
    snprintf(line, sizeof line, "/proc/%d/maps", worker);
    FILE *maps = fopen(line, "r");
    require(maps, "cannot read %s", line);
    while (address == 0 && fgets(line, sizeof line, maps)) {
        address = strstr(line, "memfd:ingot-npu ") ? strtoull(line, NULL, 16) : 0;
    }
    fclose(maps);
    return address;
}

static void a_kernel_cannot_read_buffer_objects(void **state) {
    (void)state;
    long key = syscall(SYS_pkey_alloc, 0, 0);
    if (key < 0) {
        print_message("not tested: this processor has no protection keys\n");
        skip();
    }
    syscall(SYS_pkey_free, key);
    client *victim = open_client(INGOT_NPU_REALTIME);
    uint64_t address = find_mapping(await_context(0, INGOT_NPU_RESTS, 0).worker);
    assert_int_not_equal(address, 0);
    expect_bad_kernel(victim, KERNEL_PEEK, address, "execute peek",
                      "the kernel reached outside its scratchpad");
}

static void a_full_ring(void **state) {
    (void)state;
    client *bystander = start_bystander();
    client *self = open_client(INGOT_NPU_FOCUS);
    put_task(self, 0, KERNEL_STIR, 10 * STIRS, ENDLESS_TILES);
    assert_ok(ingot_npu_flush(&self->stream, NULL));
    ingot_npu_memory empty = {0};
    assert_ok(ingot_npu_allocate(&self->driver, 64, false, &empty));
    ingot_npu_begin_batch(empty.pages.data, 64);
    for (size_t i = 1; i < INGOT_NPU_RING_SLOTS - 1; i++) {
        assert_ok(ingot_npu_submit(&self->driver, empty.address, 0, i));
    }
    assert_fails(ingot_npu_submit(&self->driver, empty.address, 0, 0), INGOT_LIMIT,
                 "the job ring is full: 62 jobs");
    assert_int_equal(await_context(1, INGOT_NPU_RUNS, 0).queued, 62);

    ingot_npu_abandon(&self->stream);
    assert_int_equal(await_context(1, INGOT_NPU_RESTS, 0).counters.jobs, 62);
    put_task(self, 1, KERNEL_STIR, 3, 1);
    assert_ok(ingot_npu_finish(&self->stream, NULL));
    assert_int_equal(self->words[1], stirred(0, 3));
    ingot_npu_release(&self->driver, &empty);
    close_client(self);
    check_bystander(bystander);
}

static void a_client_that_leaves(void **state) {
    (void)state;
    client *leaver = open_client(INGOT_NPU_REALTIME);
    put_task(leaver, 0, KERNEL_STIR, 10 * STIRS, ENDLESS_TILES);
    assert_ok(ingot_npu_flush(&leaver->stream, NULL));
    await_context(0, INGOT_NPU_RUNS, 0);
    client *bystander = start_bystander();
    close_client(leaver);
    check_bystander(bystander);
    assert_int_equal(test_device.status.failures, 0);
}

static void a_killed_worker_and_a_killed_device(void **state) {
    (void)state;
    client *victims[] = {open_client(INGOT_NPU_FOCUS), open_client(INGOT_NPU_NORMAL)};
    for (size_t i = 0; i < INGOT_COUNT(victims); i++) {
        put_task(victims[i], 0, KERNEL_STIR, 10 * STIRS, ENDLESS_TILES);
        assert_ok(ingot_npu_flush(&victims[i]->stream, NULL));
    }
    kill(await_context(0, INGOT_NPU_RUNS, 0).worker, SIGKILL);
    assert_fails(ingot_npu_finish(&victims[0]->stream, NULL), INGOT_DEVICE_FAILED,
                 "its process was ended by signal 9");
    await_context(0, INGOT_NPU_RUNS, 0); /* the other has moved up in the list */
    kill(test_device.status.process, SIGKILL);
    assert_fails(ingot_npu_finish(&victims[1]->stream, NULL), INGOT_DEVICE_FAILED,
                 "the NPU device has gone away");
    close_client(victims[0]);
    close_client(victims[1]);
}

static void whose_code_runs(void **state) {
    (void)state;
    client *self = open_client(INGOT_NPU_FOCUS);
    uint16_t number;
    ingot_npu_signer signer;
    ingot_npu_linker linker = {.isa = INGOT_ISA_SCALAR};
    ingot_npu_kernel *kernel;
    size_t index;
    assert_ok(ingot_npu_link(&linker, INGOT_KERNEL_unary, &index, &kernel));
    ingot_npu_code code = ingot_npu_linked_code(&linker);
    assert_ok(ingot_npu_load_code(&self->driver, &code, &number));

    char *first_byte = linker.parts[INGOT_NPU_TEXT].data;
    *first_byte ^= 1;
    assert_fails(ingot_npu_load_code(&self->driver, &code, &number), INGOT_UNSUPPORTED, "unsigned");
    assert_ok(ingot_npu_throwaway_signer(&signer));
    ingot_npu_sign_code(&code, &signer);
    assert_fails(ingot_npu_load_code(&self->driver, &code, &number), INGOT_UNSUPPORTED,
                 "is not in trusted.keys");
    assert_ok(ingot_npu_own_signer(&signer));
    ingot_npu_sign_code(&code, &signer);
    *first_byte ^= 2;
    assert_fails(ingot_npu_load_code(&self->driver, &code, &number), INGOT_BAD_FILE,
                 "its code fails its signature");
    *first_byte ^= 2;
    assert_ok(ingot_npu_load_code(&self->driver, &code, &number));
    kernel->entry += kernel->size;
    assert_fails(ingot_npu_load_code(&self->driver, &code, &number), INGOT_BAD_FILE,
                 "do not fit their code");
    ingot_npu_linker_free(&linker);
    close_client(self);
}

static void the_limit_of_contexts(void **state) {
    (void)state;
    static ingot_npu_driver drivers[INGOT_NPU_MAX_CONTEXTS + 1];
    for (size_t i = 0; i < INGOT_NPU_MAX_CONTEXTS; i++) {
        assert_ok(ingot_npu_open(&test_device, INGOT_NPU_NORMAL, 0, &drivers[i]));
    }
    assert_fails(
        ingot_npu_open(&test_device, INGOT_NPU_NORMAL, 0, &drivers[INGOT_NPU_MAX_CONTEXTS]),
        INGOT_LIMIT, "limit of 64 contexts");
    for (size_t i = 0; i < INGOT_COUNT(drivers); i++) {
        ingot_npu_close(&drivers[i]);
    }
    check_bystander(start_bystander());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        device_test(a_bad_address),
        device_test(a_malformed_batch),
        device_test(randomly_damaged_batches),
        device_test(a_hung_kernel),
        device_test(a_kernel_that_crashes),
        device_test(the_sandbox),
        device_test(a_kernel_cannot_read_buffer_objects),
        device_test(a_full_ring),
        device_test(a_client_that_leaves),
        device_test(a_killed_worker_and_a_killed_device),
        device_test(whose_code_runs),
        device_test(the_limit_of_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
