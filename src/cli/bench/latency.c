#include "cli/bench/latency.h"

#include "base/clock.h"
#include "base/random.h"
#include "cli/graph/network.h"
#include "cli/graph/samples.h"
#include "dtype/dtype.h"

/* Floats are noise. Integers are 1, which is a token, a type and a mask in every text model. */
static ingot_status bind_input(ingot_arena *arena, const ingot_tensor *input,
                               ingot_binding *binding) {
    ingot_shape shape = input->shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (!ingot_dim_is_number(shape.dims[axis])) {
            int64_t bound =
                input->graph->dims.entries[ingot_dim_index(shape.dims[axis])].formula->max;
            if (axis > 0 && bound == 0) {
                return cli_fail_usage("the input '%s' is %s, so it needs --shape", input->name,
                                      ingot_shape_format(&input->graph->dims, &input->shape).text);
            }
            shape.dims[axis] = axis == 0 ? 1 : bound;
        }
    }
    ingot_value value = cli_value_of(input->type, shape, NULL);
    if (!(value.data = ingot_arena_alloc(arena, value.count, ingot_type_size(value.type)))) {
        return ingot_fail_memory();
    }
    ingot_random random = {input->id};
    for (size_t i = 0; i < value.count; i++) {
        ingot_set_real(&value, i,
                       ingot_type_is_integer(value.type) ? 1
                                                         : 2 * ingot_random_uniform(&random) - 1);
    }
    *binding = (ingot_binding){input, value.data, ingot_value_bytes(&value), shape};
    return INGOT_OK;
}

static ingot_status bind_inputs(ingot_arena *arena, const ingot_graph *graph, const char *list_path,
                                ingot_binding *bindings) {
    if (!list_path) {
        for (size_t i = 0; i < graph->inputs.count; i++) {
            INGOT_TRY(bind_input(arena, graph->inputs.items[i], &bindings[i]));
        }
        return INGOT_OK;
    }
    cli_input_list list = {0};
    ingot_status status = cli_read_input_list(list_path, graph, &list);
    if (status == INGOT_OK) {
        status = cli_bind_sample(arena, graph, &list.samples[0], bindings);
    }
    cli_input_list_free(&list);
    return status;
}

static ingot_status time_graph(cli_network *network, ingot_graph *graph, bench_result *result) {
    ingot_binding *bindings;
    size_t count;
    INGOT_TRY(cli_make_bindings(&network->arena, graph, &bindings, &count));
    INGOT_TRY(bind_inputs(&network->arena, graph, result->test.input_list, bindings));
    INGOT_TRY(result->test.warm_up ? ingot_graph_execute(graph, bindings, count) : INGOT_OK);
    for (size_t i = 0; i < result->test.repetitions; i++) {
        ingot_pause_ms(result->test.interval_ms);
        uint64_t start = ingot_clock_ns();
        INGOT_TRY(ingot_graph_execute(graph, bindings, count));
        result->samples_ns[i] = ingot_clock_ns() - start;
    }
    return INGOT_OK;
}

static ingot_status time_graphs(bench_report *report, cli_network *network, bench_result *result) {
    uint64_t start = ingot_clock_ns();
    INGOT_TRY(cli_network_start(network, result->model_name, result->settings, NULL));
    INGOT_TRY(cli_network_add(network, result->model_name));
    bench_graph row = {.backend = network->backend, .load_ns = ingot_clock_ns() - start};
    for (size_t i = 0; ingot_context_graph(network->context, i); i++) {
        ingot_graph *graph = ingot_context_graph(network->context, i);
        row.name = graph->name;
        INGOT_TRY(time_graph(network, graph, result));
        INGOT_TRY(bench_report_add_graph(report, result, &row));
    }
    return INGOT_OK;
}

ingot_status bench_latency(bench_report *report, const char *path,
                           const cli_model_settings *settings, const bench_test *test) {
    cli_network network = {0};
    bench_result result = {.model_name = path, .settings = settings, .test = *test};
    ingot_status status = time_graphs(report, &network, &result);
    cli_network_close(&network);
    return status;
}
