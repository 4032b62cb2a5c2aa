#include "cli/inspect/graphs.h"

#include "cli/graph/network.h"
#include "cli/json_output.h"
#include "cli/terminal.h"
#include "graph/op.h"

#include <string.h>

static size_t count_nodes(const ingot_graph *graph, const char *op) {
    size_t count = 0;
    for (size_t i = 0; ingot_graph_node(graph, i); i++) {
        count += strcmp(ingot_graph_node(graph, i)->op, op) == 0;
    }
    return count;
}

static void print_ports(const char *role, const ingot_tensor_list *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        const ingot_tensor *port = ports->items[i];
        printf("  %-7s", role);
        cli_print_escaped(stdout, ingot_string_of(port->name));
        printf(": %s ", ingot_type_name(port->type));
        cli_print_escaped(
            stdout, ingot_string_of(ingot_shape_format(&port->graph->dims, &port->shape).text));
        putchar('\n');
    }
}

static void print_graph(const ingot_graph *graph) {
    fputs("graph ", stdout);
    cli_print_escaped(stdout, ingot_string_of(graph->name));
    putchar('\n');
    print_ports("input", &graph->inputs);
    print_ports("output", &graph->outputs);
    for (size_t i = 0; ingot_op_at(i); i++) {
        size_t count = count_nodes(graph, ingot_op_at(i)->name);
        if (count > 0) {
            printf("  %-7s%zu %s\n", "runs", count, ingot_op_at(i)->name);
        }
    }
}

static void put_ports(ingot_json_writer *json, const char *key, const ingot_tensor_list *ports) {
    ingot_json_open_array(json, key);
    for (size_t i = 0; i < ports->count; i++) {
        const ingot_tensor *port = ports->items[i];
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "name", port->name);
        ingot_json_put_text(json, "type", ingot_type_name(port->type));
        ingot_json_open_array(json, "shape");
        for (const ingot_dim *dim = port->shape.dims; dim < port->shape.dims + port->shape.rank;
             dim++) {
            if (ingot_dim_is_number(*dim)) {
                ingot_json_put_integer(json, NULL, *dim);
            } else {
                ingot_json_put_text(json, NULL, ingot_dim_format(&port->graph->dims, *dim).text);
            }
        }
        ingot_json_close_array(json);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
}

static void put_graph(ingot_json_writer *json, const ingot_graph *graph) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "name", graph->name);
    put_ports(json, "inputs", &graph->inputs);
    put_ports(json, "outputs", &graph->outputs);
    ingot_json_open_array(json, "nodes");
    for (size_t i = 0; ingot_graph_node(graph, i); i++) {
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "op", ingot_graph_node(graph, i)->op);
        ingot_json_put_text(json, "name", ingot_graph_node(graph, i)->name);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}

static ingot_status show(cli_network *network, const char *path, bool as_json) {
    INGOT_TRY(cli_network_start(network, path, &cli_model_flags, NULL));
    INGOT_TRY(cli_network_add(network, path));
    if (!as_json) {
        for (size_t i = 0; ingot_context_graph(network->context, i); i++) {
            print_graph(ingot_context_graph(network->context, i));
        }
        return INGOT_OK;
    }
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_open_array(&json, "graphs");
    for (size_t i = 0; ingot_context_graph(network->context, i); i++) {
        put_graph(&json, ingot_context_graph(network->context, i));
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

ingot_status inspect_graphs(const char *path, bool as_json) {
    cli_network network = {0};
    ingot_status status = show(&network, path, as_json);
    cli_network_close(&network);
    return status;
}
