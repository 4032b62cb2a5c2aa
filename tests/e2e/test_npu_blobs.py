"""`compile --backend npu`: the ELF file, its signature, and whose code runs."""

import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from npu_blobs import CODE, DATA, Blob
from onnx_models import noise, run_ingot, save, write_list

NPU = ["--backend", "npu", "--no-fallback"]
SAMPLE = {"x": noise(0, 2, 3, 24, 24)}
ILLEGAL = {"x86_64": b"\x0f\x0b", "aarch64": b"\0\0\0\0"}[platform.machine()]


@pytest.fixture
def blob(ingot, network, tmp_path):
    path = tmp_path / "a net.ingot"
    ingot("compile", network, *NPU, "--target", "vector", "-o", path, env={"PATH": ""})
    return path


def execute(ingot, model, folder, *options, **settings):
    files = ["--input-list", write_list(folder, [SAMPLE]), "--output-dir", folder]
    return ingot("exec", model, *files, *NPU, *options, **settings).stderr


def own_seed():
    return bytes.fromhex((Path(os.environ["INGOT_NPU_KEYS"]) / "signing.key").read_text())


def test_readelf_reads_it(blob):
    result = subprocess.run(["readelf", "--all", "--wide", blob], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Ingot" in result.stdout
    found = Blob(blob)
    assert set(found.places) == {".note.ingot", *CODE, *DATA, ".weights", ".shstrtab"}
    assert found.manifest[:16] == b"INGOTNPU" + bytes([1, 0, 0, 0, len(found.kernels()), 0, 0, 0])


def test_it_holds_the_librarys_kernels_that_it_uses(ingot, blob, build_folder):
    found = Blob(blob)
    assert set(found.kernels()) == {"gemm", "winograd", "window", "reduce"}
    isa = json.loads(ingot("inspect", blob, "--json").stdout)["isa"]
    offset, size, _ = found.kernels()["reduce"]
    library = Blob(build_folder / "kernel_library" / f"reduce.{isa}.elf")
    assert found.section(".text")[offset : offset + size] == library.section(".text")


def test_the_signature_is_as_documented(ingot, blob):
    found = Blob(blob)
    assert found.sign(own_seed()) == ingot("npu", "key").stdout.strip()
    assert found.bytes == blob.read_bytes()
    assert (Path(os.environ["INGOT_NPU_KEYS"]) / "signing.key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("options", [NPU, ["--backend", "cpu"]])
def test_it_gives_the_cpus_bits(ingot, network, blob, options):
    found = run_ingot(ingot, blob, SAMPLE, *options)["y"]
    assert "warning" not in ingot.log[-1]
    assert np.array_equal(found, run_ingot(ingot, network, SAMPLE)["y"])


def with_illegal_instruction(blob):
    found = Blob(blob)
    _, _, entry = found.kernels()["window"]
    found.section(".text")[entry : entry + len(ILLEGAL)] = ILLEGAL
    return found, f"an illegal instruction at .text+{entry:#x}"


def test_the_code_that_runs_is_the_blobs(ingot, blob, tmp_path):
    found, fault = with_illegal_instruction(blob)
    found.sign(own_seed())
    message = execute(ingot, found.save(blob), tmp_path, status=1)
    assert fault in message and "execute window at 0x" in message and "node '" in message


def test_a_strangers_code_runs_only_once_the_key_is_trusted(ingot, blob, tmp_path):
    found, fault = with_illegal_instruction(blob)
    key = found.sign(bytes(range(32)))
    env = {"INGOT_NPU_KEYS": str(tmp_path)}
    warning = execute(ingot, found.save(blob), tmp_path, env=env)
    assert "compiled again" in warning and f"the key {key}" in warning

    listed = tmp_path / "trusted.keys"
    listed.write_bytes(f"\ufeff# the lab\r\n\r\n  {key.upper()} # its server\r\n".encode())
    assert fault in execute(ingot, blob, tmp_path, env=env, status=1)
    listed.write_text(f"\n{key[:-1]}\n")
    assert "trusted.keys: line 2" in execute(ingot, blob, tmp_path, env=env, status=1)


def test_the_librarys_code_needs_no_trust_and_no_home(ingot, network, tmp_path):
    env = {"INGOT_NPU_KEYS": "", "XDG_CONFIG_HOME": "", "HOME": ""}
    path = tmp_path / "net.ingot"
    (tmp_path / "trusted.keys").write_text("oops")
    execute(ingot, network, tmp_path, env={"INGOT_NPU_KEYS": str(tmp_path)})
    assert "a key that is not kept" in ingot("compile", network, *NPU, "-o", path, env=env).stderr
    assert "runs the blob's code" in execute(ingot, path, tmp_path, "-v", env=env)


def test_compiling_a_blob_again_does_not_sign_its_code(ingot, blob, tmp_path):
    clean = Blob(blob).section(".text")
    found, _ = with_illegal_instruction(blob)
    found.sign(own_seed())
    ingot("compile", found.save(blob), *NPU, "-o", tmp_path / "again.ingot")
    assert Blob(tmp_path / "again.ingot").section(".text") == clean


@pytest.mark.parametrize("section", [".note.ingot", *CODE, *DATA, ".weights"])
def test_an_altered_blob_is_refused(ingot, blob, tmp_path, section):
    found = Blob(blob)
    found.section(section)[len(found.section(section)) // 2] ^= 1
    message = execute(ingot, found.save(blob), tmp_path, status=1)
    assert ("fail their checksum" if section == ".weights" else "the blob was altered") in message
    assert str(blob) in message


def test_other_files_are_named(ingot, blob, tmp_path):
    newer = Blob(blob)
    newer.manifest[8] = 2
    for data, message in [
        (blob.read_bytes()[:-1], "truncated"),
        (blob.read_bytes()[:30], "cut short"),
        (newer.bytes, "expected a blob of version 1, found 2"),
        (Path(shutil.which("true")).read_bytes(), "none of Ingot's blobs"),
    ]:
        blob.write_bytes(data)
        assert message in execute(ingot, blob, tmp_path, status=1)
        assert message in ingot("inspect", blob, status=1).stderr


@pytest.mark.parametrize("seed", range(20))
def test_a_signed_but_damaged_table_crashes_nothing(ingot, blob, tmp_path, seed):
    found = Blob(blob)
    table = found.section(".tiling_table")
    random = np.random.default_rng(seed)
    for place in random.integers(len(table), size=12):
        table[place] ^= 1 << int(random.integers(8))
    found.sign(bytes(32))
    files = ["--input-list", write_list(tmp_path, [SAMPLE]), "--output-dir", tmp_path]
    for command in (["exec", found.save(blob), *files, *NPU], ["inspect", blob]):
        result = subprocess.run([ingot.path, *command], capture_output=True, timeout=60)
        assert result.returncode in (0, 1), result.stderr


@pytest.mark.parametrize(
    ("options", "env", "reason"),
    [(["--no-fuse"], {}, "other options"), ([], {"INGOT_ISA": "scalar"}, "its kernels are for")],
)
def test_what_does_not_suit_is_compiled_again(ingot, network, blob, options, env, reason):
    found = run_ingot(ingot, blob, SAMPLE, *NPU, *options, env=env)["y"]
    assert reason in ingot.log[-1]
    assert np.array_equal(found, run_ingot(ingot, network, SAMPLE, *options)["y"])


def test_graphs_and_subgraphs_each_find_their_table(ingot, network, tmp_path):
    text = """g (float[N] x, bool c) => (float[N] y) {
        y = If(c) <then_branch = t () => (float[N] a) { a = Sigmoid(x) },
                   else_branch = e () => (float[N] b) { b = Tanh(x) }>
    }"""
    model, both = save(tmp_path / "branch.onnx", text), tmp_path / "both.ingot"
    ingot("compile", network, "--with", model, "--backend", "npu", "-o", both)
    for condition in (True, False):
        sample = {"x": noise(1, 50), "c": np.array(condition)}
        files = ["--input-list", f"__,{write_list(tmp_path, [sample])}", "--output-dir", tmp_path]
        log = ingot("exec", both, *files, "--backend", "npu", "-v").stderr
        assert log.count("runs the blob's code") == 4
        found = np.fromfile(tmp_path / "branch" / "Result_0" / "y.raw", np.float32)
        assert np.array_equal(found, run_ingot(ingot, model, sample)["y"])


def test_a_blob_of_version_1_still_opens(ingot):
    path = ROOT / "tests" / "data" / "formats" / "version1.npublob"
    found = run_ingot(ingot, path, {"x": np.float32([[1, -2, 3], [0, 5, -6]])}, *NPU)["y"]
    assert found.tolist() == [[2, -2, 6], [1, 5, -3]]


def test_inspect(ingot, blob):
    text = ingot("inspect", blob, "--shape", "N=2").stdout
    for part in ("software", "winograd", "N = 2", "resident", "dma in", "execute", "barrier"):
        assert part in text
    assert "graph network" in ingot("inspect", blob, "--portable").stdout
    assert "SYMBOL=N" in ingot("inspect", blob, "--shape", "M=2", status=2).stderr
    assert "for N, found '0'" in ingot("inspect", blob, "--shape", "N=0", status=2).stderr

    found = json.loads(ingot("inspect", blob, "--json", "--stage", 1).stdout)
    assert {k["name"]: (k["offset"], k["size"], k["entry"]) for k in found["kernels"]} == (
        Blob(blob).kernels()
    )
    assert found["batch"]["stage"] == 1
    for stage in found["graphs"][0]["stages"]:
        regions = [
            (slot["offset"] + bank * stage["bank_bytes"], slot["bytes"])
            for slot in stage["slots"]
            for bank in range(1 if slot["resident"] else stage["banks"])
        ]
        ends = [offset + size for offset, size in sorted(regions)]
        starts = [offset for offset, _ in sorted(regions)][1:] + [stage["cmx_bytes"]]
        assert all(end <= start for end, start in zip(ends, starts, strict=True))
        assert stage["banks"] == 2 and stage["cmx_bytes"] <= found["cmx_bytes"]


def test_the_profile_agrees_with_inspect(ingot, blob, tmp_path):
    """One counts on the device, and the other from the table."""
    tables = execute(ingot, blob, tmp_path, "--profile", tmp_path / "trace.json")
    assert "software NPU" in tables and "modelled" in tables
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    stages = json.loads(ingot("inspect", blob, "--json", "--shape", "N=2").stdout)["graphs"][0][
        "stages"
    ]
    steps = [event["args"] for event in events if "node" in event.get("args", {})]
    assert [step["bytes_moved"] for step in steps] == [stage["bytes_moved"] for stage in stages]
    assert steps[1]["multiply_adds"] == 2 * 12 * 12 * 32 * 27
    assert steps[1]["code_bytes_fetched"] % Blob(blob).kernels()["gemm"][1] == 0
    assert steps[1]["code_bytes_fetched"] > 0

    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tiles = [event for event in events if event.get("cat") == "tile"]
    transfers = [event for event in events if event.get("cat") == "dma"]
    assert len(tiles) == sum(stage["tiles"] for stage in stages)
    assert sum(e["args"]["bytes_moved"] for e in transfers) == sum(s["bytes_moved"] for s in steps)
    assert all(tracks[event["tid"]].startswith("core") for event in tiles)
    assert all(tracks[event["tid"]].startswith("DMA") for event in transfers)
