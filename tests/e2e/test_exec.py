"""`ingot exec` and `ingot compare`: input lists, images, results and layers."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx_models import noise, relative_error, run_ingot, run_onnxruntime, save, write_list
from PIL import Image


@pytest.fixture
def difference(tmp_path):
    np.float32([5, 7]).tofile(tmp_path / "a.raw")
    (tmp_path / "day one").mkdir()
    np.float32([1, 2]).tofile(tmp_path / "day one" / "shot 1.raw")
    text = "g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }"
    return save(tmp_path / "model.onnx", text)


def execute(ingot, model, text, *options, status=0):
    path = model.parent / "list.txt"
    path.write_bytes(text.encode())
    folder = model.parent / "results"
    return ingot(
        "exec", model, "--input_list", path, "--output_dir", folder, *options, status=status
    )


@pytest.mark.parametrize(
    "text",
    [
        "a.raw day one/shot 1.raw",
        'a.raw "day one/shot 1.raw"\n',
        "b:=day one/shot 1.raw a:=a.raw\n",
        "\ufeff#y\r\n\r\n  a:=a.raw\tb:=day one/shot 1.raw  \r\n\r\n",
    ],
)
def test_lists_as_users_write_them(ingot, difference, text):
    execute(ingot, difference, text)
    (folder,) = (difference.parent / "results").iterdir()
    assert np.fromfile(folder / "y.raw", np.float32).tolist() == [4, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.raw a.raw\n\na.raw absent.raw\n", "list.txt:3: there is no file 'absent.raw'"),
        ("day one/missing 1.raw a.raw\n", "no file 'day one/missing 1.raw'"),
        ("a.raw\n", "the model has 2 inputs, and the line names 1"),
        ("a:=a.raw c:=a.raw\n", "no input 'c'"),
        ("a.raw short.raw\n", "takes 8 bytes, and the file has 3"),
        ("\n", "lists no sample"),
    ],
)
def test_a_bad_list_is_explained(ingot, difference, text, message):
    (difference.parent / "short.raw").write_bytes(b"abc")
    assert message in execute(ingot, difference, text, status=1).stderr


def test_one_context_serves_changing_shapes(ingot, tmp_path):
    text = "g (int32[1, N, 8] x) => (float[1, N, 8] y) { f = Cast<to = 1>(x) y = Add(f, f) }"
    model = save(tmp_path / "model.onnx", text)
    samples = [{"x": noise(n, 1, n, 8, scale=99).astype(np.int32)} for n in (9, 1, 40, 9)]
    ingot("exec", model, "--input_list", write_list(tmp_path, samples), "--output_dir", tmp_path)
    for index, sample in enumerate(samples):
        found = np.fromfile(tmp_path / f"Result_{index}" / "y.raw", np.float32)
        assert np.array_equal(found, 2 * sample["x"].ravel())


def test_an_outputs_name_cannot_steer_its_path(ingot, difference):
    model = onnx.load(difference)
    model.graph.output[0].name = model.graph.node[0].output[0] = "../../y"
    onnx.save(model, difference)
    execute(ingot, difference, "a.raw a.raw")
    assert (difference.parent / "results" / "Result_0" / "______y.raw").exists()


@pytest.mark.parametrize("extension", ["png", "jpg"])
@pytest.mark.parametrize("size", [(24, 24), (90, 61)])
def test_images_are_read_as_pillow_reads_them(ingot, tmp_path, extension, size):
    text = "g (float[1, 3, 24, 24] x) => (float[1, 3, 24, 24] y) { y = Identity(x) }"
    model = save(tmp_path / "model.onnx", text)
    path = tmp_path / f"photo.{extension}"
    colors = np.random.default_rng(0).integers(0, 256, (5, 5, 3), np.uint8)
    Image.fromarray(colors).resize(size, Image.BICUBIC).save(path)
    execute(ingot, model, path.name, "--mean", "0.5,0.4,0.3", "--std", "0.25")
    found = np.fromfile(tmp_path / "results" / "Result_0" / "y.raw", np.float32).reshape(3, 24, 24)
    pixels = (found.transpose(1, 2, 0) * 0.25 + [0.5, 0.4, 0.3]) * 255
    # Pillow rounds to bytes after each of its two passes.
    assert np.abs(pixels - np.array(Image.open(path).resize((24, 24), Image.BILINEAR))).max() < 1.1


@pytest.mark.parametrize("compiled", [False, True])
def test_debug_writes_every_layer(ingot, network, tmp_path, compiled):
    model = onnx.load(network)
    names = [node.output[0] for node in model.graph.node]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names[:-1]))
    sample = {"x": noise(0, 2, 3, 24, 24)}
    expected = run_onnxruntime(model.SerializeToString(), sample)
    ingot("compile", network, "-o", tmp_path / "net.ingot")
    found = run_ingot(ingot, tmp_path / "net.ingot" if compiled else network, sample, "--debug")
    assert sorted(found) == sorted(names)
    assert max(relative_error(found[name], expected[name]) for name in names) < 1e-5


def test_compare_names_the_first_diverging_layer(ingot, network, tmp_path):
    model = onnx.load(network)
    model.graph.initializer[2].raw_data = noise(5, 32, 1, 3, 3).tobytes()
    onnx.save(model, tmp_path / "changed.onnx")
    inputs = write_list(tmp_path, [{"x": noise(0, 1, 3, 24, 24)}])
    command = ["compare", network, "--input_list", inputs, "--json", "--against"]
    assert json.loads(ingot(*command, "reference").stdout)["first_diverging"] is None
    assert json.loads(ingot(*command, tmp_path / "changed.onnx").stdout)["first_diverging"] == "c3"


def test_threads_and_instruction_sets_change_no_bit(ingot, network):
    sample = {"x": noise(0, 3, 3, 24, 24)}
    plain = run_ingot(ingot, network, sample, "-t", 1, env={"INGOT_ISA": "scalar"})
    assert np.array_equal(plain["y"], run_ingot(ingot, network, sample, "-t", 3)["y"])


def test_bench_times_a_graph(ingot, network):
    (row,) = json.loads(ingot("bench", "-m", network, "-r", 3, "-o", "json").stdout)
    assert row["graph"] == "network" and len(row["samples_ns"]) == 3 and row["load_ns"] > 0


def test_compare_needs_more_than_equal_inputs(ingot, tmp_path):
    def model(output, nodes):
        text = f"g (float[3] x) => (float[3] {output}) {{ {nodes} }}"
        return save(tmp_path / f"{output}.onnx", text)

    inputs = write_list(tmp_path, [{"x": noise(0, 3)}])
    command = ["compare", model("y", "r = Relu(x) y = Neg(r)"), "--input_list", inputs, "--against"]
    assert "no layer" in ingot(*command, model("z", "z = Neg(x)"), status=1).stderr
    command.append(model("z", "r = Relu(x) z = Exp(r)"))
    assert "The output y has no match" in ingot(*command).stdout
    report = json.loads(ingot(*command, "--json").stdout)
    assert [layer["name"] for layer in report["layers"]] == ["r"]
    assert report["unmatched_outputs"] == ["y", "z"]


@pytest.mark.parametrize(("name", "message"), [("a.npz", ".npz file"), ("b.raw", "name it .npy")])
def test_other_formats_do_not_pass_for_floats(ingot, tmp_path, name, message):
    model = save(tmp_path / "model.onnx", "g (float[N] x) => (float[N] y) { y = Neg(x) }")
    with open(tmp_path / name, "wb") as file:
        np.save(file, noise(0, 4))
    if name.endswith(".npz"):
        np.savez(tmp_path / name, noise(0, 4))
    assert message in execute(ingot, model, name, status=1).stderr


def image_model(folder, type_name="float"):
    Image.new("RGB", (8, 8), "green").save(folder / "a.png")
    text = f"g ({type_name}[1, 3, 8, 8] x) => ({type_name}[1, 3, 8, 8] y) {{ y = Identity(x) }}"
    return save(folder / "model.onnx", text)


def test_image_options_are_never_ignored_in_silence(ingot, tmp_path):
    model = image_model(tmp_path, "uint8")
    np.save(tmp_path / "a.npy", np.zeros((3, 8, 8), np.uint8))
    assert execute(ingot, model, "a.npy\na.npy", "--resize", 8).stderr.count("only to PNG") == 1
    assert "integer input" in execute(ingot, model, "a.png", "--mean", 0.5).stderr
    for mean in ("junk", "0.5,0.5,"):
        assert "--mean: expected" in execute(ingot, model, "a.png", "--mean", mean, status=2).stderr


def test_each_graph_has_its_own_folder(ingot, difference, tmp_path):
    first, second = (shutil.copy(difference, tmp_path / f"{name}.onnx") for name in ("a-1", "a.1"))
    ingot("compile", first, "--with", second, "-o", tmp_path / "two.ingot")
    path = write_list(tmp_path, [{"a": noise(0, 2), "b": noise(1, 2)}])
    folder = tmp_path / "results"
    ingot("exec", tmp_path / "two.ingot", "--input_list", f"{path},{path}", "--output_dir", folder)
    assert sorted(inner.name for inner in folder.iterdir()) == ["a-1", "a.1"]


def test_the_limits_hold_for_a_resized_image(ingot, tmp_path):
    Image.new("RGB", (16000, 1)).save(tmp_path / "thin.png")
    result = execute(ingot, image_model(tmp_path), "thin.png", "--resize", 8, status=1)
    assert "after --resize: an image of 128000 by 8" in result.stderr


def test_stray_bytes_in_a_jpeg_are_passed_over(ingot, tmp_path):
    model, path = image_model(tmp_path), tmp_path / "a.jpg"
    Image.effect_noise((32, 32), 50).convert("RGB").save(path)
    whole = path.read_bytes()
    early = whole.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    results = set()
    for data in (whole, early, whole[:-2] + b"\1" * 16 + whole[-2:]):
        path.write_bytes(data)
        execute(ingot, model, path.name)
        results.add((tmp_path / "results" / "Result_0" / "y.raw").read_bytes())
    assert len(results) == 1
    path.write_bytes(early[:-50])
    assert "cannot decode" in execute(ingot, model, path.name, status=1).stderr


def test_one_symbol_on_unequal_axes_is_named(ingot, tmp_path):
    model = save(tmp_path / "m.onnx", "g (float[unk, unk] x) => (float[A, B] y) { y = Neg(x) }")
    np.save(tmp_path / "x.npy", noise(0, 2, 3))
    assert "'unk', which is already 2" in execute(ingot, model, "x.npy", status=1).stderr
    execute(ingot, model, "x.npy", "--shape", "x=2x3")


def test_compare_takes_its_list_from_a_pipe(ingot, difference):
    line = f'"{difference.parent}/a.raw" ' * 2
    command = ["compare", difference, "--input_list", "-", "--against", "reference"]
    assert "No layer's" in ingot(*command, stdin=line).stdout
