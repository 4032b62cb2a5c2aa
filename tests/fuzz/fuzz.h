/* The fuzz targets. Each takes any bytes, and aborts if the product misbehaves on them. Refusing
 * them is no misbehaviour. docs/testing.md says how they are run. */
#ifndef INGOT_TESTS_FUZZ_H
#define INGOT_TESTS_FUZZ_H

#include "base/random.h"
#include "base/string.h"
#include "ingot/graph.h"

/* A target's name, and the mutator that knows its inputs' structure. */
/* clang-format off */
#define FUZZ_TARGETS(ROW) \
    ROW(gguf, fuzz_mutate_word) \
    ROW(safetensors, fuzz_mutate_json) \
    ROW(onnx, fuzz_mutate_protobuf) \
    ROW(tokenizer, fuzz_mutate_json) \
    ROW(template, NULL) \
    ROW(schema, fuzz_mutate_json) \
    ROW(input_list, NULL) \
    ROW(context_binary, fuzz_mutate_word) \
    ROW(blob, fuzz_mutate_blob) \
    ROW(blob_on_device, fuzz_mutate_blob) \
    ROW(batch, fuzz_mutate_word) \
    ROW(repository, fuzz_mutate_word) \
    ROW(request, fuzz_mutate_json)
/* clang-format on */

#define FUZZ_DECLARE(name, mutator) void fuzz_##name(ingot_string input);
FUZZ_TARGETS(FUZZ_DECLARE)

typedef struct fuzz_mutation {
    uint8_t *data; /* changed in place */
    size_t size;
    size_t capacity;
    ingot_random random;
} fuzz_mutation;

/* mutators.c. One may leave the data as it is. */
void fuzz_mutate_word(fuzz_mutation *self);
void fuzz_mutate_json(fuzz_mutation *self);
void fuzz_mutate_protobuf(fuzz_mutation *self);
void fuzz_mutate_blob(fuzz_mutation *self);

/* ---- fuzz.c ---- */

typedef struct fuzz_target {
    const char *name;
    void (*run)(ingot_string input);
    void (*mutate)(fuzz_mutation *self);
} fuzz_target;

/* Moves the process into a scratch folder, and silences stdout. */
const fuzz_target *fuzz_start(const char *name);

/* Runs one input in an empty folder. */
void fuzz_run(const fuzz_target *target, ingot_string input);

_Noreturn void fuzz_fail(const char *what);

#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition))

/* Whether the status is INGOT_OK. A failure must have left a message. */
bool fuzz_ok(ingot_status status);

/* ---- files.c ---- */

/* An input may hold several files. A line "@@ NAME" starts one, and "@@ NAME +N" also has N bytes
 * of weights appended to it, so that the input is all headers. The first has `first_name`. */
void fuzz_write_files(const char *folder, ingot_string input, const char *first_name);
void fuzz_write_file(const char *path, ingot_string bytes);
void fuzz_empty_folder(const char *path);

/* ---- seals.c. A forger would make the checksums and the signature right, and so do these. ---- */

void fuzz_seal_context_binary(ingot_buffer *file);
void fuzz_seal_blob(ingot_buffer *file);

/* ---- uses.c ---- */

/* Of one thread, and kept for the process's life. */
ingot_backend *fuzz_cpu(void);

/* Each opens the file and, if it can, uses it as a program would. */
void fuzz_use_graphs(ingot_backend *backend, const char *path);
void fuzz_use_language_model(const char *path);
void fuzz_use_tokenizer(const char *path);
void fuzz_inspect_weights(const char *path);

#endif
