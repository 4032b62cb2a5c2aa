"""The package in python/, over the shared library of the build."""

import copy
import ctypes
import gc
import importlib
import json
import os
import subprocess
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx import numpy_helper
from onnx_models import NEEDS_FALLBACK, noise, run_onnxruntime, save
from serving import user, wait_for
from test_onnx_suite import LEAST_PASSED, SUITE, TOLERANCE
from tiny_models import BOS, EOS, random_ids, scripted_model


@pytest.fixture(scope="module")
def package(build_folder):
    os.environ["INGOT_LIBRARY"] = str(build_folder / "libingot.so")
    importlib.import_module("ingot.onnx_backend")
    return importlib.import_module("ingot")


@pytest.fixture(scope="module")
def endless(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("endless")
    return package.Model(scripted_model(folder, [b"la"], endless=True, context=1 << 20), threads=1)


def test_the_structs_and_constants_are_those_of_the_headers(package, tmp_path):
    checks = []
    for name, value in vars(package._structs).items():
        if name.isupper() and isinstance(value, int):
            checks.append(f"INGOT_{name} == {value}u")
        elif (
            isinstance(value, type)
            and issubclass(value, ctypes.Structure)
            and hasattr(value, "_fields_")
        ):
            own = "ingot" + "".join(f"_{c.lower()}" if c.isupper() else c for c in name)
            for field, _ in value._fields_:
                layout = getattr(value, field)
                checks.append(f"offsetof({own}, {field}) == {layout.offset}")
                checks.append(f"sizeof((({own} *)0)->{field}) == {layout.size}")
    lines = [f"#include <ingot/{header}.h>" for header in ("cpu", "files", "llm")]
    (tmp_path / "check.c").write_text(
        "\n".join(lines + [f'_Static_assert({c}, "");' for c in checks])
    )
    assert len(checks) > 100
    subprocess.run(
        ["cc", "-fsyntax-only", "-I", ROOT / "include", tmp_path / "check.c"], check=True
    )


def test_a_network(package, network, tmp_path):
    own = package.Network(network)
    assert own.inputs == (package.TensorInfo("x", np.dtype("float32"), (None, 3, 24, 24)),)
    own.save(tmp_path / "a binary.ingot")
    others = [
        package.Network(tmp_path / "a binary.ingot"),
        package.Network(network, backend="reference"),
    ]
    for count in (2, 5):
        x = noise(count, count, 3, 24, 48)[..., ::2]
        expected = run_onnxruntime(network, {"x": x.copy()})["y"]
        assert all(
            np.allclose(each.run({"x": x})["y"], expected, atol=1e-5) for each in [own, *others]
        )
    fixed = package.Network(network, shapes={"x": (7, 3, 24, 24)})
    assert fixed.outputs[0].shape == (7, 10)


def test_arrays_are_not_copied(package, tmp_path):
    own = package.Network(
        save(tmp_path / "m.onnx", "g (float[N] x) => (float[N] y) { y = Neg(x) }")
    )
    x, y = noise(0, 1 << 20), np.empty(1 << 20, np.float32)
    x.flags.writeable = False
    tracemalloc.start()
    assert own.run({"x": x}, out={"y": y})["y"] is y
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    fresh = own.run({"x": x})["y"]
    assert tracemalloc.get_traced_memory()[1] < x.nbytes * 1.1
    tracemalloc.stop()
    assert np.array_equal(y, -x) and np.array_equal(fresh, y)


def test_a_shape_that_depends_on_the_data(package, tmp_path):
    own = package.Network(save(tmp_path / "m.onnx", NEEDS_FALLBACK))
    results = [own.run({"x": x})["y"] for x in ([1, -1, 2], [-1])]
    assert [result.tolist() for result in results] == [[[0, 4]], [[]]]


def test_threads_share_a_network(package, network):
    own = package.Network(network)
    samples = [{"x": noise(seed, 1 + seed % 3, 3, 24, 24)} for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(own.run, samples))
    assert all(
        np.array_equal(r["y"], own.run(s)["y"]) for r, s in zip(results, samples, strict=True)
    )


def test_the_debug_callback(package, network):
    seen = {}

    def keep(output):
        if output.name in seen:
            raise KeyError(output.name)
        if not output.is_intermediate:
            seen[output.name] = output

    own = package.Network(network, on_output=keep)
    sample = {"x": noise(0, 1, 3, 24, 24)}
    assert np.array_equal(own.run(sample)["y"], seen["y"].value)
    assert np.array_equal(seen["r1"].value, np.maximum(seen["c1"].value, 0))
    with pytest.raises(KeyError):
        own.run(sample)
    seen.clear()
    assert own.run(sample)["y"].shape == (1, 10)


def test_exceptions(package, network, tiny_nvfp4, tmp_path):
    own, model = package.Network(network), package.Model(tiny_nvfp4)
    x = noise(0, 1, 3, 24, 24)
    (tmp_path / "page.gguf").write_text("<html>")
    for kind, message, call in [
        (OSError, "missing.gguf", lambda: package.Model(tmp_path / "missing.gguf")),
        (package.BadFileError, "page.gguf", lambda: package.Model(tmp_path / "page.gguf")),
        (package.IngotError, "abacus", lambda: package.Network(network, backend="abacus")),
        (ValueError, "holds a NUL", lambda: package.Network(f"{network}\0")),
        (ValueError, "'x'", lambda: own.run({"x": x[:, :2]})),
        (ValueError, "expected float32, found float64", lambda: own.run({"x": x.astype(float)})),
        (ValueError, "'x' is missing", lambda: own.run({})),
        (ValueError, "no input 'z'", lambda: own.run({"x": x, "z": x})),
        (ValueError, r"float32\[1, 10\]", lambda: own.run({"x": x}, out={"y": noise(0, 10)})),
        (ValueError, "overlaps", lambda: own.run({"x": x}, out={"y": x.reshape(1, -1)[:, :10]})),
        (ValueError, "outside the vocabulary", lambda: package.Session(model).logits([300])),
        (ValueError, "out of range", lambda: package.Session(model).logits([1 << 32])),
        (ValueError, "is bytes", lambda: model.generate(b"hi")),
        (TypeError, "cannot be copied", lambda: copy.copy(package.Session(model))),
        (ValueError, "message 1", lambda: model.generate([{"role": "user"}])),
        (ValueError, "prompt is empty", lambda: model.generate([]).text()),
        (
            package.LimitError,
            "has 9 tokens",
            lambda: package.Session(model, context=8).generate([1] * 9).text(),
        ),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_generation_is_that_of_the_program(package, ingot, tiny_nvfp4):
    model = package.Model(tiny_nvfp4)
    for prompt, options in [(user("hi"), []), ("hi", ["--raw"])]:
        answer = model.generate(prompt, max_tokens=30, sampling=package.Sampling(seed=3))
        text = answer.text()
        printed = ingot("run", tiny_nvfp4, "-p", "hi", "-n", 30, "--seed", 3, *options).stdout
        assert printed in (text, text + "\n") and answer.report.generated_tokens == 30


def test_a_session(package, tmp_path):
    session = package.Session(
        package.Model(scripted_model(tmp_path, [b"red", b", green", b", blue"]))
    )
    gc.collect()
    assert list(session.generate(user("hi"))) == ["red", ", green", ", blue"]
    answer = session.generate(user("hi"), stop="een, b")
    assert (answer.text(), answer.report.finish, answer.report.reused_tokens) == (
        "red, gr",
        "stop",
        5,
    )


def test_logits_and_the_tokenizer(package, ingot, logits, tiny_nvfp4):
    session = package.Session(package.Model(tiny_nvfp4))
    ids = random_ids(20)
    expected = logits(tiny_nvfp4, ids)
    assert np.array_equal(session.logits(np.array(ids)), expected)
    session.rewind(5)
    assert np.array_equal(session.logits(ids[5:], last_only=True), expected[-1:])
    for tokenizer in (session.model.tokenizer, package.Tokenizer(tiny_nvfp4)):
        assert tokenizer.encode("é</s>", parse_special=True) == [BOS, 0xC3, 0xA9, EOS]
        assert tokenizer.decode(tokenizer.encode("é\0</s>")) == "é\0</s>"
        printed = ingot("tokenize", tiny_nvfp4, "--messages", "-", stdin=json.dumps(user("hi")))
        assert tokenizer.encode_chat(user("hi")) == json.loads(printed.stdout)


def test_a_generation_ends_when_it_is_closed_dropped_or_replaced(package, endless):
    session = package.Session(endless)
    with session.generate("a") as closed:
        assert next(closed) == "la"
    replaced = session.generate("a")
    dropped = session.generate("a")
    assert closed.report.finish == replaced.report.finish == "cancelled"
    assert next(dropped) == "la"
    del dropped
    wait_for(lambda: all(thread.name != "ingot generation" for thread in threading.enumerate()))


def test_the_gil_is_released(package, tmp_path):
    """The library waits on a pipe that only another Python thread can fill."""
    scripted_model(tmp_path, [b"la"])
    pipe = tmp_path / "tokenizer.json"
    contents = pipe.read_bytes()
    pipe.unlink()
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, contents)
        assert len(package.Tokenizer(tmp_path)) == 262


def test_the_onnx_backend(package, network):
    backend = package.onnx_backend
    x = noise(0, 2, 3, 24, 24)
    outputs = backend.run_model(onnx.load(network), x)
    assert np.allclose(outputs["y"], run_onnxruntime(network, {"x": x})["y"], atol=1e-5)
    assert (
        backend.run_node(onnx.helper.make_node("Add", ["a", "b"], ["c"]), [x, x])[0].sum()
        == 2 * x.sum()
    )
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")


def test_the_onnx_suite_through_the_backend(package):
    def arrays(case, kind):
        paths = sorted(
            (case / "test_data_set_0").glob(f"{kind}_*.pb"), key=lambda p: (len(p.name), p)
        )
        return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]

    passed = 0
    for case in sorted(SUITE.iterdir()):
        try:
            prepared = package.onnx_backend.prepare(onnx.load(case / "model.onnx"), threads=1)
            found = prepared.run(arrays(case, "input"))
        except package.IngotError:
            continue
        for own, expected in zip(found, arrays(case, "output"), strict=True):
            assert (own.dtype, own.shape) == (expected.dtype, expected.shape), case.name
            assert np.allclose(
                own.astype(float), expected.astype(float), equal_nan=True, **TOLERANCE
            ), case.name
        passed += 1
    assert passed >= LEAST_PASSED
