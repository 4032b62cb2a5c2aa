#include "support/npu_client.h"

#include "base/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_POLLS = 30000 /* of a millisecond */
};

typedef struct kernel_parameters {
    uint64_t *word;
    uint64_t number;
} kernel_parameters;

/* They are copied out as machine code, so they call nothing and use no data. */
#define KERNEL                                                                                     \
    static __attribute__((section("client_kernels"),                                               \
                          no_sanitize("address", "undefined", "thread"), no_stack_protector))      \
    ingot_fault

extern const char __start_client_kernels[];
extern const char __stop_client_kernels[];

KERNEL stir(const kernel_parameters *given) {
    uint64_t word = *given->word;
    for (uint64_t i = 0; i < given->number; i++) {
        word = (word ^ word >> 29) * 0x9E3779B97F4A7C15 + 1;
    }
    *given->word = word;
    return INGOT_FAULT_NONE;
}

KERNEL hang(const kernel_parameters *given) {
    while (*(volatile const uint64_t *)&given->number == 0) {
    }
    return INGOT_FAULT_NONE;
}

KERNEL trap(const kernel_parameters *given) {
    (void)given;
    __builtin_trap();
}

KERNEL peek(const kernel_parameters *given) {
    *given->word =
        *(volatile const uint64_t *)given->number; /* NOLINT(performance-no-int-to-ptr) */
    return INGOT_FAULT_NONE;
}

KERNEL escape(const kernel_parameters *given) {
#if defined(__x86_64__)
    uint64_t result = given->number;
    __asm__ volatile("syscall" : "+a"(result) : "D"(0), "S"(0), "d"(0) : "rcx", "r11", "memory");
#else
    register uint64_t number __asm__("x8") = given->number;
    register uint64_t result __asm__("x0") = 0;
    __asm__ volatile("mov x1, #0\n mov x2, #0\n svc #0"
                     : "+r"(result)
                     : "r"(number)
                     : "x1", "x2", "memory");
#endif
    *given->word = result;
    return INGOT_FAULT_NONE;
}

uint64_t stirred(uint64_t word, uint64_t times) {
    stir(&(kernel_parameters){&word, times});
    return word;
}

ingot_npu_code client_code(void) {
    static ingot_npu_kernel kernels[CLIENT_KERNEL_COUNT] = {
        {.name = "stir"}, {.name = "hang"}, {.name = "trap"}, {.name = "peek"}, {.name = "escape"}};
    ingot_fault (*const entries[])(const kernel_parameters *) = {stir, hang, trap, peek, escape};
    uintptr_t start = (uintptr_t)__start_client_kernels;
    ingot_string text = {__start_client_kernels, (uintptr_t)__stop_client_kernels - start};
    for (size_t i = 0; i < CLIENT_KERNEL_COUNT; i++) {
        kernels[i].size = (uint32_t)text.size;
        kernels[i].entry = (uint32_t)((uintptr_t)entries[i] - start);
        kernels[i].parameter_bytes = sizeof(kernel_parameters);
        kernels[i].pointers[0] = 1;
    }
    return (ingot_npu_code){{INGOT_NPU_MAGIC, INGOT_NPU_BLOB_VERSION, CLIENT_KERNEL_COUNT,
                             INGOT_NPU_MACHINE, "vector", .isa = "scalar"},
                            {{(const char *)kernels, sizeof kernels}, {"", 0}, text}};
}

ingot_npu_device test_device;
static int device_process;

int start_device(void **state) {
    (void)state;
    ingot_npu_signer signer;
    assert_ok(ingot_npu_own_signer(&signer)); /* so that the device finds the key */
    const char *socket = test_path("npu");
    const char *const arguments[] = {INGOT_TEST_NPUD,  "--socket", socket, "--cores", "2",
                                     "--hang-timeout", "100",      NULL};
    assert_ok(ingot_process_start(arguments, STDERR_FILENO, &device_process));
    for (size_t polls = 0; ingot_npu_open_device(socket, NULL, &test_device) != INGOT_OK; polls++) {
        require(polls < MOST_POLLS, "%s", ingot_last_error());
        ingot_npu_close_device(&test_device);
        usleep(1000);
    }
    return 0;
}

int stop_device(void **state) {
    (void)state;
    ingot_npu_close_device(&test_device);
    kill(device_process, SIGTERM);
    ingot_process_await(device_process);
    return 0;
}

client *open_client(ingot_npu_band band) {
    return open_client_with(band, 0, client_code());
}

client *open_client_with(ingot_npu_band band, size_t columns, ingot_npu_code code) {
    client *self = ingot_alloc(1, sizeof *self);
    require(self, "out of memory");
    ingot_npu_signer signer;
    assert_ok(ingot_npu_own_signer(&signer));
    ingot_npu_sign_code(&code, &signer);
    assert_ok(ingot_npu_open(&test_device, band, columns, &self->driver));
    assert_ok(ingot_npu_open_stream(&self->driver, false, &self->stream));
    assert_ok(ingot_npu_allocate(&self->driver, CLIENT_DATA_BYTES, true, &self->data));
    assert_ok(ingot_npu_load_code(&self->driver, &code, &self->code));
    self->words = (uint64_t *)self->data.pages.data;
    return self;
}

void close_client(client *self) {
    ingot_npu_close(&self->driver); /* first, as when a client dies with jobs in the queue */
    ingot_npu_release(&self->driver, &self->data);
    ingot_npu_close_stream(&self->stream);
    ingot_free(self);
}

void put_transfer(client *self, ingot_npu_command_type type, uint64_t address, uint32_t bytes) {
    ingot_npu_dma dma = {{type, 0}, CLIENT_CMX, address, .run = bytes};
    ingot_npu_put_dma(&self->stream.batch, &dma);
}

void put_kernel(client *self, client_kernel kernel, uint64_t number) {
    const ingot_npu_execute execute = {
        {INGOT_NPU_EXECUTE, offsetof(ingot_npu_execute, parameters) + sizeof(kernel_parameters)},
        self->code,
        kernel,
        {1, 1},
        .parameters = {CLIENT_CMX, number}};
    ingot_npu_put_command(&self->stream.batch, &execute.header);
}

void put_task(client *self, size_t word, client_kernel kernel, uint64_t number, size_t tiles) {
    uint64_t address = self->data.address + word * sizeof(uint64_t);
    size_t task = ingot_npu_begin_task(&self->stream.batch, CLIENT_CMX + sizeof(uint64_t), 0);
    put_transfer(self, INGOT_NPU_DMA_IN, address, sizeof(uint64_t));
    for (size_t i = 0; i < tiles; i++) {
        put_kernel(self, kernel, number);
    }
    put_transfer(self, INGOT_NPU_DMA_OUT, address, sizeof(uint64_t));
    ingot_npu_end_task(&self->stream.batch, task);
}

ingot_npu_context_status await_context(size_t index, ingot_npu_state state,
                                       uint64_t least_preemptions) {
    const ingot_npu_context_status *context = &test_device.status.contexts[index];
    for (size_t polls = 0;; polls++) {
        if (index < count_contexts() && context->state == state &&
            context->counters.preemptions >= least_preemptions) {
            return *context;
        }
        require(polls < MOST_POLLS, "context %zu stays in state %u", index, context->state);
        usleep(1000);
    }
}

size_t count_contexts(void) {
    assert_ok(ingot_npu_refresh_status(&test_device));
    return test_device.status.context_count;
}
