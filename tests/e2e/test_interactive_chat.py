"""`ingot run` at a terminal. The size of each prefill shows what the chat remembers."""

import os
import re
import shlex
import time
from pathlib import Path

import pexpect
import pytest
import tiny_models

PROMPT = "> "
OPENING_TOKENS = 4  # BOS, and the template's tokens around the first message


class Terminal:
    def __init__(self, command):
        self.child = pexpect.spawn(
            "/bin/sh",
            ["-c", f"exec {command}"],
            env={**os.environ, "TERM": "xterm", "LC_ALL": "C"},
            encoding="utf-8",
            timeout=60,
        )
        self.read_until()

    def read_until(self, prompt=PROMPT):
        self.child.expect_exact("\n" + prompt)
        self.await_reading()
        return self.child.before

    def await_reading(self):
        """libedit prints before it reads, and a control key that comes in between is lost."""
        status = Path(f"/proc/{self.child.pid}/status")
        while not re.search(r"State:\s+[SZ]", status.read_text()):
            time.sleep(0.001)

    def say(self, line, prompt=PROMPT):
        self.child.sendline(line)
        return self.read_until(prompt)

    def exit_status(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def chat(ingot, tmp_path):
    terminals = []

    def open_chat(options="", script=(b"Y", b"Z"), **model_options):
        model = tiny_models.scripted_model(tmp_path / "model", list(script), **model_options)
        terminals.append(Terminal(f"{shlex.join([str(ingot.path), 'run', str(model)])} {options}"))
        return terminals[-1]

    yield open_chat
    for terminal in terminals:
        terminal.child.close(force=True)


def prefilled(screen):
    return int(re.search(r"prefill: (\d+) token", screen)[1])


def test_a_later_turn_computes_only_what_is_new(chat):
    terminal = chat()
    screen = terminal.say("ping")
    assert "YZ\r\n" in screen and prefilled(screen) == OPENING_TOKENS + len("ping")
    assert prefilled(terminal.say("again")) == len("again") + 4
    assert "prefill" not in terminal.say("")
    terminal.child.sendline("/exit")
    assert terminal.exit_status() == 0


def test_ctrl_d_leaves(chat):
    terminal = chat()
    terminal.child.sendeof()
    assert terminal.exit_status() == 0


def test_clear_forgets_all_but_the_system_message(chat):
    terminal = chat("--system Brief.")
    assert prefilled(terminal.say("ping")) == OPENING_TOKENS + len("Brief.") + 2 + len("ping")
    assert "prefill" not in terminal.say("/clear")
    assert prefilled(terminal.say("pint")) == len("t") + 2  # the rest is in the cache


def test_a_backslash_continues_the_line(chat):
    terminal = chat()
    assert "prefill" not in terminal.say("one\\", prompt=". ")
    assert prefilled(terminal.say("two")) == OPENING_TOKENS + len("one\ntwo")


def test_any_locale_passes_utf8_on(chat):
    assert prefilled(chat().say("é東\U0001f9ed")) == OPENING_TOKENS + 2 + 3 + 4


def test_ctrl_c_stops_an_answer_and_the_chat_goes_on(chat):
    terminal = chat(endless=True, context=2**20)
    for _ in range(2):
        terminal.child.sendline("ping")
        terminal.child.expect_exact("YZYZ")
        terminal.child.sendintr()
        screen = terminal.read_until()
        assert "tokens/s" in screen and "reached" not in screen
    terminal.child.sendline("/exit")
    assert terminal.exit_status() == 0


def test_ctrl_c_at_the_prompt_drops_the_message_and_keeps_the_chat(chat):
    terminal = chat()
    terminal.say("ping")
    terminal.say("first line\\", prompt=". ")
    terminal.child.send("second")
    terminal.child.expect_exact("second")
    terminal.await_reading()
    terminal.child.sendintr()
    terminal.read_until()
    assert prefilled(terminal.say("again")) == len("again") + 4


def test_a_full_context_refuses_the_message_and_clear_makes_room(chat):
    terminal = chat("-c 32")
    terminal.say("x" * 15)
    screen = terminal.say("y" * 15)
    assert "the prompt has 40 tokens, and the context holds 32" in screen and "/clear" in screen
    assert "YZ" in terminal.say("hi")
    terminal.say("/clear")
    assert "YZ" in terminal.say("y" * 15)


def test_an_answer_cannot_steer_the_terminal(chat):
    assert "a\\x1b[2Jb" in chat(script=[b"a\x1b[2Jb"]).say("ping")


def test_a_redirected_chat_writes_only_the_answers(chat, tmp_path):
    answers = tmp_path / "answers.txt"
    terminal = chat(f"> {shlex.quote(str(answers))}")
    terminal.say("ping")
    terminal.child.sendeof()
    assert terminal.exit_status() == 0
    assert answers.read_text() == "YZ\n"
