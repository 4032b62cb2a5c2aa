#include "formats/npy.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/size.h"
#include "dtype/dtype.h"

#include <string.h>

enum {
    MAX_RANK = 8,
    LENGTH_OFFSET = 8, /* after the magic and the version */
    PREFIX_BYTES = 10, /* with the 16-bit length of what follows */
    DATA_ALIGNMENT = 64
};

struct ingot_npy_writer {
    ingot_output_file *output;
    size_t expected; /* values */
    size_t written;
};

const char *ingot_npy_description(ingot_type type) {
    static const char *const descriptions[INGOT_TYPE_COUNT] = {
        [INGOT_TYPE_F16] = "<f2",  [INGOT_TYPE_F32] = "<f4", [INGOT_TYPE_F64] = "<f8",
        [INGOT_TYPE_BOOL] = "|b1", [INGOT_TYPE_I8] = "|i1",  [INGOT_TYPE_I16] = "<i2",
        [INGOT_TYPE_I32] = "<i4",  [INGOT_TYPE_I64] = "<i8", [INGOT_TYPE_U8] = "|u1",
        [INGOT_TYPE_U16] = "<u2",  [INGOT_TYPE_U32] = "<u4", [INGOT_TYPE_U64] = "<u8",
    };
    return descriptions[type];
}

ingot_status ingot_npy_format_header(ingot_buffer *header, ingot_type type, size_t rank,
                                     const size_t *shape) {
    INGOT_TRY(ingot_buffer_append(header, "\x93NUMPY\1\0\0\0", PREFIX_BYTES));
    INGOT_TRY(ingot_buffer_format(header, "{'descr': '%s', 'fortran_order': False, 'shape': (",
                                  ingot_npy_description(type)));
    for (size_t axis = 0; axis < rank; axis++) {
        INGOT_TRY(ingot_buffer_format(header, "%s%zu", axis > 0 ? ", " : "", shape[axis]));
    }
    INGOT_TRY(ingot_buffer_format(header, "%s), }", rank == 1 ? "," : ""));
    size_t total = ingot_round_up(header->size + 1, DATA_ALIGNMENT);
    INGOT_TRY(ingot_buffer_format(header, "%*s", (int)(total - header->size), "\n"));
    uint16_t length = (uint16_t)(total - PREFIX_BYTES);
    memcpy(header->data + LENGTH_OFFSET, &length, sizeof length);
    return INGOT_OK;
}

static ingot_status start(ingot_npy_writer *writer, const char *path, size_t rank,
                          const size_t *shape) {
    if (rank > MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "%s: rank %zu exceeds %d", path, rank, MAX_RANK);
    }
    writer->expected = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        if (!ingot_size_mul(writer->expected, shape[axis], &writer->expected)) {
            return ingot_fail(INGOT_LIMIT, "%s: the array's size overflows 64 bits", path);
        }
    }
    INGOT_TRY(ingot_output_open(path, &writer->output));
    ingot_buffer header = {0};
    ingot_status status = ingot_npy_format_header(&header, INGOT_TYPE_F32, rank, shape);
    if (status == INGOT_OK) {
        status = ingot_output_write(writer->output, header.data, header.size);
    }
    ingot_buffer_free(&header);
    return status;
}

ingot_status ingot_npy_open(const char *path, size_t rank, const size_t *shape,
                            ingot_npy_writer **writer) {
    *writer = ingot_alloc(1, sizeof **writer);
    ingot_status status = *writer ? start(*writer, path, rank, shape) : ingot_fail_memory();
    if (status != INGOT_OK) {
        ingot_npy_discard(*writer);
        *writer = NULL;
    }
    return status;
}

static ingot_status fail_count(const ingot_npy_writer *writer, size_t given) {
    return ingot_fail(INGOT_BAD_ARGUMENT, "an array of %zu values was given %zu", writer->expected,
                      given);
}

ingot_status ingot_npy_write(ingot_npy_writer *writer, const float *values, size_t count) {
    if (count > writer->expected - writer->written) {
        return fail_count(writer, writer->written + count);
    }
    writer->written += count;
    return ingot_output_write(writer->output, values, count * sizeof *values);
}

ingot_status ingot_npy_commit(ingot_npy_writer *writer) {
    if (writer->written < writer->expected) {
        ingot_status status = fail_count(writer, writer->written);
        ingot_npy_discard(writer);
        return status;
    }
    ingot_output_file *output = writer->output;
    ingot_free(writer);
    return ingot_output_commit(output);
}

void ingot_npy_discard(ingot_npy_writer *writer) {
    if (writer) {
        ingot_output_discard(writer->output);
        ingot_free(writer);
    }
}
