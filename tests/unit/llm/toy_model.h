/* Writing tiny GGUF models, with random weights or with weights that force an answer. */
#ifndef INGOT_TESTS_TOY_MODEL_H
#define INGOT_TESTS_TOY_MODEL_H

#include "support/check.h"

#include "base/random.h"
#include "ingot/gpu.h"
#include "ingot/llm.h"
#include "llm/hyperparameters.h"
#include "text/vocabulary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Ids 0 to 255 are the bytes, and a text is encoded a byte at a time. */
enum {
    TOY_BOS = 256,
    TOY_EOS,
    TOY_ASSISTANT,
    TOY_RED, /* the first token that is no control token again */
    TOY_GREEN,
    TOY_BLUE,
    TOY_VOCABULARY
};

enum {
    TOY_WIDTH = 320, /* a dimension for each token */
    TOY_FFN_WIDTH = 128,
    TOY_HEAD_SIZE = 32,
    TOY_HEADS = 4,
    TOY_KV_HEADS = 2,
    TOY_LAYERS = 2,
    TOY_CONTEXT = 256,
    TOY_DELTA_HEADS = 2,
    TOY_DELTA_WIDTH = TOY_DELTA_HEADS * TOY_HEAD_SIZE,
    TOY_DELTA_CHANNELS = 2 * TOY_HEAD_SIZE + TOY_DELTA_WIDTH,
    TOY_TAPS = 4
};

#define TOY_TEMPLATE "{% for m in messages %}{{ m.content }}</s>{% endfor %}<|assistant|>"

typedef struct toy_model {
    /* Distinct tokens, each of which is followed by the next. Any other token is followed by the
     * first, and so is the last. Without a script the weights are random. */
    const int32_t *script;
    size_t script_length;
    const char *chat_template; /* NULL for TOY_TEMPLATE */

    /* The first layer has a sliding window, or is a delta net. */
    int64_t window;
    bool is_hybrid;
} toy_model;

static inline void toy_write_tokenizer(ingot_gguf_writer *writer, const char *chat_template) {
    enum {
        NORMAL = 1,
        CONTROL = 3
    };
    static const char *const names[] = {"<s>", "</s>", "<|assistant|>", "red", ", green", ", blue"};
    static char storage[TOY_VOCABULARY][32];
    ingot_string spellings[TOY_VOCABULARY];
    int32_t types[TOY_VOCABULARY];
    for (int id = 0; id < TOY_VOCABULARY; id++) {
        char byte = (char)id;
        ingot_string bytes =
            id < TOY_BOS ? (ingot_string){&byte, 1} : ingot_string_of(names[id - TOY_BOS]);
        spellings[id] = ingot_spell_bytes(bytes, storage[id]);
        types[id] = id >= TOY_BOS && id < TOY_RED ? CONTROL : NORMAL;
    }
    assert_ok(ingot_gguf_set_string(writer, "tokenizer.ggml.model", ingot_string_of("gpt2")));
    assert_ok(ingot_gguf_set_string(writer, "tokenizer.ggml.pre", ingot_string_of("gpt-2")));
    assert_ok(ingot_gguf_set_strings(writer, "tokenizer.ggml.tokens", spellings, TOY_VOCABULARY));
    assert_ok(ingot_gguf_set_i32s(writer, "tokenizer.ggml.token_type", types, TOY_VOCABULARY));
    assert_ok(ingot_gguf_set_strings(writer, "tokenizer.ggml.merges", spellings, 0));
    assert_ok(ingot_gguf_set_u32(writer, "tokenizer.ggml.bos_token_id", TOY_BOS));
    assert_ok(ingot_gguf_set_u32(writer, "tokenizer.ggml.eos_token_id", TOY_EOS));
    assert_ok(ingot_gguf_set_bool(writer, "tokenizer.ggml.add_bos_token", true));
    assert_ok(ingot_gguf_set_string(writer, "tokenizer.chat_template",
                                    ingot_string_of(chat_template ? chat_template : TOY_TEMPLATE)));
}

typedef struct toy_tensor {
    char name[48];
    size_t rows; /* one for a norm, which is a vector */
    size_t columns;
} toy_tensor;

enum {
    TOY_EMBEDDING,
    TOY_OUTPUT,
    TOY_MOST_TENSORS = 32
};

typedef struct toy_tensors {
    toy_tensor items[TOY_MOST_TENSORS];
    size_t count;
} toy_tensors;

/* The list ends at a tensor without rows. */
static inline void toy_add(toy_tensors *all, size_t layer, const toy_tensor *list) {
    for (; list->rows > 0; list++) {
        toy_tensor *tensor = &all->items[all->count++];
        *tensor = *list;
        snprintf(tensor->name, sizeof tensor->name, "blk.%d.%.30s", (int)layer, list->name);
    }
}

static inline toy_tensors toy_list_tensors(const toy_model *model) {
    const toy_tensor attention[] = {
        {"attn_q.weight", (model->is_hybrid ? 2 : 1) * TOY_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_k.weight", TOY_KV_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_v.weight", TOY_KV_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_output.weight", TOY_WIDTH, TOY_HEADS * TOY_HEAD_SIZE},
        {"attn_q_norm.weight", model->is_hybrid, TOY_HEAD_SIZE}, /* or the end */
        {"attn_k_norm.weight", 1, TOY_HEAD_SIZE},
        {.rows = 0},
    };
    const toy_tensor delta_net[] = {
        {"attn_qkv.weight", TOY_DELTA_CHANNELS, TOY_WIDTH},
        {"attn_gate.weight", TOY_DELTA_WIDTH, TOY_WIDTH},
        {"ssm_conv1d.weight", TOY_DELTA_CHANNELS, TOY_TAPS},
        {"ssm_alpha.weight", TOY_DELTA_HEADS, TOY_WIDTH},
        {"ssm_beta.weight", TOY_DELTA_HEADS, TOY_WIDTH},
        {"ssm_dt.bias", 1, TOY_DELTA_HEADS},
        {"ssm_a", 1, TOY_DELTA_HEADS},
        {"ssm_norm.weight", 1, TOY_HEAD_SIZE},
        {"ssm_out.weight", TOY_WIDTH, TOY_DELTA_WIDTH},
        {.rows = 0},
    };
    toy_tensor feed_forward[] = {
        {"ffn_norm.weight", 1, TOY_WIDTH},
        {"ffn_gate.weight", TOY_FFN_WIDTH, TOY_WIDTH},
        {"ffn_up.weight", TOY_FFN_WIDTH, TOY_WIDTH},
        {"ffn_down.weight", TOY_WIDTH, TOY_FFN_WIDTH},
        {.rows = 0},
    };
    if (model->is_hybrid) {
        feed_forward[0] = (toy_tensor){"post_attention_norm.weight", 1, TOY_WIDTH};
    }
    toy_tensors all = {{[TOY_EMBEDDING] = {"token_embd.weight", TOY_VOCABULARY, TOY_WIDTH},
                        [TOY_OUTPUT] = {"output.weight", TOY_VOCABULARY, TOY_WIDTH},
                        {"output_norm.weight", 1, TOY_WIDTH}},
                       .count = 3};
    for (size_t layer = 0; layer < TOY_LAYERS; layer++) {
        toy_add(&all, layer, (const toy_tensor[]){{"attn_norm.weight", 1, TOY_WIDTH}, {.rows = 0}});
        toy_add(&all, layer, model->is_hybrid && layer == 0 ? delta_net : attention);
        toy_add(&all, layer, feed_forward);
    }
    return all;
}

static inline int32_t toy_successor(const toy_model *model, size_t token) {
    for (size_t i = 0; i + 1 < model->script_length; i++) {
        if ((size_t)model->script[i] == token) {
            return model->script[i + 1];
        }
    }
    return model->script[0];
}

/* A scripted model's layers add nothing, so its output layer sees the token's own dimension. */
static inline float toy_scripted_weight(const toy_model *model, size_t tensor, size_t row,
                                        size_t column) {
    bool is_one = (tensor == TOY_EMBEDDING && row == column) ||
                  (tensor == TOY_OUTPUT && row == (size_t)toy_successor(model, column));
    return is_one ? 1 : 0;
}

static inline void toy_write_weights(ingot_gguf_writer *writer, const toy_model *model,
                                     size_t index, toy_tensor tensor) {
    ingot_random random = {index};
    for (size_t row = 0; row < tensor.rows; row++) {
        float values[TOY_WIDTH];
        for (size_t column = 0; column < tensor.columns; column++) {
            if (tensor.rows == 1) {
                values[column] = strstr(tensor.name, "ssm_a") ? -0.01F : 1;
            } else if (model->script) {
                values[column] = toy_scripted_weight(model, index, row, column);
            } else {
                double uniform = 2 * ingot_random_uniform(&random) - 1;
                values[column] = (float)(uniform * sqrt(3 / (double)tensor.columns));
            }
        }
        assert_ok(ingot_gguf_write_data(writer, values, tensor.columns * sizeof *values));
    }
}

/* Writes the model in F32, and returns its test_path. */
static inline const char *toy_write(const char *name, const toy_model *model) {
    const ingot_hyperparameters hyper = {
        .layers = TOY_LAYERS,
        .width = TOY_WIDTH,
        .ffn_width = TOY_FFN_WIDTH,
        .heads = TOY_HEADS,
        .kv_heads = TOY_KV_HEADS,
        .head_size = TOY_HEAD_SIZE,
        .rotary_size = TOY_HEAD_SIZE,
        .vocabulary = TOY_VOCABULARY,
        .context = TOY_CONTEXT,
        .norm_epsilon = 1e-5,
        .rope = {.base = 10000, .factor = 1},
        .window = model->window,
        .window_pattern = 2,
        .delta = {2, TOY_TAPS, 1, TOY_HEAD_SIZE, TOY_DELTA_HEADS, .width = TOY_DELTA_WIDTH},
    };
    const ingot_architecture *architecture = model->is_hybrid ? &ingot_qwen35 : &ingot_llama;
    const toy_tensors tensors = toy_list_tensors(model);
    const char *path = test_path(name);
    ingot_gguf_writer *writer;
    assert_ok(ingot_gguf_writer_open(path, &writer));
    assert_ok(
        ingot_gguf_set_string(writer, "general.architecture", ingot_string_of(architecture->name)));
    assert_ok(ingot_hyperparameters_write(&hyper, architecture, writer));
    toy_write_tokenizer(writer, model->chat_template);
    for (size_t i = 0; i < tensors.count; i++) {
        toy_tensor tensor = tensors.items[i];
        const size_t shape[] = {tensor.rows, tensor.columns};
        size_t rank = tensor.rows == 1 ? 1 : 2;
        assert_ok(
            ingot_gguf_declare_tensor(writer, tensor.name, INGOT_TYPE_F32, rank, shape + 2 - rank));
    }
    for (size_t i = 0; i < tensors.count; i++) {
        toy_write_weights(writer, model, i, tensors.items[i]);
    }
    assert_ok(ingot_gguf_writer_commit(writer));
    return path;
}

static inline ingot_model *toy_open(const char *path, const char *backend, int64_t chunk) {
    const bool is_gpu = strcmp(backend, "opencl") == 0;
    const ingot_config configs[] = {
        {INGOT_MODEL_BACKEND, {.text = backend}},
        {INGOT_MODEL_CHUNK, {.integer = chunk}},
        {is_gpu ? INGOT_GPU_KERNEL_REPOSITORY : 0, {.text = INGOT_TEST_KERNELS}}, /* or the end */
        {INGOT_GPU_TUNE, {.integer = 0}},
        {0},
    };
    ingot_model *model;
    assert_ok(ingot_model_open(path, configs, &model));
    return model;
}

#endif
