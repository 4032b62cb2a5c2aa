"""Compiled GPU kernels between processes. No state of the folder may cost a result."""

import ctypes
import os
import re
import shutil
import struct

import numpy as np
import pytest
from conftest import ROOT
from onnx_models import noise, save, write_list

X = noise(0, 40)
FILE = "gpukernelcache.ingot"


@pytest.fixture(scope="module")
def run(ingot, opencl_mock, tmp_path_factory):
    """Checks a model's result, and gives the counts of kernels compiled and loaded, and the log."""
    folder = tmp_path_factory.mktemp("model")
    model = save(folder / "m.onnx", "g (float[N] x) => (float[N] y) { y = Relu(x) }")
    files = ["--input-list", write_list(folder, [{"x": X}]), "--output-dir", folder]

    def execute(repository, **env):
        options = ["--backend", "opencl", "--kernel-repo", repository, "-v"]
        log = ingot("exec", model, *files, *options, env=opencl_mock | env).stderr
        result = folder / "Result_0" / "y.raw"
        assert np.array_equal(np.fromfile(result, np.float32), np.maximum(X, 0))
        result.unlink()
        counts = re.search(r"(\d+) compiled, \d+ reused from memory, (\d+) loaded", log)
        return (int(counts[1]), int(counts[2])), log

    return execute


@pytest.fixture(scope="module")
def original(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository") / "not yet" / "made"
    assert run(folder)[0] == (1, 0)
    assert [path.name for path in folder.iterdir()] == [FILE]
    return folder


@pytest.fixture
def filled(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my kernels")


def test_a_second_process_compiles_nothing(run, filled):
    before = (filled / FILE).stat().st_ino
    assert run(filled, POCL_KERNEL_CACHE="0")[0] == (0, 1)
    assert (filled / FILE).stat().st_ino == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"MOCK_DRIVER": "99.1"}, "driver version"),
        ({"MOCK_DEVICE": "another"}, "device"),
        ({"INGOT_OPENCL_BUILD_OPTIONS": "-cl-no-signed-zeros"}, "build options"),
    ],
)
def test_a_change_forces_a_rebuild(run, filled, change, cause):
    counts, log = run(filled, **change)
    assert counts == (1, 0)
    assert f"the {cause} changed" in log
    assert run(filled, **change)[0] == (0, 1)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:900] + b"\1\2" + data[902:]],
    ids=["empty", "cut", "changed"],
)
def test_a_damaged_file_is_replaced(run, filled, damage):
    (filled / FILE).write_bytes(damage((filled / FILE).read_bytes()))
    counts, log = run(filled)
    assert counts == (1, 0)
    assert "it is damaged" in log
    assert run(filled)[0] == (0, 1)


def add_kernels(path, count):
    """They have made-up keys, and follow the file's own."""
    contents = path.read_bytes()
    body, ending = contents[8:-17], contents[-17:]
    body += b"".join(struct.pack("<QQ2s", key, 1, b"k") for key in range(count)) + ending
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.restype = ctypes.c_uint64
    path.write_bytes(struct.pack("<Q", checksum(body, ctypes.c_size_t(len(body)))) + body)


def test_a_file_holds_8192_kernels(run, filled):
    add_kernels(filled / FILE, 8191)
    assert run(filled)[0] == (0, 1)
    add_kernels(filled / FILE, 1)
    counts, log = run(filled)
    assert counts == (1, 0)
    assert "it has more than 8192 kernels" in log


def test_a_full_file_makes_room_for_the_kernels_in_use(run, filled):
    contents = (filled / FILE).read_bytes()
    # The only kernel's key precedes the size that leads to the file's ending.
    size_at = next(
        at
        for at in range(len(contents) - 8)
        if at + 8 + struct.unpack_from("<Q", contents, at)[0] + 1 + 17 == len(contents)
    )
    (filled / FILE).write_bytes(contents[: size_at - 8] + contents[-17:])
    add_kernels(filled / FILE, 8192)
    counts, log = run(filled)
    assert counts == (1, 0) and "left unused" not in log
    assert run(filled)[0] == (0, 1)


def test_a_binary_that_the_driver_refuses(run, filled):
    assert run(filled, MOCK_REFUSE_BINARIES="1")[0] == (1, 0)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_something_else_has_the_files_name(run, tmp_path, make):
    make(tmp_path / FILE)
    assert "the kernels are not kept" in run(tmp_path)[1]


def test_the_folder_is_a_file(run, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "the kernels are not kept" in run(tmp_path / "file")[1]
    assert (tmp_path / "file").read_text() == "mine"


def test_a_stored_file_of_version_1(run, tmp_path):
    """It is whole, and was written for the device that Oclgrind simulates."""
    shutil.copy(ROOT / "tests" / "data" / "formats" / "version1.gpukernelcache", tmp_path / FILE)
    counts, log = run(tmp_path)
    assert counts == (1, 0)
    assert "the device changed" in log
