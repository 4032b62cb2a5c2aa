/* RNN, GRU and LSTM: one product for the inputs of all the steps, then a loop over a cell. */
#include "formats/onnx/terms.h"

#include <math.h>
#include <strings.h>

enum {
    X,
    INPUT_WEIGHTS,
    STATE_WEIGHTS,
    BIASES,
    LENGTHS,
    INITIAL_STATES, /* the hidden one, then an LSTM's cell */
    PEEPHOLES = 7
};

/* An operator's variant is its number of gates. */
enum {
    RNN = 1,
    GRU = 3,
    LSTM = 4
};

/* One direction's step, within the loop's body. */
typedef struct cell {
    onnx_call *c;
    onnx_body *body;
    ingot_dim direction;
    ingot_dim width;
    ingot_tensor *driven; /* [batch, gates * width]: the input's part of the gates */
    ingot_tensor *states[2];
} cell;

static ingot_tensor *own_part(const cell *self, size_t index) {
    return onnx_pick(onnx_capture(self->body, input(self->c, index)), 0, self->direction);
}

/* `count` gates from `first` on, along an axis. */
static ingot_tensor *gates(const cell *self, ingot_tensor *x, size_t axis, ingot_dim first,
                           ingot_dim count) {
    return onnx_narrow(x, axis, first * self->width, count * self->width);
}

static ingot_tensor *activate(const cell *self, size_t index, ingot_tensor *x) {
    onnx_call *c = self->c;
    const onnx_attribute *listed = onnx_attribute_of(c, "activations");
    size_t each = c->operator->variant == RNN ? 1 : (size_t)c->operator->variant - 1;
    size_t place = (size_t)self->direction * each + index;
    const char *name = listed && place < listed->texts.count ? listed->texts.items[place]
                       : index == 0 && each > 1              ? "Sigmoid"
                                                             : "Tanh";
    double limit = onnx_real(c, "clip", INFINITY);
    x = isinf(limit) || index == 2 ? x : ingot_clip(x, -limit, limit);
    if (strcasecmp(name, "Relu") == 0) {
        return ingot_clip(x, 0, INFINITY);
    }
    if (strcasecmp(name, "Sigmoid") == 0) {
        return ingot_sigmoid(x);
    }
    return strcasecmp(name, "Tanh") == 0
               ? ingot_tanh(x)
               : onnx_refuse(c, "the activation %s is not supported", name);
}

/* The state's part of some gates, with its bias. */
static ingot_tensor *recur(const cell *self, ingot_tensor *state, ingot_dim first,
                           ingot_dim count) {
    ingot_tensor *bias = input(self->c, BIASES) ? gates(self, own_part(self, BIASES), 0,
                                                        self->c->operator->variant + first, count)
                                                : NULL;
    return onnx_add_if(
        ingot_matmul(state, gates(self, own_part(self, STATE_WEIGHTS), 0, first, count), true),
        bias);
}

static void step_gru(const cell *self, ingot_tensor **next) {
    ingot_tensor *hidden = self->states[0];
    ingot_tensor *both =
        activate(self, 0, ingot_add(recur(self, hidden, 0, 2), gates(self, self->driven, 1, 0, 2)));
    ingot_tensor *reset = gates(self, both, 1, 1, 1);
    ingot_tensor *remembered = onnx_integer(self->c, "linear_before_reset", 0)
                                   ? ingot_mul(recur(self, hidden, 2, 1), reset)
                                   : recur(self, ingot_mul(hidden, reset), 2, 1);
    ingot_tensor *fresh =
        activate(self, 1, ingot_add(remembered, gates(self, self->driven, 1, 2, 1)));
    next[0] = ingot_add(fresh, ingot_mul(gates(self, both, 1, 0, 1), ingot_sub(hidden, fresh)));
}

static ingot_tensor *lstm_gate(const cell *self, ingot_tensor *sums, ingot_dim index,
                               ingot_tensor *memory) {
    ingot_tensor *seen =
        input(self->c, PEEPHOLES)
            ? ingot_mul(memory, gates(self, own_part(self, PEEPHOLES), 0, index, 1))
            : NULL;
    return activate(self, 0, onnx_add_if(gates(self, sums, 1, index, 1), seen));
}

static void step_lstm(const cell *self, ingot_tensor **next) {
    enum {
        ADMIT,
        EMIT,
        KEEP,
        CANDIDATE
    };
    ingot_tensor *sums = ingot_add(recur(self, self->states[0], 0, LSTM), self->driven);
    ingot_tensor *memory = self->states[1];
    ingot_tensor *admit = lstm_gate(self, sums, ADMIT, memory);
    ingot_tensor *keep = onnx_integer(self->c, "input_forget", 0)
                             ? ingot_sub(onnx_like(admit, 1), admit)
                             : lstm_gate(self, sums, KEEP, memory);
    next[1] = ingot_add(ingot_mul(keep, memory),
                        ingot_mul(admit, activate(self, 1, gates(self, sums, 1, CANDIDATE, 1))));
    next[0] = ingot_mul(lstm_gate(self, sums, EMIT, next[1]), activate(self, 2, next[1]));
}

static void build_step(cell *self, size_t state_count, ingot_tensor *time) {
    onnx_call *c = self->c;
    ingot_tensor *next[2] = {NULL};
    if (c->operator->variant == RNN) {
        next[0] = activate(self, 0, ingot_add(recur(self, self->states[0], 0, RNN), self->driven));
    } else {
        (c->operator->variant == GRU ? step_gru : step_lstm)(self, next);
    }
    ingot_tensor *emitted = next[0];
    if (input(c, LENGTHS)) {
        ingot_tensor *is_live = ingot_less(
            time, onnx_along(onnx_cast(onnx_capture(self->body, input(c, LENGTHS)), INGOT_TYPE_I64),
                             0, 2));
        emitted = ingot_where(is_live, emitted, onnx_like(emitted, 0));
        for (size_t i = 0; i < state_count; i++) {
            next[i] = ingot_where(is_live, next[i], self->states[i]);
        }
    }
    for (size_t i = 0; i <= state_count; i++) {
        onnx_body_output(self->body, i < state_count ? next[i] : emitted);
    }
}

/* Gives the outputs [steps, 1, batch, width], and then the last states [1, batch, width]. */
static void run_direction(onnx_call *c, ingot_dim direction, bool backwards,
                          ingot_tensor *results[3]) {
    ingot_graph *graph = c->graph;
    size_t time_axis = onnx_integer(c, "layout", 0) != 0;
    size_t state_count = c->operator->variant == LSTM ? 2 : 1;
    cell self = {.c = c, .direction = direction, .width = dim_of(input(c, STATE_WEIGHTS), -1)};
    ingot_tensor *x = onnx_move_axis(input(c, X), time_axis, 0);
    ingot_shape shape = INGOT_SHAPE(dim_of(x, 0), 1, dim_of(x, 1), self.width);
    ingot_tensor *bias = input(c, BIASES) ? gates(&self, onnx_pick(input(c, BIASES), 0, direction),
                                                  0, 0, c->operator->variant)
                                          : NULL;
    ingot_tensor *driven =
        onnx_add_if(ingot_matmul(x, onnx_pick(input(c, INPUT_WEIGHTS), 0, direction), true), bias);
    ingot_tensor *times = ingot_iota(graph, shape.dims[0]);

    ingot_tensor *leading[4] = {onnx_size_scalar(graph, shape.dims[0]),
                                ingot_graph_scalar(graph, INGOT_TYPE_BOOL, 1)};
    ingot_tensor *iteration;
    ingot_tensor *condition;
    if (!(self.body = onnx_begin_loop(c, &iteration, &condition))) {
        return;
    }
    for (size_t i = 0; i < state_count; i++) {
        ingot_tensor *given = input(c, INITIAL_STATES + i);
        leading[2 + i] =
            ingot_expand(given ? onnx_pick(given, time_axis, direction) : onnx_like(x, 0),
                         INGOT_SHAPE(shape.dims[2], self.width));
        self.states[i] = onnx_body_input(self.body, leading[2 + i], false);
    }
    ingot_tensor *time =
        ingot_take(onnx_capture(self.body, backwards ? onnx_flip(times, 0) : times), iteration, 0);
    self.driven = ingot_take(onnx_capture(self.body, driven), time, 0);
    onnx_body_output(self.body, condition);
    build_step(&self, state_count, time);

    ingot_tensor *outputs[3] = {NULL};
    onnx_end_loop(c, self.body, leading, state_count, outputs, state_count + 1);
    results[0] = ingot_reshape(outputs[state_count], shape);
    results[0] = backwards ? onnx_flip(results[0], 0) : results[0];
    for (size_t i = 0; i < state_count; i++) {
        results[1 + i] = ingot_reshape(outputs[i], INGOT_SHAPE(1, shape.dims[2], self.width));
    }
}

static ingot_tensor *recurrent(onnx_call *c) {
    enum {
        FORWARD,
        REVERSE,
        BOTH
    };
    int direction =
        onnx_choice(c, "direction", (const char *[]){"forward", "reverse", "bidirectional", NULL});
    if (rank_of(input(c, X)) != 3 || !ingot_dim_is_number(dim_of(input(c, STATE_WEIGHTS), -1))) {
        return onnx_refuse(c, "it needs an input of rank 3, and a fixed hidden size");
    }
    ingot_tensor *results[2][3] = {{NULL}};
    run_direction(c, 0, direction == REVERSE, results[0]);
    if (direction == BOTH) {
        run_direction(c, 1, true, results[1]);
    }
    for (size_t i = 0; i < 3; i++) {
        ingot_tensor *parts[] = {results[0][i], results[1][i]};
        ingot_tensor *joined = direction == BOTH ? ingot_concat(parts, 2, i == 0) : parts[0];
        c->outputs[i].tensor =
            onnx_integer(c, "layout", 0) ? onnx_move_axis(joined, i == 0 ? 2 : 1, 0) : joined;
    }
    return c->outputs[0].tensor;
}

const onnx_operator onnx_recurrent_operators[] = {
    {"GRU", 3, recurrent, .variant = GRU},
    {"LSTM", 3, recurrent, .variant = LSTM},
    {"RNN", 3, recurrent, .variant = RNN},
    {0},
};
