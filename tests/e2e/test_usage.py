"""What every command shares: help, wrong usage and exit codes."""

import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def commands(ingot):
    names = re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE)
    assert {"pull", "inspect"} <= set(names)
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
