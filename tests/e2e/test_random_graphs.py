"""Random ONNX graphs give onnxruntime's results on every backend, optimized or not.

INGOT_TEST_SEEDS=100:5000 replaces each test's range of seeds, and `-s` shows the counts.
"""

import collections
import functools
import os
import shutil
import subprocess

import numpy as np
import pytest
from graph_builder import allowed_error, distance
from random_graphs import is_quantized, random_case

FUSIONS = ["patterns", "layout", "integer", "write-out"]
NPU = ["--backend", "npu"]
FIXED = [*NPU, "--target", "fixed"]

case_of = functools.lru_cache(maxsize=32)(random_case)


class Failure(Exception):
    pass


class Refusal(Failure):
    """The program ended in order, with a message."""


class Trial:
    """Runs of one case. Each gives the outputs of all samples, or with `fixed` of the first."""

    def __init__(self, program, case, folder):
        self.program, self.case, self.folder = program, case, folder
        self.model, self.inputs = case.write(folder)
        self.first_input = folder / "first.txt"
        self.first_input.write_text(self.inputs.read_text().splitlines()[0] + "\n")

    def call(self, *arguments, env=None):
        command = [self.program, *map(str, arguments)]
        environment = os.environ | (env or {})
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        if result.returncode != 0:
            is_clear = result.returncode == 1 and "ingot: " in result.stderr
            raise (Refusal if is_clear else Failure)(f"{result.returncode}: {result.stderr}")

    def run(self, *options, model=None, fixed=False, env=None):
        results = self.folder / "results"
        shutil.rmtree(results, ignore_errors=True)
        files = ["--input-list", self.first_input if fixed else self.inputs]
        files += ["--output-dir", results, "--output-format", "npy"]
        for name, array in self.case.samples[0].items():
            if fixed and array.ndim > 0:
                files += ["--shape", f"{name}={'x'.join(map(str, array.shape))}"]
        self.options = [*options, *(["with fixed shapes"] if fixed else []), *(env or {}).items()]
        self.call("exec", model or self.model, *files, *options, env=env)
        return {
            (value, sample): np.load(results / f"Result_{sample}" / f"{value.name}.npy")
            for sample in range(1 if fixed else len(self.case.samples))
            for value in self.case.outputs
        }

    def run_on_device(self, *options, **settings):
        """Also tells whether the device took all of it. With fallback, nothing may be refused."""
        try:
            return self.run(*options, "--no-fallback", **settings), "whole"
        except Refusal:
            return self.run(*options, **settings), "with fallback"

    def compare(self, key, found, expected, limit):
        name = f"{key[0].name} of sample {key[1]}"
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            raise Failure(
                f"{name} is {found.dtype}{found.shape}, not {expected.dtype}{expected.shape}"
            )
        wrong = np.argwhere(~(distance(found, expected) <= limit))
        if len(wrong) > 0:
            at = tuple(wrong[0].tolist())
            raise Failure(
                f"{name} has {found[at]} at {list(at)}, not {expected[at]} within "
                f"{np.broadcast_to(limit, found.shape)[at]:.2g}; "
                f"{len(wrong)} of {found.size} differ"
            )

    def check(self, results, is_fixed_point=False):
        """Codes may be a step off in fixed point, and codes and halves wherever one lies on a tie.
        What that does to a value was measured on four twins, and twice their worst is allowed."""
        for (value, sample), found in results.items():
            expected = value.samples[sample]
            limit = allowed_error(expected)
            if is_fixed_point or value.is_shaky:
                limit = limit + 2 * value.coarse_drift
            self.compare((value, sample), found, expected, limit)

    def check_same(self, results, others):
        for key, found in results.items():
            self.compare(key, found, others[key], 0)


def bounds_of(case):
    bounds = {}
    for port in case.model.graph.input:
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            if not dim.HasField("dim_value"):
                name = dim.dim_param or f"{port.name}[{axis}]"
                bounds[name] = max(case.values[port.name].shape[axis])
    return [f"--bound={name}={size}" for name, size in bounds.items()]


def on_cpu(trial):
    seed, results = trial.case.seed, trial.run("-t", 1)
    trial.check(results)
    trial.check(trial.run("--no-fuse", "-t", 1))
    trial.check(trial.run("--backend", "reference"))
    trial.check(trial.run("--skip-fusion", FUSIONS[seed % len(FUSIONS)], "-t", 1, fixed=True))
    trial.check(trial.run("-t", 1, fixed=True))
    if seed % 2:
        trial.check_same(trial.run("-t", 3, env={"INGOT_ISA": "scalar"}), results)
    else:
        trial.call("compile", trial.model, *bounds_of(trial.case), "-o", trial.folder / "binary")
        trial.check_same(trial.run("-t", 2, model=trial.folder / "binary"), results)
    return "whole"


def on_vector_cores(trial):
    expected = trial.run("-t", 1)
    results, verdict = trial.run_on_device(*NPU)
    trial.check_same(results, expected)
    trial.check(trial.run(*NPU, "--no-fuse"))
    return verdict


def on_tile_array(trial):
    options = [*NPU, "--target", "tile", "--columns", 1 + trial.case.seed % 8]
    results, verdict = trial.run_on_device(*options)
    trial.check(results)
    trial.check(trial.run(*options, "--no-fuse"))
    return verdict


def in_fixed_point(trial):
    results, verdict = trial.run_on_device(*FIXED)
    trial.check(results, is_fixed_point=True)
    trial.check(trial.run(*FIXED, "--no-fuse"), is_fixed_point=True)
    return verdict


def on_low_power(trial):
    try:
        results = trial.run("--backend", "lowpower", fixed=True)
    except Refusal:
        return "refused"
    trial.check(results, is_fixed_point=True)
    trial.check_same(trial.run(*FIXED, fixed=True), results)
    return "whole"


def on_gpu(trial, options, env=None):
    results, verdict = trial.run_on_device(*options, env=env)
    trial.check(results)
    trial.check(trial.run(*options, "--no-fuse", env=env))
    return verdict


def try_seeds(ingot, folder, check, seeds, least_whole, only_quantized=False):
    """`least_whole` is a share, so that no backend passes by refusing or by falling back."""
    if given := os.environ.get("INGOT_TEST_SEEDS"):
        seeds = range(*map(int, given.split(":")))
    verdicts, failures = collections.Counter(), []
    for seed in filter(is_quantized, seeds) if only_quantized else seeds:
        trial = Trial(ingot.path, case_of(seed), folder)
        try:
            verdicts[check(trial)] += 1
        except Failure as failure:
            verdicts["wrong"] += 1
            failures.append(f"seed {seed}, {trial.options}: {str(failure).strip()}")
            print(failures[-1], flush=True)
    print(f"seeds {seeds.start} to {seeds.stop - 1}: {dict(verdicts)}")
    assert not failures, "`python tests/e2e/random_graphs.py SEED FOLDER` shows a graph"
    assert verdicts["whole"] >= least_whole * verdicts.total()


def seed_ranges(few, many):
    slow = pytest.param(range(few, many), id="many", marks=pytest.mark.slow)
    return pytest.mark.parametrize("seeds", [pytest.param(range(few), id="few"), slow])


@seed_ranges(15, 300)
def test_cpu(ingot, tmp_path, seeds):
    try_seeds(ingot, tmp_path, on_cpu, seeds, 1)


@seed_ranges(6, 100)
def test_vector_cores(ingot, tmp_path, seeds):
    try_seeds(ingot, tmp_path, on_vector_cores, seeds, 0.3)


@seed_ranges(6, 100)
def test_tile_array(ingot, tmp_path, seeds):
    try_seeds(ingot, tmp_path, on_tile_array, seeds, 0.1)


@seed_ranges(15, 300)
def test_fixed_point(ingot, tmp_path, seeds):
    try_seeds(ingot, tmp_path, in_fixed_point, seeds, 0.3, only_quantized=True)


@seed_ranges(15, 300)
def test_low_power(ingot, tmp_path, seeds):
    try_seeds(ingot, tmp_path, on_low_power, seeds, 0.3, only_quantized=True)


@seed_ranges(1, 12)
def test_opencl(ingot, opencl, tmp_path, seeds):
    options = [option for option in opencl if option != "--no-fallback"]
    try_seeds(ingot, tmp_path, functools.partial(on_gpu, options=options), seeds, 0.3)


@seed_ranges(1, 12)
def test_cuda(ingot, cuda, tmp_path, seeds):
    check = functools.partial(on_gpu, options=["--backend", "cuda"], env=cuda)
    try_seeds(ingot, tmp_path, check, seeds, 0.3)
