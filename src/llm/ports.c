#include "llm/ports.h"

#include "graph/op.h"
#include "graph/ops/attention.h"

static ingot_status find_by_name(const ingot_graph *graph, ingot_llm_ports *ports) {
    const struct {
        const char *name;
        ingot_tensor **port;
    } rows[] = {{"tokens", &ports->tokens},         {"positions", &ports->positions},
                {"sequences", &ports->sequences},   {"page_table", &ports->page_table},
                {"logit_rows", &ports->logit_rows}, {"logits", &ports->logits}};
    for (size_t i = 0; i < INGOT_COUNT(rows); i++) {
        *rows[i].port = ingot_graph_find_tensor(graph, rows[i].name);
        if (ingot_tensor_shape(*rows[i].port).rank == 0) {
            return ingot_fail(INGOT_BAD_FILE, "its graph lacks '%s'", rows[i].name);
        }
    }
    ports->window_table = ingot_graph_find_tensor(graph, "window_table");
    ports->is_long = ingot_graph_find_tensor(graph, "is_long");
    return INGOT_OK;
}

/* Gives the size that counts the windows' pages. */
static ingot_dim find_window(const ingot_graph *graph, ingot_llm_ports *ports) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const ingot_node *node = graph->nodes.items[i];
        if (node->op == &ingot_op_attention &&
            node->inputs[INGOT_KV_PAGE_TABLE] == ports->window_table) {
            ports->window = ingot_integer_attribute(node, INGOT_ATTENTION_WINDOW);
            return node->inputs[INGOT_KV_KEYS]->shape.dims[0];
        }
    }
    return INGOT_ANY_DIM;
}

ingot_status ingot_llm_find_ports(const ingot_graph *graph, ingot_llm_ports *ports) {
    INGOT_TRY(find_by_name(graph, ports));
    const ingot_dim sequences = ports->page_table->shape.dims[0];
    const ingot_dim window_pages = find_window(graph, ports);
    for (size_t id = 0; id < graph->tensor_count; id++) {
        ingot_tensor *state = graph->tensors[id];
        if (state->kind != INGOT_TENSOR_STATE) {
            continue;
        }
        ingot_cache_kind kind = state->shape.dims[0] == sequences      ? INGOT_CACHE_SEQUENCES
                                : state->shape.dims[0] == window_pages ? INGOT_CACHE_WINDOW_PAGES
                                                                       : INGOT_CACHE_PAGES;
        INGOT_TRY(INGOT_GROW(ports->caches, ports->cache_capacity, ports->cache_count + 1));
        ports->caches[ports->cache_count++] = (ingot_cache_port){state, kind};
    }
    bool has_sizes = ingot_dim_is_symbol(&graph->dims, ports->tokens->shape.dims[0]) &&
                     ingot_dim_is_number(ingot_last_dim(ports->logits)) &&
                     (ports->window > 0) == (ports->window_table != NULL);
    return has_sizes && ports->cache_count >= 2
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "its graph is no language model's");
}
