/* Bands, quanta and preemption. These tests wait for states, and time nothing. */
#include "support/npu_client.h"

#include "base/clock.h"

enum {
    STIRS = 50000,
    TILES = 1000,
    HEAD_START_MS = 5,
    ENDLESS_TILES = 400000
};

static client *write_job(ingot_npu_band band, size_t tiles) {
    client *self = open_client(band);
    for (size_t core = 0; core < 2; core++) {
        self->words[core] = core;
        put_task(self, core, KERNEL_STIR, STIRS, tiles / 2);
    }
    return self;
}

static client *start_job(ingot_npu_band band, size_t tiles) {
    client *self = write_job(band, tiles);
    assert_ok(ingot_npu_flush(&self->stream, NULL));
    return self;
}

static bool is_right(const client *self, size_t word) {
    return self->words[word] == stirred(word, (uint64_t)STIRS * TILES / 2);
}

/* Returns a job that has been stopped within its tasks, by `*blocker`, which never ends. The
 * blocker comes and goes until it has caught one. */
static client *stop_midway(client **blocker) {
    while (true) {
        client *self = write_job(INGOT_NPU_NORMAL, TILES);
        *blocker = write_job(INGOT_NPU_REALTIME, ENDLESS_TILES);
        assert_ok(ingot_npu_flush(&self->stream, NULL));
        ingot_pause_ms(HEAD_START_MS);
        assert_ok(ingot_npu_flush(&(*blocker)->stream, NULL));
        await_context(1, INGOT_NPU_RUNS, 0);
        if (*(uint64_t *)(self->driver.secondary.pages.data + CLIENT_CMX) != 0 &&
            self->stream.signals->fence == 0 && self->words[0] == 0 && self->words[1] == 1) {
            return self;
        }
        close_client(*blocker);
        close_client(self);
    }
}

static void a_preempted_job_waits_and_ends_with_the_same_bits(void **state) {
    (void)state;
    client *blocker;
    client *self = stop_midway(&blocker);
    uint64_t tiles = await_context(0, INGOT_NPU_WAITS, 1).counters.tiles;
    uint64_t theirs = await_context(1, INGOT_NPU_RUNS, 0).counters.tiles;
    while (await_context(1, INGOT_NPU_RUNS, 0).counters.tiles < theirs + TILES) {
    }
    assert_int_equal(await_context(0, INGOT_NPU_WAITS, 1).counters.tiles, tiles);
    close_client(blocker);
    assert_ok(ingot_npu_finish(&self->stream, NULL));
    assert_true(is_right(self, 0) && is_right(self, 1));
    assert_int_equal(await_context(0, INGOT_NPU_RESTS, 1).counters.tiles, TILES);
    close_client(self);
}

static void a_job_resumes_from_its_secondary_buffer(void **state) {
    (void)state;
    client *blocker;
    client *self = stop_midway(&blocker);
    self->driver.secondary.pages.data[CLIENT_CMX] ^= 1; /* the first core's word */
    close_client(blocker);
    assert_ok(ingot_npu_finish(&self->stream, NULL));
    assert_int_equal(is_right(self, 0) + is_right(self, 1), 1);
    close_client(self);
}

static void a_job_resumes_from_its_primary_buffer(void **state) {
    (void)state;
    client *blocker;
    client *self = stop_midway(&blocker);
    memset(self->driver.primary.pages.data, 0xFF, INGOT_NPU_PRIMARY_BYTES);
    close_client(blocker);
    assert_fails(ingot_npu_finish(&self->stream, NULL), INGOT_DEVICE_FAILED,
                 "job 1: its primary preemption buffer was overwritten");
    close_client(self);
}

static void jobs_of_one_band_take_turns(void **state) {
    (void)state;
    client *endless = start_job(INGOT_NPU_NORMAL, ENDLESS_TILES);
    await_context(0, INGOT_NPU_RUNS, 0);
    client *self = start_job(INGOT_NPU_NORMAL, TILES);
    assert_ok(ingot_npu_finish(&self->stream, NULL));
    assert_true(is_right(self, 0) && is_right(self, 1));
    await_context(0, INGOT_NPU_RUNS, 1);
    assert_int_equal(endless->stream.signals->fence, 0);
    close_client(self);
    close_client(endless);
}

/* The deadline is many times the device's hang timeout. */
static void a_long_job_is_left_alone_until_it_is_cancelled(void **state) {
    (void)state;
    client *self = start_job(INGOT_NPU_NORMAL, ENDLESS_TILES);
    ingot_gate_keeper keeper = {0};
    ingot_control control = {.deadline_ns = ingot_clock_ns() + 700000000, .keeper = &keeper};
    assert_fails(ingot_npu_finish(&self->stream, &control), INGOT_TIMED_OUT, "ran out of time");
    assert_in_range(await_context(0, INGOT_NPU_RESTS, 0).counters.tiles, 1, ENDLESS_TILES - 1);
    assert_int_equal(test_device.status.failures, 0);
    close_client(self);
}

static void a_null_job_only_signals(void **state) {
    (void)state;
    client *self = open_client(INGOT_NPU_NORMAL);
    ingot_npu_stream *stream = &self->stream;
    uint64_t before = ingot_clock_ns();
    put_task(self, 0, KERNEL_HANG, 0, 1);
    ingot_npu_put_timestamp(stream, 1);
    ingot_npu_put_signal(&stream->batch, INGOT_NPU_FENCE, stream->signal_memory.address, 5);
    assert_ok(
        ingot_npu_submit(&self->driver, stream->buffers[0].address, INGOT_NPU_JOB_IS_NULL, 0));
    assert_ok(ingot_npu_wait(&self->driver, &stream->signals->fence, 5, NULL));
    assert_in_range(stream->signals->timestamps[1], before, ingot_clock_ns());
    close_client(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        device_test(a_preempted_job_waits_and_ends_with_the_same_bits),
        device_test(a_job_resumes_from_its_secondary_buffer),
        device_test(a_job_resumes_from_its_primary_buffer),
        device_test(jobs_of_one_band_take_turns),
        device_test(a_long_job_is_left_alone_until_it_is_cancelled),
        device_test(a_null_job_only_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
