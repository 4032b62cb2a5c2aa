"""The benchmark's scripts, from nothing to the page, on toy models. No real speed is asserted."""

import dataclasses
import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import gguf
import numpy as np
import pytest
from conftest import ROOT

MARKS = "<!-- bench/report.py writes from here -->\nstale\n<!-- to here -->"


def run_script(name, *arguments, status=0):
    command = [sys.executable, ROOT / "bench" / name, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def table_rows(text):
    rows = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[2:]}


class Bench:
    """compare.py with two stand-in peers."""

    def __init__(self, ingot, folder):
        self.folder = folder
        self.arguments = ["--ingot", ingot, "--folder", folder, "--model", "toy"]
        source = Path(__file__).with_name("stand_in_peer.py").read_text()
        for peer in ("llama-cpp", "ik-llama-cpp"):
            (folder / peer).mkdir()
            self.arguments += [f"--{peer}", folder / peer]
            for name in ("llama-bench", "llama-quantize"):
                (folder / peer / name).write_text(f"#!{sys.executable}\n{source}")
                (folder / peer / name).chmod(0o755)

    def __call__(self, *arguments, status=0):
        (self.folder / "log").write_text("")
        return run_script("compare.py", *self.arguments, "--rounds", 1, *arguments, status=status)

    def peer_runs(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def results(self):
        (path,) = (self.folder / "results").iterdir()
        return json.loads(path.read_text())


@pytest.fixture(scope="module")
def quick_ingot(ingot, tmp_path_factory):
    """Each round measures the machine's ceilings, which takes seconds. This does so once."""
    program = tmp_path_factory.mktemp("quick") / "ingot"
    program.with_suffix(".json").write_text(ingot("devices", "--ceilings", "--json").stdout)
    lines = ['[ "$2" != --ceilings ] || exec cat "$0.json"', f'exec "{ingot.path}" "$@"']
    program.write_text("\n".join(["#!/bin/sh", *lines]))
    program.chmod(0o755)
    return program


@pytest.fixture
def bench(quick_ingot, tmp_path):
    return Bench(quick_ingot, tmp_path)


@pytest.fixture
def bench_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module


def test_each_peer_counts_at_its_best_and_the_page_is_rewritten(bench, tmp_path):
    rows = table_rows(bench("--only", "prefill,formats,decode,chunks,fusion,ops,start,8k").stdout)
    assert rows["NVFP4 pp512"]["llama.cpp"] == "125 (IQ4_XS `-fa 0`)"
    assert rows["NVFP4 pp512"]["ik_llama.cpp"] == "250 (IQ4_XS `-fa 0 -rtr 1`)"
    assert rows["NVFP4 pp512, same file"]["llama.cpp"] == "105 (NVFP4 `-fa 0`)"
    assert rows["Q8_0 pp512"]["ik_llama.cpp"] == "230 (Q8_0 `-fa 0 -rtr 1`)"
    assert rows["NVFP4 pp8192 -ub 2048"]["ik_llama.cpp"] == "250 (IQ4_XS `-fa 1 -rtr 1`)"
    assert [run["peer"] for run in bench.peer_runs() if run["-p"] == "8192"] == ["ik-llama-cpp"]
    # The share of the int8 ceiling has a target only where the processor has VNNI.
    judged = [row for name, row in rows.items() if "int8 ceiling" not in name]
    assert sum(row["Result"] in ("met", "**missed**") for row in judged) == 21

    page = tmp_path / "page.md"
    page.write_text(f"before\n{MARKS}\nafter\n")
    report = ["report.py", "--results", tmp_path / "results", "--page", page]
    run_script(*report)
    text = page.read_text()
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "stale" not in text
    assert table_rows(text) == rows and "abc123" in text
    (chart,) = (tmp_path / "charts").iterdir()
    assert f"(charts/{chart.name})" in text
    picture = chart.read_text()
    assert "Q8_0 tg128" in ElementTree.fromstring(picture).itertext()
    run_script(*report)
    assert (page.read_text(), chart.read_text()) == (text, picture)


def test_the_mixture_of_experts_is_made_and_run(bench):
    assert float(table_rows(bench("--only", "moe").stdout)["MoE Q4_K_M pp512"]["Ingot"]) > 0


def test_resuming_runs_only_what_is_missing(bench, tmp_path):
    def ingot_rates():
        return bench.results()["groups"]["chunks"]["cases"]["NVFP4"]["entries"][0]["values"]

    bench("--only", "chunks")
    first = ingot_rates()
    bench("--only", "chunks", "--resume", "--rounds", 3)
    assert [run["peer"] for run in bench.peer_runs()] == ["llama-cpp", "ik-llama-cpp"] * 2
    assert len(ingot_rates()) == 3 and ingot_rates()[:1] == first

    with (tmp_path / "llama-cpp" / "llama-bench").open("a") as program:
        program.write("# another build\n")
    bench("--only", "chunks", "--resume")
    assert {run["peer"] for run in bench.peer_runs() if run["-p"] != "512"} == {"llama-cpp"}
    assert len(ingot_rates()) == 1


def test_a_failed_group_is_reported_and_the_others_go_on(bench, tmp_path):
    (tmp_path / "llama-cpp" / "broken").touch()
    result = bench("--only", "start,ops", status=1)
    assert "the stand-in is broken" in result.stderr and "groups failed: start" in result.stderr
    assert list(table_rows(result.stdout)) == ["NVFP4 pp512, time outside matmul and attention"]


def test_without_peers_no_ratio_is_judged(ingot, tmp_path):
    arguments = ["--ingot", ingot.path, "--folder", tmp_path, "--model", "toy", "--rounds", 1]
    output = run_script("compare.py", *arguments, "--only", "prefill", "--isa", "scalar").stdout
    assert table_rows(output)["NVFP4 pp512"]["Result"] == "no peer"
    (path,) = (tmp_path / "results").iterdir()
    assert json.loads(path.read_text())["isa"] == "scalar"


@pytest.mark.parametrize(
    ("isa", "target", "verdict"),
    [("avx512vnni", "≥ 1.4×", "**missed**"), ("avx2", "≥ 1.15×", "met")],
)
def test_ratios_and_shares_take_the_best_round(bench_module, isa, target, verdict):
    raw = bench_module("results")

    def group(ingot, peer, **sizes):
        entries = [raw.Entry("Ingot", "", "", ingot), raw.Entry("llama.cpp", "", "", peer)]
        sizes |= {"file_bytes": 0, "cache_bytes": 0}
        ceilings = {"int8_gmacs": 500, "read_gbs": 30}
        return raw.GroupResult("", 2, {}, {"NVFP4": raw.CaseResult(entries, sizes)}, {}, ceilings)

    groups = {
        "prefill": group([200, 260], [200, 150], multiply_adds=10**9),
        "decode": group([57, 50], [60, 40], bytes_read=5 * 10**8),
        "start": group([400, 500], [900, 300]),
    }
    rows = bench_module("targets").list_rows(raw.Results("", isa, isa, 2, "toy", groups))
    table = table_rows(bench_module("table").format_table(rows))
    judged = [(row["Ratio or share"], row["Target"], row["Result"]) for row in table.values()]
    assert judged[0] == ("1.30×", target, verdict)
    assert judged[1][0] == "52.0%"
    assert judged[2:5] == [
        ("0.95×", "≥ 1×", "**missed**"),
        ("95.0%", "≥ 90%", "met"),
        ("0.75×", "≥ 1×", "**missed**"),
    ]


def test_a_large_model_is_written_straight_in_its_type(bench_module, ingot, logits, tmp_path):
    toy = bench_module("shapes").TOY
    shape = dataclasses.replace(toy, name="wide", width=512, tied=False, skips_f16=True)
    path = bench_module("models").ModelStore(tmp_path, ingot.path, None).get(shape, "NVFP4")
    assert not (tmp_path / "wide-F16.gguf").exists()
    types = {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}
    assert (types["blk.1.ffn_up.weight"], types["output.weight"]) == ("NVFP4", "Q8_0")
    result = logits(path, [1, 2, 3])
    assert np.isfinite(result).all() and result.std() > 0


def test_fusion_saves_launches_and_bytes_on_cuda(build_folder, tmp_path):
    arguments = ["--build", build_folder, "--folder", tmp_path, "--model", "toy"]
    rows = run_script("cuda_traffic.py", *arguments).stdout.splitlines()[-2:]
    for row in rows:
        launches, unfused_launches, size, unfused_size = map(int, row[2:-2].split(" | ")[1:])
        assert (launches, unfused_launches) == (7, 22)
        assert 0 < size < unfused_size / 2


def test_the_gpu_check_reports_each_contender(bench, build_folder, emulator, monkeypatch, tmp_path):
    """On the emulated GPU, and with stand-ins for the peers."""
    arguments = ["--build", build_folder, "--folder", tmp_path, "--model", "toy", "--skip-tests"]
    arguments += [
        "--llama-cpp",
        tmp_path / "llama-cpp",
        "--prompts",
        8,
        "--chunk",
        4,
        "--rounds",
        1,
    ]
    assert "no NVIDIA GPU" in run_script("gpu_check.py", *arguments, status=1).stderr

    nvcc = tmp_path / "nvcc"
    nvcc.write_text('#!/bin/sh\nprintf "#!/bin/sh\\necho 1e12" >"$5"; chmod +x "$5"\n')
    nvcc.chmod(0o755)
    for name, value in (emulator | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}).items():
        monkeypatch.setenv(name, value)
    report = run_script("gpu_check.py", *arguments).stdout
    rows = table_rows(report.replace("|---|--:|--:|", "| - | - | - |"))
    assert report.startswith("# Emulated sm_120") and "W4A4's time: " in report
    assert list(rows)[:4] == ["W4A4", "W4A4 `--no-fuse`", "W4A8", "W4A8 `--no-fuse`"]
    assert re.search(r"W4A4 against cuBLAS: [\d.]+×; 1.00× is met", report)
    assert "Fusion's gain on W4A8: " in report
    assert rows["llama.cpp"]["Tokens/s"] == "100"


def test_the_server_is_timed(ingot, tmp_path):
    options = ["--ingot", ingot.path, "--folder", tmp_path, "--model", "toy"]
    output = run_script("serving.py", *options, "--rounds", 1, "--turns", 1).stdout
    rows = {line.split(" | ")[0]: line.split(" | ")[1:] for line in output.splitlines()}
    assert float(rows["| Ingot, NVFP4"][0]) > 0 and rows["| 4096 tokens"][-1].endswith("× |")


def test_each_job_of_the_scaling_bench_runs(ingot):
    options = ["--ingot", ingot.path, "--scale", 0, "--rounds", 1]
    # Too little runs for a verdict on speed, so only a job's failure would cut the table short.
    command = [sys.executable, ROOT / "bench" / "scaling.py", *map(str, options)]
    result = subprocess.run(command, capture_output=True, text=True)
    rows = table_rows(result.stdout)
    assert list(rows)[-1] == "Tokens of a prefill", result.stderr
    assert len(rows) == 44 and {row["Usual size"] for row in rows.values()} == {"2"}


@pytest.mark.parametrize(
    ("exponent", "large", "verdicts"),
    [
        (1, (1.5, 110), [False, False]),
        (1, (10.5, 110), [True, False]),
        (2, (10.5, 110), [False, False]),
        (2, (10.5, 1010), [False, True]),
    ],
)
def test_growth_is_judged_without_the_fixed_start(bench_module, exponent, large, verdicts):
    scaling = bench_module("scaling")
    costs = [scaling.Cost(*figures) for figures in ((0.5, 10), (0.6, 20), large)]
    growths = scaling.find_growth(scaling.Job("", 1, None, exponent), *costs)
    assert [growth.is_excessive for growth in growths] == verdicts
