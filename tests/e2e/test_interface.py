"""scripts/check_interface.py, on the headers as they are and as they must not become."""

import shutil
import subprocess
import sys

from conftest import ROOT


def check(build_folder, *options):
    command = [sys.executable, ROOT / "scripts" / "check_interface.py", build_folder, *options]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True)


def test_the_interface_is_the_recorded_one(build_folder):
    result = check(build_folder)
    assert result.returncode == 0, result.stdout


BREAKS = {
    "constant INGOT_LIMIT = 6": ("core.h", "INGOT_LIMIT = 6", "INGOT_LIMIT = 16"),
    "struct ingot_binding has the size": ("graph.h", "} ingot_binding;", "int a; } ingot_binding;"),
    "struct ingot_sampling.seed": ("llm.h", "uint64_t seed;", "int a; uint64_t seed;"),
    "struct ingot_config.value.real": ("core.h", "double real;", "float real;"),
    "function ingot_type_size": ("core.h", "size_t ingot_type_size", "int ingot_type_size"),
}
GROWTH = ("llm.h", "} ingot_generation;", "int a; } ingot_generation;")


def test_a_break_is_named_and_growth_is_none(build_folder, tmp_path):
    shutil.copytree(ROOT / "include", tmp_path, dirs_exist_ok=True)
    for name, old, new in [*BREAKS.values(), GROWTH]:
        header = tmp_path / "ingot" / name
        header.write_text(header.read_text().replace(old, new))
    result = check(build_folder, "--include", tmp_path, "--record")
    broken = [line.split(": ", 1)[1] for line in result.stdout.splitlines() if "breaks" in line]
    assert result.returncode == 1 and len(broken) == len(BREAKS)
    assert all(map(str.startswith, broken, sorted(BREAKS)))
    assert "keep it: struct ingot_generation.a: int at" in result.stdout
