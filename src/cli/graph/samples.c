#include "cli/graph/samples.h"

#include "cli/graph/image.h"
#include "cli/model_options.h"
#include "dtype/dtype.h"
#include "formats/array.h"
#include "formats/sniff.h"

#include <string.h>
#include <strings.h>

static bool reads_native;
static cli_image_settings image;

static const cli_option options[] = {
    {NULL, "use-native-input-files", NULL, ".raw files hold the input's own type, not float32",
     .flag = &reads_native},
    {NULL, "resize", "N",
     "scale an image's shorter side to N and crop its centre (default: stretch it)",
     .integer = &image.shorter_side, .min = 1, .max = CLI_MAX_IMAGE_SIDE},
    {NULL, "mean", "R,G,B", "subtract this from pixels, which run from 0 to 1",
     .text = &image.mean},
    {NULL, "std", "R,G,B", "then divide them by this", .text = &image.deviation},
    {NULL, "bgr", NULL, "the model takes blue first", .flag = &image.is_bgr},
    {0},
};

const cli_option_group cli_input_options = {"Inputs (.raw, .npy, .pb, PNG or JPEG)", options};

ingot_status cli_convert(ingot_arena *arena, ingot_type type, ingot_value *value) {
    ingot_value source = *value;
    if (source.type == type) {
        return INGOT_OK;
    }
    value->type = type;
    if (!(value->data = ingot_arena_alloc(arena, ingot_value_bytes(value), 1))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < source.count; i++) {
        double number = ingot_real_at(&source, i);
        ingot_set_real(value, i, number);
        if (ingot_type_is_integer(type) &&
            (ingot_real_at(value, i) != number || (number != 0 && number > -1 && number < 1))) {
            return ingot_fail(INGOT_BAD_FILE, "read as %s, element %zu is %g, which is no %s",
                              ingot_type_name(source.type), i, number, ingot_type_name(type));
        }
    }
    return INGOT_OK;
}

/* A file without a header settles one free size. Of two, the batch is taken to be 1. */
static ingot_status fit_shape(const ingot_tensor *input, size_t bytes, ingot_value *value) {
    ingot_shape shape = input->shape;
    size_t step = ingot_type_size(value->type);
    ingot_dim *open = NULL;
    for (size_t axis = shape.rank; axis-- > 0;) {
        if (ingot_dim_is_number(shape.dims[axis])) {
            step *= (size_t)shape.dims[axis];
        } else if (open && axis > 0) {
            return ingot_fail(
                INGOT_BAD_ARGUMENT,
                "a .raw file cannot say which shape %s has; pass --shape, or use .npy",
                ingot_shape_format(&input->graph->dims, &input->shape).text);
        } else {
            shape.dims[axis] = 1;
            open = open ? open : &shape.dims[axis];
        }
    }
    if (open && step > 0 ? bytes % step != 0 || bytes == 0 : bytes != step) {
        return ingot_fail(INGOT_BAD_FILE, "%s %s takes %s%zu bytes, and the file has %zu%s",
                          ingot_type_name(value->type),
                          ingot_shape_format(&input->graph->dims, &input->shape).text,
                          open ? "a multiple of " : "", step, bytes,
                          value->type != input->type
                              ? "; for the input's own type, pass --use_native_input_files"
                              : "");
    }
    if (open && step > 0) {
        *open = (ingot_dim)(bytes / step);
    }
    *value = cli_value_of(value->type, shape, NULL);
    return INGOT_OK;
}

static ingot_status read_raw(ingot_arena *arena, const ingot_tensor *input, ingot_mapping file,
                             ingot_value *value) {
    value->type = reads_native ? input->type : INGOT_TYPE_F32;
    INGOT_TRY(fit_shape(input, file.size, value));
    value->data = ingot_arena_copy(arena, file.data, file.size, 1);
    return value->data ? INGOT_OK : ingot_fail_memory();
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Any bytes pass for floats where a size is free, so the other formats are refused by name. */
static ingot_status check_is_raw(const char *path, ingot_mapping file) {
    static const char *const others[] = {".npz", ".csv", ".tsv", ".json", ".pt",   ".safetensors",
                                         ".wav", ".bmp", ".gif", ".tif",  ".tiff", ".webp"};
    for (size_t i = 0; i < INGOT_COUNT(others); i++) {
        if (has_extension(path, others[i])) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "expected .raw, .npy, .pb, PNG or JPEG, found a %s file", others[i]);
        }
    }
    return ingot_sniff(file) == INGOT_FILE_NPY
               ? ingot_fail(INGOT_BAD_FILE, "it is a NumPy array with a header; name it .npy")
               : INGOT_OK;
}

/* What a sample's files have made use of. */
typedef struct image_use {
    bool has_image;
    bool is_normalized;
} image_use;

static void warn_of_unused_options(image_use use) {
    static bool has_warned;
    const char *warning =
        !use.has_image && (image.mean || image.deviation || image.shorter_side || image.is_bgr)
            ? "--resize, --mean, --std and --bgr apply only to PNG and JPEG files"
        : !use.is_normalized && (image.mean || image.deviation)
            ? "--mean and --std do not apply to an integer input, which gets 0 to 255"
            : NULL;
    if (warning && !has_warned) {
        ingot_logger logger = cli_logger(false);
        ingot_log(&logger, INGOT_LOG_WARNING, "%s", warning);
        has_warned = true;
    }
}

static ingot_status read_array(ingot_arena *arena, const ingot_tensor *input, const char *path,
                               ingot_mapping file, ingot_value *value, image_use *use) {
    /* Raw floats can start with a short magic. */
    ingot_file_kind kind = has_extension(path, ".raw") ? INGOT_FILE_UNKNOWN : ingot_sniff(file);
    if (kind == INGOT_FILE_NPY || has_extension(path, ".npy")) {
        return ingot_npy_read(arena, file, value);
    }
    if (kind == INGOT_FILE_PNG || kind == INGOT_FILE_JPEG || has_extension(path, ".png") ||
        has_extension(path, ".jpg") || has_extension(path, ".jpeg")) {
        use->has_image = true;
        use->is_normalized |= !ingot_type_is_integer(input->type);
        return cli_read_image(arena, file, input, &image, value);
    }
    if (has_extension(path, ".pb")) {
        return ingot_pb_read(arena, path, file, value);
    }
    INGOT_TRY(check_is_raw(path, file));
    return read_raw(arena, input, file, value);
}

static ingot_status bind_input(ingot_arena *arena, const ingot_tensor *input, const char *path,
                               ingot_binding *binding, image_use *use) {
    ingot_mapping file;
    ingot_value value = {0};
    INGOT_TRY(ingot_file_map(path, &file));
    ingot_status status = read_array(arena, input, path, file, &value, use);
    ingot_file_unmap(&file);
    INGOT_TRY_WITHIN(status == INGOT_OK ? cli_convert(arena, input->type, &value) : status, "%s",
                     path);
    ingot_shape shape = ingot_value_shape(&value);
    if (shape.rank + 1 == input->shape.rank) { /* one sample, without its batch */
        memmove(shape.dims + 1, shape.dims, shape.rank++ * sizeof *shape.dims);
        shape.dims[0] = 1;
    }
    if (shape.rank != input->shape.rank && !(input->shape.rank == 0 && value.count == 1)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected the shape %s, found %s", path,
                          ingot_shape_format(&input->graph->dims, &input->shape).text,
                          ingot_shape_format(&input->graph->dims, &shape).text);
    }
    shape.rank = input->shape.rank;
    *binding = (ingot_binding){input, value.data, ingot_value_bytes(&value), shape};
    return INGOT_OK;
}

ingot_status cli_make_bindings(ingot_arena *arena, const ingot_graph *graph,
                               ingot_binding **bindings, size_t *count) {
    *count = graph->inputs.count;
    if (!(*bindings = ingot_arena_alloc(arena, graph->bound_by_name.count, sizeof **bindings))) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < graph->tensor_count; id++) {
        const ingot_tensor *tensor = graph->tensors[id];
        size_t elements;
        if (tensor->kind == INGOT_TENSOR_OUTPUT) {
            (*bindings)[(*count)++] = (ingot_binding){tensor, .bytes = INGOT_GRAPH_MEMORY};
        } else if (tensor->kind == INGOT_TENSOR_STATE && ingot_tensor_count(tensor, &elements)) {
            size_t bytes = elements * ingot_type_size(tensor->type);
            void *zeros = ingot_arena_alloc(arena, bytes, 1);
            INGOT_TRY(zeros ? INGOT_OK : ingot_fail_memory());
            (*bindings)[(*count)++] = (ingot_binding){tensor, zeros, .bytes = bytes};
        }
    }
    return INGOT_OK;
}

/* Exporters give one name, such as "unk", to sizes that have nothing in common. */
static ingot_status check_symbols(ingot_arena *arena, const ingot_graph *graph,
                                  const ingot_binding *bindings) {
    const ingot_dim **firsts = ingot_arena_alloc(arena, graph->dims.count, sizeof *firsts);
    for (size_t i = 0; firsts && i < graph->inputs.count; i++) {
        const ingot_tensor *input = graph->inputs.items[i];
        for (size_t axis = 0; axis < input->shape.rank; axis++) {
            if (!ingot_dim_is_symbol(&graph->dims, input->shape.dims[axis])) {
                continue;
            }
            size_t symbol = ingot_dim_index(input->shape.dims[axis]);
            const ingot_dim *size = &bindings[i].shape.dims[axis];
            firsts[symbol] = firsts[symbol] ? firsts[symbol] : size;
            if (*size != *firsts[symbol]) {
                return ingot_fail(
                    INGOT_BAD_ARGUMENT,
                    "input '%s': axis %zu is %lld, and the model calls it '%s', which is already "
                    "%lld; if they may differ, give --shape for each input",
                    input->name, axis, (long long)*size, graph->dims.entries[symbol].name,
                    (long long)*firsts[symbol]);
            }
        }
    }
    return firsts ? INGOT_OK : ingot_fail_memory();
}

ingot_status cli_bind_sample(ingot_arena *arena, const ingot_graph *graph, const cli_sample *sample,
                             ingot_binding *bindings) {
    image_use use = {0};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const ingot_tensor *input = graph->inputs.items[i];
        INGOT_TRY_WITHIN(bind_input(arena, input, sample->paths[i], &bindings[i], &use),
                         "input '%s'", input->name);
    }
    warn_of_unused_options(use);
    return check_symbols(arena, graph, bindings);
}

static ingot_status run(ingot_arena *arena, ingot_graph *graph, cli_input_list *list,
                        size_t index) {
    if (index == 0) {
        INGOT_TRY(cli_make_bindings(&list->arena, graph, &list->bindings, &list->binding_count));
    }
    INGOT_TRY(cli_bind_sample(arena, graph, &list->samples[index], list->bindings));
    return ingot_graph_execute(graph, list->bindings, list->binding_count);
}

ingot_status cli_run_sample(ingot_graph *graph, cli_input_list *list, size_t index) {
    ingot_arena arena = {0};
    ingot_status status = run(&arena, graph, list, index);
    ingot_arena_free(&arena);
    return status == INGOT_OK
               ? status
               : ingot_fail_within(status, "%s:%zu", list->path, list->samples[index].line);
}
