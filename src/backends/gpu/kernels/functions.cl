/* Activations, and the codes of QDQ models. */
#include "gates.cl"

DEVICE float gelu(float x) {
    return 0.5f * x * (1 + erf(x * 0.70710678f));
}

DEVICE float activate(uint function, const float *settings, float x) {
    switch (function) {
    case INGOT_FUNCTION_CLIP:
        return limit(x < settings[0] ? settings[0] : x, -INFINITY, settings[1]);
    case INGOT_FUNCTION_LEAKY_RELU:
        return x < 0 ? x * settings[0] : x;
    case INGOT_FUNCTION_HARD_SIGMOID:
        return limit(x * settings[0] + settings[1], 0, 1);
    case INGOT_FUNCTION_HARD_SWISH:
        return x * limit(x * (1.0f / 6) + 0.5f, 0, 1);
    case INGOT_FUNCTION_SIGMOID:
        return 1 / (1 + exp(-x));
    case INGOT_FUNCTION_TANH:
        return tanh(x);
    case INGOT_FUNCTION_SILU:
        return silu(x);
    case INGOT_FUNCTION_GELU:
        return gelu(x);
    case INGOT_FUNCTION_GELU_TANH:
        return gelu_tanh(x);
    case INGOT_FUNCTION_ROUND_TO_F16:
        return round_to_half(x);
    default:
        return x;
    }
}

/* The zero point has the codes' type. NaN becomes the lowest code. */
DEVICE int encode(tensor scale, tensor zero, float x) {
    bool is_wide = zero.type == INGOT_TYPE_I16 || zero.type == INGOT_TYPE_U16;
    bool is_signed = zero.type == INGOT_TYPE_I8 || zero.type == INGOT_TYPE_I16;
    float levels = is_wide ? 65536.0f : 256.0f;
    float low = is_signed ? -levels / 2 : 0;
    float code = rint(x / load(scale, 0)) + (float)load_integer(zero, 0);
    return (int)fmin(fmax(code, low), low + levels - 1);
}

DEVICE float decode(tensor scale, tensor zero, int code) {
    return (float)(code - (int)load_integer(zero, 0)) * load(scale, 0);
}

DEVICE void store_code(tensor codes, ulong index, int code) {
    if (codes.type == INGOT_TYPE_I16 || codes.type == INGOT_TYPE_U16) {
        AS(ushort, codes)[index] = (ushort)code;
    } else {
        codes.data[index] = (uchar)code;
    }
}
