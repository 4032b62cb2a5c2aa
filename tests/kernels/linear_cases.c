/* Cases for the matmuls, with each kind of write-out. */
#include "dtype/dtype.h"
#include "kernels/case.h"

/* Some rows are all at the peak, where a sum of 16 bits would be the first to overflow. */
static ingot_rows quantized_input(kernel_case *self, size_t tokens, size_t depth) {
    size_t group = INGOT_MAX_GROUP >> (case_flag(self, true) ? 0 : case_below(self, 3));
    ingot_rows rows = {case_alloc(self, ingot_rows_bytes(INGOT_TYPE_I8, tokens, depth)), depth,
                       INGOT_TYPE_I8, group, 0};
    kernel_case quantizing = case_helper(self);
    float *input = case_floats(&quantizing, tokens * depth);
    for (size_t token = 2; token < tokens; token += 3) {
        for (size_t i = 0; i < depth; i++) {
            input[token * depth + i] = token % 2 ? 1 : -1;
        }
    }
    quantizing.args.quantize = (ingot_quantize_args){input, rows, tokens};
    case_set_grid(&quantizing, tokens, INGOT_TILE_ROWS, 1);
    case_run_helper(self, &quantizing, INGOT_KERNEL_quantize);
    return rows;
}

/* Sometimes another type whose blocks suit the depth. */
static ingot_type second_type(kernel_case *self, ingot_type first) {
    const ingot_rows *input = &self->args.linear.input;
    ingot_type other = case_weight_type(self, input->type == INGOT_TYPE_I8);
    return input->width % ingot_type_lookup(other)->block_elements == 0 && case_flag(self, false)
               ? other
               : first;
}

static ingot_projection *add_projection(kernel_case *self, ingot_type type, size_t outputs,
                                        ingot_gate gate, size_t experts) {
    ingot_linear_args *args = &self->args.linear;
    ingot_projection *projection = &args->projections[args->projection_count++];
    ingot_type types[] = {type, second_type(self, type)};
    size_t matrices = gate == INGOT_GATE_NONE ? 1 : 2;
    for (size_t i = 0; i < matrices; i++) {
        projection->panel_bytes[i] = ingot_panel_bytes(types[i], args->input.width);
    }
    size_t stride = projection->panel_bytes[0] + projection->panel_bytes[1];
    size_t expert_bytes = ingot_panel_count(outputs) * stride;
    uint8_t *panels = case_alloc(self, experts * expert_bytes);
    for (size_t i = 0; i < experts * matrices; i++) {
        case_pack(self, types[i % matrices], outputs, args->input.width,
                  panels + i / matrices * expert_bytes + i % matrices * projection->panel_bytes[0],
                  stride);
    }
    projection->panels = panels;
    projection->gate = gate;
    projection->output.width = outputs;
    self->multiply_adds += (double)(args->tokens * args->input.width * outputs * matrices);
    return projection;
}

/* With a GLU, or else perhaps with a residual. */
static void add_plain_projection(kernel_case *self, ingot_type type, size_t experts) {
    size_t tokens = self->args.linear.tokens;
    ingot_gate gate = self->timed_tokens ? INGOT_GATE_SILU : (ingot_gate)case_below(self, 4);
    ingot_rows form = case_row_form(self, INGOT_MAX_GROUP);
    size_t most = tokens > 64 || experts > 1 ? 64 : 320;
    size_t outputs = form.group ? INGOT_SPAN * case_size(self, 1024 / INGOT_SPAN, most / INGOT_SPAN)
                                : case_size(self, 1024, most);
    ingot_projection *projection = add_projection(self, type, outputs, gate, experts);
    projection->output = case_output_rows(self, tokens, outputs, form);
    if (gate == INGOT_GATE_NONE && case_flag(self, false)) {
        projection->addend = case_floats(self, tokens * outputs);
        projection->addend_stride = outputs;
    }
}

static void add_queries_keys_and_values(kernel_case *self, ingot_type type) {
    static const size_t head_sizes[] = {6, 32, 40, 64, 96};
    ingot_linear_args *args = &self->args.linear;
    size_t size = head_sizes[case_below(self, INGOT_COUNT(head_sizes))];
    size_t kv_heads = 1 + case_below(self, 2);
    args->cache = case_cache(self, args->tokens, kv_heads, size);
    ingot_rotation rotation = {case_floats(self, args->tokens * size), size / 2, false};
    rotation.adjacent = case_flag(self, false);
    for (ingot_destination to = INGOT_TO_ROWS; to <= INGOT_TO_VALUES; to++) {
        size_t outputs = (to == INGOT_TO_ROWS ? 3 : 1) * kv_heads * size;
        ingot_projection *projection =
            add_projection(self, second_type(self, type), outputs, INGOT_GATE_NONE, 1);
        projection->addend = case_flag(self, false) ? case_floats(self, outputs) : NULL;
        projection->head_size = size;
        projection->head_norm = case_flag(self, false) ? case_floats(self, size) : NULL;
        projection->epsilon = 1e-6F;
        projection->rotation = to == INGOT_TO_VALUES ? (ingot_rotation){0} : rotation;
        projection->destination = to;
    }
    args->projections[0].output =
        case_output_rows(self, args->tokens, 3 * kv_heads * size, (ingot_rows){0});
}

static void make_linear(kernel_case *self, bool quantized) {
    enum {
        PLAIN,
        TALL,
        HEADS,
        EXPERTS,
        KINDS
    };
    static const char *const kinds[KINDS] = {"", "", ", heads", ", experts"};
    ingot_linear_args *args = &self->args.linear;
    size_t kind = self->timed_tokens || case_below(self, 2) ? PLAIN : case_below(self, KINDS);
    ingot_type type = case_weight_type(self, quantized);
    size_t depth = case_depth(self, type);
    size_t rows = case_tokens(self, kind == TALL ? 2 * INGOT_LINEAR_TILE_TOKENS : 50);
    if (ingot_type_is_fp8(type) && case_flag(self, false)) {
        rows = 1; /* which alone is streamed */
    }
    args->input = quantized ? quantized_input(self, rows, depth)
                            : (ingot_rows){.data = case_floats(self, rows * depth), .width = depth};
    args->slots_per_input = kind == EXPERTS ? 1 + case_below(self, 3) : 1;
    args->tokens = rows * args->slots_per_input;

    size_t height = ingot_ceil_div(args->tokens, INGOT_LINEAR_TILE_TOKENS);
    size_t gathered = 0;
    if (kind == HEADS) {
        add_queries_keys_and_values(self, type);
    } else if (kind == EXPERTS) {
        size_t experts = 1 + case_below(self, 5);
        args->sorted = case_sorted_slots(self, args->tokens, experts);
        height = args->sorted.batch_count;
        gathered = ingot_rows_bytes(args->input.type, INGOT_LINEAR_TILE_TOKENS, depth);
        add_plain_projection(self, type, experts);
    } else {
        add_plain_projection(self, type, 1);
    }
    size_t grains = 0;
    for (ingot_projection *p = args->projections; p < args->projections + args->projection_count;
         p++) {
        p->grain = ingot_grain_for(ingot_max(p->head_size, p->output.group));
        grains += ingot_grain_count(p);
    }
    self->scratch = case_alloc(self, INGOT_LINEAR_SCRATCH_BYTES + gathered);
    self->workers = case_size(self, 1, 2);
    case_set_grid(self, grains, 1, height);
    case_describe(self, "%zu x %zu to %zu, %s%s%s, group %zu", args->tokens, depth,
                  args->projections[0].output.width, ingot_type_name(type),
                  args->projections[0].gate ? ", gated" : "", kinds[kind],
                  args->projections[0].output.group);
}

void make_linear_f32(kernel_case *self) {
    make_linear(self, false);
}

void make_linear_a8(kernel_case *self) {
    make_linear(self, true);
}
