/* Rounding activations, as kernels/rows/quantize.c does. */

/* Compared as integers, so that a NaN wins. */
DEVICE float largest_magnitude(LOCAL const float *values, uint count) {
    uint largest = 0;
    for (uint i = 0; i < count; i++) {
        largest = max(largest, as_uint(values[i]) & 0x7FFFFFFF);
    }
    return as_float(largest);
}

/* What takes `peak` to the largest code. */
DEVICE float inverse_scale_for(float peak, float largest_code) {
    return peak > 0x1p-100f ? largest_code / peak : 0;
}

DEVICE int int8_code(float value, float inverse_scale) {
    return (int)fmax(rint(value * inverse_scale), -127.0f);
}

/* A minifloat has `bits` bits after the point, and its smallest normal value is `normal`. Adding
 * this to a magnitude leaves it just those bits. */
DEVICE float minifloat_shifter(float magnitude, uint bits, float normal) {
    return as_float((as_uint(fmax(magnitude, normal)) & 0x7F800000) + ((23 - bits) << 23));
}

DEVICE float round_to_minifloat(float magnitude, uint bits, float normal) {
    float shifter = minifloat_shifter(magnitude, bits, normal);
    return (magnitude + shifter) - shifter;
}

DEVICE float round_to_e2m1(float value) {
    return copysign(round_to_minifloat(fmin(fabs(value), 6.0f), 1, 1), value);
}

DEVICE float round_to_e4m3(float value) {
    return copysign(round_to_minifloat(fmin(fabs(value), 448.0f), 3, 0x1p-6f), value);
}

/* Of a run of NVFP4; NaN if its peak is not finite. */
DEVICE float nvfp4_run_scale(float peak, float global_scale) {
    return round_to_e4m3(fmax(peak / (6 * global_scale), 0x1p-9f)) + peak * 0;
}

/* For a token that takes its global scale from its own row. */
DEVICE float nvfp4_row_scale(float peak) {
    float scale = peak / (6 * 448);
    return scale >= 0x1p-126f ? scale : 1;
}
