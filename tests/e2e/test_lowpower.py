"""The low-power backend, and its runner on this machine and on an emulated Cortex-M4."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from onnx_models import noise, run_ingot, run_onnxruntime, save
from quantized_ops import OPS, quantized_op
from test_fixed_point import cosine, steps_apart
from test_onnx_models import export, onnx_exports

# isort: split
import cortex_m
import keyword_spotter

LOWPOWER = ["--backend", "lowpower"]
STREAMING = ["--shape", "T=1", *keyword_spotter.STATES]


@pytest.fixture(scope="session")
def firmware(build_folder):
    path = build_folder.with_name(f"{build_folder.name}-m4") / "firmware"
    if not path.is_file() or not shutil.which("qemu-system-arm"):
        pytest.skip(f"{path} or qemu-system-arm is missing; `make runner` provides both")
    return path


def prepare(ingot, model, image, *options):
    ingot("compile", model, *LOWPOWER, *options, "-o", image)
    return json.loads(ingot("inspect", image, "--json").stdout)


def encode(port, reals):
    codes = np.iinfo(dtype_of(port))
    steps = np.rint(reals / np.float32(port["scale"])) + port["zero"]
    return steps.clip(codes.min, codes.max).astype(codes.dtype).tobytes()


def decode(port, data):
    steps = np.frombuffer(data, dtype_of(port)).astype(np.float32) - port["zero"]
    return steps * np.float32(port["scale"])


def dtype_of(port):
    return f"{port['type'][0]}{int(port['type'][1:]) // 8}"


def check_cycle_model(facts, outcome):
    """It counts 1.5 cycles for an instruction, and must never promise too much."""
    assert 1 <= facts["modelled_kilocycles"] * 1000 / 1.5 / outcome.instructions <= 2


@pytest.fixture(scope="module", params=[8, 16])
def spotter(ingot, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("spotter")
    frames = keyword_spotter.write_frames(keyword_spotter.clip(0, 400), folder / "list")
    options = ["--input-list", frames, "--act-bw", request.param, *keyword_spotter.STATES]
    ingot("quantize", keyword_spotter.save(folder / "float.onnx"), folder / "q.onnx", *options)
    return folder / "q.onnx"


def stream(ingot, model, bands, folder, *options):
    files = ["--input-list", keyword_spotter.write_frames(bands, folder / "list")]
    ingot("exec", model, *files, "--output-dir", folder, "--output-format", "npy", *options)
    frames = range(bands.shape[2])
    return np.concatenate([np.load(folder / f"Result_{i}" / "words.npy")[0] for i in frames])


def test_streaming_matches_onnxruntime_on_the_whole_clip(ingot, spotter, tmp_path):
    bands = keyword_spotter.clip(1)
    found = stream(ingot, spotter, bands, tmp_path, *LOWPOWER, *STREAMING)
    # Its optimizer would round the last MatMul's 16-bit input to 8 bits.
    expected = run_onnxruntime(spotter, keyword_spotter.whole_clip(bands), optimizes=False)[
        "words"
    ][0]
    assert len(set(expected.argmax(1))) > 2
    assert np.abs(found - expected).max() < 0.0001
    floats = run_onnxruntime(spotter.with_name("float.onnx"), keyword_spotter.whole_clip(bands))
    assert cosine(found, floats["words"]) > 0.9999
    for others in (["--backend", "npu", "--target", "fixed"], ["--backend", "cpu"]):
        assert (
            np.abs(stream(ingot, spotter, bands, tmp_path, *others, *STREAMING) - found).max()
            < 0.0001
        )


def test_the_same_bits_on_the_host_and_bare_metal(ingot, spotter, firmware, build_folder, tmp_path):
    bands, image = keyword_spotter.clip(2), tmp_path / "image"
    facts = prepare(ingot, spotter, image, *STREAMING, "--bare", "--fps", 100)
    given, taken = facts["ports"][:2]
    frames = encode(given, bands[0].T)
    outcome = cortex_m.run_bare_metal(firmware, image, frames)
    example = [build_folder / "example_stream", image]
    assert outcome.outputs == subprocess.check_output(example, input=frames)
    on_host = stream(ingot, spotter, bands, tmp_path, *LOWPOWER, *STREAMING)
    assert np.array_equal(decode(taken, outcome.outputs), on_host.ravel())
    assert facts["scratch_bytes"] <= 1.1 * facts["live_bytes"]
    assert outcome.stack_bytes <= 4096
    check_cycle_model(facts, outcome)


@pytest.mark.parametrize("op", OPS)
def test_each_op_bare_metal(ingot, firmware, tmp_path, op):
    for dtype in (np.int8, np.uint16):
        sample, expected = quantized_op(tmp_path / "m.onnx", op, dtype)
        facts = prepare(ingot, tmp_path / "m.onnx", tmp_path / "image")
        on_host = run_ingot(ingot, tmp_path / "image", sample, *LOWPOWER)["yq"]
        assert steps_apart(on_host, expected) <= 1
        inputs = b"".join(codes.tobytes() for codes in sample.values())
        outcome = cortex_m.run_bare_metal(firmware, tmp_path / "image", inputs)
        assert outcome.outputs == on_host.tobytes()
        assert outcome.stack_bytes <= 4096
        check_cycle_model(facts, outcome)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2"])
def test_published_models(ingot, published, tmp_path, name):
    facts = prepare(ingot, published(name, 8), tmp_path / "image")
    assert facts["scratch_bytes"] <= 1.1 * facts["live_bytes"]
    sample = onnx_exports.sample_for(name, seed=100)
    (found,) = run_ingot(ingot, tmp_path / "image", sample, *LOWPOWER).values()
    (floats,) = run_onnxruntime(export(name), sample).values()
    (of_peer,) = run_onnxruntime(published(name, 8), sample).values()
    assert cosine(found, floats) >= cosine(of_peer, floats) - 0.01


def test_the_runner_is_small_and_has_no_floating_point(firmware):
    assert cortex_m.runner_bytes(firmware) < 48 << 10
    symbols = subprocess.check_output(["readelf", "--wide", "--syms", firmware], text=True)
    helpers = {word for word in symbols.split() if word.startswith("__aeabi_")}
    assert helpers <= {"__aeabi_uldivmod", "__aeabi_idiv0", "__aeabi_ldiv0"}
    assert "FP_arch" not in subprocess.check_output(["readelf", "-A", firmware], text=True)


def test_a_rate_that_cannot_be_met(ingot, spotter, tmp_path):
    cycles = 1000 * prepare(ingot, spotter, tmp_path / "image", *STREAMING)["modelled_kilocycles"]
    most = 50_000_000 // cycles
    slow = [*LOWPOWER, *STREAMING, "--clock-mhz", 50, "-o", tmp_path / "slow"]
    refusal = ingot("compile", spotter, *slow, "--fps", most + 2, status=1).stderr
    assert f"{most + 2} frames a second cannot be met" in refusal and "modelled" in refusal
    assert not (tmp_path / "slow").exists()
    ingot("compile", spotter, *slow, "--fps", most)


def test_what_the_runner_cannot_take(ingot, network, spotter, tmp_path):
    def refusal(model, *options):
        return ingot("compile", model, *LOWPOWER, *options, "-o", tmp_path / "x", status=1).stderr

    assert "ingot quantize" in refusal(network, "--shape", "N=1")
    assert "the size 'T' is not fixed" in refusal(spotter)
    assert "'past0=nothing'" in refusal(spotter, "--shape", "T=1", "--state", "past0=nothing")
    assert "past0" in refusal(spotter, "--shape", "T=1", "--state", "past0=next1")
    assert "need --backend lowpower" in ingot("bench", "-m", network, "--fps", 1, status=2).stderr


def test_a_damaged_image_is_refused(ingot, spotter, build_folder, tmp_path):
    prepare(ingot, spotter, tmp_path / "image", *STREAMING, "--bare")
    whole = (tmp_path / "image").read_bytes()
    random = np.random.default_rng(0)
    for place in [*range(0, 64, 4), *random.integers(len(whole), size=20)]:
        flipped = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            (tmp_path / "bad").write_bytes(damaged)
            command = [build_folder / "example_stream", tmp_path / "bad"]
            result = subprocess.run(command, input=b"", capture_output=True)
            assert result.returncode == 1 and b"image" in result.stderr
    (tmp_path / "bad").write_bytes(whole[:-1] + b"?")
    assert "checksum" in ingot("inspect", tmp_path / "bad", status=1).stderr


@pytest.mark.parametrize("seed", range(8))
def test_the_scratch_of_random_graphs(ingot, tmp_path, seed):
    random, widths, lines, weights = np.random.default_rng(seed), [16], [], {}
    for i in range(1, 25):
        a, b = random.integers(max(0, i - 4), i, 2)
        widths.append(int(random.integers(1, 30)) * 8)
        weights[f"w{i}"] = noise(i, widths[i - 1] + widths[a] + widths[b], widths[i], scale=0.1)
        lines.append(f"c{i} = Concat<axis = 1>(t{i - 1}, t{a}, t{b}) t{i} = MatMul(c{i}, w{i})")
    model = save(
        tmp_path / "m.onnx", f"g (float[8, 16] t0) => (t24) {{ {' '.join(lines)} }}", weights
    )
    sample = {"t0": noise(0, 8, 16)}
    np.save(tmp_path / "t0.npy", sample["t0"])
    (tmp_path / "list").write_text("t0.npy")
    ingot("quantize", model, tmp_path / "q.onnx", "--input-list", tmp_path / "list")
    facts = prepare(ingot, tmp_path / "q.onnx", tmp_path / "image")
    assert facts["live_bytes"] <= facts["scratch_bytes"] <= 1.1 * facts["live_bytes"]
    on_npu = run_ingot(ingot, tmp_path / "q.onnx", sample, "--backend", "npu", "--target", "fixed")
    assert np.array_equal(
        run_ingot(ingot, tmp_path / "image", sample, *LOWPOWER)["t24"], on_npu["t24"]
    )
