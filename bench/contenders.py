"""The programs that are compared. All speak llama-bench's flags and JSON."""

import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from processes import run

INGOT = "Ingot"
LLAMA_CPP = "llama.cpp"
IK_LLAMA_CPP = "ik_llama.cpp"
PEERS = (LLAMA_CPP, IK_LLAMA_CPP)

Flags = tuple[str, ...]
ATTENTION_FLAGS: tuple[Flags, ...] = (("-fa", "1"), ("-fa", "0"))


@dataclass(frozen=True)
class Program:
    name: str
    executable: Path
    fixed_arguments: Flags
    weight_flags: tuple[Flags, ...] = ((),)  # the ways in which it can hold its weights
    version: str | None = None  # for a program whose results do not state it

    def fingerprint(self) -> str:
        """Tells one build from another. The path counts, as the kernels may be in a library."""
        identity = bytes(self.executable.resolve()) + self.executable.read_bytes()
        return hashlib.sha256(identity).hexdigest()[:12]


@dataclass(frozen=True)
class Contender:
    program: Program
    weight_type: str
    flags: Flags = ()

    def __str__(self) -> str:
        return " ".join([self.program.name, self.weight_type, *self.flags])


def source_commit() -> str:
    """Empty outside a git checkout, or without git."""
    root = Path(__file__).resolve().parents[1]

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(root), *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    if not (root / ".git").exists() or not shutil.which("git"):
        return ""
    edited = git("status", "--porcelain", "src", "include", "cmake", "CMakeLists.txt")
    return git("rev-parse", "--short", "HEAD") + (" with edits" if edited else "")


def ingot(executable: Path) -> Program:
    release = run([executable, "--version"]).output.split()[-1]
    version = f"{release} {source_commit()}".strip()
    return Program(INGOT, executable, ("bench", "--no-warmup"), version=version)


def llama_cpp(folder: Path) -> Program:
    return Program(LLAMA_CPP, folder / "llama-bench", ("--no-warmup",))


def ik_llama_cpp(folder: Path) -> Program:
    """It keeps its warm-up, which is a single token that maps the weights in."""
    return Program(IK_LLAMA_CPP, folder / "llama-bench", (), (("-rtr", "0"), ("-rtr", "1")))
