"""The one x86 binary on older processors, emulated by qemu-user."""

import json
import platform
import shutil
import subprocess

import numpy as np
import pytest
from tiny_models import random_ids, random_model

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs an x86 build and qemu-x86_64",
)


def emulate(ingot, cpu, *arguments):
    command = ["qemu-x86_64", "-cpu", cpu, ingot.path, *arguments]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def model(ingot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulated")
    ingot("quantize", random_model(folder / "source"), folder / "m.gguf", "--type", "nvfp4")
    return folder / "m.gguf"


@pytest.mark.parametrize(
    "cpu, isa", [("Nehalem", "scalar"), ("SandyBridge", "scalar"), ("Haswell", "avx2")]
)
def test_an_older_cpu_gets_its_own_kernels_and_the_same_bits(ingot, model, tmp_path, cpu, isa):
    assert json.loads(emulate(ingot, cpu, "devices", "--json"))["cpu"]["isa"] == isa

    ids = ",".join(map(str, random_ids(11)))
    ingot("logits", model, "--ids", ids, "-o", tmp_path / "native.npy")
    emulate(ingot, cpu, "logits", model, "--ids", ids, "-o", tmp_path / "emulated.npy")
    np.testing.assert_array_equal(
        np.load(tmp_path / "emulated.npy"), np.load(tmp_path / "native.npy")
    )
