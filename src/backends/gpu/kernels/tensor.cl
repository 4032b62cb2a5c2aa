/* Tensors. An element's type is an argument and no constant: all items branch alike, which costs
 * little, and one compiled kernel then serves every precision mode. */
#define LARGEST_HALF 65504.0f

typedef struct tensor {
    GLOBAL uchar *data;
    uint type; /* an ingot_type, or ABSENT */
} tensor;

/* Its elements, as an array of some type. */
#define AS(type, tensor) ((GLOBAL type *)(tensor).data)

DEVICE tensor tensor_at(GLOBAL uchar *memory, uint offset_low, uint offset_high, uint type) {
    tensor found;
    found.data = memory + ((ulong)offset_high << 32 | offset_low);
    found.type = type;
    return found;
}

DEVICE bool exists(tensor x) {
    return x.type != ABSENT;
}

/* These three are for F32 and F16. */

DEVICE float load(tensor x, ulong index) {
    return x.type == INGOT_TYPE_F16 ? vload_half(index, AS(half, x)) : AS(float, x)[index];
}

DEVICE VECTOR(float, 4) load_4(tensor x, ulong index) {
    if (x.type == INGOT_TYPE_F16) {
        return LOAD_HALVES(4, AS(half, x) + index);
    }
    return LOAD_VECTOR(4, AS(float, x) + index);
}

/* A finite value stays finite. */
DEVICE void store(tensor x, ulong index, float value) {
    if (x.type == INGOT_TYPE_F16) {
        vstore_half(isinf(value) ? value : limit(value, -LARGEST_HALF, LARGEST_HALF), index,
                    AS(half, x));
    } else {
        AS(float, x)[index] = value;
    }
}

DEVICE long load_integer(tensor x, ulong index) {
    switch (x.type) {
    case INGOT_TYPE_I8:
        return signed_byte(x.data[index], 0);
    case INGOT_TYPE_I16:
        return AS(short, x)[index];
    case INGOT_TYPE_U16:
        return AS(ushort, x)[index];
    case INGOT_TYPE_I32:
        return AS(int, x)[index];
    case INGOT_TYPE_I64:
        return AS(long, x)[index];
    default:
        return x.data[index];
    }
}

/* The host reads the earliest step's fault when the execution ends, so the steps after it still
 * run, and each must check its own indices. */
DEVICE void report(tensor faults, uint step, uint fault) {
    atomic_min(AS(uint, faults), step << 8 | fault);
}

/* A weight's tensor scale. `strides` are those of an expert and of a row. */
DEVICE float scale_of(tensor scales, const uint *strides, uint expert, uint row) {
    return exists(scales) ? AS(float, scales)[expert * strides[0] + row * strides[1]] : 1;
}
