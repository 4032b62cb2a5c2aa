/* The ops of object detectors. */
#include "graph/formulas.h"
#include "graph/op.h"
#include "graph/ops/ranking.h"
#include "ingot/tensor_ops.h"

#include <math.h>

/* ---- roi_align ---- */

enum {
    HEIGHT,
    WIDTH,
    SAMPLES,
    SCALE,
    HALF_PIXEL,
    MAXIMUM,
    MOST_SAMPLES = 1024 /* along a bin's side */
};

static ingot_status infer_align(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_dim any = INGOT_ANY_DIM;
    const ingot_tensor *boxes = node->inputs[1];
    INGOT_TRY(
        ingot_expect(node->inputs[0], "input", INGOT_TYPE_F32, INGOT_SHAPE(any, any, any, any)));
    INGOT_TRY(ingot_expect_shape(node, boxes, "boxes", INGOT_TYPE_F32, INGOT_SHAPE(any, 4)));
    INGOT_TRY(
        ingot_expect_between("samples", ingot_integer_attribute(node, SAMPLES), 0, MOST_SAMPLES));
    for (size_t i = HEIGHT; i <= WIDTH; i++) {
        INGOT_TRY(ingot_expect_between(node->attributes[i].name, ingot_integer_attribute(node, i),
                                       1, INT32_MAX));
    }
    outputs[0].shape =
        INGOT_SHAPE(boxes->shape.dims[0], node->inputs[0]->shape.dims[1],
                    ingot_integer_attribute(node, HEIGHT), ingot_integer_attribute(node, WIDTH));
    return ingot_expect_shape(node, node->inputs[2], "images", INGOT_TYPE_I64,
                              INGOT_SHAPE(boxes->shape.dims[0]));
}

/* A bin along one axis. */
typedef struct bin_side {
    float start;
    float length;
    size_t samples;
    size_t image_size;
} bin_side;

typedef struct neighbours {
    size_t indices[2];
    float weights[2];
} neighbours;

static bin_side side_of(const ingot_node *node, const float *edges, size_t bin, size_t bins,
                        size_t image_size) {
    float scale = (float)node->attributes[SCALE].value.real;
    bool half_pixel = ingot_integer_attribute(node, HALF_PIXEL);
    float start = edges[0] * scale - (half_pixel ? 0.5F : 0);
    float length = edges[2] * scale - (half_pixel ? 0.5F : 0) - start;
    length = (half_pixel ? length : fmaxf(length, 1)) / (float)bins;
    size_t samples = (size_t)ingot_integer_attribute(node, SAMPLES);
    if (samples == 0) {
        samples = (size_t)fminf(fmaxf(ceilf(length), 0), MOST_SAMPLES);
    }
    return (bin_side){start + (float)bin * length, length, samples, image_size};
}

static float place_of(bin_side side, size_t sample) {
    return side.start + ((float)sample + 0.5F) * side.length / (float)side.samples;
}

typedef struct sample_range {
    size_t first;
    size_t count;
} sample_range;

/* The others count as zeros. Skipping them keeps a huge box from costing more than its image. */
static sample_range samples_in_image(bin_side side) {
    sample_range range = {0};
    for (size_t sample = 0; sample < side.samples; sample++) {
        float x = place_of(side, sample);
        if (x >= -1 && x <= (float)side.image_size) {
            range.first = range.count == 0 ? sample : range.first;
            range.count++;
        }
    }
    return range;
}

static neighbours neighbours_of(bin_side side, size_t sample) {
    float x = fminf(fmaxf(place_of(side, sample), 0), (float)(side.image_size - 1));
    size_t low = (size_t)x < side.image_size ? (size_t)x : side.image_size - 1;
    float fraction = x - (float)low;
    return (neighbours){{low, low + (low + 1 < side.image_size)}, {1 - fraction, fraction}};
}

/* Pools one bin of every channel. `results` are `stride` apart. */
static void pool_bin(const float *image, size_t channels, bin_side rows, bin_side columns,
                     bool maximum, float *results, size_t stride) {
    size_t samples = rows.samples * columns.samples;
    sample_range down = samples_in_image(rows);
    sample_range across = samples_in_image(columns);
    size_t inside = down.count * across.count;
    for (size_t channel = 0; channel < channels; channel++) {
        results[channel * stride] = maximum && samples > 0 && inside == samples ? -INFINITY : 0;
    }
    for (size_t i = 0; i < 4 * inside; i++) {
        neighbours y = neighbours_of(rows, down.first + i / 4 / across.count);
        neighbours x = neighbours_of(columns, across.first + i / 4 % across.count);
        float weight = y.weights[i / 2 % 2] * x.weights[i % 2];
        const float *pixel = image + y.indices[i / 2 % 2] * columns.image_size + x.indices[i % 2];
        for (size_t channel = 0; channel < channels; channel++) {
            float term = weight * pixel[channel * rows.image_size * columns.image_size];
            float *result = &results[channel * stride];
            *result = maximum ? fmaxf(*result, term) : *result + term / (float)samples;
        }
    }
}

static ingot_status evaluate_align(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    const size_t *from = inputs->shape;
    const size_t *to = outputs->shape;
    size_t bins = to[2] * to[3];
    for (size_t box = 0; outputs->count > 0 && box < to[0]; box++) {
        size_t image = (size_t)ingot_integer_at(&inputs[2], box);
        const float *edges = (const float *)inputs[1].data + 4 * box;
        if (image >= from[0] || inputs->count == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "box %zu lies in no image of the batch", box);
        }
        for (size_t bin = 0; bin < bins; bin++) {
            pool_bin((const float *)inputs->data + image * (inputs->count / from[0]), from[1],
                     side_of(node, edges + 1, bin / to[3], to[2], from[2]),
                     side_of(node, edges, bin % to[3], to[3], from[3]),
                     ingot_integer_attribute(node, MAXIMUM),
                     (float *)outputs->data + box * to[1] * bins + bin, bins);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_roi_align = {
    .name = "roi_align",
    .inputs = 3,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "height"), INGOT_ATTRIBUTE(INTEGER, "width"),
                   INGOT_ATTRIBUTE(INTEGER, "samples"), INGOT_ATTRIBUTE(REAL, "scale"),
                   INGOT_ATTRIBUTE(INTEGER, "half_pixel"), INGOT_ATTRIBUTE(INTEGER, "maximum")},
    .infer = infer_align,
    .evaluate = evaluate_align,
};

ingot_tensor *ingot_roi_align(ingot_tensor *x, ingot_tensor *boxes, ingot_tensor *images,
                              ingot_roi_pooling pooling) {
    const ingot_attribute attributes[] = {
        {.value.integer = pooling.height},     {.value.integer = pooling.width},
        {.value.integer = pooling.samples},    {.value.real = pooling.scale},
        {.value.integer = pooling.half_pixel}, {.value.integer = pooling.maximum},
    };
    return ingot_op_apply(&ingot_op_roi_align, (ingot_tensor *[]){x, boxes, images}, attributes);
}

/* ---- suppress_boxes: gives room for every box, and the count of those that it kept ---- */

static ingot_status infer_suppress(ingot_graph *graph, const ingot_node *node,
                                   ingot_tensor *outputs) {
    const ingot_dim any = INGOT_ANY_DIM;
    const ingot_shape *scores = &node->inputs[1]->shape;
    INGOT_TRY(ingot_expect(node->inputs[1], "scores", INGOT_TYPE_F32, INGOT_SHAPE(any, any, any)));
    INGOT_TRY(ingot_expect_shape(node, node->inputs[0], "boxes", INGOT_TYPE_F32,
                                 INGOT_SHAPE(scores->dims[0], scores->dims[2], 4)));
    INGOT_TRY(ingot_expect(node->inputs[2], "limit", INGOT_TYPE_I64, (ingot_shape){0}));
    outputs[0].shape = INGOT_SHAPE(ingot_dim_product(graph, scores, 0, 3), 3);
    outputs[2].shape = INGOT_SHAPE(scores->dims[2]);
    outputs[0].type = outputs[1].type = outputs[2].type = INGOT_TYPE_I64;
    return ingot_expect(node->inputs[3], "thresholds", INGOT_TYPE_F32, INGOT_SHAPE(2));
}

static float overlap_of(const float *a, const float *b, bool centered) {
    const float *boxes[] = {a, b};
    float areas[] = {1, 1};
    float shared = 1;
    for (size_t axis = 0; axis < 2; axis++) {
        float low = -INFINITY;
        float high = INFINITY;
        for (size_t i = 0; i < 2; i++) {
            float first = boxes[i][axis];
            float second = boxes[i][axis + 2];
            float start = centered ? first - second / 2 : fminf(first, second);
            float end = centered ? first + second / 2 : fmaxf(first, second);
            areas[i] *= end - start;
            low = fmaxf(low, start);
            high = fminf(high, end);
        }
        shared *= fmaxf(high - low, 0);
    }
    return shared > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
}

static ingot_status evaluate_suppress(const ingot_node *node, const ingot_value *inputs,
                                      const ingot_value *outputs) {
    const float *scores = inputs[1].data;
    const float *thresholds = inputs[3].data;
    size_t classes = inputs[1].shape[1];
    size_t count = inputs[1].shape[2];
    int64_t(*kept)[3] = outputs[0].data;
    int64_t total = 0;
    for (size_t line = 0; line * count < inputs[1].count; line++) {
        const float *boxes = (const float *)inputs[0].data + line / classes * count * 4;
        ingot_ranking ranking = {&inputs[1], line * count, 1, true, outputs[2].data, 0};
        for (size_t box = 0; box < count; box++) {
            if (scores[line * count + box] > thresholds[1]) {
                ranking.heap[ranking.count++] = (int64_t)box;
            }
        }
        ingot_ranking_start(&ranking);
        int64_t first = total;
        while (ranking.count > 0 && total - first < ingot_integer_at(&inputs[2], 0)) {
            size_t box = ingot_ranking_next(&ranking);
            int64_t other = first;
            while (other < total && overlap_of(boxes + 4 * box, boxes + 4 * kept[other][2],
                                               ingot_integer_attribute(node, 0)) <= thresholds[0]) {
                other++;
            }
            if (other == total) {
                kept[total][0] = (int64_t)(line / classes);
                kept[total][1] = (int64_t)(line % classes);
                kept[total++][2] = (int64_t)box;
            }
        }
    }
    ingot_set_integer(&outputs[1], 0, total);
    return INGOT_OK;
}

const ingot_op ingot_op_suppress_boxes = {
    .name = "suppress_boxes",
    .inputs = 4,
    .outputs = 3,
    .workspaces = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "centered")},
    .infer = infer_suppress,
    .evaluate = evaluate_suppress,
};

ingot_tensor *ingot_suppress_boxes(ingot_tensor *boxes, ingot_tensor *scores, ingot_tensor *limit,
                                   ingot_tensor *thresholds, bool centered) {
    ingot_tensor *inputs[] = {boxes, scores, ingot_reshape(limit, (ingot_shape){0}), thresholds};
    ingot_graph *graph = ingot_graph_of(inputs, 4);
    ingot_tensor *outputs[3];
    ingot_dim kept;
    ingot_op_emit(graph, &ingot_op_suppress_boxes, inputs, 4,
                  &(ingot_attribute){.value.integer = centered}, outputs, 3);
    if (!outputs[1] || ingot_measure(outputs[1], &kept) != INGOT_OK) {
        return NULL;
    }
    return ingot_slice(outputs[0], (ingot_dim[]){0, 0}, (ingot_dim[]){1, 1}, INGOT_SHAPE(kept, 3));
}
