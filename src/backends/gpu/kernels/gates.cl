/* The activations that are x times a sigmoid. */

DEVICE float silu(float x) {
    return x / (1 + exp(-x));
}

DEVICE float gelu_tanh(float x) {
    return x / (1 + exp(-1.5957691216f * x * (1 + 0.044715f * x * x)));
}
