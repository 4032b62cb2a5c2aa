"""Seeded text, and small tokenizers that the `tokenizers` library trains on it."""

import functools
import json
import random

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

# Code points, with those that are hard to see or easy to get wrong given by number.
EMOJI = "go \U0001f9d1\u200d\U0001f680\u2764\ufe0f\U0001f1f3\U0001f1f4"
FRAGMENTS = [
    *["the", "The", "RIVER", "camelCase", "HTTPServer", "naïve", "Straße", "ǅ", "ʰ", "a", "I"],
    *["'s", "'S", "'t", "'re", "'VE", "'m", "'ll", "'d", "'", "’s", "'ſ"],
    *["привет", "Мир", "γλώσσα", "你好", "東京", "ひらがな", "한국어", "مرحبا", "हिन्दी", "ภาษา"],
    *["e\u0301", "\u0301", "a\u0307\u0323", "\u212b", "\u1112\u1161\u11ab", "\u0958", "\u0344"],
    *["0", "7", "42", "908", "1234567", "3.14", "٣٤", "²", "½", "Ⅷ"],
    *["if (x) {", "};", "->", "==", "//", "/", "-", "--", "_", "$", "...", ",", '"', "\\", "<"],
    *[" ", " ", " ", " ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", "\r", "\x0b", "\x0c"],
    *["\x85", "\xa0", "\u2003", "\u2028", "\u3000", "\u180e", "\u200b", "\ufeff", "\xad"],
    *["\0", "\x04", "\x1c", "\x7f", "\U000e0041", "\U0010ffff", "🙂", EMOJI],
]


def varied_text(seed, pieces=20000, extra=()):
    choices = [*FRAGMENTS, *extra]
    return "x" + "".join(random.Random(seed).choices(choices, k=pieces))


def byte_level(use_regex=False, add_prefix_space=False):
    return pre_tokenizers.ByteLevel(use_regex=use_regex, add_prefix_space=add_prefix_space)


def split_by(pattern, behavior="isolated", invert=False):
    split = pre_tokenizers.Split(pattern, behavior, invert)
    return pre_tokenizers.Sequence([split, byte_level()])


@functools.cache
def trained_json():
    """Trained without splitting, so its merges cross every boundary and a wrong cut shows."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = byte_level()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=6000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator((varied_text(seed, 20)[1:] for seed in range(4000)), trainer)
    return tokenizer.to_str()


def small_tokenizer(pre_tokenizer=None, nfc=False, ignore_merges=False):
    description = json.loads(trained_json())
    description["model"]["ignore_merges"] = ignore_merges
    description["model"]["merges"] = description["model"]["merges"][:-300]  # some need the flag
    tokenizer = Tokenizer.from_str(json.dumps(description))
    tokenizer.pre_tokenizer = pre_tokenizer or byte_level(use_regex=True)
    if nfc:
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def save(tokenizer, folder):
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CASED_WORDS = [f"{_PREFIX}{_UPPER}*{_LOWER}+", f"{_PREFIX}{_UPPER}+{_LOWER}*"]
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"


def _any_of(*alternatives):
    return split_by(Regex("|".join([*alternatives, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"])))


def _digits_then_gpt2():
    return pre_tokenizers.Sequence([pre_tokenizers.Digits(True), byte_level(use_regex=True)])


_LLAMA3 = _any_of(_CONTRACTION, _PREFIX + r"\p{L}+", r"\p{N}{1,3}", _SYMBOLS + r"[\r\n]*")
_QWEN2 = _any_of(_CONTRACTION, _PREFIX + r"\p{L}+", r"\p{N}", _SYMBOLS + r"[\r\n]*")
_QWEN35 = _any_of(
    _CONTRACTION, _PREFIX + r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
)
_DEEPSEEK_CODER = pre_tokenizers.Sequence(
    [
        *(
            pre_tokenizers.Split(Regex(pattern), "isolated")
            for pattern in [
                "[\r\n]",
                r"\s?\p{L}+",
                r"\s?\p{P}+",
                "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+",
            ]
        ),
        pre_tokenizers.Digits(True),
        byte_level(),
    ]
)
_TEKKEN = _any_of(*_CASED_WORDS, r"\p{N}", _SYMBOLS + r"[\r\n/]*")
_GPT4O = _any_of(
    *(f"{word}{_CONTRACTION}?" for word in _CASED_WORDS), r"\p{N}{1,3}", _SYMBOLS + r"[\r\n/]*"
)

# The arguments of small_tokenizer, by the name that GGUF has for them.
RULES = {
    "gpt-2": {},
    "olmo": {"nfc": True},
    "smollm": {"pre_tokenizer": _digits_then_gpt2()},
    "command-r": {"pre_tokenizer": _digits_then_gpt2(), "nfc": True},
    "llama-bpe": {"pre_tokenizer": _LLAMA3, "ignore_merges": True},
    "dbrx": {"pre_tokenizer": _LLAMA3},
    "qwen2": {"pre_tokenizer": _QWEN2, "nfc": True},
    "stablelm2": {"pre_tokenizer": _QWEN2},
    "qwen35": {"pre_tokenizer": _QWEN35, "nfc": True},
    "tekken": {"pre_tokenizer": _TEKKEN, "ignore_merges": True},
    "gpt-4o": {"pre_tokenizer": _GPT4O, "ignore_merges": True},
    "deepseek-coder": {"pre_tokenizer": _DEEPSEEK_CODER},
}

MARK = "\u2581"
MARK_SPACES = normalizers.Replace(" ", MARK)
# A normalizer and a pre-tokenizer, as each family's tokenizer.json has them.
SENTENCEPIECE_STYLES = {
    "llama2": (normalizers.Sequence([normalizers.Prepend(MARK), MARK_SPACES]), None),
    "gemma3": (MARK_SPACES, pre_tokenizers.Split(" ", "merged_with_previous")),
    "mistral": (None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "always": (None, pre_tokenizers.Metaspace(prepend_scheme="always", split=False)),
    "never": (None, pre_tokenizers.Metaspace(prepend_scheme="never", split=False)),
}
