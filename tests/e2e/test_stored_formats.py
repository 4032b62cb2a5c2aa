"""Every version of every format has a sample, and the stored language models still give their
logits. Other tests open the other samples."""

import re

import gguf_files
import pytest
import tiny_models
from conftest import ROOT
from test_logits import TOLERANCE, relative_error

SAMPLES = ROOT / "tests" / "data" / "formats"

# By the samples' extension: the source that has the format's version.
FORMATS = {
    "ingot": "runtime/binary/format.h",
    "npublob": "backends/npu/code/code.h",
    "fixedblob": "backends/npu/code/code.h",
    "tileblob": "backends/npu/code/code.h",
    "image": "backends/lowpower/runner/format.h",
    "gpukernelcache": "backends/gpu/repository.c",
}
IDS = tiny_models.random_ids(20, vocabulary=16)


@pytest.mark.parametrize("extension", FORMATS)
def test_each_version_has_a_sample(extension):
    (latest,) = re.findall(r"_VERSION = (\d+)", (ROOT / "src" / FORMATS[extension]).read_text())
    found = {path.stem for path in SAMPLES.glob(f"version*.{extension}")}
    assert found == {f"version{number + 1}" for number in range(int(latest))}


def test_a_stored_language_model_still_runs(logits, tmp_path):
    """Its weights are seeded noise. The `gguf` package says what they are."""
    stored = SAMPLES / "model-nvfp4.gguf"
    tensors = gguf_files.read_tensors(stored)
    matrices = [name for name, tensor in tensors.items() if len(tensor.shape) == 2]
    floats = {name: gguf_files.dequantize(tensors, name) for name in matrices}
    floats |= {name: [1] for name in tensors if name.endswith(".scale")}
    expected = logits(gguf_files.rewrite(stored, tmp_path / "floats.gguf", floats), IDS)
    for path in (stored, SAMPLES / "model-version2.ingot"):
        assert relative_error(logits(path, IDS, "--act", "f32"), expected) < TOLERANCE
