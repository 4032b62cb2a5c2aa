/* Between a graph and its body in the index. */
#ifndef INGOT_RUNTIME_BINARY_RECORDS_H
#define INGOT_RUNTIME_BINARY_RECORDS_H

#include "base/stream.h"
#include "runtime/binary/format.h"

typedef struct ingot_binary_writer {
    ingot_stream_writer out;
    ingot_string *blobs; /* borrowed */
    size_t blob_count;
    size_t blob_capacity;
    ingot_string_map blobs_by_content;
    ingot_arena lazy_blobs;
    void **programs; /* of the bodies, in the order of their ends */
    size_t program_count;
    size_t program_capacity;
} ingot_binary_writer;

void ingot_write_body(ingot_binary_writer *writer, const ingot_graph *graph);

/* Loading verifies only what is used. Saving copies the rest too, under new checksums. */
ingot_status ingot_binary_verify_whole(const ingot_shared_file *file);

typedef struct ingot_loaded_blob {
    ingot_string bytes;
    uint64_t hash;
    bool is_used; /* by the graphs as they were finalized, so it must be verified */
} ingot_loaded_blob;

typedef struct ingot_binary_reader {
    ingot_stream_reader in;
    ingot_origin origin; /* of the next body to end */
    bool is_signed;
    uint64_t version;
    ingot_string backend; /* that saved the file, and its state */
    ingot_string state;
    ingot_loaded_blob *blobs;
    size_t blob_count;
    ingot_arena temporary;
    struct ingot_loaded_body *bodies;
} ingot_binary_reader;

/* Which blobs one graph or subgraph refers to. */
typedef struct ingot_loaded_body {
    const ingot_graph *graph;
    size_t *constants;
    size_t constant_count;
    size_t constant_capacity;
    size_t *prepared;
    struct ingot_loaded_body *next;
} ingot_loaded_body;

/* Builds an empty graph, and adds to reader->bodies, whose `constants` the caller frees. */
ingot_status ingot_read_body(ingot_binary_reader *reader, ingot_graph *graph);

#endif
