"""`make test-install`: what is in dist/, and pip's own build, each away from the checkout."""

import os
import shlex
import subprocess
import sys

import pytest
from conftest import ROOT, Program
from serving import Server, user
from tiny_models import scripted_model

TEN_LINES = """#include <ingot/llm.h>
#include <stdio.h>
static bool print(void *file, const char *text, size_t size) { return fwrite(text, 1, size, file) == size; }
int main(int argc, char **argv) {
    ingot_model *model;
    ingot_session *session;
    ingot_chat_message question = {"user", argv[argc - 1]};
    ingot_generation g = {sizeof g, &question, 1, .on_text = print, .user = stdout};
    return ingot_model_open(argv[1], NULL, &model) || ingot_session_create(model, NULL, &session) || ingot_session_generate(session, &g);
}
"""  # noqa: E501
SCRIPT = """import ingot
for backend in ("cpu", "npu"):
    print(ingot.Model("toy", backend=backend).generate([{"role": "user", "content": "hi"}]).text())
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    scripted_model(tmp_path / "toy", [b"red", b", green"])
    monkeypatch.chdir(tmp_path)
    for name in ("INGOT_LIBRARY", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=os.path.getmtime)


def check_programs(folder):
    ingot = Program(folder / "ingot")
    for backend in ("cpu", "npu"):
        assert ingot("run", "toy", "-p", "hi", "--backend", backend).stdout == "red, green\n"
    with Server(ingot, "toy") as server:
        answer = server.client.chat.completions.create(model="toy", messages=user("hi"))
        assert answer.choices[0].message.content == "red, green"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(tmp_path, source):
    """From git, it is the last commit that is built."""
    programs = tmp_path / "an environment" / "bin"
    output(sys.executable, "-m", "venv", programs.parent)
    output(
        programs / "pip",
        "install",
        newest("*.whl") if source == "wheel" else f"git+{ROOT.as_uri()}",
    )
    assert output(programs / "python", "-c", SCRIPT) == "red, green\n" * 2
    assert len(list(programs.parent.glob("lib/*/site-packages/ingot/py.typed"))) == 1
    check_programs(programs)


def test_the_deb(tmp_path):
    """It is unpacked and not installed, which would change this machine."""
    package = newest("*.deb")
    assert "libmicrohttpd" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--extract", package, tmp_path)
    check_programs(tmp_path / "usr" / "bin")
    (tmp_path / "ten.c").write_text(TEN_LINES)
    libraries = tmp_path / "usr" / "lib"
    settings = os.environ | {
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
        "LD_LIBRARY_PATH": libraries,
    }
    output(
        "cc",
        "ten.c",
        *shlex.split(output("pkg-config", "--cflags", "--libs", "ingot", env=settings)),
    )
    assert output("./a.out", "toy", "hi", env=settings) == "red, green"
