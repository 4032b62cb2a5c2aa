"""The demo model's calibrated NVFP4 against its target and llama.cpp's importance matrix.

It takes minutes, so pytest does not collect it unasked: `make test-calibration` runs it.
"""

import gzip
import json
from pathlib import Path

import pytest
from conftest import llama_cpp_program

JARGON = Path("/usr/share/doc/jargon-text/jargon.txt.gz")
CHUNKS = 32


@pytest.fixture(scope="module")
def jargon(tmp_path_factory):
    if not JARGON.exists():
        pytest.skip("Debian's jargon-text is not installed")
    path = tmp_path_factory.mktemp("jargon") / "jargon.txt"
    path.write_bytes(gzip.decompress(JARGON.read_bytes()))
    return path


@pytest.fixture(scope="module")
def kl_of(ingot, demo_folder, literature):
    def measure(model):
        options = ["--chunks", 12, "--act", "f32", "--kl-base", demo_folder, "--json"]
        result = json.loads(ingot("perplexity", model, "-f", literature, *options).stdout)
        print(model.name, result)
        return result["kl"]

    return measure


@pytest.fixture(scope="module")
def our_kl(ingot, kl_of, demo_folder, jargon):
    model = jargon.with_name("NVFP4.gguf")
    ingot("quantize", demo_folder, model, "--calibration", jargon)
    return kl_of(model)


@pytest.fixture(scope="module")
def importance(quantized, demo_folder, jargon):
    """From the same samples as ours: 512 tokens each, spread evenly over the text."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(Path(demo_folder) / "tokenizer.json"))
    ids = tokenizer.encode(jargon.read_text()).ids
    step = len(ids) // CHUNKS
    spare = ids[-64:]  # encoding again may join tokens where two samples meet
    samples = [id for start in range(0, CHUNKS * step, step) for id in ids[start : start + 512]]
    text, matrix = jargon.with_name("samples.txt"), jargon.with_name("imatrix.gguf")
    text.write_text(tokenizer.decode(samples + spare))
    floats = quantized(demo_folder, "f32")
    llama_cpp_program("llama-imatrix")(
        "-m", floats, "-f", text, "-o", matrix, "-c", 512, "--chunks", CHUNKS, "--no-ppl"
    )
    return floats, matrix


def test_the_target(our_kl):
    assert 0 < our_kl <= 0.09


@pytest.mark.parametrize("preset", ["Q4_0", "IQ4_NL"])
def test_it_beats_llama_cpp_on_the_same_tensors(our_kl, kl_of, importance, preset):
    floats, matrix = importance
    model = matrix.with_name(f"{preset}.gguf")
    same_tensors = ["--pure", "--token-embedding-type", "q8_0"]
    llama_cpp_program("llama-quantize")("--imatrix", matrix, *same_tensors, floats, model, preset)
    assert our_kl < kl_of(model)
