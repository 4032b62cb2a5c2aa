"""--profile and `devices --ceilings`. No speed is asserted.

Traces are checked against the rules of Chrome's trace-event format. Perfetto's own parser is not
used: its Python package downloads that when it first runs.
"""

import json
import os
import re
import shutil

import pytest
from tiny_models import DEFAULT_CONFIG, weight_shapes


def read_trace(path):
    """Checks the format. Returns the document, and each execution with its steps."""
    trace = json.loads(path.read_bytes().decode())
    named, executions = set(), []
    step_end = execution_end = 0
    for event in trace["traceEvents"]:
        assert isinstance(event["name"], str) and isinstance(event["args"], dict)
        assert isinstance(event["pid"], int) and isinstance(event["tid"], int)
        if event["ph"] == "M":
            assert event["name"] == "process_name" and isinstance(event["args"]["name"], str)
            named.add(event["pid"])
            continue
        assert event["ph"] == "X" and event["pid"] in named
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        assert step_end <= start <= end  # slices may nest, but never overlap in part
        if event["cat"] == "execution":
            executions.append((event, []))
            execution_end = end
        else:
            assert end <= execution_end
            executions[-1][1].append(event)
            step_end = end
    return trace, executions


def multiply_adds(steps, category):
    return sum(step["args"]["multiply_adds"] for step in steps if step["cat"] == category)


def table_rows(stderr, phase):
    """Each step's name with its other columns."""
    table = stderr.split(f"\n{phase}: ")[1].split("\n\n")[0]
    return {name: rest for name, *rest in map(str.split, table.splitlines()[2:])}


def test_prefill_and_decode_are_traced_and_tabled_apart(ingot, tiny_nvfp4, tmp_path):
    path = tmp_path / "trace.json"
    test = ["-p", 0, "-n", 0, "-pg", "20,3", "-r", 1, "--no-warmup"]
    result = ingot("bench", "-m", tiny_nvfp4, *test, "-o", "json", "--profile", path)
    assert len(json.loads(result.stdout)) == 1
    assert list(tmp_path.iterdir()) == [path]

    _, executions = read_trace(path)
    phases = [(event["name"], event["args"]["tokens"]) for event, _ in executions]
    assert phases == [("prefill", 20)] + [("decode", 1)] * 3
    layers = DEFAULT_CONFIG["num_hidden_layers"]
    matrices = [
        shape
        for name, shape in weight_shapes(DEFAULT_CONFIG).items()
        if len(shape) == 2 and "embed" not in name
    ]
    for seen, (_, steps) in enumerate(executions[1:], start=21):
        assert multiply_adds(steps, "matmul") == sum(rows * depth for rows, depth in matrices)
        assert (
            multiply_adds(steps, "attention") == 2 * seen * layers * DEFAULT_CONFIG["hidden_size"]
        )

    for phase, runs in ("prefill", 1), ("decode", 3):
        rows = table_rows(result.stderr, phase)
        assert rows["ffn_gate+ffn_up"][:2] == ["linear_a8", str(layers * runs)]
        assert rows["attention"][-1] in ("fp32", "read")
        assert sum(float(row[3].rstrip("%")) for row in rows.values()) == pytest.approx(100, abs=1)

    steps = executions[0][1]
    other = sum(step["dur"] for step in steps if step["cat"] == "other")
    printed = re.search(r"prefill: 20 tokens in .* ms, (.*)% outside matmul", result.stderr)[1]
    assert float(printed) == pytest.approx(100 * other / sum(s["dur"] for s in steps), abs=0.06)


def test_profiling_changes_no_result_and_escapes_names(logits, tiny_nvfp4, tmp_path):
    model = shutil.copy(tiny_nvfp4, tmp_path / os.fsdecode(b'a"b\\c\n\xff.gguf'))
    path = tmp_path / "trace.json"
    assert (logits(model, [1, 2, 3], "--profile", path) == logits(model, [1, 2, 3])).all()
    trace, _ = read_trace(path)
    assert trace["traceEvents"][0]["args"]["name"].endswith('a"b\\c\n\ufffd.gguf')


def test_a_long_run_fills_the_trace_and_the_table_counts_on(ingot, tiny_nvfp4, tmp_path):
    path = tmp_path / "trace.json"
    test = ["-p", 0, "-n", 50, "-r", 120, "--no-warmup", "--no-fuse", "-t", 1]
    stderr = ingot("bench", "-m", tiny_nvfp4, *test, "--profile", path).stderr
    trace, executions = read_trace(path)
    calls = sum(int(row[1]) for row in table_rows(stderr, "decode").values())
    assert calls == 50 * 120 * len(executions[0][1])
    assert sum(len(steps) for _, steps in executions) == 200000
    assert trace["otherData"]["steps_left_out"] == calls - 200000
    assert f"leaves out {calls - 200000}" in stderr


def test_each_opening_of_a_model_is_a_process(ingot, tiny_nvfp4, tmp_path):
    path = tmp_path / "trace.json"
    test = ["-p", 8, "-n", 0, "-ub", "4,8", "-r", 1, "--no-warmup"]
    stderr = ingot("bench", "-m", tiny_nvfp4, *test, "--profile", path).stderr
    _, executions = read_trace(path)
    tokens = [(event["pid"], event["args"]["tokens"]) for event, _ in executions]
    assert tokens == [(1, 4), (1, 4), (2, 8)]
    assert stderr.count("prefill: 8 tokens") == 2


def test_a_refused_or_failed_run_writes_nothing(ingot, tiny_nvfp4, tmp_path):
    path = tmp_path / "trace.json"
    path.write_text("old")
    run = ["run", tiny_nvfp4, "-p", "too long for the context", "--profile"]
    assert "needs the backend cpu" in ingot(*run, path, "--backend", "reference", status=2).stderr
    assert "would replace the model" in ingot(*run, tiny_nvfp4, status=2).stderr
    assert "does not fit" in ingot(*run, path, "-c", 4, status=1).stderr
    result = ingot(*run, tmp_path / "missing" / "trace.json", status=1)
    assert "missing/trace.json" in result.stderr and result.stdout == ""
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("isa", ["", "scalar"])
def test_ceilings_are_measured_for_the_chosen_set_and_threads(ingot, isa):
    output = ingot("devices", "--ceilings", "-t", 3, "--json", env={"INGOT_ISA": isa}).stdout
    report = json.loads(output)
    ceilings = report["ceilings"]
    assert report["cpu"]["threads"] == 3
    assert (ceilings.pop("amx_int8_gmacs") > 0) == (report["cpu"]["isa"] == "amx")
    assert sorted(ceilings) == ["fp32_gmacs", "int8_gmacs", "read_gbs"]
    assert all(rate > 0 for rate in ceilings.values())
