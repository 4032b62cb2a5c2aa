/* The kernels whose blocks are one step each: moves, elementwise arithmetic and reductions. */
#include "backends/npu/array/mapping.h"
#include "dtype/dtype.h"

enum {
    MOVED_BYTES = 16 << 10,
    ELEMENTS = 2048,
    REDUCED_BYTES = 24 << 10,
    REDUCED_COLUMNS = 64
};

/* Blocks take whole axes from the innermost on, for as long as `most` elements allow. */
static void cut_walk(array_mapping *m, const ingot_walk *walk, size_t most) {
    m->row_blocks = 1;
    for (size_t axis = walk->rank; axis-- > 0;) {
        m->sizes[axis] = array_even_size(walk->shape[axis], most);
        m->row_blocks *= ingot_ceil_div(walk->shape[axis], m->sizes[axis]);
        most /= m->sizes[axis];
    }
}

/* Of one of the walk's two operands, or with `side` 2 of a dense one. The packet is dense. */
static array_box box_of(const array_mapping *m, const ingot_walk *walk, size_t side, size_t unit,
                        size_t block, size_t *count) {
    array_box box = {.run = unit, .rank = walk->rank};
    size_t start = side < 2 ? walk->starts[side] : 0;
    size_t dense = 1;
    *count = 1;
    for (size_t axis = walk->rank; axis-- > 0;) {
        size_t blocks = ingot_ceil_div(walk->shape[axis], m->sizes[axis]);
        ingot_range part = ingot_tile_range(block % blocks, m->sizes[axis], walk->shape[axis]);
        size_t stride = side < 2 ? walk->strides[side][axis] : dense;
        box.axes[axis].count = array_length(part);
        box.axes[axis].stride = (int64_t)(stride * unit);
        box.axes[axis].packet_stride = *count * unit;
        start += part.first * stride;
        dense *= walk->shape[axis];
        *count *= array_length(part);
        block /= blocks;
    }
    box.start = (int64_t)(start * unit);
    return box;
}

static void describe_rearrange(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_rearrange_args *args = &m->step->args.rearrange;
    const bool stores = packet->fifo == INGOT_ARRAY_OUT;
    size_t count;
    array_move_from(packet, stores ? args->output : args->input,
                    box_of(m, &args->walk, stores, args->element_bytes, at.row_block, &count));
}

void array_map_rearrange(array_mapping *m) {
    const ingot_rearrange_args *args = &array_begin(m, 1, 1)->rearrange;
    cut_walk(m, &args->walk, MOVED_BYTES / args->element_bytes);
    m->packet_bytes[INGOT_ARRAY_OWN] = MOVED_BYTES;
    m->describe = describe_rearrange;
}

/* The DMA does the broadcasting. */
static void describe_binary(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_binary_args *args = &m->parameters.args.binary;
    const void *const members[] = {&args->operands[0], &args->operands[1], &args->output};
    size_t count;
    for (size_t side = 0; side < INGOT_COUNT(members); side++) {
        array_move(
            m, packet, members[side],
            box_of(m, &m->step->args.binary.walk, side, sizeof(float), at.row_block, &count));
    }
    packet->command.packet.counts[INGOT_ARRAY_ROWS] = (uint32_t)count;
}

void array_map_binary(array_mapping *m) {
    ingot_binary_args *args = &array_begin(m, 1, 1)->binary;
    cut_walk(m, &args->walk, ELEMENTS);
    args->walk = (ingot_walk){1, .strides = {{1}, {1}}};
    array_bind_count(m, args->walk.shape, INGOT_ARRAY_OWN, INGOT_ARRAY_ROWS);
    array_bind(m, &args->operands[0], INGOT_ARRAY_OWN, ELEMENTS * sizeof(float));
    array_bind(m, &args->operands[1], INGOT_ARRAY_OWN, ELEMENTS * sizeof(float));
    array_bind(m, &args->output, INGOT_ARRAY_OUT, ELEMENTS * sizeof(float));
    m->describe = describe_binary;
}

/* What a unary kernel and a conversion have alike. */
typedef struct streamed {
    const void *input;
    const void *output;
    const size_t *count;
    size_t input_bytes;
    size_t output_bytes;
    const ingot_codes *codes; /* or NULL */
} streamed;

static streamed streamed_of(const array_mapping *m) {
    const ingot_unary_args *unary = &m->parameters.args.unary;
    const ingot_codes_args *args = &m->parameters.args.codes;
    if (m->step->kernel == INGOT_KERNEL_unary) {
        return (streamed){&unary->input, &unary->output, &unary->count,
                          sizeof(float), sizeof(float),  NULL};
    }
    const bool encodes = m->step->kernel == INGOT_KERNEL_quantize_linear;
    const size_t bytes[] = {ingot_type_size(args->codes.type), sizeof(float)};
    return (streamed){&args->input,   &args->output,   &args->count,
                      bytes[encodes], bytes[!encodes], &args->codes};
}

static void describe_elements(const array_mapping *m, array_place at, array_packet *packet) {
    const streamed own = streamed_of(m);
    const ingot_range part = ingot_tile_range(at.row_block, ELEMENTS, *own.count);
    const size_t count = array_length(part);
    packet->command.packet.counts[INGOT_ARRAY_ROWS] = (uint32_t)count;
    array_move(
        m, packet, own.input,
        (array_box){(int64_t)(part.first * own.input_bytes), .run = count * own.input_bytes});
    array_move(
        m, packet, own.output,
        (array_box){(int64_t)(part.first * own.output_bytes), .run = count * own.output_bytes});
    if (own.codes) {
        array_move_codes(m, packet, own.codes);
    }
}

void array_map_elements(array_mapping *m) {
    array_begin(m, 1, 1);
    const streamed own = streamed_of(m);
    m->row_blocks = ingot_ceil_div(*own.count, ELEMENTS);
    array_bind_count(m, own.count, INGOT_ARRAY_OWN, INGOT_ARRAY_ROWS);
    array_bind(m, own.input, INGOT_ARRAY_OWN, ELEMENTS * own.input_bytes);
    array_bind(m, own.output, INGOT_ARRAY_OUT, ELEMENTS * own.output_bytes);
    if (own.codes) {
        array_bind_codes(m, own.codes);
    }
    m->describe = describe_elements;
}

/* A block's rows are its `outer`, and it has all of the length. */
static void describe_reduce(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_reduce_args *given = &m->step->args.reduce;
    const ingot_reduce_args *args = &m->parameters.args.reduce;
    const size_t across = ingot_ceil_div(given->inner, args->inner);
    const ingot_range rows = ingot_tile_range(at.row_block / across, m->sizes[0], given->outer);
    const ingot_range columns = ingot_tile_range(at.row_block % across, args->inner, given->inner);
    const size_t height = packet->fifo == INGOT_ARRAY_OUT ? 1 : given->length;
    const array_box box = {
        (int64_t)((rows.first * height * given->inner + columns.first) * sizeof(float)),
        .run = array_length(columns) * sizeof(float),
        .rank = 1,
        .axes = {{array_length(rows) * height, (int64_t)(given->inner * sizeof(float)),
                  args->inner * sizeof(float)}},
    };
    packet->command.packet.counts[INGOT_ARRAY_ROWS] = (uint32_t)array_length(rows);
    array_move(m, packet, &args->input, box);
    array_move(m, packet, &args->output, box);
}

/* One column alone would be summed as a row is, in another order, so a block keeps two. */
void array_map_reduce(array_mapping *m) {
    ingot_reduce_args *args = &array_begin(m, 1, 1)->reduce;
    const size_t column_bytes = (args->length + 1) * sizeof(float);
    const size_t inner = args->inner;
    const size_t fitting = ingot_min(REDUCED_BYTES / column_bytes, REDUCED_COLUMNS);
    args->inner = ingot_max(ingot_min(inner, ingot_max(fitting, 2)), 1);
    m->sizes[0] = array_even_size(
        args->outer, ingot_min(REDUCED_BYTES / (column_bytes * args->inner), INGOT_TILE_ROWS));
    m->row_blocks = ingot_ceil_div(args->outer, m->sizes[0]) * ingot_ceil_div(inner, args->inner);
    const size_t line_bytes = m->sizes[0] * args->inner * sizeof(float);
    array_bind_count(m, &args->outer, INGOT_ARRAY_OWN, INGOT_ARRAY_ROWS);
    array_bind(m, &args->input, INGOT_ARRAY_OWN, args->length * line_bytes);
    array_bind(m, &args->output, INGOT_ARRAY_OUT, line_bytes);
    m->describe = describe_reduce;
}
