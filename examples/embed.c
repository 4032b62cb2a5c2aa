/* Embeds sentences with a BERT-like encoder, and prints each one's cosine with the first. They are
 * given as token ids, and may differ in length.
 *
 *     example_embed minilm.onnx "101 1037 4937 102" "101 1037 2235 18401 102" */
#include <ingot/files.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TOKENS = 512,
    MAX_WIDTH = 1024
};

static void check(ingot_status status) {
    if (status != INGOT_OK) {
        fprintf(stderr, "error: %s\n", ingot_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Adds up the tokens' states in `embedding`. */
static void embed(ingot_graph *graph, char *text, float *embedding) {
    static float states[MAX_TOKENS * MAX_WIDTH];
    int64_t ids[MAX_TOKENS];
    int64_t mask[MAX_TOKENS];
    int64_t types[MAX_TOKENS] = {0};
    int64_t count = 0;
    for (; *text && count < MAX_TOKENS; count++) {
        ids[count] = strtol(text, &text, 10);
        mask[count] = 1;
    }
    ingot_shape shape = INGOT_SHAPE(1, count);
    const ingot_tensor *output = ingot_graph_output_at(graph, 0);
    const ingot_binding bindings[] = {
        {ingot_graph_find_tensor(graph, "input_ids"), ids, sizeof ids, shape},
        {ingot_graph_find_tensor(graph, "attention_mask"), mask, sizeof mask, shape},
        {ingot_graph_find_tensor(graph, "token_type_ids"), types, sizeof types, shape},
        {output, states, .bytes = sizeof states},
    };
    ingot_binding result;
    check(ingot_graph_execute(graph, bindings, 4));
    check(ingot_graph_result(graph, output, &result));
    int64_t width = result.shape.dims[2];
    for (int64_t i = 0; width <= MAX_WIDTH && i < count * width; i++) {
        embedding[i % width] += states[i];
    }
}

static double dot(const float *left, const float *right) {
    double sum = 0;
    for (int i = 0; i < MAX_WIDTH; i++) {
        sum += (double)left[i] * right[i];
    }
    return sum;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: example_embed MODEL IDS IDS...\n", stderr);
        return EXIT_FAILURE;
    }
    ingot_backend *backend;
    ingot_context *context;
    check(ingot_backend_create("auto", NULL, &backend));
    check(ingot_context_create(backend, NULL, &context));
    check(ingot_context_load(context, argv[1], NULL));

    ingot_graph *graph = ingot_context_graph(context, 0);
    float first[MAX_WIDTH] = {0};
    embed(graph, argv[2], first);
    for (int i = 3; i < argc; i++) {
        float other[MAX_WIDTH] = {0};
        embed(graph, argv[i], other);
        printf("%.4f\n", dot(first, other) / sqrt(dot(first, first) * dot(other, other)));
    }

    ingot_context_free(context);
    ingot_backend_free(backend);
    return EXIT_SUCCESS;
}
