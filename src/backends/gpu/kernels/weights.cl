/* Weights, read as the file stores them, a span of 32 at a time. dtype/blocks/ has the layouts. */

/* weight = code * scale + min, with a scale and a min for each run of 16 */
typedef struct weight_span {
    uint codes[8]; /* signed bytes */
    float scales[2];
    float mins[2];
} weight_span;

TABLE uint fp4_levels[4] = {0x03020100, 0x0C080604, 0xFDFEFF00, 0xF4F8FAFC}; /* doubled */
TABLE uint iq4_levels[4] = {0xBFAD9881, 0xF6EADDCF, 0x26190D01, 0x71594535};

/* clang-format off */
TABLE ushort codebooks[] = {
#include "codebook_entries.inc"
};
/* clang-format on */

#define BYTES(value) ((value)*0x01010101u)

/* Blocks are aligned only to two bytes. */
DEVICE uint word_at(GLOBAL const uchar *bytes) {
    GLOBAL const ushort *halves = (GLOBAL const ushort *)bytes;
    return halves[0] | (uint)halves[1] << 16;
}

DEVICE float half_at(GLOBAL const uchar *bytes) {
    return vload_half(0, (GLOBAL const half *)bytes);
}

/* Puts a field of each of 32 bytes above the bits that the codes have so far. */
DEVICE void add_layer(weight_span *w, GLOBAL const uchar *bytes, uint bits, uint span, uint above) {
    bytes += span * bits / 8 * 32;
    UNROLL
    for (uint i = 0; i < 8; i++) {
        w->codes[i] |= (word_at(bytes + 4 * i) >> span * bits % 8 & BYTES((1 << bits) - 1))
                       << above;
    }
}

/* Byte j has code j low and code j + 16 high. */
DEVICE void add_nibbles(weight_span *w, GLOBAL const uchar *bytes) {
    UNROLL
    for (uint i = 0; i < 8; i++) {
        w->codes[i] |= word_at(bytes + i % 4 * 4) >> i / 4 * 4 & BYTES(15);
    }
}

DEVICE void add_fifth_bits(weight_span *w, uint bits) {
    UNROLL
    for (uint i = 0; i < 8; i++) {
        w->codes[i] |= ((bits >> 4 * i & 15) * 0x00204081 & BYTES(1)) << 4;
    }
}

DEVICE void subtract(weight_span *w, uint bias) {
    UNROLL
    for (uint i = 0; i < 8; i++) {
        w->codes[i] = ((w->codes[i] | BYTES(128)) - BYTES(bias)) ^ BYTES(128);
    }
}

DEVICE void look_up(weight_span *w, bool is_fp4) {
    UNROLL
    for (uint i = 0; i < 8; i++) {
        uint levels = 0;
        UNROLL
        for (uint shift = 0; shift < 32; shift += 8) {
            uint code = w->codes[i] >> shift & 15;
            uint four = is_fp4 ? fp4_levels[code / 4] : iq4_levels[code / 4];
            levels |= (four >> code % 4 * 8 & 0xFF) << shift;
        }
        w->codes[i] = levels;
    }
}

DEVICE void set_scale(weight_span *w, float scale, float min_value) {
    w->scales[0] = w->scales[1] = scale;
    w->mins[0] = w->mins[1] = min_value;
}

DEVICE float from_e4m3(uint code) {
    uint exponent = code >> 3 & 15;
    uint units = exponent == 0 ? code & 7 : (8 + (code & 7)) << (exponent - 1);
    return code == 0x7F ? 0 : (float)units * 0x1p-9f;
}

DEVICE void unpack_nvfp4(weight_span *w, GLOBAL const uchar *block, uint part) {
    UNROLL
    for (uint i = 0; i < 8; i++) {
        GLOBAL const uchar *run = block + 4 + 16 * part + i / 4 * 8;
        w->codes[i] = word_at(run + i % 2 * 4) >> i % 4 / 2 * 4 & BYTES(15);
    }
    w->scales[0] = 0.5f * from_e4m3(block[2 * part]);
    w->scales[1] = 0.5f * from_e4m3(block[2 * part + 1]);
}

DEVICE void unpack_mxfp4(weight_span *w, GLOBAL const uchar *block) {
    UNROLL
    for (uint i = 0; i < 16; i++) {
        w->codes[i / 4] |= (block[1 + i] & 15u) << i % 4 * 8;
        w->codes[4 + i / 4] |= (uint)(block[1 + i] >> 4) << i % 4 * 8;
    }
    uint exponent = block[0];
    set_scale(w, as_float(exponent < 2 ? 1u << (21 + exponent) : (exponent - 1) << 23), 0);
}

/* Q4_0, Q4_1, Q5_0, Q5_1 and IQ4_NL */
DEVICE void unpack_uniform(weight_span *w, GLOBAL const uchar *blocks, ulong span, bool has_min,
                           bool has_fifth) {
    uint header = 2 + 2 * has_min + 4 * has_fifth;
    GLOBAL const uchar *block = blocks + span * (header + 16);
    set_scale(w, half_at(block), has_min ? half_at(block + 2) : 0);
    add_nibbles(w, block + header);
    if (has_fifth) {
        add_fifth_bits(w, word_at(block + header - 4));
    }
}

DEVICE void unpack_q8_0(weight_span *w, GLOBAL const uchar *block) {
    set_scale(w, half_at(block), 0);
    UNROLL
    for (uint i = 0; i < 8; i++) {
        w->codes[i] = word_at(block + 2 + 4 * i);
    }
}

DEVICE void unpack_iq4_xs(weight_span *w, GLOBAL const uchar *block, uint part) {
    int low = block[4 + part / 2] >> part % 2 * 4 & 15;
    int high = block[2 + part / 4] >> part % 4 * 2 & 3;
    set_scale(w, half_at(block) * (float)((low | high << 4) - 32), 0);
    add_nibbles(w, block + 8 + 16 * part);
}

DEVICE void unpack_q2_k(weight_span *w, GLOBAL const uchar *block, uint part) {
    add_layer(w, block + 16, 2, part, 0);
    UNROLL
    for (uint run = 0; run < 2; run++) {
        w->scales[run] = half_at(block + 80) * (float)(block[2 * part + run] & 15);
        w->mins[run] = -half_at(block + 82) * (float)(block[2 * part + run] >> 4);
    }
}

DEVICE void unpack_q3_k(weight_span *w, GLOBAL const uchar *block, uint part) {
    add_layer(w, block + 32, 2, part, 0);
    add_layer(w, block, 1, part, 2);
    UNROLL
    for (uint run = 0; run < 2; run++) {
        uint index = 2 * part + run;
        int low = block[96 + index % 8] >> index / 8 * 4 & 15;
        int high = block[104 + index % 4] >> index / 4 * 2 & 3;
        w->scales[run] = half_at(block + 108) * (float)((low | high << 4) - 32);
    }
}

DEVICE float k_factor(GLOBAL const uchar *block, uint kind, uint part) {
    uint byte = block[4 + 4 * kind + part % 4];
    uint nibble = block[12 + part % 4] >> 4 * kind & 15;
    return half_at(block + 2 * kind) * (float)(part < 4 ? byte & 63 : nibble | byte >> 6 << 4);
}

/* Q4_K and Q5_K */
DEVICE void unpack_k(weight_span *w, GLOBAL const uchar *block, uint part, bool has_fifth) {
    set_scale(w, k_factor(block, 0, part), -k_factor(block, 1, part));
    add_layer(w, block + 16 + 32 * has_fifth, 4, part, 0);
    if (has_fifth) {
        add_layer(w, block + 16, 1, part, 4);
    }
}

DEVICE void unpack_q6_k(weight_span *w, GLOBAL const uchar *block, uint part) {
    add_layer(w, block + part / 4 * 64 + part % 2 * 32, 4, part / 2 % 2, 0);
    add_layer(w, block + 128, 2, part, 4);
    UNROLL
    for (uint run = 0; run < 2; run++) {
        w->scales[run] = half_at(block + 208) * (float)signed_byte(block[192 + 2 * part + run], 0);
    }
}

/* Eight weights of IQ2 or IQ3, which has two entries for them. */
typedef struct codebook_eight {
    uint entries[2];
    uint signs;
    uint factor;
} codebook_eight;

DEVICE uint complete_signs(uint bits) {
    uint seven = bits & 127;
    uint parity = seven ^ seven >> 4;
    parity ^= parity >> 2;
    return seven | ((parity ^ parity >> 1) & 1) << 7;
}

/* `i` counts the block's eights. */
DEVICE codebook_eight find_eight(uint type, GLOBAL const uchar *block, uint i) {
    codebook_eight found = {{0}};
    if (type == INGOT_TYPE_IQ2_XXS || type == INGOT_TYPE_IQ3_XXS) {
        bool is_iq2 = type == INGOT_TYPE_IQ2_XXS;
        uint word = word_at(block + (is_iq2 ? 6 + i / 4 * 8 : 66 + i / 4 * 4));
        found.entries[0] = is_iq2 ? INGOT_IQ2_XXS_BOOK + block[2 + i / 4 * 8 + i % 4]
                                  : INGOT_IQ3_XXS_BOOK + block[2 + 2 * i];
        found.entries[1] = INGOT_IQ3_XXS_BOOK + block[3 + 2 * i];
        found.signs = complete_signs(word >> i % 4 * 7);
        found.factor = word >> 28;
    } else if (type == INGOT_TYPE_IQ2_XS) {
        found.entries[0] = INGOT_IQ2_XS_BOOK + (block[2 + 2 * i] | (block[3 + 2 * i] & 1) << 8);
        found.signs = complete_signs(block[3 + 2 * i] >> 1);
        found.factor = block[66 + i / 4] >> i % 4 / 2 * 4 & 15;
    } else if (type == INGOT_TYPE_IQ2_S) {
        uint high = block[66 + i / 4] >> i % 4 * 2 & 3;
        found.entries[0] = INGOT_IQ2_S_BOOK + (block[2 + i] | high << 8);
        found.signs = block[34 + i];
        found.factor = block[74 + i / 4] >> i % 4 / 2 * 4 & 15;
    } else {
        uint high = block[66 + i / 4] >> i % 4 * 2;
        found.entries[0] = INGOT_IQ3_S_BOOK + (block[2 + 2 * i] | (high & 1) << 8);
        found.entries[1] = INGOT_IQ3_S_BOOK + (block[3 + 2 * i] | (high & 2) << 7);
        found.signs = block[74 + i];
        found.factor = block[106 + i / 8] >> i % 8 / 4 * 4 & 15;
    }
    return found;
}

/* The levels lie evenly but for each format's largest, so they are computed for four weights at
 * once: 8, 25 and 43 in IQ2; 4 to 52 and then 62 in IQ3_XXS; 1 to 15 in IQ3_S. */
DEVICE uint codebook_quad(uint type, codebook_eight eight, uint which) {
    bool is_iq2 = type <= INGOT_TYPE_IQ2_S;
    uint digits = codebooks[is_iq2 ? eight.entries[0] : eight.entries[which]];
    digits = (digits | digits << 8) & 0x00FF00FF;
    digits = (digits | digits << 4) & BYTES(15);
    uint levels = 2 * digits + BYTES(1);
    if (is_iq2) {
        digits = digits >> 2 * which & BYTES(3);
        levels = 17 * digits + BYTES(8) + (digits >> 1 & BYTES(1));
    } else if (type == INGOT_TYPE_IQ3_XXS) {
        levels = 4 * levels + ((digits + BYTES(1)) >> 2 & BYTES(2));
    }
    uint negative = (eight.signs >> 4 * which & 15) * 0x00204081 & BYTES(1);
    return (levels ^ negative * 0xFF) + negative; /* no level is zero, so nothing carries */
}

DEVICE void unpack_codebook(weight_span *w, tensor weights, ulong span) {
    const uint type = weights.type;
    uint bytes = type == INGOT_TYPE_IQ2_XXS   ? 66
                 : type == INGOT_TYPE_IQ2_XS  ? 74
                 : type == INGOT_TYPE_IQ2_S   ? 82
                 : type == INGOT_TYPE_IQ3_XXS ? 98
                                              : 110;
    GLOBAL const uchar *block = weights.data + span / 8 * bytes;
    float unit = type == INGOT_TYPE_IQ3_S ? 1 : type == INGOT_TYPE_IQ3_XXS ? 0.25f : 0.125f;
    /* Unrolled, this loop would slow the compiling of every matmul. Shifting the results along
     * keeps the indices constant all the same, and so `w` in registers. */
#pragma unroll 1
    for (uint i = 0; i < 4; i++) {
        codebook_eight eight = find_eight(type, block, (uint)span % 8 * 4 + i);
        UNROLL
        for (uint word = 0; word < 6; word++) {
            w->codes[word] = w->codes[word + 2];
        }
        w->codes[6] = codebook_quad(type, eight, 0);
        w->codes[7] = codebook_quad(type, eight, 1);
        w->scales[1] = half_at(block) * (float)(2 * eight.factor + 1) * unit;
        w->scales[0] = i < 2 ? w->scales[1] : w->scales[0];
    }
}

/* `span` counts from the start of the whole tensor. */
DEVICE weight_span unpack(tensor weights, ulong span) {
    weight_span w = {{0}};
    const uint type = weights.type;
    const uint part = (uint)span % 8;
    uint bias = 0;
    if (type == INGOT_TYPE_NVFP4) {
        unpack_nvfp4(&w, weights.data + span / 2 * 36, part % 2);
    } else if (type == INGOT_TYPE_Q4_K || type == INGOT_TYPE_Q5_K) {
        bool has_fifth = type == INGOT_TYPE_Q5_K;
        unpack_k(&w, weights.data + span / 8 * (has_fifth ? 176 : 144), part, has_fifth);
    } else if (type == INGOT_TYPE_Q6_K) {
        unpack_q6_k(&w, weights.data + span / 8 * 210, part);
        bias = 32;
    } else if (type == INGOT_TYPE_Q8_0) {
        unpack_q8_0(&w, weights.data + span * 34);
    } else if (type == INGOT_TYPE_Q2_K) {
        unpack_q2_k(&w, weights.data + span / 8 * 84, part);
    } else if (type == INGOT_TYPE_Q3_K) {
        unpack_q3_k(&w, weights.data + span / 8 * 110, part);
        bias = 4;
    } else if (type == INGOT_TYPE_IQ4_XS) {
        unpack_iq4_xs(&w, weights.data + span / 8 * 136, part);
    } else if (type == INGOT_TYPE_MXFP4) {
        unpack_mxfp4(&w, weights.data + span * 17);
    } else if (type >= INGOT_TYPE_IQ2_XXS && type <= INGOT_TYPE_IQ3_S) {
        unpack_codebook(&w, weights, span);
    } else {
        unpack_uniform(&w, weights.data, span, type == INGOT_TYPE_Q4_1 || type == INGOT_TYPE_Q5_1,
                       type == INGOT_TYPE_Q5_0 || type == INGOT_TYPE_Q5_1);
        bias = type == INGOT_TYPE_Q4_0 ? 8 : type == INGOT_TYPE_Q5_0 ? 16 : 0;
    }
    if (type == INGOT_TYPE_NVFP4 || type == INGOT_TYPE_MXFP4) {
        look_up(&w, true);
    } else if (type == INGOT_TYPE_IQ4_NL || type == INGOT_TYPE_IQ4_XS) {
        look_up(&w, false);
    } else if (bias != 0) {
        subtract(&w, bias);
    }
    return w;
}

DEVICE bool is_fp8(tensor weights) {
    return weights.type == INGOT_TYPE_FP8_128 || weights.type == INGOT_TYPE_FP8_32;
}

DEVICE bool has_integer_codes(tensor weights) {
    return weights.type > INGOT_TYPE_BF16 && !is_fp8(weights);
}

DEVICE float weight_of(const weight_span *w, uint i) {
    return (float)signed_byte(w->codes[i / 4], i % 4) * w->scales[i / INGOT_RUN] +
           w->mins[i / INGOT_RUN];
}

DEVICE float load_fp8_weight(tensor weights, ulong index) {
    uint shift = weights.type == INGOT_TYPE_FP8_128 ? 7 : 5;
    ulong block = index >> shift;
    float scale = AS(float, weights)[(block << (shift - 2)) + block];
    uint code = weights.data[index + 4 * (block + 1)];
    uint bits = code & 0x7F;
    float size = bits < 8 ? (float)bits * 0x1p-9f : as_float((bits << 20) + ((127 - 7) << 23));
    return (code & 0x80 ? -size : size) * scale;
}

/* For the types without integer codes. */
DEVICE float load_float_weight(tensor weights, ulong index) {
    if (is_fp8(weights)) {
        return load_fp8_weight(weights, index);
    }
    return weights.type == INGOT_TYPE_BF16 ? as_float((uint)AS(ushort, weights)[index] << 16)
                                           : load(weights, index);
}
