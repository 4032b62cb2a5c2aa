/* A device of the tests' own, and clients that write its batch buffers by hand. */
#ifndef INGOT_TESTS_NPU_CLIENT_H
#define INGOT_TESTS_NPU_CLIENT_H

#include "support/check.h"

#include "backends/npu/driver/stream.h"

enum {
    CLIENT_DATA_BYTES = 4096,
    CLIENT_CMX = 64 /* where the kernels' word lies */
};

/* Each takes a pointer to a word, and a number. */
typedef enum client_kernel {
    KERNEL_STIR, /* applies stir() to the word that many times */
    KERNEL_HANG,
    KERNEL_TRAP,
    KERNEL_PEEK,   /* reads the word at that address */
    KERNEL_ESCAPE, /* makes that system call, with zeros as its arguments */
    CLIENT_KERNEL_COUNT
} client_kernel;

uint64_t stirred(uint64_t word, uint64_t times);

/* The setup and the teardown of a test. The device has two cores and the shortest hang timeout. */
int start_device(void **state);
int stop_device(void **state);
extern ingot_npu_device test_device;

#define device_test(name) cmocka_unit_test_setup_teardown(name, start_device, stop_device)

/* The kernels above, unsigned. */
ingot_npu_code client_code(void);

typedef struct client {
    ingot_npu_driver driver;
    ingot_npu_stream stream;
    ingot_npu_memory data;
    uint64_t *words; /* of `data` */
    uint16_t code;
} client;

/* With the kernels loaded, under the tests' own key. */
client *open_client(ingot_npu_band band);
client *open_client_with(ingot_npu_band band, size_t columns, ingot_npu_code code);
void close_client(client *self);

void put_transfer(client *self, ingot_npu_command_type type, uint64_t address, uint32_t bytes);
void put_kernel(client *self, client_kernel kernel, uint64_t number);

/* A task that loads one of `words`, runs the kernel `tiles` times and stores the word. */
void put_task(client *self, size_t word, client_kernel kernel, uint64_t number, size_t tiles);

/* What `npu top` would show. The first waits until the condition holds. */
ingot_npu_context_status await_context(size_t index, ingot_npu_state state,
                                       uint64_t least_preemptions);
size_t count_contexts(void);

#endif
