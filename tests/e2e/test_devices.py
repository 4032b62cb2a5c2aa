"""`ingot devices`: the kernels, threads and backends on offer."""

import json
import os

import pytest


@pytest.fixture
def devices(ingot):
    return lambda isa="": json.loads(ingot("devices", "--json", env={"INGOT_ISA": isa}).stdout)


def test_json_and_text_agree(ingot, devices):
    report = devices()
    cpu = report["cpu"]
    assert cpu["isa"] == cpu["best_isa"]
    assert cpu["affinity"] == len(os.sched_getaffinity(0))
    assert cpu["threads"] == min(cpu["affinity"], cpu["quota"] or cpu["affinity"])
    names = [backend["name"] for backend in report["backends"]]
    assert {"cpu", "reference"} <= set(names)

    text = ingot("devices").stdout
    assert f"threads    {cpu['threads']} " in text
    assert all(word in text for word in [cpu["name"], cpu["best_isa"], *names])


def test_the_threads_follow_the_affinity_mask(devices):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        assert devices()["cpu"]["threads"] == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_the_instruction_set_can_be_capped(ingot, devices):
    assert devices("scalar")["cpu"]["isa"] == "scalar"
    result = ingot("devices", env={"INGOT_ISA": "mmx"}, status=1)
    assert "INGOT_ISA" in result.stderr and "'mmx'" in result.stderr


def test_a_backend_that_is_not_listed_is_refused(ingot, tiny_nvfp4):
    assert "'abacus'" in ingot("run", tiny_nvfp4, "-p", "a", "--backend", "abacus", status=1).stderr
