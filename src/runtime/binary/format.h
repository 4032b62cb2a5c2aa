/* A context binary: a header, an index, and blobs. All numbers are little-endian.
 *
 * The index is a stream of 64-bit words and of strings, each a length and its bytes with a NUL:
 *
 *     index    attachment string, device, blob count, {offset, size, hash}..., graph count,
 * graph... device   the backend's name, and its state as a string: kernels and the performance hint
 *     graph    name, activations, fusions, precision, body
 *     body     record..., END, fingerprint, blob count, blob number...
 *
 * The records rebuild the graph as it was before any pass, through the calls that built it; a
 * subgraph's body lies within its node's attributes. The blob numbers after them are the weights as
 * the backend prepared them. Equal blobs are stored once, whichever graphs use them.
 *
 * Version 1 has no device and no precision. An NPU blob holds the header with the index as one
 * section, and the blobs as another. A low-power image may stand before the header.
 *
 * A tensor is named by the order of its appearance in the body. A size is a plain number, or
 * INGOT_FIRST_FORMULA plus the order of its record or of its measuring. */
#ifndef INGOT_RUNTIME_BINARY_FORMAT_H
#define INGOT_RUNTIME_BINARY_FORMAT_H

#include "runtime/runtime.h"

#define INGOT_BINARY_MAGIC "INGOTCTX"

enum {
    INGOT_BINARY_VERSION = 2,
    INGOT_BLOB_ALIGNMENT = 64,
    INGOT_MAX_INDEX_BYTES = 1 << 30
};

/* The blobs start at the first aligned place after the index; their offsets count from there. */
typedef struct ingot_binary_header {
    char magic[8];
    uint64_t version;
    uint64_t index_bytes;
    uint64_t blob_bytes;
    uint64_t index_hash;
} ingot_binary_header;

typedef struct ingot_blob {
    uint64_t offset;
    uint64_t size;
    uint64_t hash;
} ingot_blob;

typedef enum ingot_record {
    INGOT_RECORD_END = 0,
    INGOT_RECORD_SYMBOL = 1,   /* name, bound */
    INGOT_RECORD_SUM = 2,      /* term count, {coefficient, factor count, size...}... */
    INGOT_RECORD_FUNCTION = 3, /* ingot_formula_kind, size, size, size */
    INGOT_RECORD_DEMAND = 4,   /* text, size, size; it has no number of its own */
    INGOT_RECORD_INPUT = 5,    /* name, type, shape */
    INGOT_RECORD_STATE = 6,    /* the same */
    INGOT_RECORD_CONSTANT = 7, /* the same, blob, input scale, granularity, scales as a string */
    /* op, name, count and inputs, count and {name, kind, value} of attributes, count and {name,
     * is_intermediate} of outputs, count of measured symbols */
    INGOT_RECORD_NODE = 8,
    INGOT_RECORD_OUTPUT = 9, /* name, tensor */
} ingot_record;

#endif
