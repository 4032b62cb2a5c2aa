/* The device's tile array, under control code that is written by hand. */
#include "support/npu_client.h"

#include "backends/npu/array/router.h"
#include "backends/npu/code/library.h"
#include "base/random.h"

enum {
    PACKET_BYTES = 64,
    BUFFER_BYTES = sizeof(ingot_array_packet) + PACKET_BYTES,
    WORDS = PACKET_BYTES / sizeof(uint64_t),
    EMPTY = 0, /* the locks of the memory tile's one buffer */
    FULL = 1,
    LONG_JOB_STARTS = 400000
};

static const ingot_array_tile shim = {0, INGOT_ARRAY_SHIM_ROW};
static const ingot_array_tile memory = {0, INGOT_ARRAY_MEMORY_ROW};
static const ingot_array_tile core = {1, 3};

typedef struct author {
    client *client;
    ingot_array_writer out;
} author;

static author begin(client *owner) {
    const ingot_pages room = owner->driver.instructions.pages;
    return (author){owner, ingot_array_begin(room.data, room.size)};
}

/* `size` and `entry` replace the program's own, unless they are zero. */
static author open_author_with(ingot_npu_band band, size_t columns, uint32_t size, uint32_t entry) {
    static const char padding[2 * INGOT_ARRAY_PROGRAM_BYTES];
    ingot_npu_linker linker = {INGOT_ISA_SCALAR, .target = INGOT_NPU_TILE};
    ingot_npu_kernel *program;
    size_t index;
    assert_ok(ingot_npu_link(&linker, INGOT_ARRAY_elements, &index, &program));
    assert_ok(
        ingot_buffer_append(&linker.parts[INGOT_NPU_TEXT], padding, size > 0 ? sizeof padding : 0));
    program->size = size > 0 ? size : program->size;
    program->entry = entry;
    client *owner = open_client_with(band, columns, ingot_npu_linked_code(&linker));
    ingot_npu_linker_free(&linker);
    return begin(owner);
}

static author open_author(size_t columns) {
    return open_author_with(INGOT_NPU_NORMAL, columns, 0, 0);
}

static void put_queue(author *self, bool is_outbound, size_t packets, uint32_t bytes) {
    ingot_array_command packet = {{.type = INGOT_ARRAY_PACKET}, .packet = {1, .bytes = bytes}};
    const size_t packet_size =
        ingot_round_up(offsetof(ingot_array_command, packet.is_padded), sizeof(uint64_t));
    ingot_array_command queue = {
        {.type = INGOT_ARRAY_QUEUE},
        ingot_array_only(shim),
        0,
        is_outbound,
        .length = (uint32_t)(packets * (packet_size + offsetof(ingot_npu_dma, axes)))};
    ARRAY_PUT(&self->out, queue, length);
    for (size_t i = 0; i < packets; i++) {
        ARRAY_PUT(&self->out, packet, packet.counts);
        ingot_npu_dma dma = {{is_outbound ? INGOT_NPU_DMA_IN : INGOT_NPU_DMA_OUT, 0},
                             0,
                             ingot_npu_address(is_outbound ? 1 : 2) + i * bytes,
                             .run = bytes};
        ingot_npu_put_dma(&self->out.code, &dma);
    }
}

typedef struct copy {
    uint32_t empty_buffers;
    uint32_t buffer_address;
    uint32_t packet_bytes;
} copy;

static const copy sound_copy = {1, 0, PACKET_BYTES};

/* Two packets go from the first argument to the second, through the memory tile. */
static void put_copy(author *self, copy how) {
    ingot_array_command lock = {{.type = INGOT_ARRAY_SET_LOCK},
                                ingot_array_only(memory),
                                EMPTY,
                                .value = how.empty_buffers};
    ARRAY_PUT(&self->out, lock, value);
    for (uint8_t is_outbound = 0; is_outbound < 2; is_outbound++) {
        ingot_array_command ring = {
            {.type = INGOT_ARRAY_SET_CHANNEL},
            ingot_array_only(memory),
            0,
            is_outbound,
            .ring = {1,
                     {{how.buffer_address, BUFFER_BYTES, is_outbound ? FULL : EMPTY,
                       is_outbound ? EMPTY : FULL}}}};
        array_put(&self->out, &ring, &ring.ring.descriptors[1]);
        put_queue(self, is_outbound, 2, how.packet_bytes);
    }
    array_router router = {&self->out, .columns = 1};
    assert_ok(array_route(&router, shim, 0, ingot_array_only(memory), 0));
    assert_ok(array_route(&router, memory, 0, ingot_array_only(shim), 0));
}

static void put_cores(author *self, ingot_array_tiles cores,
                      const ingot_array_parameters *parameters) {
    ingot_array_command write = {
        {.type = INGOT_ARRAY_WRITE}, cores, .write.bytes = sizeof *parameters};
    memcpy(write.write.data, parameters, sizeof *parameters);
    array_put(&self->out, &write, write.write.data + sizeof *parameters);
    ingot_array_command load = {{.type = INGOT_ARRAY_LOAD}, cores, .program = INGOT_ARRAY_elements};
    ARRAY_PUT(&self->out, load, program);
}

static void put_await(author *self) {
    ingot_array_command await = {.header.type = INGOT_ARRAY_AWAIT};
    ARRAY_PUT(&self->out, await, is_outbound);
}

/* The arguments are places among the client's words. */
static void put_start(const author *self, size_t from, size_t to) {
    const uint64_t data = self->client->data.address;
    const ingot_npu_start start = {
        {INGOT_NPU_START, offsetof(ingot_npu_start, arguments) + 2 * sizeof(uint64_t)},
        self->client->code,
        .arguments = {data + from * sizeof(uint64_t), data + to * sizeof(uint64_t)}};
    ingot_npu_put_command(&self->client->stream.batch, &start.header);
}

static author open_copier(ingot_npu_band band, size_t columns) {
    author self = open_author_with(band, columns, 0, 0);
    put_copy(&self, sound_copy);
    put_await(&self);
    return self;
}

static void check_copies(const author *self) {
    uint64_t *words = self->client->words;
    memset(words, 0, CLIENT_DATA_BYTES);
    for (size_t i = 0; i < 2 * WORDS; i++) {
        words[i] = i + 1;
    }
    put_start(self, 0, 100);
    put_start(self, 100, 201);
    assert_ok(ingot_npu_finish(&self->client->stream, NULL));
    assert_memory_equal(words + 201, words, 2 * PACKET_BYTES);
    assert_int_equal(words[200] | words[201 + 2 * WORDS], 0);
}

static void one_piece_of_code_runs_at_any_addresses(void **state) {
    (void)state;
    author self = open_copier(INGOT_NPU_NORMAL, 1);
    check_copies(&self);
    close_client(self.client);
}

/* A context on the same columns lives on. */
static void expect_failure(author victim, const char *cause) {
    author bystander = open_copier(INGOT_NPU_NORMAL, INGOT_ARRAY_MOST_COLUMNS);
    put_await(&victim);
    put_start(&victim, 0, 100);
    assert_fails(ingot_npu_finish(&victim.client->stream, NULL), INGOT_DEVICE_FAILED, cause);
    check_copies(&bystander);
    close_client(victim.client);
    close_client(bystander.client);
}

static void a_deadlock_names_its_tiles_and_locks(void **state) {
    (void)state;
    author self = open_author(2);
    put_copy(&self, (copy){0, 0, PACKET_BYTES});
    put_cores(&self, ingot_array_only(core), &(ingot_array_parameters){.jobs = 1, .steps = 1});
    expect_failure(
        self,
        "deadlock: core (1,3) waits for lock 1; DMA in 0 of tile (0,1) waits for lock 0; "
        "DMA out 0 of tile (0,1) waits for lock 1; shim (0,0) has packets to receive on channel 0; "
        "shim (0,0) has packets to send on channel 0");
}

static void a_deadlock_of_many_cores_still_names_the_odd_one(void **state) {
    (void)state;
    author self = open_author(8);
    ingot_array_command full = {
        {.type = INGOT_ARRAY_SET_LOCK}, ingot_array_only((ingot_array_tile){7, 4}), 1, .value = 1};
    ARRAY_PUT(&self.out, full, value);
    put_cores(&self, (ingot_array_tiles){0xFF, 0x3C},
              &(ingot_array_parameters){.jobs = 1, .steps = 1});
    expect_failure(self, "deadlock: 31 cores from (0,2) to (7,5) wait for lock 1; "
                         "core (7,4) waits for lock 3");
}

static void what_does_not_fit_is_refused_with_its_size(void **state) {
    (void)state;
    author self = open_author(1);
    put_copy(&self, (copy){1, (512 << 10) - 64, PACKET_BYTES});
    expect_failure(self,
                   "a buffer of 128 bytes at 0x7ffc0 does not fit the 524288 bytes of tile (0,1)");

    self = open_author(1);
    put_copy(&self, (copy){1, 0, PACKET_BYTES + 8});
    expect_failure(self, "a packet of 72 bytes does not fit a buffer of 64 in tile (0,1)");

    self = open_author_with(INGOT_NPU_NORMAL, 2, INGOT_ARRAY_PROGRAM_BYTES + 1, 0);
    put_cores(&self, ingot_array_only(core), &(ingot_array_parameters){0});
    expect_failure(self,
                   "array_elements takes 16385 bytes, and a tile has 16384 of program memory");

    self = open_author_with(INGOT_NPU_NORMAL, 2, 0, 0x40);
    put_cores(&self, ingot_array_only(core), &(ingot_array_parameters){0});
    expect_failure(self, "array_elements starts at 0x40, not at 0");
}

static void a_context_stays_in_its_columns_and_a_program_in_its_tile(void **state) {
    (void)state;
    author self = open_author(1);
    put_cores(&self, ingot_array_only(core), &(ingot_array_parameters){0});
    expect_failure(self, "it names tiles outside the partition's 1 columns");

    self = open_author(2);
    for (ingot_array_fifo fifo = 0; fifo < INGOT_ARRAY_OUT; fifo++) {
        ingot_array_command lock = {{.type = INGOT_ARRAY_SET_LOCK},
                                    ingot_array_only(core),
                                    ingot_array_lock_of(fifo, true),
                                    .value = 1};
        ARRAY_PUT(&self.out, lock, value);
    }
    put_cores(
        &self, ingot_array_only(core),
        &(ingot_array_parameters){.jobs = 1, .steps = 1, .buffers = {0, INGOT_ARRAY_DATA_BYTES}});
    expect_failure(self, "a tile's program reached outside its data memory, to +65540");

    client *on_vector_cores = open_client(INGOT_NPU_NORMAL);
    put_start(&(author){.client = on_vector_cores}, 0, 0);
    assert_fails(ingot_npu_finish(&on_vector_cores->stream, NULL), INGOT_DEVICE_FAILED,
                 "has no columns");
    close_client(on_vector_cores);
}

static void every_program_fits_a_tile(void **state) {
    (void)state;
    for (ingot_isa isa = 0; isa < INGOT_ISA_COUNT; isa++) {
        ingot_npu_linker linker = {ingot_npu_library_isa(isa), .target = INGOT_NPU_TILE};
        for (uint32_t id = INGOT_ARRAY_NO_PROGRAM + 1; id < INGOT_ARRAY_PROGRAMS_END; id++) {
            ingot_npu_kernel *program;
            size_t index;
            assert_ok(ingot_npu_link(&linker, id, &index, &program));
            assert_in_range(program->size, 1, INGOT_ARRAY_PROGRAM_BYTES);
            assert_int_equal(program->entry, program->offset);
        }
        ingot_npu_linker_free(&linker);
    }
}

/* The worker must refuse or run it. A signal would show a check that is missing. */
static void damaged_control_code_harms_no_other(void **state) {
    (void)state;
    ingot_random random = {1};
    author bystander = open_copier(INGOT_NPU_NORMAL, 2);
    size_t refusals = 0;
    for (size_t round = 0; round < 150; round++) {
        author self = open_copier(INGOT_NPU_NORMAL, 2);
        self.out.code.data[ingot_random_below(&random, self.out.code.size)] ^=
            1 << ingot_random_below(&random, 8);
        put_start(&self, 0, 100);
        if (ingot_npu_finish(&self.client->stream, NULL) != INGOT_OK) {
            require(!strstr(ingot_last_error(), "signal") && !strstr(ingot_last_error(), "exited"),
                    "%s", ingot_last_error());
            refusals++;
        }
        close_client(self.client);
    }
    assert_in_range(refusals, 50, 149);
    check_copies(&bystander);
    close_client(bystander.client);
}

static void start_long_job(const author *self) {
    for (size_t i = 0; i < LONG_JOB_STARTS; i++) {
        put_start(self, 0, 100);
    }
    assert_ok(ingot_npu_flush(&self->client->stream, NULL));
}

static void partitions_run_side_by_side_unless_they_overlap(void **state) {
    (void)state;
    author left = open_copier(INGOT_NPU_NORMAL, 5);
    author right = open_copier(INGOT_NPU_REALTIME, 3);
    assert_int_equal(await_context(0, INGOT_NPU_RESTS, 0).first_column, 0);
    assert_int_equal(await_context(1, INGOT_NPU_RESTS, 0).first_column, 5);
    author across = open_copier(INGOT_NPU_REALTIME, 4);
    client *on_vector_cores = open_client(INGOT_NPU_REALTIME);

    start_long_job(&left);
    await_context(0, INGOT_NPU_RUNS, 0);
    check_copies(&right);
    put_task(on_vector_cores, 0, KERNEL_STIR, 1, 1);
    assert_ok(ingot_npu_finish(&on_vector_cores->stream, NULL));
    assert_int_equal(await_context(0, INGOT_NPU_RUNS, 0).counters.preemptions, 0);

    check_copies(&across);
    await_context(0, INGOT_NPU_RUNS, 1);
    ingot_npu_abandon(&left.client->stream);
    check_copies(&left);

    ingot_npu_driver too_wide;
    assert_fails(ingot_npu_open(&test_device, INGOT_NPU_NORMAL, 9, &too_wide), INGOT_LIMIT,
                 "has 8 columns");
    ingot_npu_close(&too_wide);
    close_client(on_vector_cores);
    close_client(across.client);
    close_client(right.client);
    close_client(left.client);
}

static void a_wide_context_that_must_wait_keeps_nobody_from_idle_columns(void **state) {
    (void)state;
    author urgent = open_copier(INGOT_NPU_FOCUS, 4);
    author beside = open_copier(INGOT_NPU_NORMAL, 4);
    author wide = open_copier(INGOT_NPU_NORMAL, 8);
    start_long_job(&urgent);
    await_context(0, INGOT_NPU_RUNS, 0);
    put_start(&wide, 0, 100);
    assert_ok(ingot_npu_flush(&wide.client->stream, NULL));
    await_context(2, INGOT_NPU_WAITS, 0);

    check_copies(&beside);
    assert_int_equal(urgent.client->stream.signals->fence, 0);
    assert_int_equal(wide.client->stream.signals->fence, 0);
    ingot_npu_abandon(&urgent.client->stream);
    assert_ok(ingot_npu_finish(&wide.client->stream, NULL));
    close_client(wide.client);
    close_client(beside.client);
    close_client(urgent.client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_program_fits_a_tile),
        device_test(one_piece_of_code_runs_at_any_addresses),
        device_test(a_deadlock_names_its_tiles_and_locks),
        device_test(a_deadlock_of_many_cores_still_names_the_odd_one),
        device_test(what_does_not_fit_is_refused_with_its_size),
        device_test(a_context_stays_in_its_columns_and_a_program_in_its_tile),
        device_test(damaged_control_code_harms_no_other),
        device_test(partitions_run_side_by_side_unless_they_overlap),
        device_test(a_wide_context_that_must_wait_keeps_nobody_from_idle_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
