"""Counts one layer's launches and bytes on CUDA, fused and not, from the plan.

No kernel has to run for that, so it uses the emulated GPU with its kernels skipped.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from models import SCALED_NVFP4, ModelStore
from shapes import DENSE_SHAPES
from steps import profile_last_execution

ROOT = Path(__file__).resolve().parents[1]


def count_first_layer(command: list[object]) -> tuple[int, int]:
    _, steps = profile_last_execution(command)
    own = [step["args"] for step in steps if "blk.0/" in step["args"]["node"]]
    return sum(a.get("launches", 0) for a in own), sum(a.get("bytes_moved", 0) for a in own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache" / "bench")
    parser.add_argument("--model", choices=DENSE_SHAPES, default="8B")
    parser.add_argument("--tokens", type=int, default=2048)
    options = parser.parse_args()
    emulator = str(options.build.resolve() / "tests" / "cuda" / "libcuda_emulator.so")
    os.environ.update(
        INGOT_CUDA_LIBRARY=emulator, INGOT_NVRTC_LIBRARY=emulator, EMULATOR_SKIPS_KERNELS="1"
    )

    # The last layer computes only the rows that need logits, so there are two.
    whole = DENSE_SHAPES[options.model]
    shape = replace(whole, name=f"{whole.name}-two-layers", layers=2, vocabulary=512)
    ingot = options.build / "ingot"
    model = ModelStore(options.folder, ingot, None).get(shape, SCALED_NVFP4)
    command: list[object] = [ingot, "bench", "-m", model, "--backend", "cuda", "--no-fallback"]
    command += ["-p", options.tokens, "-ub", options.tokens, "-n", 0, "-r", 1, "--no-warmup"]

    print(f"One layer of the {whole.name} model, {options.tokens} tokens; counted, not timed\n")
    print("| Inputs | Launches, fused | Unfused | MB, fused | MB, unfused |\n|---|--:|--:|--:|--:|")
    for act in ("a8", "a4"):
        fused = count_first_layer([*command, "--act", act])
        unfused = count_first_layer([*command, "--act", act, "--no-fuse"])
        megabytes = f"{fused[1] / 1e6:.0f} | {unfused[1] / 1e6:.0f}"
        print(f"| W4{act.upper()} | {fused[0]} | {unfused[0]} | {megabytes} |")


if __name__ == "__main__":
    main()
