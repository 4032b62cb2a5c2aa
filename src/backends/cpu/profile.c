#include "backends/cpu/profile.h"

#include "backends/cpu/ceilings/loops.h"
#include "graph/ops/product.h"

enum {
    MAX_WEIGHTS = 2 * INGOT_MAX_PROJECTIONS, /* each may have a gate */
    AMX_TILE_ROWS = 16
};

/* An expert's batches follow each other. */
static size_t count_experts_used(const ingot_sorted_slots *sorted) {
    size_t used = 0;
    size_t previous = SIZE_MAX;
    for (size_t i = 0; i < sorted->batch_count; i++) {
        const ingot_expert_batch *batch = &sorted->batches[i];
        if (batch->first < batch->end && batch->expert != previous) {
            previous = batch->expert;
            used++;
        }
    }
    return used;
}

static void count_matmul(ingot_isa isa, const ingot_linear_args *args, ingot_step_event *event) {
    event->kind = INGOT_STEP_MATMUL;
    event->ceiling = args->input.type == INGOT_TYPE_I8 ? INGOT_CEILING_INT8 : INGOT_CEILING_FP32;
    if (args->tokens == 0) {
        return;
    }
    size_t passes = !args->sorted.batches ? 1
                    : event->is_on_device ? 0
                                          : count_experts_used(&args->sorted);
    for (size_t i = 0; i < args->projection_count; i++) {
        const ingot_projection *projection = &args->projections[i];
        size_t matrices = ingot_matrices_under(projection->gate);
        size_t outputs = projection->output.width;
        size_t panel_bytes = projection->panel_bytes[0] + projection->panel_bytes[1];
        event->multiply_adds += args->tokens * args->input.width * outputs * matrices;
        event->bytes_read += passes * ingot_panel_count(outputs) * panel_bytes;
    }
    const ingot_panel *panel = (const ingot_panel *)args->projections[0].panels;
    bool suits_tiles = !event->is_on_device && args->tokens >= passes * AMX_TILE_ROWS &&
                       panel->type == INGOT_TYPE_NVFP4 && args->input.group > INGOT_SPAN;
    if (suits_tiles && ingot_ceiling_loops_for(isa)->amx.run) {
        event->ceiling = INGOT_CEILING_AMX;
    }
}

static void count_attention(const ingot_attention_args *args, ingot_step_event *event) {
    const ingot_paged_cache *cache = &args->cache;
    uint64_t pairs = 0;      /* of a token and a position that it sees */
    uint64_t slots_read = 0; /* neighbouring tokens of one sequence share theirs */
    size_t longest = 0;
    for (size_t token = 0; !event->is_on_device && token < cache->tokens; token++) {
        size_t seen = (size_t)cache->positions[token] + 1;
        seen = args->window == 0 ? seen : ingot_min(seen, args->window);
        pairs += seen;
        longest = ingot_max(longest, seen);
        if (token + 1 == cache->tokens || cache->sequences[token + 1] != cache->sequences[token]) {
            slots_read += longest;
            longest = 0;
        }
    }
    const size_t products = 2; /* with the keys, then with the values */
    size_t query_width = cache->kv_heads * args->queries_per_kv * cache->head_size;
    size_t page_bytes = ingot_page_bytes(cache->keys.type, cache->head_size) +
                        ingot_page_bytes(cache->values.type, cache->head_size);
    event->kind = INGOT_STEP_ATTENTION;
    event->ceiling = INGOT_CEILING_FP32;
    event->multiply_adds = pairs * products * query_width;
    event->bytes_read = slots_read * cache->kv_heads * page_bytes / INGOT_PAGE_SLOTS;
}

/* Winograd's method is counted as the plain convolution, so it may pass the ceiling. */
static void count_product(const ingot_node *node, const int64_t *sizes, ingot_step_event *event) {
    for (size_t i = 0; i < ingot_member_count(node); i++) {
        const ingot_node *member = ingot_member(node, i);
        if (!ingot_op_is_product(member->op)) {
            continue;
        }
        size_t weights = ingot_tensor_elements(member->inputs[1], sizes);
        size_t depth = member->op == &ingot_op_conv
                           ? weights / (size_t)member->inputs[1]->shape.dims[0]
                           : ingot_dim_value(sizes, ingot_last_dim(member->inputs[0]));
        bool of_codes =
            member->outputs[0]->type == INGOT_TYPE_I32 || node->op == &ingot_op_fixed_point;
        event->kind =
            node->op == &ingot_op_dense_attention ? INGOT_STEP_ATTENTION : INGOT_STEP_MATMUL;
        event->ceiling = of_codes ? INGOT_CEILING_INT8 : INGOT_CEILING_FP32;
        event->multiply_adds += ingot_tensor_elements(member->outputs[0], sizes) * depth;
        event->bytes_read += weights * (of_codes ? 1 : sizeof(float));
    }
}

static size_t list_weights(const ingot_node *node, const char *names[MAX_WEIGHTS]) {
    size_t count = 0;
    for (size_t i = 0; i < ingot_member_count(node) && count < MAX_WEIGHTS; i++) {
        const ingot_node *member = ingot_member(node, i);
        if (ingot_op_is_matmul(member->op)) {
            names[count++] = member->inputs[1]->name;
        }
    }
    return count;
}

void ingot_cpu_report_step(const ingot_cpu_device *device, const ingot_node *node,
                           const ingot_cpu_launch *launch, const int64_t *sizes,
                           ingot_step_event event) {
    const char *weights[MAX_WEIGHTS];
    const ingot_shape *shape = &node->outputs[0]->shape;
    event.struct_size = sizeof event;
    event.node = node->info.name;
    event.op = node->info.op;
    ingot_kernel_id kernel = launch ? launch->kernel : INGOT_KERNEL_COUNT;
    event.weights = weights;
    event.rows = shape->rank > 0 ? ingot_dim_value(sizes, shape->dims[0]) : 1;
    if (kernel == INGOT_KERNEL_linear_a8 || kernel == INGOT_KERNEL_linear_f32) {
        event.weight_count = list_weights(node, weights);
        count_matmul(device->isa, &launch->args.linear, &event);
    } else if (kernel == INGOT_KERNEL_attention) {
        count_attention(&launch->args.attention, &event);
    } else if (launch && kernel != INGOT_KERNEL_pack_strips) {
        count_product(node, sizes, &event);
    }
    device->profiler.on_step(device->profiler.user, &event);
}
