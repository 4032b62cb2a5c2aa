"""The node tests that ship with the onnx package. Each passes or is refused with a reason."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_models import file_stem

SUITE = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
LEAST_PASSED = 1100
TOLERANCE = {"rtol": 1e-3, "atol": 1e-7}  # the suite's own


def difference(path, expected):
    """How a result differs, or None."""
    found = np.load(path)
    if expected.dtype.isbuiltin != 1:  # NumPy's files have no such type, so it is written as floats
        expected = expected.astype(np.float32)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"{found.dtype}{found.shape} for {expected.dtype}{expected.shape}"
    if expected.dtype.kind == "f":
        agrees = np.isclose(found, expected, equal_nan=True, **TOLERANCE)
    else:
        agrees = found == expected
    return None if agrees.all() else f"{found[~agrees][:4]} for {expected[~agrees][:4]}"


def judge(program, case, folder, backend):
    """Gives "passed", "refused" or "wrong", and why."""
    data = case / "test_data_set_0"
    graph = onnx.load(case / "model.onnx").graph
    folder.mkdir()
    inputs = [f'"{data}/input_{i}.pb"' for i in range(len(graph.input))]
    (folder / "list").write_text(" ".join(inputs) + "\n")
    command = [program, "exec", case / "model.onnx", "--input-list", folder / "list", "-t", "1"]
    command += ["--output-dir", folder, "--output-format", "npy", "--backend", backend]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if result.returncode != 0:
        is_clear = result.returncode == 1 and result.stderr.startswith("ingot: ")
        return "refused" if is_clear else "wrong", f"{result.returncode}: {result.stderr}"
    for index, output in enumerate(graph.output):
        expected = numpy_helper.to_array(onnx.load_tensor(data / f"output_{index}.pb"))
        if reason := difference(folder / "Result_0" / f"{file_stem(output.name)}.npy", expected):
            return "wrong", f"{output.name}: {reason}"
    return "passed", ""


@pytest.mark.parametrize("backend", ["cpu", "npu", "reference"])
def test_node_tests(ingot, tmp_path, backend):
    cases = sorted(SUITE.iterdir())
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(lambda c: judge(ingot.path, c, tmp_path / c.name, backend), cases))
    lines = [
        f"{v} {case.name} {why.strip()}" for case, (v, why) in zip(cases, verdicts, strict=True)
    ]
    (tmp_path / "verdicts.txt").write_text("\n".join(lines))
    passed = sum(verdict == "passed" for verdict, _ in verdicts)
    print(f"{passed} of {len(cases)} passed on {backend}")
    assert [line for line in lines if line.startswith("wrong")] == []
    assert passed >= LEAST_PASSED
