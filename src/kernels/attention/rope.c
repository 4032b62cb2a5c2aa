/* Rotary position embedding. The angles are computed once and serve every head of every layer. */
#include "kernels/variant.h"

/* In double, so that a far position loses nothing in the reduction to one turn. */
static void cosine_and_sine(double angle, float *cosine, float *sine) {
    const double turn = 0x1.921fb54442d18p2;
    double whole_turns = (angle / turn + 0x1.8p52) - 0x1.8p52;
    double quarter = (angle - whole_turns * turn) / 4;

    /* Taylor series on [-pi/4, pi/4], then the angle is doubled twice. */
    double c = 1;
    double s = 1;
    INGOT_UNROLL
    for (int n = 12; n > 0; n -= 2) {
        c = 1 - c * (quarter * quarter * (1.0 / (n * (n - 1))));
        s = 1 - s * (quarter * quarter * (1.0 / (n * (n + 1))));
    }
    s *= quarter;
    for (int doubling = 0; doubling < 2; doubling++) {
        double doubled_sine = 2 * s * c;
        c = c * c - s * s;
        s = doubled_sine;
    }
    *cosine = (float)c;
    *sine = (float)s;
}

ingot_fault VARIANT(rotary_angles)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_rotary_angles_args *args = &any->rotary_angles;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        float *cosines = args->output + row * 2 * args->pairs;
        for (size_t i = 0; i < args->pairs; i++) {
            double angle = (double)args->positions[row] * args->frequencies[i];
            cosine_and_sine(angle, &cosines[i], &cosines[args->pairs + i]);
        }
    }
    return INGOT_FAULT_NONE;
}

/* Left to the compiler's vectorizer, which the constant `step` and `restrict` allow. */
INGOT_INLINE void rotate(float *restrict head, const float *restrict angles, size_t pairs,
                         size_t step, size_t partner) {
    for (size_t i = 0; i < pairs; i++) {
        float cosine = angles[i];
        float sine = angles[pairs + i];
        float x = head[i * step];
        float y = head[i * step + partner];
        head[i * step] = x * cosine - y * sine;
        head[i * step + partner] = y * cosine + x * sine;
    }
}

void VARIANT(rotate_head)(const ingot_rotation *rotation, size_t token, float *head) {
    const float *angles = rotation->angles + token * 2 * rotation->pairs;
    if (rotation->adjacent) {
        rotate(head, angles, rotation->pairs, 2, 1);
    } else {
        rotate(head, angles, rotation->pairs, 1, rotation->pairs);
    }
}

ingot_fault VARIANT(rope)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_rope_args *args = &any->rope;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        for (size_t head = row * args->heads; head < (row + 1) * args->heads; head++) {
            float *output = args->output + head * args->head_size;
            VARIANT(store_floats)(output, args->input + head * args->head_size, args->head_size);
            VARIANT(rotate_head)(&args->rotation, row, output);
        }
    }
    return INGOT_FAULT_NONE;
}
