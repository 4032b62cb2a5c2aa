"""Each allocation and I/O call of a command fails in turn, once and from then on.

The command either gives its usual results, or an error. It leaks nothing, and each of its files is
the old one or the whole new one. `make test-faults` runs all of this, and again in the sanitized
build, where an arena's small allocations can fail too.
"""

import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnx_models
import pytest
import tiny_models

SLOW = pytest.mark.slow
OLD = b"what was there before"
REPORT = re.compile(r"\ncalls (\d+) failed (\w+) left (.*)\n$")
SMALL = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
SMALL |= {"num_attention_heads": 2, "num_key_value_heads": 1}
EXPERTS = tiny_models.QWEN3_MOE | SMALL | {"num_experts": 2, "num_experts_per_tok": 1}
BRANCHES = """g (float[N, 4] x) => (y) {
    places = NonZero(x)
    turns = Size(places)
    go = Constant<value = bool {1}>()
    y = Loop(turns, go, x) <body = body (int64 i, bool c, float[N, 4] a) => (bool d, b) {
        d = Identity(c)
        b = If(c) <then_branch = t () => (e) { e = Tanh(a) },
                   else_branch = f () => (h) { h = Neg(a) }>
    }>
}"""

# A word that starts with @ is one of the files below. Results go to the current folder.
ASKS = "-p Hello -n 2 --temp 1 --seed 1 --stop zz"
EXEC = "--output-dir . --output-format npy"
USUAL = {
    "run a GGUF file": f"run @gguf {ASKS}",
    "quantize a folder": "quantize @folder out --type nvfp4",
    "compile an ONNX model": "compile @network -o out",
    "execute a context binary": f"exec @binary --input-list @images {EXEC}",
}
OTHERS = {
    "run a folder of experts": f"run @experts {ASKS}",
    "run a context binary": f"run @model_binary {ASKS}",
    "run on the NPU": "logits @gguf --ids 1,2 -o out --backend npu",
    "run on emulated CUDA": "logits @gguf --ids 1,2 -o out --backend cuda --kernel-repo @kernels",
    "compile a GGUF file": "compile @gguf -o out",
    "calibrate": "quantize @folder out --type nvfp4 --calibration @text",
    "quantize an ONNX model": "quantize @network out --input-list @images",
    "execute an ONNX model": f"exec @network --input-list @images {EXEC}",
    "execute subgraphs": f"exec @branches --input-list @rows {EXEC}",
    "execute on the reference": f"exec @branches --input-list @rows {EXEC} --backend reference",
    "compile for the vector cores": "compile @coded --shape N=1 -o out --backend npu",
    "compile for fixed point": "compile @coded --shape N=1 -o out --backend npu --target fixed",
    "compile for the tile array": "compile @coded --shape N=1 -o out --backend npu --target tile",
    "compile an image": "compile @coded --shape N=1 -o out --backend lowpower",
    "execute a blob": f"exec @blob --input-list @images {EXEC} --backend npu",
    "inspect a GGUF file": "inspect @gguf --json",
    "inspect a blob": "inspect @blob --json",
}


@pytest.fixture(scope="module")
def files(ingot, network, tmp_path_factory):
    new = tmp_path_factory.mktemp
    made = SimpleNamespace(network=network, kernels=new("kernels"))
    made.folder = tiny_models.random_model(new("dense"), **SMALL)
    made.experts = tiny_models.random_model(new("experts"), **EXPERTS)
    for name in ("gguf", "binary", "model_binary", "blob", "text", "branches", "coded"):
        setattr(made, name, new(name) / name)
    made.text.write_text("".join(map(str, range(250))))
    onnx_models.save(made.branches, BRANCHES, format="protobuf")
    made.images = onnx_models.write_list(new("images"), [{"x": onnx_models.noise(0, 1, 3, 24, 24)}])
    made.rows = onnx_models.write_list(new("rows"), [{"x": np.float32([[1, 0, 0, 0]])}])
    ingot("quantize", made.folder, made.gguf, "--type", "nvfp4")
    ingot("quantize", network, made.coded, "--input-list", made.images)
    ingot("compile", network, "-o", made.binary)
    ingot("compile", made.gguf, "-o", made.model_binary)
    ingot("compile", made.coded, "-o", made.blob, "--backend", "npu", "--shape", "N=1")
    return made


def run(command, env, folder, names, fails_at):
    """Starts with old files of these names."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(OLD)
    env = env | {"INGOT_FAIL_AT": fails_at}
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=120)
    log = ended.stderr.decode(errors="replace")
    found = [path for path in folder.rglob("*") if path.is_file()]
    return SimpleNamespace(
        status=ended.returncode,
        stdout=ended.stdout,
        log=log,
        report=REPORT.search(log),
        files={path.relative_to(folder): path.read_bytes() for path in found},
    )


def fault_of(result, usual):
    """What is wrong with a run, or None."""
    if not result.report or result.status not in (0, 1):
        return f"it ended with {result.status}"
    if result.report[3] != "0 0 0 0":
        return "it leaked"
    if result.status == 0:
        is_usual = (result.stdout, result.files) == (usual.stdout, usual.files)
        return None if is_usual else "it reported success, with other results"
    if not re.search(r"^ingot: (?!warning).*\w", result.log, re.MULTILINE):
        return "it gave no message"
    if result.files.keys() != usual.files.keys():
        return f"it left the files {sorted(map(str, result.files))}"
    if any(data not in (OLD, usual.files[name]) for name, data in result.files.items()):
        return "it left half a file"
    return None


def cases():
    for name in USUAL | OTHERS:
        yield pytest.param(name, "", id=f"{name} once", marks=[] if name in USUAL else SLOW)
        yield pytest.param(name, "+", id=f"{name} for good", marks=SLOW)


@pytest.mark.parametrize(("name", "mode"), list(cases()))
def test_each_call_may_fail(build_folder, emulator, files, tmp_path, name, mode):
    words = (USUAL | OTHERS)[name].split()
    command = [build_folder / "tests" / "faults" / "ingot_faulty"]
    command += [getattr(files, word[1:]) if word[0] == "@" else word for word in words]
    command += [] if words[0] == "inspect" else ["-t", "2"]
    env = os.environ | {"INGOT_NPUD": str(build_folder / "ingot-npud")}
    env |= {"ASAN_OPTIONS": "exitcode=3:detect_leaks=0", "UBSAN_OPTIONS": "exitcode=3"}
    env |= emulator if "cuda" in words else {}
    names = run(command, env, tmp_path / "first", [], "0").files
    usual = run(command, env, tmp_path / "usual", names, "0")
    assert (usual.status, usual.report[3]) == (0, "0 0 0 0"), usual.log
    assert usual.stdout or usual.files

    def trial(fails_at):
        result = run(command, env, tmp_path / str(threading.get_ident()), names, fails_at)
        fault = fault_of(result, usual)
        return result.status, fault and f"INGOT_FAIL_AT={fails_at}: {fault}\n{result.log[:3000]}"

    calls = int(usual.report[1])
    settings = [f"{number + 1}{mode}" for number in range(calls)]
    with ThreadPoolExecutor(2) as pool:
        statuses, faults = zip(*pool.map(trial, settings), strict=True)
    print(f"{name}: {calls} calls; {statuses.count(1)} gave an error")
    faults = [fault for fault in faults if fault]
    assert not faults, f"{len(faults)} of {command}:\n" + "\n".join(
        faults[:: len(faults) // 12 + 1]
    )
    assert statuses.count(1) > calls / 2
