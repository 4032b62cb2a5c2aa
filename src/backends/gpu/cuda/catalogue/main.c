/* A step of the build: `cuda_catalogue FOLDER NAME...` writes the source of each of these rows, and
 * the table that embeds their fatbins. The steps themselves describe the kernels, so a fatbin's key
 * is the one that a model asks for. */
#include "backends/gpu/cuda/catalogue/rows.h"
#include "backends/gpu/fragments.h"
#include "backends/gpu/source.h"
#include "backends/gpu/steps/steps.h"
#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct row {
    const char *name;
    void (*describe)(ingot_gpu_work *work, const ingot_kernel_args *any);
    size_t dispatch;
    ingot_kernel_args args;
    ingot_type weights; /* these three are a matmul's */
    ingot_type input;
    bool on_hopper;
} row;

#define NOTHING .args = {{0}}
#define MATMUL(of, by) .weights = INGOT_TYPE_##of, .input = INGOT_TYPE_##by
#define HOPPER_MATMUL(of, by) MATMUL(of, by), .on_hopper = true
#define HEADS(size)                                                                                \
    .args.attention = {.cache = {.keys.type = INGOT_TYPE_F16,                                      \
                                 .values.type = INGOT_TYPE_F16,                                    \
                                 .head_size = (size)},                                             \
                       .queries_per_kv = 1}
#define HOPPER_HEADS(size) HEADS(size), .on_hopper = true
#define ROW(name, gpus, step, dispatch, settings)                                                  \
    {#name, ingot_gpu_describe_##step, dispatch, settings},
static const row rows[] = {INGOT_CUDA_CATALOGUE(ROW)};

static const ingot_gpu_dispatch *describe(const row *self, ingot_gpu_work *work) {
    const ingot_gpu_device device = {.most_items = 1024, .local_bytes = 64 << 10};
    ingot_gpu_settings settings = {
        .has_dots = true,
        .most_items = device.most_items,
        .dialect = INGOT_CUDA_CPP,
        .tensor_cores =
            self->on_hopper ? UINT32_MAX : ~(uint32_t)(INGOT_CORES_WARP_GROUPS | INGOT_CORES_FED),
        .multiprocessors = 1};
    for (ingot_gpu_family family = 0; family < INGOT_GPU_FAMILY_COUNT; family++) {
        settings.tilings[family] = ingot_gpu_tiling_at(&device, family, 0);
    }
    const ingot_gpu_place weights = {
        .format = ingot_fragment_format_for(self->weights, self->input, 0, settings.tensor_cores)};
    ingot_gpu_place input = {.is_packed = weights.format};
    ingot_kernel_args args = self->args;
    if (self->describe == ingot_gpu_describe_linear) {
        args.linear =
            (ingot_linear_args){.input = {&input, .type = self->input, .group = INGOT_MAX_GROUP},
                                .projections = {{(const uint8_t *)&weights, .grain = 1}},
                                .projection_count = 1};
    }
    ingot_tensor scalar = {.type = INGOT_TYPE_F32};
    const ingot_node node = {.outputs = (ingot_tensor *[]){&scalar}};
    *work = (ingot_gpu_work){.settings = &settings, .node = &node};
    self->describe(work, &args);
    work->settings = NULL;
    work->node = NULL;
    return &work->dispatches[self->dispatch];
}

/* One that is the same keeps its time, and so is not compiled again. */
static ingot_status write_if_changed(const char *folder, const char *name, const char *suffix,
                                     ingot_string text) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", folder, name, suffix);
    ingot_buffer old = {0};
    bool is_same = ingot_file_read(path, SIZE_MAX, &old) == INGOT_OK &&
                   ingot_string_equal(ingot_buffer_view(&old), text);
    ingot_buffer_free(&old);
    if (is_same) {
        return INGOT_OK;
    }
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    return ingot_output_finish(file, ingot_output_write(file, text.data, text.size));
}

static ingot_status write_row(const char *folder, const row *self, ingot_buffer *embeddings,
                              ingot_buffer *entries) {
    static ingot_gpu_work work;
    const ingot_gpu_dispatch *dispatch = describe(self, &work);
    const char *name = self->name;
    INGOT_TRY(ingot_buffer_format(embeddings, "INGOT_EMBED_FILE(%s, \"%s/%s.fatbin\")\n", name,
                                  folder, name));
    INGOT_TRY(ingot_buffer_format(entries, "    {%" PRIu64 "U, %s_start, %s_end},\n",
                                  ingot_gpu_key_of(dispatch), name, name));
    ingot_buffer source = {0};
    ingot_status status = ingot_gpu_write_source(dispatch, INGOT_CUDA_CPP, &source);
    status = status == INGOT_OK ? write_if_changed(folder, name, ".cu", ingot_buffer_view(&source))
                                : status;
    ingot_buffer_free(&source);
    return status;
}

static ingot_status write_all(const char *folder, char **names, ingot_buffer *table,
                              ingot_buffer *entries) {
    INGOT_TRY(ingot_buffer_format(table, "#include \"backends/gpu/cuda/precompiled.h\"\n"
                                         "#include \"base/embed.h\"\n\n"));
    for (; *names; names++) {
        for (size_t i = 0; i < INGOT_COUNT(rows); i++) {
            INGOT_TRY(strcmp(rows[i].name, *names) == 0
                          ? write_row(folder, &rows[i], table, entries)
                          : INGOT_OK);
        }
    }
    INGOT_TRY(ingot_buffer_format(
        table, "\nconst ingot_cuda_fatbin ingot_cuda_fatbins[] = {\n%s    {0},\n};\n",
        ingot_buffer_view(entries).data));
    return write_if_changed(folder, "fatbins", ".c", ingot_buffer_view(table));
}

int main(int count, char **arguments) {
    ingot_buffer table = {0};
    ingot_buffer entries = {0};
    ingot_status status = count < 2 ? ingot_fail(INGOT_BAD_ARGUMENT, "expected FOLDER NAME...")
                                    : write_all(arguments[1], arguments + 2, &table, &entries);
    ingot_buffer_free(&table);
    ingot_buffer_free(&entries);
    if (status != INGOT_OK) {
        fprintf(stderr, "cuda_catalogue: %s\n", ingot_last_error());
    }
    return status != INGOT_OK;
}
