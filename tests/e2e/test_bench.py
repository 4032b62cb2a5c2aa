"""`ingot bench`: which tests it runs and how it reports them. Nothing here depends on a speed."""

import csv
import json
import statistics
import time

import pytest

# Those of llama-bench's fields that mean something here.
LLAMA_BENCH_FIELDS = {
    *["cpu_info", "gpu_info", "backends", "model_filename", "model_type", "model_size"],
    *["model_n_params", "n_batch", "n_ubatch", "n_threads", "type_k", "type_v", "n_gpu_layers"],
    *["flash_attn", "n_prompt", "n_gen", "n_depth", "test_time", "avg_ns", "stddev_ns"],
    *["avg_ts", "stddev_ts"],
}


@pytest.fixture
def bench(ingot, tiny_nvfp4):
    return lambda options: ingot("bench", "-m", tiny_nvfp4, *options.split()).stdout


def test_json(bench, tiny_nvfp4):
    rows = json.loads(bench("-o json -r 3"))
    assert [(row["n_prompt"], row["n_gen"]) for row in rows] == [(512, 0), (0, 128)]
    for row in rows:
        assert set(row) >= LLAMA_BENCH_FIELDS
        assert (row["model_filename"], row["backends"]) == (str(tiny_nvfp4), "CPU")
        assert row["model_type"] == "llama 1M NVFP4" and len(row["samples_ns"]) == 3
        rates = [(row["n_prompt"] + row["n_gen"]) * 1e9 / ns for ns in row["samples_ns"]]
        assert row["samples_ts"] == pytest.approx(rates)
        assert row["avg_ts"] == pytest.approx(statistics.mean(rates))
        assert row["stddev_ts"] == pytest.approx(statistics.stdev(rates))
        assert row["avg_ns"] == pytest.approx(statistics.mean(row["samples_ns"]), abs=1)


def test_csv_quotes_what_it_must(ingot, tiny_nvfp4, tmp_path):
    model = tmp_path / 'the "best", model.gguf'
    model.symlink_to(tiny_nvfp4)
    output = ingot("bench", "-m", model, "-p", 8, "-n", 2, "-o", "csv").stdout
    rows = list(csv.DictReader(output.splitlines(), strict=True))
    assert [(row["n_prompt"], row["n_gen"]) for row in rows] == [("8", "0"), ("0", "2")]
    assert set(rows[0]) >= LLAMA_BENCH_FIELDS
    assert rows[0]["model_filename"] == str(model) and float(rows[0]["avg_ts"]) > 0


def test_markdown_has_llama_benchs_labels(bench):
    lines = bench("-p 8 -n 2 -pg 4,3 -d 0,16").splitlines()
    header, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert header[:5] == ["model", "size", "params", "backend", "threads"]
    assert header[-2:] == ["test", "t/s"]
    labels = ["pp8", "tg2", "pp4+tg3"]
    assert [row[-2] for row in rows] == labels + [f"{label} @ d16" for label in labels]
    assert all("±" in row[-1] for row in rows)


def test_lists_and_ranges_give_every_combination(bench):
    lines = bench("-p 2-8*2 -p 9 -n 0 -t 1-3+2 -ub 4,16 -r 1 -o jsonl").splitlines()
    rows = [json.loads(line) for line in lines]
    assert [(row["n_ubatch"], row["n_threads"], row["n_prompt"]) for row in rows] == [
        (chunk, threads, prompt)
        for chunk in (4, 16)
        for threads in (1, 3)
        for prompt in (2, 4, 8, 9)
    ]


def test_cache_types_are_lists_too(bench):
    rows = json.loads(bench("-p 4 -n 0 -r 1 -ctk f16,q8_0 -ctv q8_0 -ctv f16 --act a4 -o json"))
    assert [(row["type_k"], row["type_v"], row["act"]) for row in rows] == [
        (keys, values, "a4") for keys in ("f16", "q8_0") for values in ("q8_0", "f16")
    ]
    header, _, row = bench("-p 4 -n 0 -r 1 -ctk q8_0").splitlines()
    assert "| type_k | type_v |" in header and "|   q8_0 |    f16 |" in row


def test_an_interval_pauses_before_each_run(ingot, tiny_nvfp4, network):
    for model in (tiny_nvfp4, network):
        start = time.monotonic()
        ingot("bench", "-m", model, "-p", 1, "-n", 0, "-r", 3, "--interval", 100)
        assert time.monotonic() - start >= 0.3


def test_the_reference_backend_has_one_thread(bench):
    (row,) = json.loads(bench("-p 4 -n 0 --backend reference -t 2 -o json"))
    assert (row["backends"], row["n_threads"]) == ("reference", 1)


def test_json_stays_whole_when_a_later_model_fails(ingot, tiny_nvfp4, tmp_path):
    models = f"{tiny_nvfp4},{tmp_path / 'absent.gguf'}"
    result = ingot("bench", "-m", models, "-p", 4, "-n", 0, "-o", "json", status=1)
    assert len(json.loads(result.stdout)) == 1 and "absent.gguf" in result.stderr
