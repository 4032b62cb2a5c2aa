/* Random graphs of the ops that fuse give the same bits with and without fusion. */
#include "support/graph_fusion.h"

#include <stdio.h>
#include <string.h>

enum {
    GRAPHS = 600,
    MOVES = 20,
    MAX_VALUES = 8 * MOVES,
    WIDTH = 64,
    HEADS = 2,
    EXPERTS = 3,
    USED = 2
};

typedef enum value_kind {
    ROWS,     /* [tokens, WIDTH] */
    IN_HEADS, /* [tokens, HEADS, WIDTH / HEADS] */
    BY_SLOT,  /* [tokens, USED, WIDTH] */
} value_kind;

typedef struct value {
    ingot_tensor *tensor;
    value_kind kind;
    bool is_read;
} value;

typedef struct generator {
    rig *rig;
    ingot_random random;
    value values[MAX_VALUES];
    size_t count;
    ingot_tensor *source; /* most matmuls read it, so that they can merge */
    ingot_tensor *state;
    ingot_tensor *angles;
    ingot_routing routing;
    ingot_kv_pages cache;
} generator;

static bool one_in(generator *g, size_t odds) {
    return ingot_random_below(&g->random, odds) == 0;
}

static ingot_tensor *keep(generator *g, value_kind kind, ingot_tensor *tensor) {
    require(tensor, "%s", ingot_last_error());
    require(g->count < MAX_VALUES, "too many values");
    g->values[g->count++] = (value){tensor, kind, false};
    return tensor;
}

/* A value for the next op of a pattern. Later moves may still read it and spoil the pattern. */
static ingot_tensor *pass_on(generator *g, value_kind kind, ingot_tensor *tensor) {
    keep(g, kind, tensor);
    g->values[g->count - 1].is_read = true;
    return tensor;
}

/* Mostly one that nothing reads yet, since only those fuse. */
static ingot_tensor *pick(generator *g, value_kind kind) {
    size_t read_ones_to_skip = one_in(g, 5) ? 0 : 30;
    for (;;) {
        value *candidate = &g->values[ingot_random_below(&g->random, g->count)];
        if (candidate->kind == kind && (!candidate->is_read || read_ones_to_skip-- == 0)) {
            candidate->is_read = true;
            return candidate->tensor;
        }
    }
}

static ingot_tensor *pick_rows(generator *g) {
    return one_in(g, 8) ? g->state : pick(g, ROWS);
}

static ingot_tensor *matmul_input(generator *g) {
    return one_in(g, 6) ? pick_rows(g) : g->source;
}

static ingot_tensor *weight(generator *g, ingot_shape shape) {
    const weight_format formats[] = {
        F32_WEIGHTS, Q8_0_WEIGHTS, {INGOT_TYPE_Q4_1, INGOT_PER_TENSOR}, NVFP4_WEIGHTS};
    if (one_in(g, 3)) {
        return rig_calibrated_weight(g->rig, shape, one_in(g, 2) ? 0.001F : 0.003F);
    }
    size_t format = ingot_random_below(&g->random, INGOT_COUNT(formats));
    return rig_weight(g->rig, "weight", formats[format], shape);
}

static ingot_tensor *project(generator *g, ingot_tensor *x) {
    return ingot_linear(x, weight(g, INGOT_SHAPE(WIDTH, WIDTH)));
}

static ingot_tensor *project_by_expert(generator *g, ingot_tensor *x) {
    ingot_tensor *experts = weight(g, INGOT_SHAPE(EXPERTS, WIDTH, WIDTH));
    return ingot_expert_linear(x, experts, g->routing.choices);
}

static ingot_tensor *split(generator *g, ingot_tensor *rows) {
    return ingot_reshape(rows, INGOT_SHAPE(rig_tokens(g->rig), HEADS, WIDTH / HEADS));
}

static ingot_tensor *activate(generator *g, ingot_tensor *x) {
    return one_in(g, 2) ? ingot_silu(x) : ingot_gelu_tanh(x);
}

/* ---- The moves, each of which adds an op or a few ---- */

static void add_linear(generator *g) {
    keep(g, ROWS, project(g, matmul_input(g)));
}

static void add_projected_heads(generator *g) {
    keep(g, IN_HEADS, split(g, pass_on(g, ROWS, project(g, matmul_input(g)))));
}

static void add_sum(generator *g) {
    ingot_tensor *left = pick_rows(g);
    ingot_tensor *right = one_in(g, 3) ? weight(g, INGOT_SHAPE(WIDTH)) : pick_rows(g);
    keep(g, ROWS, ingot_add(left, right));
}

static void add_activation(generator *g) {
    keep(g, ROWS, activate(g, pick_rows(g)));
}

static void add_glu(generator *g) {
    value_kind kind = one_in(g, 3) ? BY_SLOT : ROWS;
    ingot_tensor *(*matmul)(generator *, ingot_tensor *) =
        kind == ROWS ? project : project_by_expert;
    ingot_tensor *x = matmul_input(g);
    ingot_tensor *up = pass_on(g, kind, matmul(g, x));
    ingot_tensor *gate = pass_on(g, kind, matmul(g, x));
    keep(g, kind, ingot_mul(pass_on(g, kind, activate(g, gate)), up));
}

static void add_split(generator *g) {
    keep(g, IN_HEADS, split(g, pick_rows(g)));
}

static void add_head_norm(generator *g) {
    keep(g, IN_HEADS, rig_norm(g->rig, pick(g, IN_HEADS)));
}

static void add_rope(generator *g) {
    ingot_tensor *heads = pick(g, IN_HEADS);
    keep(g, IN_HEADS, ingot_rope(heads, g->angles, one_in(g, 2)));
}

static void add_attention(generator *g) {
    ingot_tensor *keys = pick(g, IN_HEADS);
    g->cache = ingot_cache_write(g->cache, keys, pick(g, IN_HEADS));
    keep(g, ROWS, ingot_attention(g->cache, pick(g, IN_HEADS), 0.5));
}

static void add_self_attention(generator *g) {
    add_projected_heads(g);
    add_projected_heads(g);
    add_attention(g);
}

static void add_routing(generator *g) {
    ingot_tensor *x = matmul_input(g);
    g->routing = ingot_route(ingot_linear(x, weight(g, INGOT_SHAPE(EXPERTS, WIDTH))), USED);
}

static void add_experts(generator *g) {
    keep(g, BY_SLOT, project_by_expert(g, one_in(g, 2) ? pick(g, BY_SLOT) : matmul_input(g)));
}

static void add_mix(generator *g) {
    keep(g, ROWS, ingot_mix(pick(g, BY_SLOT), g->routing.weights));
}

static void overwrite_state(generator *g) {
    bool is_source = g->source == g->state;
    g->state = ingot_assign(g->state, pick(g, ROWS));
    g->source = is_source ? g->state : g->source;
}

static void change_source(generator *g) {
    g->source = pick_rows(g);
    if (one_in(g, 2)) {
        g->source = pass_on(g, ROWS, rig_norm(g->rig, g->source));
    }
}

static void (*const moves[])(generator *g) = {
    add_linear,
    add_linear,
    add_projected_heads,
    add_sum,
    add_sum,
    add_sum,
    add_activation,
    add_glu,
    add_split,
    add_head_norm,
    add_rope,
    add_attention,
    add_self_attention,
    add_routing,
    add_experts,
    add_mix,
    overwrite_state,
    change_source,
};

static void declare_inputs(generator *g) {
    rig *r = g->rig;
    ingot_dim tokens = rig_tokens(r);
    g->source = pass_on(g, ROWS, rig_input(r, "x", INGOT_SHAPE(tokens, WIDTH)));
    pass_on(g, IN_HEADS, rig_input(r, "heads", INGOT_SHAPE(tokens, HEADS, WIDTH / HEADS)));
    pass_on(g, BY_SLOT, rig_input(r, "slots", INGOT_SHAPE(tokens, USED, WIDTH)));
    g->state = rig_random_state(r, "state", INGOT_SHAPE(tokens, WIDTH));
    g->angles = rig_input(r, "angles", INGOT_SHAPE(tokens, 2, 11));
    g->routing.weights = rig_input(r, "weights", INGOT_SHAPE(tokens, USED));
    g->routing.choices = rig_indices(r, "choices", INGOT_SHAPE(tokens, USED), EXPERTS);
    g->cache = rig_cache(r, (head_layout){HEADS, HEADS, WIDTH / HEADS});
}

/* A few results stay dead, and a few intermediates become outputs. */
static void declare_outputs(generator *g) {
    for (size_t i = 0; i < g->count; i++) {
        bool is_exception = one_in(g, 12);
        if (g->values[i].is_read == is_exception) {
            char name[32];
            snprintf(name, sizeof name, "value %zu", i);
            rig_output(g->rig, g->values[i].tensor, name);
        }
    }
}

static void build_random_graph(rig *r, const conformance_case *test) {
    generator g = {.rig = r, .random = {test->seed}};
    declare_inputs(&g);
    for (size_t i = 0; i < MOVES; i++) {
        moves[ingot_random_below(&g.random, INGOT_COUNT(moves))](&g);
    }
    declare_outputs(&g);
}

/* ---- The test ---- */

/* A node of `op` whose name holds `part`. */
typedef struct fusion {
    const char *op;
    const char *part;
    size_t seen;
} fusion;

static void count_fusion(const rig *r, fusion *wanted) {
    for (size_t i = 0; ingot_graph_node(r->graph, i); i++) {
        const ingot_node_info *node = ingot_graph_node(r->graph, i);
        wanted->seen += strcmp(node->op, wanted->op) == 0 && strstr(node->name, wanted->part);
    }
}

static rig_options random_options(uint64_t seed) {
    ingot_random random = {~seed};
    rig_options options = {.activations = (ingot_activations)ingot_random_below(&random, 3)};
    options.cache.q8_0_keys = ingot_random_below(&random, 2);
    options.cache.q8_0_values = ingot_random_below(&random, 2);
    return options;
}

static void fusion_changes_no_bit(void **state) {
    (void)state;
    fusion fusions[] = {
        {"projections", "+linear", 0},      {"projections", "+add", 0},
        {"projections", "+rms_norm", 0},    {"projections", "+rope", 0},
        {"projections", "+cache_write", 0}, {"gated_linear", "+expert_linear", 0},
        {"gated_linear", "+quantize", 0},   {"rms_norm", "+quantize", 0},
        {"attention", "+quantize", 0},      {"mix_add", "+add", 0},
    };
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        char name[32];
        snprintf(name, sizeof name, "seed %zu", (size_t)seed);
        rig *r = rig_open(random_options(seed));
        expect_same_bits_unfused(r, &(conformance_case){name, build_random_graph, .seed = seed});
        for (size_t i = 0; i < INGOT_COUNT(fusions); i++) {
            count_fusion(r, &fusions[i]);
        }
        rig_close(r);
    }
    for (size_t i = 0; i < INGOT_COUNT(fusions); i++) {
        require(fusions[i].seen >= 5, "only %zu nodes were %s%s", fusions[i].seen, fusions[i].op,
                fusions[i].part);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fusion_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
