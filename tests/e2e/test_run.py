"""`ingot run` with one prompt, mostly on models whose weights force the answer."""

import json
import os
import re
import signal
import subprocess

import pytest
import tiny_models

COLOURS = [b"red", b", green", b", blue"]


@pytest.fixture(scope="module")
def colours(quantized, tmp_path_factory):
    folder = tiny_models.scripted_model(tmp_path_factory.mktemp("colours"), COLOURS)
    return quantized(folder, "nvfp4")


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endless")
    return tiny_models.scripted_model(folder, [b"tick ", b"tock "], endless=True, context=2**20)


@pytest.fixture
def answer(ingot, tiny_nvfp4):
    """From random weights, so that any change in the prompt or the sampling shows."""

    def run(*options, stdin=""):
        return ingot("run", tiny_nvfp4, "-n", 24, "--seed", 1, *options, stdin=stdin).stdout

    return run


def prompt_tokens(result):
    return int(re.search(r"prefill: (\d+) token", result.stderr)[1])


def test_the_answer_goes_to_stdout_and_the_rates_to_stderr(ingot, colours):
    result = ingot("run", colours, "-p", "ping")
    assert result.stdout == "red, green, blue\n"
    rate = r"tokens at [\d.]+ tokens/s"
    assert re.fullmatch(rf"prefill: 8 {rate} \| decode: 3 {rate}\n", result.stderr)


@pytest.mark.parametrize("options", [[], ["-t", 3]])
def test_the_reference_backend_answers_too(ingot, colours, options):
    result = ingot("run", colours, "-p", "ping", "--backend", "reference", *options)
    assert result.stdout == "red, green, blue\n"


def test_a_character_split_across_tokens(ingot, tmp_path):
    model = tiny_models.scripted_model(tmp_path, [b"\xf0", b"\x9f", b"\xa7", b"\xad"])
    assert ingot("run", model, "-p", "ping").stdout == "\U0001f9ed\n"
    result = ingot("run", model, "-p", "ping", "-n", 2)
    assert result.stdout == "\ufffd\n"
    assert "the length that -n allows" in result.stderr


@pytest.mark.parametrize(
    ("stops", "text"),
    [(["een, b"], "red, gr"), (["blue", "d,"], "re"), (["blue!"], "red, green, blue")],
)
def test_stop_strings(ingot, colours, stops, text):
    result = ingot("run", colours, "-p", "ping", *[f"--stop={stop}" for stop in stops])
    assert result.stdout == text + "\n"
    assert "reached" not in result.stderr


def test_a_prompt_longer_than_the_context(ingot, endless, tmp_path):
    prompt = tmp_path / "long.txt"
    prompt.write_text("x" * 125)
    result = ingot("run", endless, "-f", prompt, "-c", 128, status=1)
    assert f"{prompt} does not fit" in result.stderr and not result.stdout
    assert f"{endless}: the prompt has 129 tokens, and the context holds 128" in result.stderr


def test_an_endless_answer_ends_at_the_context(ingot, endless):
    result = ingot("run", endless, "-p", "x" * 116, "-c", 128)
    assert prompt_tokens(result) == 120
    assert result.stdout == "tick tock " * 4 + "\n"
    assert "the end of the context" in result.stderr


def test_a_context_beyond_the_training_gets_a_warning(ingot, colours):
    assert "warning" not in ingot("run", colours, "-p", "ping", "-c", 4096).stderr
    assert "trained for 4096 tokens" in ingot("run", colours, "-p", "ping", "-c", 4097).stderr


@pytest.mark.parametrize("opening", ["{{ bos_token }}", ""])
def test_a_chat_has_one_bos(ingot, logits, tmp_path, opening):
    model = tiny_models.random_model(tmp_path)
    tiny_models.write_tokenizer(model, template=opening + tiny_models.CHAT_TEMPLATE)
    ids = [tiny_models.BOS, tiny_models.USER, *b"ping", tiny_models.EOS, tiny_models.ASSISTANT]
    messages = tmp_path / "messages.json"
    messages.write_text('[{"role": "user", "content": "ping"}]')
    assert json.loads(ingot("tokenize", model, "--messages", messages).stdout) == ids

    result = ingot("run", model, "-p", "ping", "--temp", 0, "-n", 12)
    assert prompt_tokens(result) == len(ids)
    answer = []
    for _ in range(12):
        answer.append(logits(model, ids + answer)[-1].argmax())
    assert result.stdout == bytes(id for id in answer if id < 256).decode(errors="replace") + "\n"


def test_raw_text_has_one_bos(ingot, colours, answer):
    assert prompt_tokens(ingot("run", colours, "--raw", "-p", "ping")) == 5
    assert prompt_tokens(ingot("run", colours, "--raw", "-p", "<s>ping")) == 5
    assert answer("--raw", "-p", "<s>ping") == answer("--raw", "-p", "ping")


def test_the_system_message_goes_through_the_template(answer):
    spelled_out = "<|system|>Be brief.</s><|user|>ping</s><|assistant|>"
    assert answer("--system", "Be brief.", "-p", "ping") == answer("--raw", "-p", spelled_out)


def test_a_model_without_a_template_needs_raw(ingot, tmp_path):
    model = tiny_models.scripted_model(tmp_path, COLOURS, template=None, add_bos=False)
    result = ingot("run", model, "-p", "ping", status=1)
    assert f"{model} has no chat template; --raw" in result.stderr
    assert ingot("run", model, "--raw", "-p", "ping").stdout == "red, green, blue\n"
    assert (
        "--prompt: the prompt is empty" in ingot("run", model, "--raw", "-p", "", status=1).stderr
    )


def test_files_and_pipes_give_the_same_prompt(answer, tmp_path):
    text = "Café au lait,\ns'il vous plaît"
    expected = answer("-p", text)
    assert expected != answer("-p", text + "\n")
    assert answer(stdin=text + "\n") == answer("-f", "-", stdin=text) == expected
    path = tmp_path / "my prompts" / "the first.txt"
    path.parent.mkdir()
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\n"), ("utf-8-sig", "\r\n")]:
        path.write_text(text + "\n", encoding=encoding, newline=newline)
        assert answer("-f", path) == expected


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the prompt is empty"),
        ("ping".encode("utf-16"), "found UTF-16"),
        ("café".encode("latin-1"), "invalid UTF-8"),
        (b"pi\0ng", "byte 2 is NUL"),
    ],
)
def test_a_prompt_file_that_is_no_text(ingot, colours, tmp_path, contents, cause):
    path = tmp_path / "prompt.txt"
    path.write_bytes(contents)
    result = ingot("run", colours, "-f", path, status=1)
    assert f"{path}: " in result.stderr and cause in result.stderr


def test_a_system_message_that_is_no_text(ingot, colours):
    latin1 = os.fsdecode("café".encode("latin-1"))
    result = ingot("run", colours, "--system", latin1, "-p", "ping", status=1)
    assert "--system: invalid UTF-8 at offset 3" in result.stderr


def test_each_sampling_option_reaches_the_sampler(answer):
    baseline = ["-p", "ping", "-n", 200, "--repeat-penalty", 1.1]
    changes = [
        ["--seed", 2],
        ["--temp", 1.5],
        ["--top-k", 5],
        ["--top-p", 0.5],
        ["--min-p", 0.5],
        ["--repeat-penalty", 3],
        ["--frequency-penalty", 1],
        ["--presence-penalty", -1],
        ["--penalty-window", 2],
    ]
    expected = answer(*baseline)
    assert answer(*baseline) == expected
    for change in changes:
        assert answer(*baseline, *change) != expected, change


@pytest.mark.parametrize("option", [["--top-k", 1], ["--top-p", 0], ["--min-p", 1]])
def test_the_narrowest_sampling_is_greedy(answer, option):
    assert answer("-p", "ping", *option) == answer("-p", "ping", "--temp", 0)


def test_ctrl_c_ends_the_line_and_tells_the_caller(ingot, endless):
    command = [ingot.path, "run", endless, "-p", "ping"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.read(5) == b"tick "  # so the answer is streamed
        child.send_signal(signal.SIGINT)
        assert child.stdout.read().endswith(b"\n")
        assert child.wait() == -signal.SIGINT


def test_a_background_job_ignores_ctrl_c(ingot, endless):
    ignoring = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command = [*ignoring, ingot.path, "run", endless, "-p", "ping", "-n", "2000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        start = child.stdout.read(5)
        child.send_signal(signal.SIGINT)
        assert start + child.stdout.read() == b"tick tock " * 1000 + b"\n"
        assert child.wait() == 0


def test_a_full_disk_ends_the_answer(ingot, endless):
    with open("/dev/full", "w") as full:
        command = [ingot.path, "run", endless, "-p", "ping"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert result.returncode == 1 and b"cannot write to standard output" in result.stderr


def test_the_demo_model_answers(ingot, quantized, demo_folder):
    question = "What is the capital of France?"
    result = ingot("run", quantized(demo_folder, "nvfp4"), "-p", question, "--temp", 0, "-n", 40)
    assert "Paris" in result.stdout


def test_the_example_program(build_folder, colours):
    output = subprocess.check_output([build_folder / "example_chat", colours, "ping"])
    assert output == b"red, green, blue\n"
