"""Writers that are killed or run out of room lose nothing, and leave nothing behind."""

# ruff: noqa: F811 (imported fixtures are named as parameters)
import ctypes
import fcntl
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from mock_hub import REPO, blob_name
from onnx_models import noise, write_list
from serving import wait_for
from test_pull import BLOB, WEIGHTS, blobs, cache, hub  # noqa: F401

SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
OLD = b"the earlier file"
IN_MODIFY = 2
PAGE = resource.getpagesize()


def run(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(list(map(str, command)), text=True, timeout=120, **options)


def run_until_it_writes(command, folder, number):
    """The kernel itself sends the signal, from within the first write to a file in `folder`."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb") as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(folder), IN_MODIFY) >= 0
        fcntl.fcntl(watch, fcntl.F_SETSIG, number)
        fcntl.fcntl(watch, fcntl.F_SETFL, os.O_ASYNC)
        return run(command, preexec_fn=lambda: fcntl.fcntl(watch, fcntl.F_SETOWN, os.getpid()))


def run_with_files_up_to(command, size, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return run(command, preexec_fn=limit, **options)


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Namespace:
    """Mounts that only the commands which enter it see. They end with its one process."""

    def __init__(self, holder):
        self.root = Path(f"/proc/{holder.pid}/root")
        self.enter = ["nsenter", "-t", holder.pid, "--user", "--mount", "--preserve-credentials"]

    def mount(self, folder, size):
        """Gives the path under which this process sees the new, empty disk."""
        result = run([*self.enter, "mount", "-t", "tmpfs", "-o", f"size={size}", "small", folder])
        if result.returncode != 0:
            pytest.skip(f"cannot mount a tmpfs: {result.stderr}")
        return self.root / Path(folder).relative_to("/")


@pytest.fixture
def namespace():
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready && exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if (line := holder.stdout.readline()) != "ready\n":
            pytest.skip(f"cannot make a private mount namespace: {line}")
        yield Namespace(holder)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "output").mkdir()
    return tmp_path / "output"


@pytest.fixture(
    params=["quantize GGUF", "quantize ONNX", "compile ONNX", "compile GGUF", "compile a blob"]
)
def writer(request, ingot, tiny_folder, tiny_nvfp4, network, tmp_path, folder):
    """A command that writes several pages to `out` in the folder."""
    inputs = write_list(tmp_path, [{"x": noise(0, 1, 3, 24, 24)}])
    arguments = {
        "quantize GGUF": ["quantize", tiny_folder],
        "quantize ONNX": ["quantize", network, "--input_list", inputs],
        "compile ONNX": ["compile", network, "-o"],
        "compile GGUF": ["compile", tiny_nvfp4, "-o"],
        "compile a blob": ["compile", network, "--backend", "npu", "-o"],
    }
    return [ingot.path, *arguments[request.param], folder / "out", "-t", 1]


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_killed_writer_leaves_the_folder_as_it_was(writer, folder, number):
    assert run_until_it_writes(writer, folder, number).returncode == -number
    assert files_of(folder) == {}
    (folder / "out").write_bytes(OLD)
    assert run_until_it_writes(writer, folder, number).returncode == -number
    assert files_of(folder) == {"out": OLD}


def test_a_full_disk_under_a_writer(writer, folder, namespace):
    disk = namespace.mount(folder, 3 * PAGE)
    (disk / "out").write_bytes(OLD)
    result = run([*namespace.enter, *writer])
    assert result.returncode == 1 and "cannot write: No space left on device" in result.stderr
    assert files_of(disk) == {"out": OLD}


def test_a_size_limit_one_byte_short_of_the_file(writer, folder):
    assert run(writer).returncode == 0
    before = files_of(folder)
    result = run_with_files_up_to(writer, len(before["out"]) - 1)
    assert result.returncode == 1 and "File too large" in result.stderr
    assert files_of(folder) == before


def test_without_nameless_files_the_old_one_is_still_safe(ingot, network, folder, namespace):
    """Such a file gets its name through /proc, so hiding that forces the other way."""
    namespace.mount("/proc", PAGE)
    command = [*namespace.enter, ingot.path, "compile", network, "-o", folder / "out"]
    (folder / "out").write_bytes(OLD)
    assert run(command).returncode == 0
    before = files_of(folder)
    assert list(before) == ["out"] and before["out"] != OLD
    assert run_with_files_up_to(command, PAGE).returncode == 1
    assert files_of(folder) == before
    assert run_until_it_writes(command, folder, signal.SIGKILL).returncode == -signal.SIGKILL
    (partial,) = folder.glob("out.*.partial")
    partial.unlink()
    assert files_of(folder) == before


class Update:
    """A cached model of which the hub has a new version."""

    def __init__(self, hub, command, cache, view):
        """`view` is where this process sees the cache."""
        self.hub, self.command = hub, command
        self.cache, self.view = cache, view
        self.blobs = view / "models--owner--toy" / "blobs"
        self.partial = self.blobs / f"{BLOB}.incomplete"
        hub.files = {"m.gguf": OLD}
        assert self.pull() == OLD
        hub.files, hub.commit = {"m.gguf": WEIGHTS}, "b" * 40

    def pull(self, **variables):
        result = run(self.command, env=os.environ | variables)
        assert result.returncode == 0, result.stderr
        return (self.view / Path(result.stdout.strip()).relative_to(self.cache)).read_bytes()

    def check_the_old_model_stays(self, kept):
        assert self.pull(HF_HUB_OFFLINE="1") == OLD
        expected = {blob_name("m.gguf", OLD): OLD, self.partial.name: WEIGHTS[:kept]}
        assert files_of(self.blobs) == expected

    def check_it_resumes(self, kept):
        self.hub.downloads.clear()
        assert self.pull() == WEIGHTS
        assert self.hub.downloads == [("m.gguf", kept)] and not self.partial.exists()


@pytest.fixture
def update(ingot, hub, cache):
    return Update(hub, [ingot.path, "pull", REPO], cache, cache)


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_killed_pull_resumes_at_the_last_byte_received(update, number):
    half = len(WEIGHTS) // 2
    update.hub.faults = ["stall midway"]
    with subprocess.Popen(update.command) as child:
        try:
            wait_for(lambda: update.partial.exists() and update.partial.stat().st_size == half, 20)
        finally:
            child.send_signal(number)
    assert child.returncode == -number
    update.check_the_old_model_stays(half)
    update.check_it_resumes(half)


def test_a_pull_at_a_size_limit(update):
    result = run_with_files_up_to(update.command, 30_001)
    assert result.returncode == 1 and "cannot write: File too large" in result.stderr
    update.check_the_old_model_stays(30_001)
    update.check_it_resumes(30_001)


def test_a_full_disk_under_a_pull(ingot, hub, cache, namespace):
    cache.mkdir(parents=True)
    disk = namespace.mount(cache, 64 * PAGE)
    update = Update(hub, [*namespace.enter, ingot.path, "pull", REPO], cache, disk)
    (disk / "ballast").write_bytes(bytes((os.statvfs(disk).f_bavail - 1) * PAGE))
    result = run(update.command)
    assert result.returncode == 1 and "cannot write: No space left on device" in result.stderr
    assert "warning: it needs 100.0 kB" in result.stderr and os.statvfs(disk).f_bavail == 0
    update.check_the_old_model_stays(PAGE)
    (disk / "ballast").unlink()
    update.check_it_resumes(PAGE)


@pytest.fixture(params=["--version", "inspect", "tokenize", "run", "bench", "pull"])
def printer(request, ingot, tiny_nvfp4):
    """A command that prints a result."""
    if request.param == "pull":
        request.getfixturevalue("hub")
    arguments = {
        "--version": [],
        "inspect": [tiny_nvfp4, "--json"],
        "tokenize": [tiny_nvfp4, "-f", __file__],
        "run": [tiny_nvfp4, "-p", "hi", "-n", 2, "-t", 1],
        "bench": ["-m", tiny_nvfp4, "-p", 1, "-n", 0, "-r", 1, "-t", 1],
        "pull": [REPO],
    }
    return [ingot.path, request.param, *arguments[request.param]]


def test_a_result_that_cannot_be_printed_is_a_failure(printer):
    with open("/dev/full", "w") as full:
        result = run(printer, stdout=full)
    assert result.returncode == 1 and "cannot write to standard output" in result.stderr
    result = run(printer, preexec_fn=lambda: os.close(1))
    assert result.returncode == 1 and "cannot write to standard output" in result.stderr


def test_a_reader_that_has_left_is_a_quiet_failure(printer):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        result = run(printer, stdout=pipe)
    assert result.returncode == 1 and "cannot write" not in result.stderr


def test_no_file_takes_the_place_of_a_closed_stream(ingot, hub, blobs):
    def close_all():
        os.closerange(0, 3)

    run([ingot.path, "pull", REPO], preexec_fn=close_all)
    assert files_of(blobs) == {BLOB: WEIGHTS}
    assert [lock.read_bytes() for lock in blobs.parents[1].rglob("*.lock")] == [b""]
