/* What the stages of quantizing an ONNX model share. docs/onnx-quantization.md has the method. */
#ifndef INGOT_QUANTIZE_ONNX_QUANTIZER_H
#define INGOT_QUANTIZE_ONNX_QUANTIZER_H

#include "formats/onnx/tensors.h"
#include "formats/protobuf.h"
#include "ingot/quantize.h"

enum {
    QDQ_BINS = 2048
};

/* One named value of the model's main graph. */
typedef struct qdq_value {
    const char *name;
    const onnx_node *producer;
    const onnx_tensor *initializer; /* also of a Constant, and through an Identity */
    struct qdq_value *repeats;      /* the weight that its Identity reads */
    const onnx_node *reader;        /* the last of them */
    size_t readers;                 /* the caller and subgraphs count too */
    size_t float_readers;           /* of a weight: those that are left when the file is written */
    bool is_output;

    /* The plan */
    bool stays_float;
    bool is_overridden; /* an activation with an entry in the overrides */
    bool is_quantized;
    bool serves_all;           /* every reader takes the rounded value, and not only the products */
    struct qdq_value *follows; /* whose encoding it has */

    /* What calibration saw */
    bool is_seen;
    bool is_float;
    size_t rank;
    ingot_interval extremes; /* of its finite elements, and zero */
    double *histogram;       /* [QDQ_BINS] */

    /* real = (code - zero) * scale. An override sets them; so does a weight's, by channel. */
    size_t bits;
    float *scales;
    size_t scale_count;
    bool has_axis; /* the override says which one its scales lie along */
    double axis;
    int64_t zero;
    const char *rounded_name;   /* once its nodes are written */
    const char *unrounded_name; /* of an output that is rounded */
} qdq_value;

typedef struct qdq_quantizer {
    ingot_onnx_quantization settings;
    ingot_graph files; /* only holds memory and mappings */
    onnx_storage storage;
    ingot_mapping source;
    onnx_model model;
    ingot_string_map by_name;
    qdq_value *values;
    size_t value_count;
    int64_t opset;       /* of the result */
    bool knows_extremes; /* calibration has made its first pass */
} qdq_quantizer;

/* NULL if there is none. */
qdq_value *qdq_find(const qdq_quantizer *self, const char *name);

/* Whether it is a Conv, a Gemm or a MatMul that is to run on codes. */
bool qdq_is_product(const qdq_quantizer *self, const onnx_node *node);

ingot_status qdq_index_values(qdq_quantizer *self);
ingot_status qdq_read_overrides(qdq_quantizer *self);
ingot_status qdq_choose_values(qdq_quantizer *self);
ingot_status qdq_calibrate(qdq_quantizer *self);
ingot_status qdq_write(qdq_quantizer *self);

/* Sets an activation's scale and zero point, so that its codes cover this range and zero. */
ingot_status qdq_encode_range(qdq_quantizer *self, qdq_value *value, double low, double high);

/* ---- Writing ---- */

typedef struct qdq_writer {
    qdq_quantizer *quantizer;
    ingot_proto_writer graph; /* its status is the writer's */
} qdq_writer;

typedef enum qdq_message {
    QDQ_MODEL,
    QDQ_FUNCTION,
    QDQ_GRAPH,
    QDQ_NODE,
    QDQ_ATTRIBUTE,
    QDQ_TENSOR,
} qdq_message;

/* Copies a field of one of the source's messages, with any external data below it. */
void qdq_copy_field(qdq_quantizer *self, qdq_message outer, ingot_proto_field field,
                    ingot_proto_writer *out);

/* Keeps the first failure, and tells whether there has been none. */
bool qdq_note(qdq_writer *out, ingot_status status);

/* A name that the model does not have yet. */
const char *qdq_new_name(qdq_writer *out, const char *base, const char *suffix);
void qdq_put_tensor(qdq_writer *out, const char *name, ingot_type type, ingot_shape shape,
                    const void *data);
void qdq_put_integer_attribute(ingot_proto_writer *node, const char *name, int64_t value);

/* The names of a tensor's codes, scales and zero points. */
typedef struct qdq_encoded {
    const char *names[3];
} qdq_encoded;

qdq_encoded qdq_put_encoding(qdq_writer *out, const char *base, ingot_type type, ingot_shape shape,
                             const float *scales, const void *zeros);

/* Gives `output`. `axis` is negative for one scale. */
const char *qdq_put_conversion(qdq_writer *out, const char *op, qdq_encoded inputs,
                               const char *output, int64_t axis);

/* Gives the names to read in place of a product's weight and bias. */
void qdq_put_parameters(qdq_writer *out, const onnx_node *node, const char *names[3]);

/* Ends `message`, which has the node's inputs and outputs, with the rest as the new opset has it.
 */
void qdq_put_upgraded(qdq_writer *out, const onnx_node *node, ingot_proto_writer *message);

/* Fails if the model has nodes that the new opset changes and that cannot be rewritten. */
ingot_status qdq_check_upgrade(const qdq_quantizer *self);

#endif
