#include "graph/packages.h"

#include "base/config.h"
#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_OPERANDS = 64 /* of a packaged op, on each side; they are passed on the stack */
};

typedef struct ingot_packaged_op {
    ingot_op op;
    ingot_custom_op custom;
    const char *package;
    struct ingot_packaged_op *older;
} ingot_packaged_op;

typedef struct call_frame {
    ingot_op_call call;
    ingot_operand operands[2 * MAX_OPERANDS]; /* the inputs, then the outputs */
    ingot_operand *pointers[2 * MAX_OPERANDS];
} call_frame;

static INGOT_PRINTF(1) ingot_status fail(const char *format, ...) {
    char message[INGOT_MAX_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return ingot_fail(INGOT_BAD_ARGUMENT, "%s", message);
}

static const ingot_packaged_op *entry_of(const ingot_op *op) {
    return op->details;
}

/* Infers if there is a `graph`, prepares a launch if there is a `gpu`, and otherwise executes. */
static ingot_status invoke(const ingot_node *node, ingot_graph *graph, ingot_gpu_call *gpu,
                           call_frame *frame) {
    const ingot_custom_op *custom = &entry_of(node->op)->custom;
    for (size_t i = 0; i < node->input_count + node->output_count; i++) {
        frame->pointers[i] = &frame->operands[i];
    }
    frame->call = (ingot_op_call){
        .struct_size = sizeof frame->call,
        .inputs = (const ingot_operand *const *)frame->pointers,
        .input_count = node->input_count,
        .outputs = frame->pointers + node->input_count,
        .output_count = node->output_count,
        .attributes = node->attributes,
        .attribute_count = node->attribute_count,
        .user = custom->user,
        .fail = fail,
        .graph = graph,
        .dim_add = ingot_dim_add,
        .dim_mul = ingot_dim_mul,
        .dim_div = ingot_dim_div,
    };
    ingot_error_set("it failed and gave no cause");
    INGOT_TRY_WITHIN(gpu ? custom->prepare_gpu_call(&frame->call, gpu)
                         : (graph ? custom->infer : custom->execute)(&frame->call),
                     "%s", node->op->name);
    return INGOT_OK;
}

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    if (node->input_count > MAX_OPERANDS || node->output_count > MAX_OPERANDS) {
        return ingot_fail(INGOT_LIMIT, "it has more than %d inputs or outputs", MAX_OPERANDS);
    }
    call_frame frame = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        frame.operands[i].type = ingot_operand_type(node->inputs[i]);
        frame.operands[i].shape = node->inputs[i]->shape;
    }
    INGOT_TRY(invoke(node, graph, NULL, &frame));
    for (size_t i = 0; i < node->output_count; i++) {
        outputs[i].type = frame.call.outputs[i]->type;
        outputs[i].shape = frame.call.outputs[i]->shape;
        if (ingot_type_size(outputs[i].type) == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "%s gave output %zu no plain type",
                              node->op->name, i);
        }
    }
    return INGOT_OK;
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    call_frame frame;
    for (size_t i = 0; i < node->input_count + node->output_count; i++) {
        const ingot_value *value =
            i < node->input_count ? &inputs[i] : &outputs[i - node->input_count];
        frame.operands[i] =
            (ingot_operand){value->type, ingot_value_shape(value), value->data, value->count};
    }
    return invoke(node, NULL, NULL, &frame);
}

const char *ingot_gpu_kernel_of(const ingot_op *op) {
    return op->evaluate == evaluate ? entry_of(op)->custom.gpu_kernel : NULL;
}

const char *ingot_package_of(const ingot_op *op) {
    return entry_of(op)->package;
}

ingot_status ingot_describe_gpu_call(const ingot_node *node, const int64_t *sizes,
                                     ingot_gpu_call *gpu) {
    call_frame frame;
    for (size_t i = 0; i < node->input_count + node->output_count; i++) {
        ingot_value value = ingot_value_of(
            i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count], NULL,
            sizes);
        frame.operands[i] =
            (ingot_operand){value.type, ingot_value_shape(&value), NULL, value.count};
    }
    return entry_of(node->op)->custom.prepare_gpu_call ? invoke(node, NULL, gpu, &frame) : INGOT_OK;
}

const ingot_op *ingot_registry_find(const ingot_op_registry *registry, const char *name) {
    const ingot_packaged_op *entry = registry ? registry->newest : NULL;
    while (entry && strcmp(entry->op.name, name) != 0) {
        entry = entry->older;
    }
    return entry ? &entry->op : NULL;
}

static ingot_status add_op(ingot_op_registry *registry, const char *package,
                           const ingot_custom_op *given) {
    ingot_custom_op custom;
    INGOT_TRY(ingot_struct_read(given, &custom, sizeof custom, "ingot_custom_op"));
    if (!custom.domain || !custom.domain[0] || !custom.name || !custom.infer || !custom.execute) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "an op needs a domain, a name, infer and execute");
    }
    ingot_packaged_op *entry = ingot_arena_alloc(&registry->arena, 1, sizeof *entry);
    const char *name = ingot_arena_format(&registry->arena, "%s.%s", custom.domain, custom.name);
    if (!entry || !name) {
        return ingot_fail_memory();
    }
    if (ingot_registry_find(registry, name)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the op %s is already registered", name);
    }
    *entry = (ingot_packaged_op){
        .op = {name, INGOT_ANY_COUNT, INGOT_ANY_COUNT, .takes_any_attributes = true, .infer = infer,
               .evaluate = evaluate, .details = entry},
        .custom = custom,
        .package = package,
        .older = registry->newest,
    };
    registry->newest = entry;
    return INGOT_OK;
}

/* Its ops are those newer than `before`. Its name becomes part of a file's. */
static ingot_status note_gpu_kernels(ingot_op_registry *registry, const char *name,
                                     const ingot_packaged_op *before) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    ingot_gpu_package package = {name, .older = registry->gpu_packages};
    bool has_any = false;
    for (const ingot_packaged_op *entry = registry->newest; entry && entry != before;
         entry = entry->older) {
        const char *source = entry->custom.gpu_kernel;
        if (source) {
            has_any = true;
            package.kernel_hash = ingot_hash(source, strlen(source), package.kernel_hash);
        }
    }
    if (!has_any) {
        return INGOT_OK;
    }
    bool is_free = name && name[0] && !name[strspn(name, allowed)] && strcmp(name, "ingot") != 0;
    for (const ingot_gpu_package *other = package.older; is_free && other; other = other->older) {
        is_free = strcmp(other->name, name) != 0;
    }
    if (!is_free) {
        return ingot_fail(
            INGOT_BAD_ARGUMENT,
            "with GPU kernels it needs a name of its own, of letters, digits and ._-");
    }
    ingot_gpu_package *copy = ingot_arena_copy(&registry->arena, &package, 1, sizeof package);
    registry->gpu_packages = copy ? copy : package.older;
    return copy ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_registry_add(ingot_op_registry *registry, const ingot_op_package *package) {
    /* The version comes first, since another interface may have another struct. */
    ingot_version found = package ? package->interface_version : (ingot_version){0};
    if (found.major != INGOT_OP_INTERFACE_MAJOR || found.minor > INGOT_OP_INTERFACE_MINOR) {
        return ingot_fail(
            INGOT_UNSUPPORTED, "expected an op package of interface %d.%d, found %u.%u",
            INGOT_OP_INTERFACE_MAJOR, INGOT_OP_INTERFACE_MINOR, found.major, found.minor);
    }
    ingot_op_package own;
    INGOT_TRY(ingot_struct_read(package, &own, sizeof own, "ingot_op_package"));
    ingot_packaged_op *before = registry->newest;
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && own.ops && i < own.op_count; i++) {
        status = add_op(registry, own.name, own.ops[i]);
    }
    status = status == INGOT_OK ? note_gpu_kernels(registry, own.name, before) : status;
    if (status != INGOT_OK) {
        registry->newest = before;
        return ingot_fail_within(status, "op package '%s'", own.name ? own.name : "");
    }
    return INGOT_OK;
}
