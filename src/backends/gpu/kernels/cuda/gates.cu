/* The activations that are x times a sigmoid, in few instructions. Each is x / (1 + 2^p) for an odd
 * polynomial p, so a matmul's write-out takes either without a branch, and gives the same finite
 * results. */
#include "numbers.cu"

struct sigmoid_gate {
    float linear;
    float cubic;
};

DEVICE sigmoid_gate describe_gate(uint function) {
    const float slope = -LOG2_E * 1.5957691216f;
    return function == INGOT_FUNCTION_SILU ? sigmoid_gate{-LOG2_E, 0}
                                           : sigmoid_gate{slope, slope * 0.044715f};
}

DEVICE float open_gate_by(float x, float slope) {
    return x * reciprocal(1 + power_of_two(x * slope));
}

DEVICE float open_gate(sigmoid_gate gate, float x) {
    return open_gate_by(x, fma(gate.cubic * x, x, gate.linear));
}

/* Without the cubic term's zero, which would turn infinity into NaN. */
DEVICE float silu(float x) {
    return open_gate_by(x, describe_gate(INGOT_FUNCTION_SILU).linear);
}

DEVICE float gelu_tanh(float x) {
    return open_gate(describe_gate(INGOT_FUNCTION_GELU_TANH), x);
}
