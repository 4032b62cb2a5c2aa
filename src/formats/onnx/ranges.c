/* The ranges that the quantizer leaves in a model's metadata. They are only advice, so an entry
 * that is malformed or names no float value is passed over, as other runtimes pass over all of
 * them. */
#include "base/json.h"
#include "formats/onnx/importer.h"

#include <math.h>

static bool parse_range(ingot_graph *graph, ingot_arena *arena, ingot_string text, double ends[2]) {
    const ingot_json *pair;
    const ingot_status status = ingot_json_parse(arena, text, &pair);
    if (status == INGOT_NO_MEMORY) {
        ingot_graph_record(graph, status);
    }
    return status == INGOT_OK && ingot_json_is(pair, INGOT_JSON_ARRAY) && pair->count == 2 &&
           ingot_json_number(&pair->items[0], &ends[0]) &&
           ingot_json_number(&pair->items[1], &ends[1]) && ends[0] <= ends[1] &&
           isfinite((float)ends[0]) && isfinite((float)ends[1]);
}

void onnx_note_ranges(onnx_scope *scope) {
    onnx_importer *importer = scope->importer;
    const size_t prefix = sizeof ONNX_RANGE_KEY - 1;
    for (size_t i = 0; i < importer->model.property_count; i++) {
        const onnx_property *property = &importer->model.properties[i];
        uint32_t index;
        double ends[2];
        if (!ingot_string_starts_with(property->key, ONNX_RANGE_KEY) ||
            !ingot_string_map_get(
                &scope->names,
                (ingot_string){property->key.data + prefix, property->key.size - prefix}, &index)) {
            continue;
        }
        ingot_tensor *value = scope->values[index].tensor;
        if (value && value->type == INGOT_TYPE_F32 && value->kind != INGOT_TENSOR_CONSTANT &&
            parse_range(value->graph, &importer->arena, property->value, ends)) {
            ingot_note_range(value, ends[0], ends[1]);
        }
    }
}
