/* Linears of one input become one step, and what follows each moves into its write-out: a bias or a
 * residual, then for heads their RMSNorm, RoPE and the write to the KV cache. */
#include "graph/ops/attention.h"
#include "kernels/linear/args.h"
#include "passes/rewrite.h"

/* The addend is as large as `value`, or one row of it. */
static bool adds_to_rows(const ingot_node *add, const ingot_tensor *value, bool allow_row) {
    const ingot_tensor *addend = ingot_other_operand(add, value);
    return ingot_shape_equal(&addend->shape, &value->shape) ||
           (allow_row && ingot_shape_equal(&addend->shape, &INGOT_SHAPE(ingot_last_dim(value))));
}

static bool splits_into_heads(const ingot_node *reshape) {
    const ingot_shape *rows = &reshape->inputs[0]->shape;
    const ingot_shape *heads = &reshape->outputs[0]->shape;
    const ingot_dim widest = INGOT_LINEAR_TILE_PANELS * INGOT_PANEL_ROWS;
    return rows->rank == 2 && heads->rank == 3 && heads->dims[0] == rows->dims[0] &&
           heads->dims[2] > 0 && heads->dims[2] <= widest && rows->dims[1] % heads->dims[2] == 0 &&
           ingot_grain_for((size_t)heads->dims[2]) <= INGOT_LINEAR_TILE_PANELS;
}

/* Takes the next node into the cluster and moves `value` on, if that node is a stage of `op`. */
static bool follow(const ingot_rewrite *rewrite, const ingot_op *op, const ingot_tensor **value,
                   ingot_cluster *cluster) {
    const ingot_node *next = ingot_sole_reader(rewrite, *value, op);
    if (!next || next->outputs[0]->type != INGOT_TYPE_F32 ||
        ingot_cluster_makes(cluster, next->outputs[0])) {
        return false;
    }
    bool fits = op == &ingot_op_add ? adds_to_rows(next, *value, true) : next->inputs[0] == *value;
    if (!fits || (op == &ingot_op_reshape && !splits_into_heads(next))) {
        return false;
    }
    cluster->nodes[cluster->count++] = next;
    *value = next->outputs[0];
    return true;
}

/* Returns the result if it is in heads, and otherwise NULL. */
static const ingot_tensor *add_projection(const ingot_rewrite *rewrite, const ingot_node *linear,
                                          ingot_cluster *cluster) {
    const ingot_tensor *value = linear->outputs[0];
    cluster->nodes[cluster->count++] = linear;
    if (!(rewrite->options->fusions & INGOT_FUSION_WRITE_OUT)) {
        return NULL;
    }
    follow(rewrite, &ingot_op_add, &value, cluster);
    if (!follow(rewrite, &ingot_op_reshape, &value, cluster)) {
        return NULL;
    }
    follow(rewrite, &ingot_op_rms_norm, &value, cluster);
    follow(rewrite, &ingot_op_rope, &value, cluster);
    return value;
}

static void add_cache_write(const ingot_rewrite *rewrite, const ingot_tensor *const *heads,
                            size_t count, ingot_cluster *cluster) {
    for (size_t key = 0; key < count; key++) {
        const ingot_node *write =
            heads[key] ? ingot_sole_reader(rewrite, heads[key], &ingot_op_cache_write) : NULL;
        for (size_t value = 0; write && value < count; value++) {
            if (write->inputs[INGOT_KV_NEW_KEYS] == heads[key] &&
                write->inputs[INGOT_KV_NEW_VALUES] == heads[value] &&
                ingot_sole_reader(rewrite, heads[value], &ingot_op_cache_write)) {
                cluster->nodes[cluster->count++] = write;
                return;
            }
        }
    }
}

/* The projections run side by side, so none may read what another makes. */
static bool are_independent(const ingot_cluster *cluster) {
    bool independent = true;
    for (size_t i = 1; i < cluster->count; i++) {
        const ingot_node *node = cluster->nodes[i];
        for (size_t k = 0; node->op != &ingot_op_cache_write && k < node->input_count; k++) {
            independent &= node->inputs[k] == cluster->nodes[i - 1]->outputs[0] ||
                           !ingot_cluster_makes(cluster, node->inputs[k]);
        }
    }
    return independent;
}

/* The linear at `index` and the next ones of the same input, `most` in all. */
static ingot_cluster gather_projections(const ingot_rewrite *rewrite, size_t index, size_t most) {
    const ingot_tensor *input = rewrite->nodes[index]->inputs[0];
    size_t end = ingot_min(rewrite->uses[input->id].last_reader, index + INGOT_FUSION_REACH) + 1;
    const ingot_tensor *heads[INGOT_MAX_PROJECTIONS];
    ingot_cluster cluster = {0};
    size_t count = 0;
    for (; index < end && count < most; index++) {
        const ingot_node *node = rewrite->nodes[index];
        if (node && node->op == &ingot_op_linear && node->inputs[0] == input) {
            heads[count++] = add_projection(rewrite, node, &cluster);
        }
    }
    if (!rewrite->options->writes_cache_apart) {
        add_cache_write(rewrite, heads, count, &cluster);
    }
    return cluster;
}

ingot_status ingot_fuse_projections(ingot_rewrite *rewrite) {
    size_t widest = rewrite->options->fusions & INGOT_FUSION_MERGE ? INGOT_MAX_PROJECTIONS : 1;
    for (size_t index = 0; index < rewrite->count; index++) {
        if (!rewrite->nodes[index] || rewrite->nodes[index]->op != &ingot_op_linear) {
            continue;
        }
        for (size_t most = widest; most > 0; most--) {
            ingot_cluster cluster = gather_projections(rewrite, index, most);
            if (cluster.count > 1 && are_independent(&cluster) &&
                ingot_cluster_can_wait(rewrite, &cluster)) {
                INGOT_TRY(ingot_fuse(rewrite, &cluster, &ingot_op_projections, INGOT_AT_LAST));
                break;
            }
        }
    }
    return INGOT_OK;
}

/* A mixture of experts takes its residual as it sums. */
ingot_status ingot_fuse_mix(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *mix = rewrite->nodes[index];
        if (!mix || mix->op != &ingot_op_mix) {
            continue;
        }
        const ingot_node *add = ingot_sole_reader(rewrite, mix->outputs[0], &ingot_op_add);
        ingot_cluster cluster = {{mix, add}, .count = 2};
        if (add && adds_to_rows(add, mix->outputs[0], false) &&
            ingot_cluster_can_wait(rewrite, &cluster)) {
            INGOT_TRY(ingot_fuse(rewrite, &cluster, &ingot_op_mix_add, INGOT_AT_LAST));
        }
    }
    return INGOT_OK;
}
