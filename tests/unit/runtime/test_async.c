/* Jobs, priorities and threads. An op of a package holds an execution for as long as a test likes.
 */
#include "support/check.h"

#include "ingot/async.h"
#include "ingot/op_package.h"
#include "ingot/ops.h"

#include <sched.h>
#include <stdatomic.h>
#include <threads.h>

enum {
    WIDTH = 40000 /* several tiles */
};

typedef struct client {
    ingot_context *context;
    ingot_graph *graph;
    float x[WIDTH];
    float y[WIDTH];
    ingot_binding bindings[2];
    atomic_int finished;
} client;

static ingot_backend *backend;
static client clients[2];
static atomic_bool is_open;
static atomic_bool is_waiting;

static ingot_status infer_gate(const ingot_op_call *call) {
    call->outputs[0]->type = call->inputs[0]->type;
    call->outputs[0]->shape = call->inputs[0]->shape;
    return INGOT_OK;
}

/* Copies its input, but waits for `is_open` if the first element is negative. */
static ingot_status pass_gate(const ingot_op_call *call) {
    const float *x = call->inputs[0]->data;
    while (x[0] < 0 && !is_open) {
        is_waiting = true;
        sched_yield();
    }
    memcpy(call->outputs[0]->data, x, call->inputs[0]->count * sizeof *x);
    return INGOT_OK;
}

static void start(client *self, ingot_priority priority) {
    const ingot_config configs[] = {{INGOT_CONTEXT_PRIORITY, {.integer = priority}},
                                    {INGOT_CONTEXT_QUEUE_DEPTH, {.integer = 2}},
                                    {0}};
    memset(self, 0, sizeof *self);
    assert_ok(ingot_context_create(backend, configs, &self->context));
    assert_ok(ingot_graph_create(self->context, "double", NULL, &self->graph));
    ingot_tensor *x = ingot_graph_input(self->graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(WIDTH));
    ingot_node_desc desc = {sizeof desc, "test.Gate", .inputs = &x, .input_count = 1};
    ingot_tensor *passed;
    assert_ok(ingot_graph_add_node(self->graph, &desc, &passed, 1));
    ingot_graph_output(ingot_add(passed, passed), "y");
    assert_ok(ingot_graph_finalize(self->graph));
    self->bindings[0] = (ingot_binding){x, self->x, .bytes = sizeof self->x};
    self->bindings[1] =
        (ingot_binding){ingot_graph_output_at(self->graph, 0), self->y, .bytes = sizeof self->y};
}

static int set_up(void **state) {
    (void)state;
    static const ingot_custom_op gate = {sizeof gate, "test",    "Gate",
                                         infer_gate,  pass_gate, .user = NULL};
    static const ingot_custom_op *const ops[] = {&gate};
    static const ingot_op_package package = {sizeof package, INGOT_OP_INTERFACE, "gates", ops, 1};
    is_open = is_waiting = false;
    assert_ok(ingot_backend_create("cpu", NULL, &backend));
    assert_ok(ingot_backend_add_op_package(backend, &package));
    start(&clients[0], INGOT_PRIORITY_HIGH);
    start(&clients[1], INGOT_PRIORITY_LOW);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    is_open = true;
    ingot_context_free(clients[0].context);
    ingot_context_free(clients[1].context);
    ingot_backend_free(backend);
    return 0;
}

static void count_finished(void *user, ingot_status status) {
    (void)status;
    ((client *)user)->finished++;
}

static ingot_status submit(client *self, uint64_t timeout_ns, ingot_job **job) {
    ingot_submission submission = {sizeof submission, self->bindings, 2,
                                   timeout_ns,        count_finished, self};
    return ingot_graph_submit(self->graph, &submission, job);
}

static ingot_job *hold(client *self) {
    ingot_job *job;
    self->x[0] = -1;
    assert_ok(submit(self, 0, &job));
    while (!is_waiting) {
        sched_yield();
    }
    return job;
}

static ingot_status finish(ingot_job *job) {
    ingot_status status = ingot_job_wait(job);
    ingot_job_free(job);
    return status;
}

static void jobs_are_cancelled_time_out_and_fill_the_queue(void **state) {
    (void)state;
    client *self = &clients[0];
    ingot_job *running = hold(self);
    ingot_job *late;
    ingot_job *last;
    assert_ok(submit(self, 1, &late));
    assert_ok(submit(self, 0, &last));
    assert_int_equal(submit(self, 0, NULL), INGOT_LIMIT);
    ingot_job_cancel(running);
    is_open = true;
    assert_int_equal(finish(running), INGOT_CANCELLED);
    assert_int_equal(finish(late), INGOT_TIMED_OUT);
    assert_ok(finish(last));
    assert_int_equal(self->finished, 3);
    assert_true(self->y[0] == -2);
}

static void a_low_priority_waits_for_a_high_one(void **state) {
    (void)state;
    ingot_job *high = hold(&clients[0]);
    ingot_job *low;
    assert_ok(submit(&clients[1], 0, &low));
    thrd_sleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    assert_int_equal(clients[1].finished, 0);
    is_open = true;
    assert_ok(finish(high));
    assert_ok(finish(low));
}

static void a_high_priority_overtakes_a_low_one(void **state) {
    (void)state;
    ingot_job *low = hold(&clients[1]);
    assert_ok(ingot_graph_execute(clients[0].graph, clients[0].bindings, 2));
    assert_int_equal(clients[1].finished, 0);
    is_open = true;
    assert_ok(finish(low));
}

static void contexts_run_on_separate_threads(void **state) {
    (void)state;
    for (size_t round = 0; round < 200; round++) {
        ingot_job *job;
        clients[0].x[round * 199] = 1;
        clients[1].x[round * 199] = 2;
        assert_ok(submit(&clients[0], 0, &job));
        assert_ok(ingot_graph_execute(clients[1].graph, clients[1].bindings, 2));
        assert_ok(finish(job));
        assert_true(clients[0].y[round * 199] == 2 && clients[1].y[round * 199] == 4);
    }
}

static void a_package_of_another_interface_is_refused(void **state) {
    (void)state;
    const ingot_op_package package = {
        sizeof package, {INGOT_OP_INTERFACE_MAJOR + 1, 0, 0}, .name = "later"};
    assert_fails(ingot_backend_add_op_package(backend, &package), INGOT_UNSUPPORTED, "2.0");
}

#define async_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        async_test(jobs_are_cancelled_time_out_and_fill_the_queue),
        async_test(a_low_priority_waits_for_a_high_one),
        async_test(a_high_priority_overtakes_a_low_one),
        async_test(contexts_run_on_separate_threads),
        async_test(a_package_of_another_interface_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
