"""The element types against the gguf package."""

import subprocess

import gguf
import numpy as np
import pytest

Type = gguf.GGMLQuantizationType


@pytest.fixture(scope="module")
def convert(build_folder):
    def run(direction, kind, array):
        command = [build_folder / "tests" / "convert_type", direction, kind.name]
        result = subprocess.run(command, input=array.tobytes(), stdout=subprocess.PIPE, check=True)
        item = np.uint8 if direction == "encode" else np.float32
        return np.frombuffer(result.stdout, item).reshape(len(array), -1)

    return run


@pytest.fixture(scope="module")
def weights():
    """Heavy-tailed rows from far below each format's smallest scale to past NVFP4's largest."""
    generator = np.random.default_rng(1)
    rows = generator.standard_t(5, (400, 576)) * np.exp2(np.linspace(-30, 11, 400))[:, None]
    rows[0] = 0
    rows[1] = generator.integers(-254, 255, 576) / 2  # with the next line, ties of Q8_0
    rows[1, ::32] = 127
    return rows.astype(np.float32)


@pytest.mark.parametrize("kind", [Type.F16, Type.BF16, Type.Q8_0], ids=lambda kind: kind.name)
def test_our_encoder_writes_its_bytes(convert, weights, kind):
    expected = gguf.quantize(weights, kind).view(np.uint8)
    np.testing.assert_array_equal(convert("encode", kind, weights), expected)


@pytest.mark.parametrize("kind", [Type.Q8_0, Type.NVFP4], ids=lambda kind: kind.name)
def test_it_decodes_our_blocks_as_we_do(convert, weights, kind):
    blocks = convert("encode", kind, weights)
    theirs = gguf.dequantize(blocks, kind)
    np.testing.assert_array_equal(convert("decode", kind, blocks), theirs)
    in_range = slice(280, 360)
    error = np.linalg.norm(theirs[in_range] - weights[in_range]) / np.linalg.norm(weights[in_range])
    assert error < {Type.Q8_0: 0.01, Type.NVFP4: 0.1}[kind]


@pytest.mark.filterwarnings("ignore:invalid value")  # some scales are infinite
@pytest.mark.parametrize("kind", [Type.Q8_0, Type.NVFP4], ids=lambda kind: kind.name)
def test_any_bytes_decode_alike(convert, kind):
    _, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(2).integers(0, 256, (4000, block_bytes), np.uint8)
    np.testing.assert_array_equal(convert("decode", kind, blocks), gguf.dequantize(blocks, kind))
