"""The element types against the gguf package."""

import subprocess

import gguf
import numpy as np
import pytest

Type = gguf.GGMLQuantizationType

READ_ONLY_TYPES = [
    Type.Q4_0,
    Type.Q4_1,
    Type.Q5_0,
    Type.Q5_1,
    Type.Q2_K,
    Type.Q3_K,
    Type.Q4_K,
    Type.Q5_K,
    Type.Q6_K,
    Type.IQ4_NL,
    Type.IQ4_XS,
    Type.MXFP4,
    Type.IQ2_XXS,
    Type.IQ2_XS,
    Type.IQ2_S,
    Type.IQ3_XXS,
    Type.IQ3_S,
]
BLOCK_TYPES = [Type.Q8_0, Type.NVFP4, *READ_ONLY_TYPES]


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


@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")  # some scales are huge
@pytest.mark.parametrize("kind", BLOCK_TYPES, ids=lambda kind: kind.name)
def test_any_bytes_decode_alike(convert, kind):
    _, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(2).integers(0, 256, (4000, block_bytes), np.uint8)
    np.testing.assert_array_equal(convert("decode", kind, blocks), gguf.dequantize(blocks, kind))


@pytest.mark.parametrize("kind", READ_ONLY_TYPES, ids=lambda kind: kind.name)
def test_a_type_without_an_encoder_is_refused(build_folder, kind):
    command = [build_folder / "tests" / "convert_type", "encode", kind.name]
    result = subprocess.run(command, input=bytes(1024), capture_output=True, check=False)
    assert (result.returncode, result.stdout) == (2, b"")
    assert f"{kind.name.lower()} has no encoder" in result.stderr.decode()
