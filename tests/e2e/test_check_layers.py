"""scripts/check_layers.py passes a clean tree and catches each kind of violation."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_layers.py"
CLEAN_TREE = {
    "include/ingot/core.h": "#include <stddef.h>\n",
    "src/base/string.h": '#include "ingot/core.h"\n#include <string.h>\n',
    "src/graph/op.h": '#include "base/string.h"\n/* #include "llm/model.h" */\n',
    "src/llm/model.h": '#include "graph/op.h"\n',
    "src/llm/arch/llama.c": '#include "../model.h"\n',
    "src/cli/main.c": '#include "llm/model.h"\n',
    "tests/check.h": "",
}


def check(root, more_files):
    for name, text in (CLEAN_TREE | more_files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


def test_a_clean_tree_passes(tmp_path):
    result = check(tmp_path, {})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("src/graph/a.c", '\n#include "llm/model.h"', ":2: graph may not include src/llm/model.h"),
        ("src/graph/ops/a.inc", '#include "../../llm/model.h"', ":1: graph may not include"),
        ("src/base/a.c", "\ufeff #  include <graph/op.h>\r\n", ":1: base may not include"),
        ("src/cli/a.c", '#include "../../tests/check.h"', ":1: cli may not include tests/check.h"),
        ("include/ingot/a.h", '#include "base/string.h"', ":1: include may not include src/base"),
        ("src/misc/a.c", "", ": its folder is not a known layer"),
        ("src/a.c", "", ": its folder is not a known layer"),
    ],
)
def test_a_violation_is_named(tmp_path, name, text, message):
    result = check(tmp_path, {name: text})
    assert result.returncode == 1
    assert result.stderr.startswith(name + message) and result.stderr.count("\n") == 1


def test_a_wrong_root_does_not_pass(tmp_path):
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert result.returncode == 2 and "no src folder" in result.stderr
