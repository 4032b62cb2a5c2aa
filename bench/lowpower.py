"""Sizes and instruction counts of low-power images, on the Cortex-M4 that qemu emulates.

docs/lowpower.md has the method.
"""

import subprocess
from pathlib import Path

import cortex_m
import keyword_spotter
import numpy as np
import onnx_exports
from accelerators import ROOT, Workshop, make_parser, open_workshop, print_head, print_row
from processes import BenchError, run


def quantize_spotter(shop: Workshop, bits: int) -> Path:
    frames = keyword_spotter.write_frames(keyword_spotter.clip(0, 400), shop.folder / "frames")
    model, path = keyword_spotter.save(shop.folder / "spotter.onnx"), shop.folder / "quantized.onnx"
    options = ["--input-list", frames, "--act-bw", bits, *keyword_spotter.STATES]
    run([shop.ingot, "quantize", model, path, *options])
    return path


def measure(shop: Workshop, firmware: Path, label: str, model: Path, *options: str) -> None:
    image = shop.compile(model, "image", "--backend", "lowpower", "--bare", *options)
    facts = shop.inspect(image)
    frame = np.random.default_rng(0).bytes(facts["ports"][0]["bytes"])
    outcome = cortex_m.run_bare_metal(firmware, image, frame)
    on_host = subprocess.check_output([shop.ingot.with_name("example_stream"), image], input=frame)
    if outcome.outputs != on_host:
        raise BenchError(f"{label}: the emulated Cortex-M4 and the host differ")
    sizes = [image.stat().st_size, facts["scratch_bytes"], facts["live_bytes"]]
    sizes += [facts["persistent_bytes"], outcome.stack_bytes]
    work = [outcome.instructions // 1000, facts["modelled_kilocycles"]]
    print_row(label, *(f"{number:,}" for number in sizes + work))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--firmware", type=Path, default=ROOT / "build-m4" / "firmware")
    options = parser.parse_args()
    firmware = options.firmware
    print(f"The runner and its kernels take {cortex_m.runner_bytes(firmware):,} bytes.")
    sizes = ["Image", "Scratch", "Live", "Persistent", "Stack"]
    print_head("Model", *sizes, "Thousand instructions, emulated", "Kilocycles, modelled")
    with open_workshop(options.ingot) as shop:
        for bits in (8, 16):
            model, streaming = (
                quantize_spotter(shop, bits),
                ["--shape=T=1", *keyword_spotter.STATES],
            )
            measure(shop, firmware, f"spotter, A{bits}W8", model, *streaming)
        for name in ("mobilenetv2", "resnet18"):
            shapes = onnx_exports.shape_options(onnx_exports.sample_for(name))
            measure(shop, firmware, f"{name}, A8W8", shop.quantize(name, 8), *shapes)


if __name__ == "__main__":
    main()
