"""Reading and rewriting GGUF files with the gguf package, independently of Ingot."""

import gguf
import numpy as np


def read_tensors(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def types_of(path):
    return {name: tensor.tensor_type.name for name, tensor in read_tensors(path).items()}


def dequantize(tensors, name):
    """With the scale of the tensor, or of each of its experts."""
    values = gguf.dequantize(tensors[name].data, tensors[name].tensor_type)
    scale = tensors.get(name.replace(".weight", ".scale"))
    return values * scale.data.reshape(-1, *[1] * (values.ndim - 1)) if scale else values


def rewrite(source, destination, floats=None, metadata=None, blocks=None):
    """Copies a file, adding or replacing the F32 tensors `floats` and adding `metadata`.

    `blocks` replaces tensors too, each by a type and its rows of bytes.
    """
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(destination, reader.fields["general.architecture"].contents())
    for key, field in reader.fields.items():
        is_written_already = key == "general.architecture" or key.startswith("GGUF.")
        if not is_written_already and field.contents() != []:  # the writer refuses an empty array
            writer.add_key_value(key, field.contents(), *field.types)
    for key, value in (metadata or {}).items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    floats = floats or {}
    for tensor in reader.tensors:
        if tensor.name not in floats:
            kind, data = (blocks or {}).get(tensor.name, (tensor.tensor_type, tensor.data))
            writer.add_tensor(tensor.name, data, raw_dtype=kind)
    for name, values in floats.items():
        writer.add_tensor(name, np.asarray(values, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return destination


def with_input_scales(source, destination, peak):
    """Gives each NVFP4 matrix a static scale for activations of up to a little over `peak`.

    No two are equal, so it shows which of them is used.
    """
    generator = np.random.default_rng(0)
    scales = {}
    for name, tensor in read_tensors(source).items():
        if name.endswith(".scale"):
            peaks = peak * generator.uniform(1, 1.5, tensor.n_elements)
            scales[name.replace(".scale", ".input_scale")] = peaks / 2688
    return rewrite(source, destination, scales)
