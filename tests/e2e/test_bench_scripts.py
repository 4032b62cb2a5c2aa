"""The benchmark's scripts run from nothing to a table. No speed is asserted."""

import subprocess
import sys

from conftest import ROOT


def test_the_comparison_makes_its_models_and_prints_a_table(ingot, tmp_path):
    command = [sys.executable, ROOT / "bench" / "compare.py", "--ingot", ingot.path]
    command += ["--folder", tmp_path, "--model", "toy", "--tests", "pp9", "tg2", "--rounds", "1"]
    lines = subprocess.check_output(command, text=True).splitlines()

    header, _, first = (line.strip("| ").split(" | ") for line in lines[:3])
    assert header[2::2] == ["pp9, tokens/s", "tg2, tokens/s"]
    assert first[:2] == ["Ingot", "NVFP4"]
    assert first[3::2] == ["1.00", "1.00"]
    assert "peak memory in pp9" in lines[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["toy-F16.gguf", "toy-NVFP4.gguf"]
