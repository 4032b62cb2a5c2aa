"""`ingot compile`, and running what it writes."""

import shutil

import numpy as np
import pytest
from conftest import ROOT
from onnx_models import noise, relative_error, run_ingot, save, write_list

SAMPLE = {"x": noise(0, 2, 3, 24, 24)}


@pytest.fixture
def binary(ingot, network, tmp_path):
    ingot("compile", network, "-o", tmp_path / "a net.ingot")
    return tmp_path / "a net.ingot"


@pytest.mark.parametrize("env", [{}, {"INGOT_ISA": "scalar"}])
def test_it_gives_the_models_bits(ingot, network, binary, env):
    found = run_ingot(ingot, binary, SAMPLE, env=env)["y"]
    assert np.array_equal(found, run_ingot(ingot, network, SAMPLE)["y"])


def test_it_runs_on_its_stored_weights(ingot, binary, tmp_path):
    files = ["--input_list", write_list(tmp_path, [SAMPLE]), "--output_dir", tmp_path]
    assert "runs on the stored weights" in ingot("exec", binary, *files, "-v").stderr


def test_another_backend_prepares_it_again(ingot, binary):
    found = run_ingot(ingot, binary, SAMPLE, "--backend", "reference")["y"]
    assert relative_error(found, run_ingot(ingot, binary, SAMPLE)["y"]) < 1e-5


def test_graphs_share_their_weights(ingot, network, binary, tmp_path):
    both = tmp_path / "both.ingot"
    ingot("compile", network, "--with", shutil.copy(network, tmp_path / "twin.onnx"), "-o", both)
    assert both.stat().st_size < 1.2 * binary.stat().st_size
    ingot(
        "exec",
        both,
        "--input_list",
        f"__,{write_list(tmp_path, [SAMPLE])}",
        "--output_dir",
        tmp_path,
    )
    found = np.fromfile(tmp_path / "twin" / "Result_0" / "y.raw", np.float32)
    assert np.array_equal(found, run_ingot(ingot, binary, SAMPLE)["y"].ravel())


def test_each_graph_has_its_own_profile(ingot, network, tmp_path):
    text = "g (float[4] x) => (float[4] y) { y = Relu(x) }"
    both = tmp_path / "both.ingot"
    ingot("compile", save(tmp_path / "short.onnx", text), "--with", network, "-o", both)
    tables = ingot("bench", "-m", both, "-r", 2, "--profile", tmp_path / "trace.json").stderr
    assert "short: 3 runs" in tables and "network: 3 runs" in tables


def test_damage_is_named(ingot, binary):
    whole = binary.read_bytes()

    def flipped(place):
        return whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :]

    for data, message in [
        (whole[:-1], "truncated"),
        (flipped(8), "of version 1 to 2, found 0"),
        (flipped(100), "index fails its checksum"),
        (flipped(len(whole) - 100), "weights fail their checksum"),
    ]:
        binary.write_bytes(data)
        assert message in ingot("bench", "-m", binary, status=1).stderr


def test_compiling_again_does_not_hide_damage(ingot, tmp_path):
    w = noise(0, 200, 200)
    text = "g (float[1, 200] x) => (float[1, 200] y) { y = MatMul(x, w) }"
    path = tmp_path / "first.ingot"
    ingot("compile", save(tmp_path / "m.onnx", text, {"w": w}), "-o", path)
    path.write_bytes(path.read_bytes().replace(w.tobytes(), bytes(w.nbytes)))  # the portable copy
    assert "checksum" in ingot("compile", path, "-o", tmp_path / "second.ingot", status=1).stderr


def test_a_language_model(ingot, logits, tiny_nvfp4, tmp_path):
    binary = tmp_path / "tiny.ingot"
    ingot("compile", tiny_nvfp4, "-o", binary)
    ids = list(range(5, 80))
    expected = logits(tiny_nvfp4, ids)
    assert np.array_equal(logits(binary, ids), expected)
    assert np.array_equal(logits(binary, ids, "-ub", 16, env={"INGOT_ISA": "scalar"}), expected)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file(ingot, version):
    """It holds relu(x @ w + 1), where w is 0 to 11 as [4, 3]."""
    x = noise(0, 5, 4)
    found = run_ingot(
        ingot, ROOT / "tests" / "data" / "formats" / f"version{version}.ingot", {"x": x}
    )
    assert relative_error(found["y"], np.maximum(x @ np.arange(12).reshape(4, 3) + 1, 0)) < 1e-6
