"""What every command shares: help, wrong usage and exit codes."""

import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def commands(ingot):
    names = re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE)
    assert {"run", "pull", "quantize", "tokenize", "logits", "perplexity"} <= set(names)
    assert {"bench", "inspect", "devices"} <= set(names)
    return names


def test_every_command_has_help_with_an_example(ingot, commands):
    for name in commands:
        text = ingot(name, "--help").stdout
        assert text.startswith(f"Usage: ingot {name} ")
        assert f"ingot {name}" in text.partition("\nExample:\n")[2]
        assert text == ingot("help", name).stdout == ingot(name, "-h").stdout


def test_no_command_has_two_options_of_one_name(ingot, commands):
    for name in commands:
        rows = re.findall(r"^  (-[\w-]+)(?:, (--[\w-]+))?", ingot(name, "-h").stdout, re.MULTILINE)
        names = [spelling.lstrip("-") for row in rows for spelling in row if spelling]
        assert len(names) == len(set(names)), name


def test_every_command_refuses_an_unknown_option(ingot, commands):
    for name in commands:
        result = ingot(name, "--frobnicate", status=2)
        assert result.stderr == (
            f"ingot: unknown option '--frobnicate'\nTry `ingot {name} --help`.\n"
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND is missing"),
        (["nope"], "unknown command 'nope'"),
        (["help", "nope"], "unknown command 'nope'"),
        (["--nope"], "unknown option '--nope'"),
        (["inspect"], "FILE is missing"),
        (["inspect", "a", "b"], "unexpected argument 'b'"),
        (["run"], "MODEL is missing"),
        (["run", "m", "-p", "a", "-f", "b"], "expected -p or -f, found both"),
        (["run", "m", "--raw", "--system", "a"], "--system needs the chat template"),
        (["run", "m", "--stop", ""], "option --stop: the text is empty"),
        (["run", "m", "--temp", "-1"], "option --temp"),
        (["run", "m", "--temp", "1e7"], "option --temp"),
        (["run", "m", "--top-p", "1.5"], "option --top-p"),
        (["run", "m", "--repeat-penalty", "0"], "option --repeat-penalty"),
        (["run", "m", "-c", "99999999"], "option -c"),
        (["run", "m", "-t", "0"], "option -t"),
        (["run", "m", "--act", "a3"], "expected one of a8|f32|a4"),
        (["run", "m", "-ctk", "q4_0"], "expected one of f16|q8_0"),
        (["bench", "-m", "m", "-ctv", "f16,"], "-ctv: expected one of f16|q8_0, found ''"),
        (["quantize", "m"], "OUT is missing"),
        (["quantize", "m", "out.gguf", "--type", "q3"], "expected one of nvfp4|"),
        (["logits", "m", "--ids", "1"], "option -o is required"),
        (["logits", "m", "--ids", "1,-2", "-o", "out.npy"], "found '-2'"),
        (["logits", "m", "--ids", "[]", "-o", "out.npy"], "there is no token"),
        (["perplexity", "m"], "option -f is required"),
        (["bench"], "option -m is required"),
        (["bench", "-m", "m", "-p", "8-4"], "found '8-4'"),
        (["bench", "-m", "m", "-t", "9999"], "-t: expected numbers from 1 to 1024"),
        (["bench", "-m", "m", "-pg", "8"], "-pg: expected two numbers"),
        (["bench", "-m", "m", "-p", "0", "-n", "0"], "nothing to time"),
        (["devices", "cpu"], "unexpected argument 'cpu'"),
    ],
)
def test_wrong_usage_exits_2_with_a_hint(ingot, arguments, message):
    result = ingot(*arguments, status=2)
    assert message in result.stderr and "--help" in result.stderr and not result.stdout


def test_version(ingot):
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)


def test_a_failed_write_to_stdout_is_a_failure(ingot):
    with open("/dev/full", "w") as full:
        result = subprocess.run([ingot.path, "--help"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"cannot write to standard output" in result.stderr
