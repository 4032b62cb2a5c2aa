/* An op package with one op: example.Snake, which is x + sin²(alpha * x) / alpha.
 *
 *     cc -shared -fPIC $(pkg-config --cflags ingot) snake.c -o libsnake.so -lm
 *     ingot exec model.onnx --input_list inputs.txt --op_packages ./libsnake.so */
#include <ingot/op_package.h>

#include <math.h>

static float alpha_of(const ingot_op_call *call) {
    const ingot_attribute *alpha = ingot_op_attribute(call, "alpha", INGOT_ATTRIBUTE_REAL);
    return alpha ? (float)alpha->value.real : 1;
}

static ingot_status infer(const ingot_op_call *call) {
    if (call->input_count != 1 || call->output_count != 1 ||
        call->inputs[0]->type != INGOT_TYPE_F32) {
        return call->fail("Snake takes one tensor of floats and gives one");
    }
    if (alpha_of(call) == 0) {
        return call->fail("alpha must not be zero");
    }
    call->outputs[0]->type = INGOT_TYPE_F32;
    call->outputs[0]->shape = call->inputs[0]->shape;
    return INGOT_OK;
}

static ingot_status execute(const ingot_op_call *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    float alpha = alpha_of(call);
    for (size_t i = 0; i < call->outputs[0]->count; i++) {
        float wave = sinf(alpha * x[i]);
        y[i] = x[i] + wave * wave / alpha;
    }
    return INGOT_OK;
}

/* The rest is optional, and lets a GPU run the op. */
static const char gpu_kernel[] = "DEVICE void run(const arguments *a, uint index) {\n"
                                 "    float x = load(a->input0, index);\n"
                                 "    float wave = sin(a->reals[0] * x);\n"
                                 "    store(a->output0, index, x + wave * wave / a->reals[0]);\n"
                                 "}\n";

static ingot_status prepare_gpu_call(const ingot_op_call *call, ingot_gpu_call *gpu) {
    gpu->reals[0] = alpha_of(call);
    return INGOT_OK;
}

const ingot_op_package *ingot_op_package_provider(void) {
    static const ingot_custom_op snake = {sizeof snake,
                                          "example",
                                          "Snake",
                                          infer,
                                          execute,
                                          .gpu_kernel = gpu_kernel,
                                          .prepare_gpu_call = prepare_gpu_call};
    static const ingot_custom_op *const ops[] = {&snake};
    static const ingot_op_package package = {sizeof package, INGOT_OP_INTERFACE, "snake", ops, 1};
    return &package;
}
