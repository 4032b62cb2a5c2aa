/* Writing tiny GGUF models, with random weights or with weights that force an answer. */
#ifndef INGOT_TESTS_TOY_MODEL_H
#define INGOT_TESTS_TOY_MODEL_H

#include "support/check.h"

#include "base/random.h"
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
    TOY_CONTEXT = 256
};

#define TOY_TEMPLATE "{% for m in messages %}{{ m.content }}</s>{% endfor %}<|assistant|>"

typedef struct toy_model {
    /* Distinct tokens, each of which is followed by the next. Any other token is followed by the
     * first, and so is the last. Without a script the weights are random. */
    const int32_t *script;
    size_t script_length;
    const char *chat_template; /* NULL for TOY_TEMPLATE */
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
    TOY_FIRST_LAYER_TENSOR = 3,
    TOY_LAYER_TENSORS = 9,
    TOY_TENSORS = TOY_FIRST_LAYER_TENSOR + TOY_LAYERS * TOY_LAYER_TENSORS
};

static inline toy_tensor toy_tensor_at(size_t index) {
    static const toy_tensor global[TOY_FIRST_LAYER_TENSOR] = {
        [TOY_EMBEDDING] = {"token_embd.weight", TOY_VOCABULARY, TOY_WIDTH},
        [TOY_OUTPUT] = {"output.weight", TOY_VOCABULARY, TOY_WIDTH},
        {"output_norm.weight", 1, TOY_WIDTH},
    };
    static const toy_tensor layer[TOY_LAYER_TENSORS] = {
        {"attn_norm", 1, TOY_WIDTH},
        {"attn_q", TOY_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_k", TOY_KV_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_v", TOY_KV_HEADS * TOY_HEAD_SIZE, TOY_WIDTH},
        {"attn_output", TOY_WIDTH, TOY_HEADS * TOY_HEAD_SIZE},
        {"ffn_norm", 1, TOY_WIDTH},
        {"ffn_gate", TOY_FFN_WIDTH, TOY_WIDTH},
        {"ffn_up", TOY_FFN_WIDTH, TOY_WIDTH},
        {"ffn_down", TOY_WIDTH, TOY_FFN_WIDTH},
    };
    if (index < TOY_FIRST_LAYER_TENSOR) {
        return global[index];
    }
    index -= TOY_FIRST_LAYER_TENSOR;
    const toy_tensor *kind = &layer[index % TOY_LAYER_TENSORS];
    toy_tensor tensor = *kind;
    snprintf(tensor.name, sizeof tensor.name, "blk.%zu.%.16s.weight", index / TOY_LAYER_TENSORS,
             kind->name);
    return tensor;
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
                                     size_t index) {
    toy_tensor tensor = toy_tensor_at(index);
    ingot_random random = {index};
    for (size_t row = 0; row < tensor.rows; row++) {
        float values[TOY_WIDTH];
        for (size_t column = 0; column < tensor.columns; column++) {
            if (tensor.rows == 1) {
                values[column] = 1;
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
    };
    const char *path = test_path(name);
    ingot_gguf_writer *writer;
    assert_ok(ingot_gguf_writer_open(path, &writer));
    assert_ok(ingot_gguf_set_string(writer, "general.architecture", ingot_string_of("llama")));
    assert_ok(ingot_hyperparameters_write(&hyper, &ingot_llama, writer));
    toy_write_tokenizer(writer, model->chat_template);
    for (size_t i = 0; i < TOY_TENSORS; i++) {
        toy_tensor tensor = toy_tensor_at(i);
        const size_t shape[] = {tensor.rows, tensor.columns};
        size_t rank = tensor.rows == 1 ? 1 : 2;
        assert_ok(
            ingot_gguf_declare_tensor(writer, tensor.name, INGOT_TYPE_F32, rank, shape + 2 - rank));
    }
    for (size_t i = 0; i < TOY_TENSORS; i++) {
        toy_write_weights(writer, model, i);
    }
    assert_ok(ingot_gguf_writer_commit(writer));
    return path;
}

#endif
