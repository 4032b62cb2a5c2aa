"""An input past one of the limits in docs/limits.md is refused by that limit's name, and cheaply.

`pytest -s` prints what each refusal took. Its time is asserted only if INGOT_TIME_LIMITS is 1.
"""

# ruff: noqa: F811 (imported fixtures are named as parameters)
import base64
import json
import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
import onnx_models
import pytest
import tiny_models
from measured_runs import Launcher, Outcome
from mock_hub import REPO
from serving import Server, user
from test_pull import cache, hub  # noqa: F401
from tokenizers.processors import BertProcessing

MOST_SECONDS = 1
MOST_MEGABYTES = 256
MIB = 1 << 20
HUGE = 1 << 62


def check_cost(outcome):
    name = os.environ["PYTEST_CURRENT_TEST"].partition("::")[2].removesuffix(" (call)")
    print(f"\n{outcome.seconds:5.2f} s {outcome.megabytes:5.0f} MB  {name}")
    assert outcome.megabytes < MOST_MEGABYTES
    if os.environ.get("INGOT_TIME_LIMITS") == "1":
        assert outcome.seconds < MOST_SECONDS


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as running:
        yield running


@pytest.fixture
def refused(ingot, launcher):
    def check(message, *arguments, status=1):
        outcome = launcher.run(ingot.path, *arguments)
        assert outcome.status == status and message in outcome.message, outcome.message
        check_cost(outcome)

    return check


def write(path, start, size=None):
    """Beyond `start` the file is a hole, which takes no room."""
    with path.open("wb") as file:
        file.write(start.encode() if isinstance(start, str) else start)
        file.truncate(size)
    return path


def cases(names, table):
    """Parametrizes by a dictionary from each case's name to its values."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


# ---- Model files ----


def gguf(tensors, keys, body=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + body


def counted(text):
    return struct.pack("<Q", len(text)) + text


def gguf_value(key, kind, value):
    return counted(key) + struct.pack("<I", kind) + value


def gguf_tensor(rank):
    return gguf(1, 0, counted(b"t") + struct.pack("<I", rank) + bytes(64))


def safetensors(header):
    return counted(header.encode())


def safetensors_of_rank(rank):
    tensor = {"dtype": "F32", "shape": [1] * rank, "data_offsets": [0, 4]}
    return safetensors(json.dumps({"t": tensor})) + bytes(4)


@cases(
    "start, size, message",
    {
        "tensors": (gguf(MIB + 1, 0), None, "limits of 1048576"),
        "far more tensors": (gguf(HUGE, 0), None, "limits of 1048576"),
        "keys": (gguf(0, MIB + 1), None, "and 1048576"),
        "far more keys": (gguf(0, HUGE), None, "and 1048576"),
        "a name": (gguf(0, 1, counted(b"k" * 65536)), MIB, "limit of 65535"),
        "a far longer name": (gguf(0, 1, struct.pack("<Q", 1 << 32)), 1 << 33, "limit of 65535"),
        "a name beyond the file": (gguf(0, 1, struct.pack("<Q", HUGE)), MIB, "truncated"),
        "an array beyond the file": (
            gguf(0, 1, gguf_value(b"k", 9, struct.pack("<IQ", 8, 1 << 40))),
            MIB,
            "truncated",
        ),
        "rank": (gguf_tensor(5), None, "rank 5 exceeds 4"),
        "a far higher rank": (gguf_tensor(2**32 - 1), None, "exceeds 4"),
        "safetensors' rank": (safetensors_of_rank(9), None, "at most 8 sizes"),
        "a header": (struct.pack("<Q", 128 * MIB + 1) + b"{", 129 * MIB, "limit of 134217728"),
        "a far larger header": (struct.pack("<Q", 2**32 - 1) + b"{", 1 << 33, "limit of 134217728"),
        "nesting": (safetensors('{"a":' + "[" * 64), None, "deeper than 64"),
        "digits": (safetensors('{"a":' + "1" * 400 + "}"), None, "number has 400 digits"),
    },
)
def test_a_file_of_weights(refused, tmp_path, start, size, message):
    refused(message, "inspect", write(tmp_path / "model", start, size))


@pytest.mark.parametrize("count", [100_000, 2**32 - 1])
def test_the_parts_of_a_model(refused, tmp_path, count):
    start = gguf(0, 1, gguf_value(b"split.count", 4, struct.pack("<I", count)))
    refused("at most 99999 parts", "run", write(tmp_path / "model.gguf", start, 128), "-p", "a")


@pytest.fixture
def folder(tiny_folder, tmp_path):
    """A model whose small files may be changed."""
    for path in tiny_folder.glob("*.json"):
        shutil.copy(path, tmp_path)
    (tmp_path / "model.safetensors").symlink_to(tiny_folder / "model.safetensors")
    return tmp_path


def change(path, **members):
    path.write_text(json.dumps(json.loads(path.read_text()) | members))


@cases(
    "members, message",
    {
        "a size": ({"hidden_size": 2**24 + 1}, "at most 2^24"),
        "far more layers": ({"num_hidden_layers": HUGE}, "at most 2^24"),
        "layers that the file lacks": ({"num_hidden_layers": 2**24}, "layers.2"),
        "experts": (
            tiny_models.QWEN3_MOE | {"num_experts": 512, "num_experts_per_tok": 257},
            "the limit is 256",
        ),
    },
)
def test_a_models_sizes(refused, folder, members, message):
    change(folder / "config.json", **members)
    refused(message, "logits", folder, "--ids", 1, "-o", folder / "out.npy", "-t", 1)


def test_the_context(refused, folder):
    change(folder / "config.json", max_position_embeddings=64)
    refused("the context holds 64", "run", folder, "--raw", "-p", "a" * 64, "-t", 1)
    ids = ",".join("1" * 65)
    refused("the context holds 64", "logits", folder, "--ids", ids, "-o", folder / "out", "-t", 1)


# ---- Texts and tokenizers ----


@pytest.mark.parametrize("excess", [1, 1 << 33], ids=["just", "far"])
@cases(
    "name, limit",
    {
        "a text": ("text", 128 * MIB),
        "JSON": ("tokenizer.json", 128 * MIB),
        "SentencePiece's model": ("tokenizer.model", 128 * MIB),
        "a template": ("chat_template.jinja", MIB),
    },
)
def test_a_file_that_is_read_whole(refused, folder, name, limit, excess):
    if name == "tokenizer.model":
        (folder / "tokenizer.json").unlink()
    text = write(folder / "text", json.dumps(user("a")))
    write(folder / name, "{", limit + excess)
    refused(f"limit of {limit} bytes", "tokenize", folder, "--messages", text)


def test_a_text_of_unknown_size(refused, folder):
    refused("limit of 134217728 bytes", "tokenize", folder, "-f", "/dev/zero")


@pytest.mark.parametrize("blanks", [0, pytest.param(119 * MIB, marks=pytest.mark.slow)])
def test_the_values_of_json(refused, folder, blanks):
    write(folder / "tokenizer.json", " " * blanks + "[" + "0," * (2**22 - 1) + "0]")
    refused("more than 4194304 values", "tokenize", folder, "-p", "a")


@pytest.mark.slow
def test_json_within_the_limit(ingot, folder):
    """Neither commas in strings nor escaped quotes mislead the count."""
    change(folder / "tokenizer.json", text='"' + "," * 2**22 + "\\", zeros=[0] * (2**22 - 1000))
    assert ingot("tokenize", folder, "-p", "a").stdout == "[256,97]\n"


@cases(
    "options, size",
    {
        "raw": (["--raw"], 15),
        "chat": ([], 1),
        "a long chat": pytest.param([], 15, marks=pytest.mark.slow),
        "the longest": pytest.param(["--raw"], 128, marks=pytest.mark.slow),
    },
)
def test_a_prompt_is_not_tokenized_whole(refused, folder, options, size):
    """It is one word, and each trial's length falls inside a character."""
    text = write(folder / "text", "\u20ac" * (size * MIB // 3))
    refused("has at least 2621", "run", folder, *options, "-f", text, "-c", 64, "-t", 1)


def sequence(key, step, count):
    return {"type": "Sequence", key: [step] * count}


def replacing(content):
    return {"type": "Replace", "pattern": {"String": "a"}, "content": content}


def test_a_long_prompt_of_few_tokens_is_counted_whole(refused, folder):
    change(folder / "tokenizer.json", normalizer=replacing(""))
    text = write(folder / "text", "b" * 32 + "a" * 2 * MIB + "b" * 32)
    refused("has 65 tokens", "run", folder, "--raw", "-f", text, "-c", 64, "-t", 1)


def character_map(replacement):
    table = struct.pack("<I", 1024) + bytes(1024) + replacement + b"\0"
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(table).decode()}


def added(token_id, content):
    return {"added_tokens": [{"id": token_id, "content": content, "special": True}]}


def splitting_by(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, bytewise]}}


def vocabulary(ids):
    return {"model": {"type": "BPE", "vocab": ids, "merges": []}}


@cases(
    "members, message",
    {
        "tokens": (vocabulary({"a": 2**21}), "from 0 to 2097151"),
        "far more tokens": (vocabulary({"a": HUGE}), "from 0 to 2097151"),
        "an added token": (added(261, "a" * 1025), "at most 1024 bytes"),
        "a piece": (
            vocabulary({"a" * 1025: 0}) | {"pre_tokenizer": None, "decoder": None},
            "at most 1024 bytes",
        ),
        "normalizers": ({"normalizer": sequence("normalizers", {"type": "NFC"}, 17)}, "16 steps"),
        "splitters": (
            {"pre_tokenizer": sequence("pretokenizers", {"type": "Digits"}, 17)},
            "more than 16 splitting steps",
        ),
        "a replacement": ({"normalizer": replacing("b" * 65)}, "at most 64 bytes"),
        "a mapped character": ({"normalizer": character_map(b"b" * 129)}, "at most 128 bytes"),
        "growth": (
            {"normalizer": sequence("normalizers", replacing("a" * 64), 16)},
            "over 128 times as long",
        ),
        "backtracking": (splitting_by("(a+)+$"), "match limit exceeded"),
    },
)
def test_a_tokenizer(refused, folder, members, message):
    change(folder / "tokenizer.json", **members)
    refused(message, "tokenize", folder, "-f", write(folder / "text", "a" * 64 + "!"))


def test_the_merges_of_a_tokenizer(refused, tmp_path):
    def strings(key, count):
        return gguf_value(key, 9, struct.pack("<IQ", 8, count))

    body = gguf_value(b"tokenizer.ggml.model", 8, counted(b"gpt2"))
    body += gguf_value(b"tokenizer.ggml.pre", 8, counted(b"gpt-2"))
    body += strings(b"tokenizer.ggml.tokens", 1) + counted(b"a")
    body += strings(b"tokenizer.ggml.merges", 2**23 + 1)
    model = write(tmp_path / "model.gguf", gguf(0, 4, body), 65 * MIB)
    refused("at most 8388608 merges", "tokenize", model, "-f", write(tmp_path / "text", "a"))


def looping(body, times):
    return f"{{% set n = namespace(v=[]) %}}{{% for i in range({times}) %}}{body}{{% endfor %}}"


def endlessly(expression):
    body = f"{{% if {expression} %}}{{% endif %}}" if expression else ""
    return "{% set a = 'a' * 10000 %}" + looping(looping(body, 100000), 100000)


@cases(
    "template, message",
    {
        "source": ("a" * (MIB + 1), "limit of 1048576"),
        "nesting": ("{{" + "(" * 101 + "1" + ")" * 101 + "}}", "deeper than 100"),
        "a value's nesting": (looping("{% set n.v = [n.v] %}", 101) + "{{ n.v }}", "than 100"),
        "recursion": ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "deeper than 400"),
        "arguments": ("{{ range(" + "1," * 2049 + ") }}", "more than 2048 arguments"),
        "arguments of map": ("{{ [1] | map(" + "'map'," * 101 + ") }}", "over 100 arguments"),
        "a range": ("{{ range(100001) }}", "more than 100000 items"),
        "a far longer range": (f"{{{{ range({HUGE}) }}}}", "more than 100000 items"),
        "a text": (f"{{{{ 'a' * {16 * MIB + 1} }}}}", "more than 16 MiB"),
        "a far longer text": (f"{{{{ 'a' * {HUGE} }}}}", "more than 16 MiB"),
        "output": (f"{{% set a = 'a' * {MIB} %}}" + looping("{{ a }}", 17), "more than 16 MiB"),
        "a list": (f"{{{{ [1] * {1 << 40} }}}}", "more than 128 MiB"),
        "memory": (looping(f"{{% set n.v = [n.v, 'a' * {MIB}] %}}", 129), "more than 128 MiB"),
        "steps": (endlessly("a.find('b')"), "more than 20000000 steps"),
        "a time format": ("{{ strftime_now('a' * 256) }}", "over 255 bytes"),
        "an integer": ("{{ 9223372036854775807 + 1 }}", "64 bits"),
    },
)
def test_a_template(refused, folder, template, message):
    change(folder / "tokenizer_config.json", chat_template=template)
    refused(message, "tokenize", folder, "--messages", write(folder / "m", json.dumps(user("a"))))


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression",
    [
        "",
        f"'' * {HUGE}",
        "1e308 % 1e-300",
        "a[9000]",
        "'aab' in a",
        "a | title",
        "a.split()",
        "1.2345678912345e-300 | string",
        "range(100) | join",
        "loop.unknown",
    ],
)
def test_the_slowest_steps_of_a_template(refused, folder, expression):
    test_a_template(refused, folder, endlessly(expression), "more than 20000000 steps")


# ---- Graphs and their inputs ----


def graph_of(body, shape="1"):
    return f"g (float[{shape}] x) => (float[?] y) {{ {body} }}"


def ones(count):
    return ",".join("1" * count)


def constant(name, values):
    return f"{name} = Constant<value_ints = [{values}]>() "


def nested_branches(depth):
    body = "y0 = Relu(x)"
    for level in range(depth):
        then = f"t () => (float[1] y{level}) {{ {body} }}"
        otherwise = f"e () => (float[1] z{level}) {{ z{level} = Neg(x) }}"
        body = f"y{level + 1} = If<then_branch = {then}, else_branch = {otherwise}>(c)"
    return graph_of(f"c = Cast<to = 9>(x) {body} y = Relu(y{depth})")


def calling_functions(depth, calls):
    """Each function calls the one before it so many times."""
    text = graph_of(f"y = example.f{depth}(x)")
    for level in range(depth + 1):
        callee = f"example.f{level - 1}" if level else "Identity"
        body = " ".join(f"v{i + 1} = {callee}(v{i})" for i in range(calls))
        text += '<domain: "example", opset_import: ["" : 17, "example" : 1]>'
        text += f"f{level} (v0) => (v{calls}) {{ {body} }}"
    return text


def reading_outer_values(count):
    outer = " ".join(f"v{i} = Neg(x)" for i in range(count))
    sums = " ".join(f"s{i + 1} = Add(s{i}, v{i})" for i in range(count))
    then = f"t () => (float[1] s{count}) {{ s0 = Neg(v0) {sums} }}"
    otherwise = "e () => (float[1] z) { z = Neg(v0) }"
    branch = f"y = If<then_branch = {then}, else_branch = {otherwise}>(c)"
    return graph_of(f"c = Cast<to = 9>(x) {outer} {branch}")


# From the size N to N^16.
SQUARING = " ".join(f"s{i} = Shape(v{i}) v{i + 1} = Tile(v{i}, s{i})" for i in range(4))
ALIGNING = """g (float[1, 1, 2, 2] x, float[1, 4] boxes, int64[1] images) => (float[?] y) {
    y = RoiAlign<sampling_ratio = 1025>(x, boxes, images)
}"""


@cases(
    "text, message",
    {
        "an input's rank": (graph_of("y = Relu(x)", ones(9)), "rank 9 exceeds 8"),
        "a result's rank": (
            graph_of(constant("a", 0) + "y = Unsqueeze(x, a)", ones(8)),
            "a rank above 8",
        ),
        "a size": (graph_of("y = Relu(x)", 2**48), "limit of 2^48"),
        "a far larger size": (graph_of("y = Relu(x)", f"{HUGE},{HUGE}"), "limit of 2^48"),
        "a computed size": (
            graph_of(constant("s", f"{2**24},{2**24}") + "y = Expand(x, s)"),
            "limit of 2^48",
        ),
        "factors": (graph_of(f"v0 = Relu(x) {SQUARING} y = Relu(v4)", "N"), "more than 8 factors"),
        "operands": (graph_of(f"y = Concat<axis = 0>({','.join('x' * 1025)})"), "more than 1024"),
        "outer values": (reading_outer_values(1025), "more than 1024 outer values"),
        "subgraphs": (nested_branches(17), "more than 16 deep"),
        "functions": (calling_functions(16, 1), "more than 16 deep"),
        "nodes": (calling_functions(9, 10), "more than 262144 nodes"),
        "samples of a box": (ALIGNING, "1024"),
    },
)
def test_a_graph(refused, tmp_path, text, message):
    model = onnx_models.save(tmp_path / "model.onnx", text)
    refused(message, "compile", model, "-o", tmp_path / "out", "-t", 1)


@cases(
    "dims, message",
    {"rank": ([1] * 9, "rank 9 exceeds 8"), "a size beyond the file": ([1 << 40], "bytes")},
)
def test_a_weight_of_a_graph(refused, tmp_path, dims, message):
    path = onnx_models.save(tmp_path / "m.onnx", graph_of("y = Add(x, w)"), {"w": np.float32(1)})
    model = onnx.load(path)
    model.graph.initializer[0].dims.extend(dims)
    onnx.save(model, path)
    refused(message, "compile", path, "-o", tmp_path / "out", "-t", 1)


def coded(body, shape):
    """`body` leads from `first` to `last`, which both have 8-bit codes."""
    start = "a = QuantizeLinear(x, scale) first = DequantizeLinear(a, scale)"
    end = "z = QuantizeLinear(last, scale) y = DequantizeLinear(z, scale)"
    return f"g (float[{shape}] x) => (float[?, ?] y) {{ {start} {body} {end} }}"


def test_the_terms_of_a_fixed_point_product(refused, tmp_path):
    text = coded("w = DequantizeLinear(codes, scale) last = MatMul(first, w)", "1, 65537")
    weights = {"scale": np.float32(1), "codes": np.ones((65537, 1), np.int8)}
    model = onnx_models.save(tmp_path / "model.onnx", text, weights)
    refused("takes 65536", "compile", model, "--backend", "lowpower", "-o", tmp_path / "out")


@pytest.mark.slow
def test_the_steps_of_a_low_power_image(refused, tmp_path):
    def step(i):
        return (
            f"s{i} = Add(v{i}, v{i}) q{i} = QuantizeLinear(s{i}, scale) "
            f"v{i + 1} = DequantizeLinear(q{i}, scale)"
        )

    body = f"v0 = Identity(first) {' '.join(map(step, range(16385)))} last = Identity(v16385)"
    model = onnx_models.save(tmp_path / "m.onnx", coded(body, "1, 4"), {"scale": np.float32(1)})
    refused("at most 16384", "compile", model, "--backend", "lowpower", "-o", tmp_path / "out")


def test_the_description_of_a_graph(refused, tmp_path):
    graph = onnx.GraphProto(node=[{}]).SerializeToString() * 4_000_000
    start = onnx.ModelProto(ir_version=9, opset_import=[{"version": 17}]).SerializeToString()
    size = bytes(len(graph) >> shift & 0x7F | (shift < 21) << 7 for shift in range(0, 28, 7))
    model = write(tmp_path / "model.onnx", start + b"\x3a" + size + graph)
    refused("exceeds 200 MB", "inspect", model)


def test_the_description_in_a_context_binary(ingot, refused, network, tmp_path):
    path = tmp_path / "model.ingot"
    ingot("compile", network, "-o", path, "-t", 1)
    for claim in (2**30 + 1, HUGE):
        contents = bytearray(path.read_bytes())
        struct.pack_into("<Q", contents, 16, claim)
        refused("impossible sizes", "inspect", write(path, contents))


def png(height, width):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")


def jpeg(height, width):
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 11, 8, height, width, 1) + b"\x01\x11\x00"
    return b"\xff\xd8" + frame + b"\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00\xff\xd9"


def npy(shape):
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


@cases(
    "name, contents, message",
    {
        "a side": ("x.png", png(1, 16385), "16384 a side"),
        "pixels": ("x.png", png(8192, 8193), "67108864 pixels"),
        "a far larger PNG": ("x.png", png(MIB, MIB), "16384 a side"),
        "a JPEG": ("x.jpg", jpeg(16385, 1), "16384 a side"),
        "a far larger JPEG": ("x.jpg", jpeg(65500, 65500), "16384 a side"),
        "an array's rank": ("x.npy", npy((1,) * 9), "more than 8 axes"),
        "an array beyond the file": ("x.npy", npy((1 << 30, 3, 24, 24)), "truncated"),
    },
)
def test_an_input_of_a_graph(refused, network, tmp_path, name, contents, message):
    write(tmp_path / name, contents)
    files = ["--input-list", write(tmp_path / "list", name), "--output-dir", tmp_path]
    refused(message, "exec", network, *files, "-t", 1)


# ---- The hub ----


def test_a_hub_name(refused, hub):
    refused("most 96 characters", "pull", f"owner/{'a' * 97}", status=2)


def test_a_token_file(refused, hub, cache):
    cache.mkdir(parents=True)
    write(cache.parent / "token", "a", 65537)
    refused("limit of 65536 bytes", "pull", REPO)


def test_redirects(refused, hub):
    hub.storage = hub
    refused("Maximum (10) redirects", "pull", REPO)


@pytest.mark.slow
def test_an_answer_of_the_hub(refused, hub):
    hub.commit = "a" * 32 * MIB
    refused("more than the 33554432 bytes", "pull", REPO)


@pytest.mark.slow
def test_the_files_of_a_repository(refused, hub):
    hub.files = dict.fromkeys(map(str, range(100_001)), b"")
    hub.listed_checksum, hub.page_size = "0" * 40, 200_000
    refused("more than 100000 files", "pull", REPO)


@pytest.mark.slow
def test_the_pages_of_a_listing(refused, hub):
    hub.page_size = 0
    refused("more than 1000 pages", "pull", REPO)


# ---- Requests ----

TOOLS_TEMPLATE = '{# tools: <tool_call>{"name": , "arguments": }</tool_call> #}'
CHAT = "/v1/chat/completions"


class MeasuredServer(Server):
    """Its figures come from the counters that wait4 would give at its end."""

    def own(self, name):
        return Path(f"/proc/{self.process.pid}/{name}")

    def seconds(self):
        user_ticks, system_ticks = self.own("stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")

    def refuses(self, message, route, body, status=400, headers=None):
        self.own("clear_refs").write_text("5")  # starts the peak anew
        start = self.seconds()
        response = self.call("POST", route, body, headers)
        assert response.status == status and message in response.text, response.text[:500]
        kilobytes = int(self.own("status").read_text().partition("VmHWM:")[2].split()[0])
        check_cost(Outcome(status, message, self.seconds() - start, kilobytes * 1024 / 1e6))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    template = TOOLS_TEMPLATE + tiny_models.CHAT_TEMPLATE
    chat = tiny_models.scripted_model(root / "chat", [b"a" * 1000], True, template=template)
    tokenizer = tiny_models.write_tokenizer(root)
    tokenizer.post_processor = BertProcessing(("</s>", tiny_models.EOS), ("<s>", tiny_models.BOS))
    tokenizer.save(str(root / "tokenizer.json"))
    (root / "config.json").write_text('{"max_position_embeddings": 32}')
    start = "g (int64[1, N] input_ids) => "
    texts = {
        "embed": start + "(float[1, N, 4] y) { y = Gather(table, input_ids) }",
        "rerank": start + "(float[1, 1] y) { s = Gather(scores, input_ids) y = ReduceMean(s) }",
    }
    weights = {"table": onnx_models.noise(0, 261, 4), "scores": onnx_models.noise(1, 261)}
    return [chat, *(onnx_models.save(root / f"{n}.onnx", texts[n], weights) for n in texts)]


@pytest.fixture(scope="module")
def server(ingot, models):
    with MeasuredServer(ingot, *models) as running:
        yield running


def function(name):
    return {"type": "function", "function": {"name": name}}


def schema(value):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": value}}}


def pattern(text):
    return schema({"type": "string", "pattern": text})


def linked_schemas(count, link):
    """`link` makes each of a reference to the next."""
    definitions = {str(i): link({"$ref": f"#/$defs/{i + 1}"}) for i in range(count)}
    return schema({"$ref": "#/$defs/0", "$defs": definitions | {str(count): {"type": "null"}}})


# A pattern that is slow to read, under each of a million combinations.
COMBINATIONS = {"pattern": "^[^" + r"\S\s" * 1000 + "]$", "allOf": [{"anyOf": [{}] * 10}] * 6}
# Each pattern is in a thousand places at once, at the first character.
READINGS = {"anyOf": [{"type": "string", "pattern": f"^(a?){{999}}{i}$"} for i in range(300)]}


@cases(
    "members, message",
    {
        "the context": ({"messages": user("a" * 4093)}, "context holds 4096"),
        "answers": ({"n": 129}, "from 1 to 128"),
        "far more answers": ({"n": HUGE}, "from 1 to 128"),
        "alternatives": ({"logprobs": True, "top_logprobs": 21}, "from 0 to 20"),
        "stop strings": ({"stop": ["a"] * 33}, "at most 32"),
        "a stop string": ({"stop": "a" * 1025}, "at most 1024 bytes"),
        "a bias": ({"logit_bias": {"1": 101}}, "from -100 to 100"),
        "biases": ({"logit_bias": dict.fromkeys(map(str, range(263)), 1)}, "than there are tokens"),
        "tools": ({"tools": [function("f")] * 513}, "at most 512"),
        "allowed tools": (
            {"tool_choice": {"allowed_tools": {"mode": "auto", "tools": [function("f")] * 513}}},
            "at most 512",
        ),
        "a tool's name": ({"tools": [function("f" * 129)]}, "1 to 128"),
        "variables": ({"chat_template_kwargs": dict.fromkeys(map(str, range(33)))}, "at most 32"),
        "states": (
            schema({"allOf": [{"type": "array", "prefixItems": [{"const": "a" * (MIB + 1)}]}]}),
            "more than 1048576 states",
        ),
        "far more states": (pattern("^(((a{999}){999}){999}){999}$"), "more than 1048576 states"),
        "a schema's depth": (linked_schemas(129, lambda next: {"items": next}), "deeper than 128"),
        "schemas of a value": (
            schema({"allOf": [{"minimum": i} for i in range(33)]}),
            "more than 32 schemas",
        ),
        "combinations": (schema({"type": "string"} | COMBINATIONS), "more than 67108864 members"),
        "a pattern": (pattern("a" * 4097), "more than 4096 bytes"),
        "a pattern's groups": (pattern("(" * 34 + ")" * 34), "deeper than 32 levels"),
    },
)
def test_a_chat(server, members, message):
    server.refuses(message, CHAT, {"messages": user("a")} | members)


@cases(
    "route, body, message",
    {
        "nesting": ("/tokenize", b"[" * 65, "deeper than 64"),
        "prompts": ("/v1/completions", {"prompt": ["a"] * 129}, "at most 128"),
        "answers to all": ("/v1/completions", {"prompt": ["a"] * 3, "n": 43}, "at most 128"),
        "scores": (
            "/v1/completions",
            {"prompt": "a" * 780, "n": 128, "echo": True, "logprobs": 20},
            "more than 2097152 scores",
        ),
        "decoded text": ("/detokenize", {"tokens": [261] * 16778}, "more than 16777216 bytes"),
        "texts to embed": ("/v1/embeddings", {"input": ["a"] * 2049}, "at most 2048"),
        "a text to embed": ("/v1/embeddings", {"input": "a" * 31}, "the model takes 32"),
        "documents": ("/v1/rerank", {"query": "a", "documents": ["a"] * 2049}, "1 to 2048"),
    },
)
def test_another_request(server, route, body, message):
    server.refuses(message, route, body)


@pytest.mark.slow
@cases(
    "route, make_body, message",
    {
        "text": (CHAT, lambda: {"messages": user("a" * (8 * MIB - 99))}, "holds 4096"),
        "messages": (CHAT, lambda: {"messages": user("") * 250_000}, "holds 4096"),
        "raw text": ("/v1/completions", lambda: {"prompt": "a" * (8 * MIB - 99)}, "at least 2621"),
        "text to embed": ("/v1/embeddings", lambda: {"input": "a" * (8 * MIB - 99)}, "least 2621"),
        "variables": (
            CHAT,
            lambda: {"messages": user("a"), "chat_template_kwargs": {"a": [1] * (2**21 - 9)}},
            "more than 128 MiB",
        ),
        "ids": ("/v1/completions", lambda: {"prompt": [1] * (2**21 - 1)}, "holds 4096"),
        "readings": (
            CHAT,
            lambda: {"messages": user("a")} | schema(READINGS),
            "more than 524288 states",
        ),
    },
)
def test_the_largest_requests(ingot, models, route, make_body, message):
    """Each has a server to itself, since the allocator keeps some of what earlier ones freed."""
    with MeasuredServer(ingot, *models) as server:
        server.refuses(message, route, make_body())


def test_a_long_text_is_cut_as_a_short_one(server):
    text = "".join(map(str, range(200_000)))
    request = {"input": [text, text[:40]], "truncate": True}
    long, short = json.loads(server.call("POST", "/v1/embeddings", request).text)["data"]
    assert long["embedding"] == short["embedding"]


@pytest.mark.slow
def test_the_scores_of_answers(server):
    request = {"prompt": "a", "n": 128, "logprobs": 20, "max_tokens": 781}
    request["logit_bias"] = {"97": 100}
    assert "more than 2097152 scores" in server.refusal("/v1/completions", request)["message"]


def test_a_body(server):
    for size in (8 * MIB + 1, HUGE):
        server.refuses("8388608 bytes", "/tokenize", None, 413, {"Content-Length": str(size)})
    server.refuses("8388608 bytes", "/tokenize", iter([bytes(8 * MIB + 1)]), 413)
    server.refuses("2097152 values", "/detokenize", {"tokens": [1] * 2**21}, 413)
    server.refuses("too big", "/tokenize", None, 431, {"Padding": "a" * 32769})
