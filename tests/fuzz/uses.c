/* A file that opens must also be safe to use. */
#include "fuzz/fuzz.h"

#include "base/clock.h"
#include "cli/graph/samples.h"
#include "cli/inspect/contents.h"
#include "ingot/cpu.h"
#include "ingot/files.h"
#include "ingot/llm.h"
#include "runtime/runtime.h"

enum {
    MOST_ELEMENTS = 1 << 16, /* a larger tensor is only more work */
    PATIENCE_NS = 50000000   /* with a loop, which may be endless by design */
};

static const ingot_config one_thread[] = {{INGOT_CPU_THREADS, {.integer = 1}}, {0}};

ingot_backend *fuzz_cpu(void) {
    static ingot_backend *backend;
    fuzz_require(backend || ingot_backend_create("cpu", one_thread, &backend) == INGOT_OK);
    return backend;
}

static bool is_small(const ingot_runnable *runnable) {
    for (size_t id = 0; id < runnable->graph.tensor_count; id++) {
        const ingot_shape *shape = &runnable->graph.tensors[id]->shape;
        double elements = 1;
        for (size_t axis = 0; axis < shape->rank; axis++) {
            const ingot_dim dim = shape->dims[axis];
            elements *= ingot_dim_is_number(dim) && dim > 0 ? (double)dim : 1;
        }
        if (elements > MOST_ELEMENTS) {
            return false;
        }
    }
    for (const ingot_runnable *inner = runnable->subgraphs; inner; inner = inner->next) {
        if (!is_small(inner)) {
            return false;
        }
    }
    return true;
}

/* Tame values serve as indices and sizes. Wild ones are any bits. */
static ingot_binding make_input(ingot_arena *arena, const ingot_tensor *input, bool is_wild) {
    ingot_shape shape = input->shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = ingot_dim_is_number(shape.dims[axis]) ? shape.dims[axis] : 1 + is_wild;
    }
    ingot_value value = cli_value_of(input->type, shape, NULL);
    const size_t bytes = ingot_value_bytes(&value);
    value.data = ingot_arena_alloc(arena, bytes, 1);
    fuzz_require(value.data);
    ingot_random random = {input->graph->tensor_count + input->id};
    for (size_t i = 0; i < value.count; i++) {
        ingot_set_real(&value, i, (double)ingot_random_below(&random, 2));
    }
    for (size_t i = 0; is_wild && input->type != INGOT_TYPE_BOOL && i < bytes; i++) {
        ((uint8_t *)value.data)[i] = (uint8_t)ingot_random_next(&random);
    }
    return (ingot_binding){input, value.data, bytes, shape};
}

static void execute(ingot_graph *graph, bool is_wild) {
    ingot_arena arena = {0};
    ingot_binding *bindings;
    size_t count;
    if (fuzz_ok(cli_make_bindings(&arena, graph, &bindings, &count))) {
        for (size_t i = 0; i < graph->inputs.count; i++) {
            bindings[i] = make_input(&arena, graph->inputs.items[i], is_wild);
        }
        ingot_control control = {.deadline_ns = ingot_clock_ns() + PATIENCE_NS};
        fuzz_ok(ingot_execute_under(&control, graph, bindings, count));
    }
    ingot_arena_free(&arena);
}

void fuzz_use_graphs(ingot_backend *backend, const char *path) {
    ingot_context *context;
    fuzz_require(ingot_context_create(backend, NULL, &context) == INGOT_OK);
    fuzz_ok(ingot_context_load(context, path, NULL));
    ingot_graph *graph;
    for (size_t i = 0; (graph = ingot_context_graph(context, i)); i++) {
        if (is_small(ingot_runnable_of(graph))) {
            execute(graph, false);
            execute(graph, true);
        }
    }
    ingot_context_free(context);
}

static void generate(ingot_model *model) {
    const ingot_config configs[] = {{INGOT_SESSION_CONTEXT, {.integer = 8}}, {0}};
    const size_t floats = ingot_model_get_info(model)->vocabulary;
    const ingot_batch_token tokens[] = {{.id = 0}, {.id = 1}, {2, .wants_logits = true}};
    float *logits = ingot_alloc(floats, sizeof *logits);
    ingot_session *session;
    if (logits && fuzz_ok(ingot_session_create(model, configs, &session))) {
        fuzz_ok(ingot_session_decode(session, tokens, INGOT_COUNT(tokens), logits, floats));
        fuzz_ok(ingot_session_mark(session, 0));
        fuzz_ok(ingot_session_rewind(session, 0, 0));
        const ingot_generation generation = {sizeof generation, .prompt = (int32_t[]){1},
                                             .prompt_count = 1, .max_tokens = 2};
        fuzz_ok(ingot_session_generate(session, &generation));
        ingot_session_free(session);
    }
    ingot_free(logits);
}

void fuzz_use_language_model(const char *path) {
    const ingot_config configs[] = {{INGOT_MODEL_CHUNK, {.integer = 4}}, one_thread[0], {0}};
    ingot_model *model;
    if (fuzz_ok(ingot_model_open(path, configs, &model))) {
        generate(model);
        ingot_model_free(model);
    }
}

static void read_back(const ingot_tokenizer *tokenizer, const ingot_token_list *tokens) {
    ingot_buffer text = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        const int32_t id = tokens->ids[i];
        fuzz_require(id >= 0 && (size_t)id < ingot_tokenizer_vocabulary_size(tokenizer));
        size_t size;
        const char *bytes = ingot_tokenizer_bytes(tokenizer, id, &size);
        fuzz_ok(ingot_buffer_append(&text, bytes, size));
        ingot_tokenizer_is_control(tokenizer, id);
        ingot_tokenizer_is_end(tokenizer, id);
    }
    ingot_buffer_free(&text);
}

void fuzz_use_tokenizer(const char *path) {
    ingot_tokenizer *tokenizer;
    if (!fuzz_ok(ingot_tokenizer_open(path, &tokenizer))) {
        return;
    }
    ingot_buffer text = {0};
    ingot_token_list tokens = {0};
    fuzz_ok(ingot_buffer_format(&text, "<s> The theme's e\u0301 \u65E5\u672C 1234\r\n\t</s>"));
    ingot_file_read("text", 1 << 16, &text); /* if the input has such a file */
    for (uint32_t flags = 0; flags < 4; flags += 3) {
        fuzz_ok(ingot_tokenizer_encode(tokenizer, text.data, text.size, flags, &tokens));
    }
    const ingot_chat_message messages[] = {{"system", "Be brief."}, {"user", text.data}};
    fuzz_ok(ingot_tokenizer_encode_chat(tokenizer, messages, INGOT_COUNT(messages), true, &tokens));
    read_back(tokenizer, &tokens);
    ingot_token_list_free(&tokens);
    ingot_buffer_free(&text);
    ingot_tokenizer_free(tokenizer);
}

void fuzz_inspect_weights(const char *path) {
    inspect_contents contents;
    if (fuzz_ok(inspect_read(path, &contents))) {
        inspect_print_text(&contents);
        fuzz_ok(inspect_print_json(&contents));
    }
    inspect_free(&contents);
}
