"""Compares `ingot tokenize` with `tokenizers` on 1 MB of text: their ids, and their CPU time.

Usage: compare_tokenizers.py INGOT LLAMA_CPP_MODELS [NAME...]

Prints the table of docs/text.md, and fails if any ids differ. It takes minutes, so it is no test.
"""

import json
import os
import random
import resource
import string
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import gguf_vocabularies
from huggingface_hub import hf_hub_download
from tokenizer_samples import varied_text
from tokenizers import Tokenizer

ROUNDS = 5
VOCABULARY_FILES = [
    *["llama-bpe", "qwen2", "qwen35", "command-r", "deepseek-coder", "falcon"],
    *["llama-spm", "gemma-4"],
]
PUBLISHED = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2",
]
# Greek, Cyrillic, Hebrew, Arabic, Devanagari, Thai, kana, Chinese, Hangul and emoji.
SCRIPTS = [
    *[(0x3B1, 0x3C9), (0x410, 0x44F), (0x5D0, 0x5EA), (0x621, 0x652), (0x901, 0x94D)],
    *[(0xE01, 0xE3A), (0x3041, 0x30FF), (0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0x1F600, 0x1F64F)],
]


def mixed_text():
    """Python's own source, random words of ten scripts, and the tests' awkward fragments."""
    library = Path(sysconfig.get_path("stdlib"))
    code = "".join((library / f"{name}.py").read_text() for name in ["argparse", "typing", "pydoc"])
    rng = random.Random(1)
    words = []
    for first, last in rng.choices(SCRIPTS, k=30_000):
        words.append("".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 7))))
    return code + " ".join(words) + varied_text(1, 90_000)


def run_ingot(program, model, text):
    """The ids, and the CPU seconds of the whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([program, "tokenize", model, "-f", "-"], input=text.encode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_reference(reference, text):
    """By the library's fastest call, which tracks no offsets."""
    start = time.process_time()
    [encoding] = reference.encode_batch_fast([text])
    seconds = time.process_time() - start
    return encoding.ids, seconds


def compare(program, model, reference, text):
    """The runs take turns, so that a busy machine slows both sides, and the best of each counts."""
    reference.no_truncation()
    reference.no_padding()
    rounds = []
    for _ in range(ROUNDS):
        _, loading = run_ingot(program, model, "")
        our_ids, ours = run_ingot(program, model, text)
        their_ids, theirs = run_reference(reference, text)
        if our_ids != their_ids:
            sys.exit(f"{model}: the ids differ")
        rounds.append((loading, ours, theirs))
    loading, ours, theirs = map(min, zip(*rounds, strict=True))

    word = "".join(random.Random(2).choices(string.ascii_lowercase, k=10**7))
    long_words = [run_ingot(program, model, word[:size])[1] - loading for size in [10**6, 10**7]]
    return [loading, ours - loading, theirs, *long_words]


def main(program, models, *chosen):
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    text = mixed_text()
    print(f"{len(text.encode()):,} bytes of text\n")
    print("| Vocabulary | Loading | Mixed text | In `tokenizers` | A word of 1 MB | Of 10 MB |")
    print("|---|---|---|---|---|---|")
    for name in chosen or VOCABULARY_FILES + PUBLISHED:
        with tempfile.TemporaryDirectory() as folder:
            if "/" in name:
                model = Path(folder)
                (model / "tokenizer.json").symlink_to(hf_hub_download(name, "tokenizer.json"))
                reference = Tokenizer.from_file(str(model / "tokenizer.json"))
            else:
                model = Path(models) / f"ggml-vocab-{name}.gguf"
                reference = gguf_vocabularies.rebuild(gguf_vocabularies.read(program, model))
            figures = [f"{seconds:.2f}" for seconds in compare(program, model, reference, text)]
        print(f"| {name.rpartition('/')[2]} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
