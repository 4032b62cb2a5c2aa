"""The installed library, used as the README says."""

import os
import re
import shlex
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from huggingface_hub import hf_hub_download
from onnx_models import noise, run_ingot, save
from PIL import Image
from tiny_models import scripted_model


@pytest.fixture(scope="module")
def prefix(build_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "a prefix"
    subprocess.check_output(["cmake", "--install", build_folder, "--prefix", folder])
    return folder


def build(prefix, source, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    wanted = ["--cflags"] if "-shared" in options else ["--cflags", "--libs"]
    flags = subprocess.check_output(["pkg-config", *wanted, "ingot"], env=environment, text=True)
    result = prefix / source.stem
    command = ["cc", "-std=c17", source, *shlex.split(flags), *options, "-o", result]
    command += ["-lm", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(command, check=True)
    return result


def test_the_examples_build_with_pkg_config(prefix):
    for source in (ROOT / "examples").glob("*.c"):
        build(prefix, source)
    assert b"3 row(s)" in subprocess.check_output([prefix / "graph"])
    assert subprocess.check_output([prefix / "bin" / "ingot", "--version"]).startswith(b"ingot ")


def test_the_libraries_export_the_api_and_no_more(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include" / "ingot").iterdir())
    declared = set(re.findall(r"^INGOT_API[^(;]*?(\w+)\(", headers, re.MULTILINE))
    library = prefix / "lib" / "libingot.so"
    for which in (["-D", library], ["-g", library.with_suffix(".a")]):
        symbols = subprocess.check_output(["nm", "--defined-only", *which], text=True)
        assert set(re.findall(r" [^A] (\w+)", symbols)) == declared - {"ingot_op_package_provider"}
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert "[libingot.so.0]" in dynamic and not re.search("curl|microhttpd|edit", dynamic)


def test_the_cmake_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(ingot 0.1 REQUIRED)
        foreach(kind ingot static)
          add_executable(with_${{kind}} "{ROOT}/examples/chat.c")
          target_link_libraries(with_${{kind}} ingot::${{kind}})
        endforeach()"""
    )
    folder = tmp_path / "build"
    subprocess.run(
        ["cmake", tmp_path, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        check=True,
    )
    subprocess.run(["cmake", "--build", folder], check=True)
    model = scripted_model(tmp_path / "toy", [b"red"])
    for name in ("with_ingot", "with_static"):
        assert subprocess.check_output([folder / name, model, "hi"]) == b"red\n"


def test_the_manual_has_every_option(ingot, prefix):
    command = ["man", "--warnings", "-M", prefix / "share" / "man", "ingot"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    for name in re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE):
        options = set(re.findall(r"--[\w-]+", ingot(name, "--help").stdout))
        assert f"ingot {name}" in page.stdout and all(option in page.stdout for option in options)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ingot se", "serve"),
        ("ingot help qu", "quantize"),
        ("ingot serve m.gguf --po", "--port --pooling"),
        ("ingot run -t 2 --act a", "a8 a4 a16"),
        ("ingot run -ctk ", "f16 q8_0"),
        ("ingot run -t mod", ""),
    ],
)
def test_completion(prefix, typed, offered):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ingot; echo "${COMPREPLY[*]}"'
    )
    file = prefix / "share" / "bash-completion" / "completions" / "ingot"
    assert (
        subprocess.check_output(["bash", "-c", script, file, *typed.split(" ")], text=True)
        == offered + "\n"
    )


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
