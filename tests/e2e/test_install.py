"""The installed library, used as the README says."""

import os
import shlex
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from huggingface_hub import hf_hub_download
from onnx_models import noise, run_ingot, save
from PIL import Image


@pytest.fixture(scope="module")
def prefix(build_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "a prefix"
    subprocess.run(["cmake", "--install", build_folder, "--prefix", folder], check=True)
    return folder


def build(prefix, source, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    wanted = ["--cflags"] if "-shared" in options else ["--cflags", "--libs"]
    flags = subprocess.check_output(["pkg-config", *wanted, "ingot"], env=environment, text=True)
    result = prefix / source.stem
    command = ["cc", "-std=c17", source, *shlex.split(flags), *options, "-o", result]
    subprocess.run(command, check=True)
    return result


def test_the_examples_build_with_pkg_config(prefix):
    for source in (ROOT / "examples").glob("*.c"):
        build(prefix, source)
    assert b"3 row(s)" in subprocess.check_output([prefix / "graph"])
    assert subprocess.check_output([prefix / "bin" / "ingot", "--version"]).startswith(b"ingot ")


def test_classify(prefix, tmp_path):
    text = "g (float[1, 3, 224, 224] x) => (float[1, 3, 1, 1] y) { y = GlobalAveragePool(x) }"
    Image.new("RGB", (224, 224), "green").save(tmp_path / "green.ppm")
    program = build(prefix, ROOT / "examples" / "classify.c")
    command = [program, save(tmp_path / "colors.onnx", text), tmp_path / "green.ppm"]
    assert subprocess.check_output(command) == b"class 1\n"


def test_embed(prefix):
    try:
        model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"cannot download MiniLM: {error}")
    cat, kitten, market = "101 1037 4937 102", "101 1037 2235 18401 102", "101 4518 3006 102"
    program = build(prefix, ROOT / "examples" / "embed.c")
    near, far = map(float, subprocess.check_output([program, model, cat, kitten, market]).split())
    assert near > 0.6 > 0.3 > far


def test_an_op_package_built_out_of_tree(ingot, prefix, tmp_path):
    source = ROOT / "examples" / "op_package" / "snake.c"
    package = ["--op_packages", build(prefix, source, "-shared", "-fPIC", "-lm")]
    text = "g (float[N] x) => (float[N] y) { s = example.Snake<alpha = %s>(x) y = Add(s, x) }"
    model = save(tmp_path / "m.onnx", text % "2.0")
    binary = tmp_path / "m.ingot"
    ingot("compile", model, "-o", binary, *package)
    x = noise(0, 50)
    for path in (model, binary):
        found = run_ingot(ingot, path, {"x": x}, *package)["y"]
        assert np.allclose(found, 2 * x + np.sin(2 * x) ** 2 / 2, atol=1e-6)
        assert "example.Snake" in ingot("bench", "-m", path, status=1).stderr
    invalid = save(tmp_path / "invalid.onnx", text % "0.0")
    assert (
        "alpha must not be zero"
        in ingot("compile", invalid, "-o", binary, *package, status=1).stderr
    )


def test_a_gpu_op_package(ingot, opencl, prefix, tmp_path):
    """A changed line of its kernel is compiled, whatever the repository holds."""
    text = "g (float[N] x) => (float[N] y) { y = example.Snake<alpha = 2.0>(x) }"
    model = save(tmp_path / "m.onnx", text)
    original = (ROOT / "examples" / "op_package" / "snake.c").read_text()
    x = noise(0, 100)
    for name, wave in (("sin", np.sin), ("cos", np.cos)):
        source = tmp_path / "snake.c"
        source.write_text(original.replace("sin(a->reals", f"{name}(a->reals"))
        options = ["--op_packages", build(prefix, source, "-shared", "-fPIC", "-lm")]
        options += ["--backend", "opencl", "--no-fallback", "--kernel-repo", tmp_path / "kernels"]
        found = run_ingot(ingot, model, {"x": x}, *options)["y"]
        assert np.allclose(found, x + wave(2 * x) ** 2 / 2, atol=1e-6)
        assert os.listdir(tmp_path / "kernels") == ["gpukernelcache.snake"]
