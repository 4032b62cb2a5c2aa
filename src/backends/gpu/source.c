#include "backends/gpu/source.h"

#include "backends/gpu/fragments.h"
#include "backends/gpu/packed_rows.h"
#include "backends/gpu/steps/steps.h"
#include "base/hash.h"

#include <assert.h>
#include <string.h>

enum {
    /* Raise it with any change to the text that this file writes. */
    WRITER_REVISION = 3,
    MAX_FILES = 128
};

/* The host's constants that kernels use, under the same names. */
/* clang-format off */
#define SHARED_CONSTANTS(ROW) \
    ROW(TYPE_F32) ROW(TYPE_F16) ROW(TYPE_BF16) ROW(TYPE_I8) ROW(TYPE_I16) ROW(TYPE_U16) \
    ROW(TYPE_I32) ROW(TYPE_I64) ROW(TYPE_Q8_0) ROW(TYPE_NVFP4) ROW(TYPE_MXFP4) ROW(TYPE_Q4_0) \
    ROW(TYPE_Q4_1) ROW(TYPE_Q5_0) ROW(TYPE_Q5_1) ROW(TYPE_Q2_K) ROW(TYPE_Q3_K) ROW(TYPE_Q4_K) \
    ROW(TYPE_Q5_K) ROW(TYPE_Q6_K) ROW(TYPE_IQ4_NL) ROW(TYPE_IQ4_XS) \
    ROW(TYPE_FP8_128) ROW(TYPE_FP8_32) ROW(TYPE_IQ2_XXS) ROW(TYPE_IQ2_XS) ROW(TYPE_IQ2_S) \
    ROW(TYPE_IQ3_XXS) ROW(TYPE_IQ3_S) ROW(IQ2_XXS_BOOK) ROW(IQ2_XS_BOOK) ROW(IQ2_S_BOOK) \
    ROW(IQ3_XXS_BOOK) ROW(IQ3_S_BOOK) \
    ROW(FUNCTION_CLIP) ROW(FUNCTION_LEAKY_RELU) ROW(FUNCTION_HARD_SIGMOID) \
    ROW(FUNCTION_HARD_SWISH) ROW(FUNCTION_SIGMOID) ROW(FUNCTION_TANH) ROW(FUNCTION_SILU) \
    ROW(FUNCTION_GELU) ROW(FUNCTION_GELU_TANH) ROW(FUNCTION_ROUND_TO_F16) \
    ROW(OPERATOR_ADD) ROW(OPERATOR_SUB) ROW(OPERATOR_MUL) \
    ROW(REDUCTION_MEAN) ROW(REDUCTION_MIN) ROW(REDUCTION_MAX) ROW(WINDOW_WEIGHTED) ROW(WINDOW_MAX) \
    ROW(FAULT_ROW) ROW(FAULT_SEQUENCE) ROW(FAULT_POSITION) ROW(FAULT_PAGE) ROW(FAULT_EXPERT) \
    ROW(FAULT_STATE) \
    ROW(TO_ROWS) ROW(TO_KEYS) ROW(MAX_RANK) ROW(RUN) ROW(SPAN) ROW(MAX_GROUP) ROW(TOKEN_BLOCK) \
    ROW(FP4_BIAS) ROW(PAGE_SLOTS) ROW(STRIP_COLUMNS) ROW(GPU_ITEMS) \
    ROW(FP8_GROUP) ROW(PACKED_STEP) ROW(PACKED_INT8_EXTRAS) \
    ROW(SPAN_SCALES) ROW(SPAN_POWERS) ROW(SPAN_FACTORS) ROW(RUN_FACTORS) \
    ROW(PAIR_MAGNITUDES) ROW(PAIR_SIGNS)
/* clang-format on */

#define NAME_AND_VALUE(name) {"INGOT_" #name, INGOT_GPU_CONSTANT, INGOT_##name},
static const ingot_gpu_field shared_constants[] = {
    {"ABSENT", INGOT_GPU_CONSTANT, INGOT_GPU_ABSENT},
    {"PACKED", INGOT_GPU_CONSTANT, INGOT_GPU_PACKED},
    {"NATIVE", INGOT_GPU_CONSTANT, INGOT_GPU_NATIVE_HALVES},
    {"EMULATED", INGOT_GPU_CONSTANT, INGOT_GPU_EMULATED_HALVES},
    SHARED_CONSTANTS(NAME_AND_VALUE)};

static uint64_t hash_text(const char *text, uint64_t seed) {
    return ingot_hash(text, strlen(text), seed);
}

static uint64_t hash_fields(const ingot_gpu_field *fields, size_t count, uint64_t hash) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t form[] = {fields[i].kind, fields[i].number};
        hash = hash_text(fields[i].name, ingot_hash(form, sizeof form, hash));
    }
    return hash;
}

uint64_t ingot_gpu_hash_of_files(void) {
    uint64_t hash = hash_fields(shared_constants, INGOT_COUNT(shared_constants), WRITER_REVISION);
    for (const ingot_gpu_file *file = ingot_gpu_files; file->name; file++) {
        hash = hash_text(file->text, hash);
    }
    return hash;
}

uint64_t ingot_gpu_key_of(const ingot_gpu_dispatch *dispatch) {
    uint64_t hash = hash_text(dispatch->kernel, dispatch->launch.items);
    hash = dispatch->preface ? hash_text(dispatch->preface, hash) : hash;
    hash = dispatch->custom_source ? hash_text(dispatch->custom_source, hash) : hash;
    return hash_fields(dispatch->fields, dispatch->field_count, hash);
}

typedef struct writer {
    ingot_buffer *source;
    ingot_gpu_dialect dialect;
    bool is_included[MAX_FILES];
} writer;

static ingot_status write_text(writer *self, const ingot_gpu_file *file);

static const ingot_gpu_file *find_file(ingot_gpu_dialect dialect, ingot_string name) {
    const ingot_gpu_file *found = NULL;
    for (const ingot_gpu_file *file = ingot_gpu_files; file->name; file++) {
        if (ingot_string_is(name, file->name) &&
            (file->is_cuda ? dialect == INGOT_CUDA_CPP : !found)) {
            found = file;
        }
    }
    return found;
}

/* Once at most. */
static ingot_status include(writer *self, ingot_string name) {
    const ingot_gpu_file *file = find_file(self->dialect, name);
    if (!file) {
        return ingot_fail(INGOT_UNSUPPORTED, "there is no kernel file '%.*s' to include",
                          INGOT_STRING_ARGS(name));
    }
    assert(file - ingot_gpu_files < MAX_FILES);
    bool is_new = !self->is_included[file - ingot_gpu_files];
    self->is_included[file - ingot_gpu_files] = true;
    return is_new ? write_text(self, file) : INGOT_OK;
}

/* A driver's compiler has no folder to look in, so the includes are expanded here. */
static ingot_status write_text(writer *self, const ingot_gpu_file *file) {
    static const char directive[] = "#include \"";
    const char *text = file->text;
    bool is_lost = true; /* the compiler's count of the lines */
    for (size_t line = 1; *text; line++) {
        size_t length = strcspn(text, "\n");
        if (strncmp(text, directive, strlen(directive)) == 0) {
            const char *name = text + strlen(directive);
            INGOT_TRY(include(self, (ingot_string){name, strcspn(name, ".\"\n")}));
            is_lost = true;
        } else {
            INGOT_TRY(is_lost ? ingot_buffer_format(self->source, "#line %zu \"%s.%s\"\n", line,
                                                    file->name, file->is_cuda ? "cu" : "cl")
                              : INGOT_OK);
            INGOT_TRY(ingot_buffer_format(self->source, "%.*s\n", (int)length, text));
            is_lost = false;
        }
        text += length + (text[length] != '\0');
    }
    return INGOT_OK;
}

static ingot_status write_constants(ingot_buffer *source, const ingot_gpu_field *fields,
                                    size_t count) {
    for (const ingot_gpu_field *field = fields; field < fields + count; field++) {
        if (field->kind == INGOT_GPU_CONSTANT) {
            INGOT_TRY(ingot_buffer_format(source, "#define %s %zu\n", field->name, field->number));
        }
    }
    return INGOT_OK;
}

static ingot_status write_arguments(ingot_buffer *source, const ingot_gpu_dispatch *d) {
    static const char *const types[] = {
        [INGOT_GPU_TENSOR] = "tensor", [INGOT_GPU_WORDS] = "uint", [INGOT_GPU_REALS] = "float"};
    INGOT_TRY(ingot_buffer_format(source, "typedef struct arguments {\n"));
    for (const ingot_gpu_field *field = d->fields; field < d->fields + d->field_count; field++) {
        if (field->kind != INGOT_GPU_CONSTANT) {
            INGOT_TRY(ingot_buffer_format(source, "    %s %s", types[field->kind], field->name));
            INGOT_TRY(field->number ? ingot_buffer_format(source, "[%zu];\n", field->number)
                                    : ingot_buffer_format(source, ";\n"));
        }
    }
    return ingot_buffer_format(source, "} arguments;\n");
}

/* `word` is the first of the field's, and moves past them. */
static ingot_status write_values(ingot_buffer *source, const ingot_gpu_field *field, size_t *word) {
    const char *conversion = field->kind == INGOT_GPU_REALS ? "as_float" : "";
    for (size_t i = 0; i < ingot_max(field->number, 1); i++) {
        INGOT_TRY(field->number ? ingot_buffer_format(source, "    a.%s[%zu]", field->name, i)
                                : ingot_buffer_format(source, "    a.%s", field->name));
        INGOT_TRY(ingot_buffer_format(source, " = %s(w.at[%zu]);\n", conversion, (*word)++));
    }
    return INGOT_OK;
}

static ingot_status write_opencl_entry(ingot_buffer *source, const ingot_gpu_dispatch *d) {
    INGOT_TRY(ingot_buffer_format(source,
                                  "typedef struct all_words { uint at[%zu]; } all_words;\n"
                                  "KERNEL void " INGOT_GPU_ENTRY_PREFIX "%s(",
                                  d->launch.word_count, d->kernel));
    for (size_t i = 0; i < d->launch.buffer_count; i++) {
        INGOT_TRY(ingot_buffer_format(source, "GLOBAL uchar *buffer_%zu, ", i));
    }
    INGOT_TRY(ingot_buffer_format(source, "all_words w) {\n    arguments a;\n"));
    size_t buffer = 0;
    size_t word = 0;
    for (const ingot_gpu_field *field = d->fields; field < d->fields + d->field_count; field++) {
        if (field->kind == INGOT_GPU_TENSOR) {
            INGOT_TRY(ingot_buffer_format(
                source, "    a.%s = tensor_at(buffer_%zu, w.at[%zu], w.at[%zu], w.at[%zu]);\n",
                field->name, buffer++, word, word + 1, word + 2));
            word += 3;
        } else if (field->kind != INGOT_GPU_CONSTANT) {
            INGOT_TRY(write_values(source, field, &word));
        }
    }
    return INGOT_OK;
}

/* The arguments stay in constant memory, and take a register only while they are in use. */
static ingot_status write_cuda_entry(ingot_buffer *source, const ingot_gpu_dispatch *d) {
    return ingot_buffer_format(
        source,
        "extern \"C\" { __device__ uint " INGOT_GPU_SHARED_BYTES " = %s; }\n"
        "struct launches { struct { uint groups[2]; arguments a; } at[%d]; };\n"
        "KERNEL void " INGOT_GPU_ENTRY_PREFIX "%s(const __grid_constant__ launches all) {\n"
        "    const auto &own = all.at[%s];\n"
        "    const arguments &a = own.a;\n"
        "    if (GROUP_X >= own.groups[0] || GROUP_Y >= own.groups[1]) return;\n",
        d->custom_source ? "0" : "sizeof(shared)", d->launch.joins ? INGOT_GPU_MAX_JOINED : 1,
        d->kernel, d->launch.joins ? "blockIdx.z" : "0");
}

ingot_status ingot_gpu_write_source(const ingot_gpu_dispatch *dispatch, ingot_gpu_dialect dialect,
                                    ingot_buffer *source) {
    writer self = {source, dialect, .is_included = {false}};
    const ingot_gpu_file custom = {dispatch->kernel, .text = dispatch->custom_source};
    INGOT_TRY(ingot_buffer_format(
        source, "#define ITEMS %zu\n#define FEEDERS %zu\n#define JOINS %d\n",
        dispatch->launch.items, dispatch->launch.feeders, dispatch->launch.joins));
    INGOT_TRY(write_constants(source, dispatch->fields, dispatch->field_count));
    INGOT_TRY(write_constants(source, shared_constants, INGOT_COUNT(shared_constants)));
    INGOT_TRY(include(&self, ingot_string_of("basics")));
    INGOT_TRY(include(&self, ingot_string_of("tensor")));
    INGOT_TRY(write_arguments(source, dispatch));
    INGOT_TRY(dispatch->preface ? include(&self, ingot_string_of(dispatch->preface)) : INGOT_OK);
    INGOT_TRY(custom.text ? write_text(&self, &custom)
                          : include(&self, ingot_string_of(custom.name)));
    INGOT_TRY(
        (dialect == INGOT_CUDA_CPP ? write_cuda_entry : write_opencl_entry)(source, dispatch));
    return ingot_buffer_format(source, custom.text ? "    if (INDEX < a.count) run(&a, INDEX);\n}\n"
                                                   : "    RUN_WITH_SHARED(&a);\n}\n");
}
