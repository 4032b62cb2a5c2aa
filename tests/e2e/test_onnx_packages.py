"""Packaged ops in ONNX models."""

import subprocess

import numpy as np
import pytest
from conftest import ROOT
from onnx_models import run_ingot, save

SOURCE = """
#include <ingot/op_package.h>

static ingot_status infer(const ingot_op_call *call) {
    call->outputs[0]->type = INGOT_TYPE_I64;
    call->outputs[0]->shape = call->inputs[0]->shape;
    return INGOT_OK;
}

static ingot_status execute(const ingot_op_call *call) {
    for (size_t i = 0; i < call->outputs[0]->count; i++) {
        ((int64_t *)call->outputs[0]->data)[i] = 100001 + i;
    }
    return INGOT_OK;
}

const ingot_op_package *ingot_op_package_provider(void) {
    static const ingot_custom_op ids = {sizeof ids, "example", "Ids", infer, execute};
    static const ingot_custom_op *const ops[] = {&ids};
    static const ingot_op_package package = {sizeof package, INGOT_OP_INTERFACE, "ids", ops, 1};
    return &package;
}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    path = tmp_path_factory.mktemp("package") / "libids.so"
    command = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", "-o", path, "-x", "c", "-"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return ["--op_packages", path]


def test_integers_do_not_become_halves(ingot, package, tmp_path):
    model = save(tmp_path / "m.onnx", "g (float16[2] x) => (int64[2] y) { y = example.Ids(x) }")
    found = run_ingot(ingot, model, {"x": np.float16([1, 2])}, *package)["y"]
    assert found.dtype == np.int64 and found.tolist() == [100001, 100002]


def test_only_functions_that_are_called_need_support(ingot, package, tmp_path):
    header = '<domain: "example", opset_import: ["" : 17]>'
    text = f"""g (float[2] x) => (int64[2] y) {{ y = example.Ids(x) }}
        {header} Ids (a) => (b) {{ b = Unique(a) }}
        {header} Unused (a) => (b) {{ b = StringNormalizer(a) }}"""
    command = ["compile", save(tmp_path / "m.onnx", text), "-o", tmp_path / "m.ingot"]
    ingot(*command, *package)
    assert ingot(*command, status=1).stderr.endswith("lacks the op Unique\n")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("(x, , x)", "input 1 is absent"),
        ("<" + ", ".join(f"a{i} = 1" for i in range(1025)) + ">(x)", "more than 1024 attributes"),
    ],
    ids=["gap", "attributes"],
)
def test_a_call_that_no_package_can_take(ingot, package, tmp_path, call, message):
    model = save(tmp_path / "m.onnx", f"g (float[2] x) => (int64[2] y) {{ y = example.Ids{call} }}")
    assert message in ingot("compile", model, "-o", tmp_path / "m.ingot", *package, status=1).stderr
