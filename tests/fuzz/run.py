"""Fuzzes each target for so many seconds of processor time, and stops it at its first finding.

BUILD/corpus keeps what it has learned, and BUILD/findings the inputs that failed.
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# By target: what makes its seeds, and the sources whose texts are its dictionary.
TARGETS = {
    "gguf": ("models.gguf_files", "llm/*.c llm/architectures/*.c formats/gguf*.c"),
    "safetensors": ("models.safetensors", "llm/*.c llm/architectures/*.c formats/safetensors.c"),
    "onnx": ("models.onnx_files", "formats/onnx/**/*.c"),
    "tokenizer": ("text.tokenizers", "text/*.c text/json/*.c text/gguf/*.c"),
    "template": ("text.templates", "text/jinja/*.c"),
    "schema": ("text.schemas", "text/grammar/*.c"),
    "input_list": ("text.input_lists", "cli/graph/*.c formats/array.c formats/npy.c"),
    "context_binary": ("models.context_binaries", "graph/ops/*.c"),
    "blob": ("models.blobs", "backends/npu/blob/*.h"),
    "blob_on_device": ("models.blobs", "backends/npu/blob/*.h"),
    "batch": ("devices.batches", "backends/npu/protocol/commands.c"),
    "repository": ("devices.repositories", "backends/gpu/repository.c"),
    "request": ("text.requests", "server/**/*.c text/messages.c text/grammar/schema_keywords.c"),
}
NUMBERS = ["-1", "65536", "2147483647", "4294967296", "9223372036854775807", "1e308"]
LONGEST_INPUT_SECONDS = 20  # under the sanitizers, which slow it about twentyfold


def write_seeds(build, maker, corpus):
    sys.path.append(str(ROOT / "tests" / "e2e"))
    from conftest import Program

    module, function = maker.split(".")
    make = getattr(importlib.import_module(f"seeds.{module}"), function)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"INGOT_NPU_SOCKET": "", "INGOT_NPU_KEYS": scratch}
        seeds = list(make(Program(build / "ingot"), Path(scratch)))
    corpus.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)


def write_dictionary(patterns, path):
    words = set(NUMBERS)
    for pattern in patterns.split():
        for source in (ROOT / "src").glob(pattern):
            words.update(re.findall(r'"([^\s"\\%/]{1,48})"', source.read_text()))
    path.write_text("".join(f'"{word}"\n' for word in sorted(words) if word.isascii()))


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def fuzz(build, name, seconds):
    """Prints a row of the table in docs/testing.md, and says whether nothing was found."""
    maker, sources = TARGETS[name]
    corpus, findings, log = build / "corpus" / name, build / "findings", build / f"{name}.log"
    if not corpus.is_dir():
        write_seeds(build, maker, corpus)
    write_dictionary(sources, build / f"{name}.dict")
    findings.mkdir(exist_ok=True)
    command = [build / "tests" / "fuzz" / "fuzzer", corpus, f"-dict={build / name}.dict"]
    command += [f"-artifact_prefix={findings / name}-", f"-timeout={LONGEST_INPUT_SECONDS}"]
    command += ["-print_final_stats=1", "-len_control=0"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        settings = {"INGOT_FUZZ_TARGET": name, "TMPDIR": scratch}
        process = subprocess.Popen(command, env=os.environ | settings, stderr=output)
        used = 0
        while process.poll() is None and (used := processor_seconds(process)) < seconds:
            time.sleep(1)
        is_clean = process.poll() is None
        process.terminate()
        process.wait()

    report = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", report) or ["0"]
    edges = re.findall(r" cov: (\d+)", report) or ["0"]
    verdict = "none" if is_clean else f"see {log}"
    print(f"| `{name}` | {used:.0f} | {int(runs[-1]):,} | {int(edges[-1]):,} | {verdict} |")
    return is_clean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print("| Target | Seconds | Inputs | Edges | Finding |\n|---|--:|--:|--:|---|")
    clean = [fuzz(given.build.resolve(), name, given.seconds) for name in given.targets or TARGETS]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
