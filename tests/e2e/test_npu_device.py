"""ingot-npud as a service that several programs share."""

import contextlib
import json
import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import Program

NPU = ["--backend", "npu", "--no-fallback"]
IDS = [i * 7 % 90 for i in range(600)]


@contextlib.contextmanager
def running(*command, env):
    with subprocess.Popen(
        list(map(str, command)),
        env=os.environ | env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class Device:
    def __init__(self, ingot, process, env):
        self.ingot, self.process, self.env = ingot, process, env

    def top(self):
        return json.loads(self.ingot("npu", "top", "--json", "--interval", 5, env=self.env).stdout)

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition(status := self.top()):
            assert time.monotonic() < deadline, status
        return status

    def endless_job(self, model, band):
        options = ["-p", 8192, "-n", 0, "-r", 1000, "--band", band]
        return running(self.ingot.path, "bench", "-m", model, *NPU, *options, env=self.env)


@pytest.fixture
def npud(build_folder):
    return Program(build_folder / "ingot-npud")


@pytest.fixture
def device(ingot, npud, tmp_path_factory):
    env = {"INGOT_NPU_SOCKET": str(tmp_path_factory.mktemp("npu") / "new folder" / "socket")}
    with running(npud.path, "--cores", 2, env=env) as process:
        assert "listens at" in process.stderr.readline()
        yield Device(ingot, process, env)


@pytest.fixture
def model(quantized, wide_folder):
    return quantized(wide_folder, "nvfp4")


def is_at_work(status):
    return any(context["state"] == "running" for context in status["contexts"])


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def await_end(pid):
    deadline = time.monotonic() + 60
    while not has_ended(pid):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_socket_is_its_owners_only(device, npud):
    socket = Path(device.env["INGOT_NPU_SOCKET"])
    assert stat.S_IMODE(socket.stat().st_mode) == 0o600
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    assert "already listening" in npud(env=device.env, status=1).stderr
    device.process.send_signal(signal.SIGTERM)
    assert device.process.wait() == 0 and not socket.exists()


def test_wrong_usage(ingot, npud, tmp_path, network):
    assert "software NPU" in npud("--help").stdout
    assert "--cores: expected 1 to 64" in npud("--cores", 0, status=2).stderr
    (tmp_path / "notes").write_text("mine")
    assert "is no socket" in npud("--socket", tmp_path / "notes", status=1).stderr
    assert (tmp_path / "notes").read_text() == "mine"
    assert "1 to 107 bytes" in npud("--socket", tmp_path / ("x" * 120), status=1).stderr
    env = {"INGOT_NPU_SOCKET": str(tmp_path / "none")}
    assert "no NPU device listens" in ingot("npu", "top", env=env, status=1).stderr
    assert "need --backend npu" in ingot("bench", "-m", network, "--band", "idle", status=2).stderr
    env = {"INGOT_NPUD": str(tmp_path / "missing")}
    assert "missing: cannot start" in ingot("bench", "-m", network, *NPU, env=env, status=1).stderr


def test_top_shows_a_sandboxed_client(ingot, device, model):
    with device.endless_job(model, "idle") as client:
        (context,) = device.wait_for(is_at_work)["contexts"]
        assert (context["pid"], context["program"], context["band"]) == (
            client.pid,
            "ingot",
            "idle",
        )
        assert context["queued"] > 0 and context["mapped_bytes"] > 0
        worker = Path(f"/proc/{context['worker_pid']}")
        for thread in (worker / "task").iterdir():
            assert "Seccomp:\t2" in (thread / "status").read_text()
        assert " rwx" not in (worker / "maps").read_text()
        assert len(list((worker / "fd").iterdir())) == 3  # stderr, the channel and the doorbell
        assert str(client.pid) in ingot("npu", "top", "--interval", 5, env=device.env).stdout
    assert "of 2 cores at" in ingot("devices", env=device.env).stdout


def test_a_preempted_model_gives_the_same_bits(ingot, device, model, logits):
    expected = logits(model, IDS)
    pings = ["npu", "ping", "--band", "realtime", "--interval", 0.5, "-n", 10000000]
    with running(ingot.path, *pings, env=device.env):
        device.wait_for(lambda status: status["jobs"] > 0)
        while device.top()["preemptions"] < 100:
            assert np.array_equal(
                logits(model, IDS, *NPU, "--band", "idle", env=device.env), expected
            )


def test_a_killed_client_leaves_nothing_behind(device, model, logits):
    with device.endless_job(model, "normal"), device.endless_job(model, "realtime") as victim:
        status = device.wait_for(lambda status: len(status["contexts"]) == 2 and is_at_work(status))
        (worker,) = [c["worker_pid"] for c in status["contexts"] if c["pid"] == victim.pid]
        victim.kill()
        assert np.array_equal(logits(model, IDS, *NPU, env=device.env), logits(model, IDS))
        await_end(worker)
        status = device.wait_for(lambda status: len(status["contexts"]) == 1)
        assert status["failures"] == 0


def test_a_killed_device_is_an_error_and_then_replaced(device, npud, model, logits):
    with device.endless_job(model, "normal") as client:
        (context,) = device.wait_for(is_at_work)["contexts"]
        device.process.kill()
        assert client.wait() == 1
        assert "the NPU device has gone away" in client.stderr.read()
        await_end(context["worker_pid"])
    assert np.array_equal(logits(model, IDS, *NPU, "-v", env=device.env), logits(model, IDS))
    assert "so a private one is used" in device.ingot.log[-2]
    with running(npud.path, env=device.env) as successor:
        assert "listens at" in successor.stderr.readline()


def test_a_stopped_device_is_an_error(ingot, device):
    device.process.send_signal(signal.SIGSTOP)
    assert "has not answered" in ingot("npu", "top", env=device.env, status=1).stderr


def test_a_stalled_context_does_not_hold_up_a_lower_band(ingot, device, model):
    with device.endless_job(model, "focus"):
        (context,) = device.wait_for(is_at_work)["contexts"]
        os.kill(context["worker_pid"], signal.SIGSTOP)
        ingot("npu", "ping", "-n", 3, "--band", "idle", env=device.env)
        assert device.top()["failures"] == 0  # so it did not wait for the watchdog


def test_a_private_device_ends_with_its_client(ingot, model):
    with Device(ingot, None, {}).endless_job(model, "normal") as client:
        children = Path(f"/proc/{client.pid}/task/{client.pid}/children")
        while not children.read_text():
            assert client.poll() is None
        (private,) = children.read_text().split()
    await_end(private)


def test_ping(ingot):
    found = json.loads(ingot("npu", "ping", "-n", 50, "--json").stdout)
    assert found["jobs"] == 50
    assert 0 < found["start_us"]["median"] <= found["round_trip_us"]["median"]
