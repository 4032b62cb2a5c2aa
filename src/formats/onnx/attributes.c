/* The attributes that each operator has in any of its opsets. One that is misspelt, of another
 * type or from a later release would otherwise pass as its default. */
#include "formats/onnx/importer.h"

#include <string.h>

/* A `!` marks those that are required. The translations read all but these, which cannot change a
 * result here: what only training or 8-bit floats use, sizes that the operands show, settings of
 * activations that are refused, and precisions that floats meet. */
static const struct {
    const char *operators;
    const char *rules;
} rows[] = {
    {"ArgMax ArgMin", "axis:int keepdims:int select_last_index:int"},
    {"Attention", "is_causal:int kv_num_heads:int q_num_heads:int qk_matmul_output_mode:int "
                  "scale:float softcap:float softmax_precision:int"},
    {"AveragePool", "auto_pad:string ceil_mode:int count_include_pad:int dilations:ints "
                    "kernel_shape:ints! pads:ints strides:ints"},
    {"BatchNormalization", "epsilon:float momentum:float spatial:int training_mode:int"},
    {"BitCast", "to:int!"},
    {"BitShift", "direction:string!"},
    {"BlackmanWindow HammingWindow HannWindow", "output_datatype:int periodic:int"},
    {"Cast", "round_mode:string saturate:int to:int!"},
    {"CastLike", "round_mode:string saturate:int"},
    {"Celu Elu LeakyRelu Swish ThresholdedRelu com.microsoft.QLinearLeakyRelu", "alpha:float"},
    {"CenterCropPad MeanVarianceNormalization Squeeze Unsqueeze", "axes:ints"},
    {"Clip", "max:float min:float"},
    {"Compress Flatten Gather GatherElements Hardmax LogSoftmax OneHot Scatter Softmax "
     "com.microsoft.DequantizeLinear com.microsoft.QuantizeLinear",
     "axis:int"},
    {"Concat com.microsoft.QLinearConcat", "axis:int!"},
    {"Constant",
     "value:tensor value_float:float value_floats:floats value_int:int value_ints:ints"},
    {"ConstantOfShape", "value:tensor"},
    {"Conv ConvInteger QLinearConv",
     "auto_pad:string dilations:ints group:int kernel_shape:ints pads:ints strides:ints"},
    {"ConvTranspose", "auto_pad:string dilations:ints group:int kernel_shape:ints "
                      "output_padding:ints output_shape:ints pads:ints strides:ints"},
    {"CumProd CumSum", "exclusive:int reverse:int"},
    {"DepthToSpace", "blocksize:int! mode:string"},
    {"DequantizeLinear", "axis:int block_size:int output_dtype:int"},
    {"Dropout", "ratio:float seed:int"},
    {"Einsum", "equation:string!"},
    {"EyeLike", "dtype:int k:int"},
    {"GRU", "activation_alpha:floats activation_beta:floats activations:strings clip:float "
            "direction:string hidden_size:int layout:int linear_before_reset:int"},
    {"GatherND", "batch_dims:int"},
    {"Gelu", "approximate:string"},
    {"Gemm", "alpha:float beta:float transA:int transB:int"},
    {"GlobalLpPool", "p:int"},
    {"GridSample", "align_corners:int mode:string padding_mode:string"},
    {"GroupNormalization", "epsilon:float num_groups:int! stash_type:int"},
    {"HardSigmoid", "alpha:float beta:float"},
    {"If", "else_branch:graph! then_branch:graph!"},
    {"InstanceNormalization", "epsilon:float"},
    {"IsInf", "detect_negative:int detect_positive:int"},
    {"LRN", "alpha:float beta:float bias:float size:int!"},
    {"LSTM", "activation_alpha:floats activation_beta:floats activations:strings clip:float "
             "direction:string hidden_size:int input_forget:int layout:int"},
    {"LayerNormalization RMSNormalization", "axis:int epsilon:float stash_type:int"},
    {"Loop", "body:graph!"},
    {"LpNormalization", "axis:int p:int"},
    {"LpPool", "auto_pad:string ceil_mode:int dilations:ints kernel_shape:ints! p:int pads:ints "
               "strides:ints"},
    {"MaxPool", "auto_pad:string ceil_mode:int dilations:ints kernel_shape:ints! pads:ints "
                "storage_order:int strides:ints"},
    {"MaxUnpool", "kernel_shape:ints! pads:ints strides:ints"},
    {"Mod", "fmod:int"},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "ignore_index:int reduction:string"},
    {"NonMaxSuppression", "center_point_box:int"},
    {"Pad", "mode:string pads:ints value:float"},
    {"QuantizeLinear", "axis:int block_size:int output_dtype:int precision:int saturate:int"},
    {"RNN", "activation_alpha:floats activation_beta:floats activations:strings clip:float "
            "direction:string hidden_size:int layout:int"},
    {"Range", "stash_type:int"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     "axes:ints keepdims:int noop_with_empty_axes:int"},
    {"Reshape", "allowzero:int"},
    {"Resize", "antialias:int axes:ints coordinate_transformation_mode:string cubic_coeff_a:float "
               "exclude_outside:int extrapolation_value:float keep_aspect_ratio_policy:string "
               "mode:string nearest_mode:string"},
    {"ReverseSequence", "batch_axis:int time_axis:int"},
    {"RoiAlign", "coordinate_transformation_mode:string mode:string output_height:int "
                 "output_width:int sampling_ratio:int spatial_scale:float"},
    {"RotaryEmbedding", "interleaved:int num_heads:int rotary_embedding_dim:int"},
    {"Scan", "body:graph! num_scan_inputs:int! scan_input_axes:ints scan_input_directions:ints "
             "scan_output_axes:ints scan_output_directions:ints"},
    {"ScatterElements", "axis:int reduction:string"},
    {"ScatterND", "reduction:string"},
    {"Selu", "alpha:float gamma:float"},
    {"Shape", "end:int start:int"},
    {"Shrink", "bias:float lambd:float"},
    {"Slice", "axes:ints ends:ints starts:ints"},
    {"SpaceToDepth", "blocksize:int!"},
    {"Split", "axis:int num_outputs:int split:ints"},
    {"TensorScatter", "axis:int mode:string"},
    {"TopK", "axis:int k:int largest:int sorted:int"},
    {"Transpose", "perm:ints"},
    {"Trilu", "upper:int"},
    {"Upsample", "mode:string scales:floats"},
    {"com.microsoft.MatMulNBits",
     "K:int! N:int! accuracy_level:int bits:int block_size:int! weight_prepacked:int"},
    {"com.microsoft.QGemm", "alpha:float transA:int transB:int"},
    {"com.microsoft.QLinearAveragePool",
     "auto_pad:string ceil_mode:int channels_last:int count_include_pad:int kernel_shape:ints! "
     "pads:ints strides:ints"},
    {"com.microsoft.QLinearGlobalAveragePool", "channels_last:int"},
    {"com.microsoft.QLinearSoftmax", "axis:int opset:int!"},
};

/* Takes the next word off `text`. */
static ingot_string take_until(const char **text, const char *ends) {
    ingot_string word = {*text, strcspn(*text, ends)};
    *text += word.size + ((*text)[word.size] != '\0');
    return word;
}

const char *onnx_attribute_rules(const char *operator_name) {
    for (size_t i = 0; i < INGOT_COUNT(rows); i++) {
        for (const char *names = rows[i].operators; *names;) {
            if (ingot_string_is(take_until(&names, " "), operator_name)) {
                return rows[i].rules;
            }
        }
    }
    return "";
}

bool onnx_next_rule(const char **rules, onnx_attribute_rule *rule) {
    rule->name = take_until(rules, ":");
    rule->type = take_until(rules, " ");
    rule->is_required = ingot_string_ends_with(rule->type, "!");
    rule->type.size -= rule->is_required;
    return rule->name.size > 0;
}

const char *onnx_attribute_type_name(int64_t type) {
    static const char *const names[] = {
        [ONNX_FLOAT] = "float",   [ONNX_INT] = "int",         [ONNX_STRING] = "string",
        [ONNX_TENSOR] = "tensor", [ONNX_GRAPH] = "graph",     [ONNX_FLOATS] = "floats",
        [ONNX_INTS] = "ints",     [ONNX_STRINGS] = "strings",
    };
    return type >= ONNX_FLOAT && type <= ONNX_STRINGS ? names[type] : "another type";
}
