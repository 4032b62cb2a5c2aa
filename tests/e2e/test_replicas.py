"""Two servers behind nginx, with examples/nginx.conf."""

import contextlib
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT
from serving import HOST, Endpoint, Server, user, wait_for
from tiny_models import scripted_model

ROUTE = "/v1/chat/completions"
SYSTEM = {"role": "system", "content": "Be brief. " * 100}


@contextlib.contextmanager
def nginx(folder, ports):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not program:
        pytest.skip("nginx is missing; Debian's package `nginx-light` has it")
    with socket.create_server((HOST, 0)) as listener:
        own = listener.getsockname()[1]
    sample = (ROOT / "examples" / "nginx.conf").read_text()
    for old, new in zip((8080, 8081, 8082), (own, *ports), strict=True):
        sample = sample.replace(f":{old}", f":{new}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    opening = "daemon off; master_process off; pid pid; events {} http { access_log off;"
    (folder / "nginx.conf").write_text("\n".join([opening, paths, sample, "}"]))
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        wait_for(lambda: (folder / "pid").exists() or process.poll() is not None)
        yield Endpoint(own)
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(ingot, tmp_path):
    model = scripted_model(tmp_path / "toy", [b"red", b", green"])
    with (
        Server(ingot, model) as a,
        Server(ingot, model) as b,
        nginx(tmp_path, (a.port, b.port)) as proxy,
    ):
        yield proxy, a, b


FORMS = [
    lambda text: {"role": "user", "content": text},
    lambda text: {"content": text, "role": "user"},
    lambda text: {"role": "user", "name": "someone", "content": text},
    lambda text: {"role": "user", "content": [{"type": "text", "text": text}]},
]


def test_a_conversation_stays_with_its_prefix(cluster):
    proxy, *replicas = cluster
    for number in range(24):
        messages = [SYSTEM, FORMS[number % len(FORMS)](f'say "}}]" {"." * number}')]
        before = 0
        for turn in range(3):
            usage = proxy.post(ROUTE, {"messages": messages})["usage"]
            assert usage["prompt_tokens_details"]["cached_tokens"] >= before
            before = usage["prompt_tokens"]
            messages += [{"role": "assistant", "content": "red"}, *user(f"turn {turn}")]
    assert all(replica.metric("prompt_tokens_total") > 0 for replica in replicas)


@pytest.mark.parametrize("hint", [({"prompt_cache_key": "k"}, {}), ({}, {"X-Conversation": "k"})])
def test_a_client_may_name_its_conversation(cluster, hint):
    proxy, *replicas = cluster
    for number in range(12):
        assert (
            proxy.call("POST", ROUTE, {"messages": user(str(number))} | hint[0], hint[1]).status
            == 200
        )
    assert sorted(replica.metric("request_duration_seconds_count") for replica in replicas) == [
        0,
        12,
    ]


def test_stopping_a_replica_fails_no_request(cluster):
    proxy, leaving, staying = cluster
    must_stop = threading.Event()

    def client(name):
        for number in range(1 << 30):
            request = {"model": "toy", "messages": user(f"{name} {number}")}
            chunks = proxy.client.chat.completions.create(**request, stream=True)
            assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "red, green"
            if must_stop.is_set():
                return

    def await_answers(replica, count):
        goal = replica.metric("request_duration_seconds_count") + count
        wait_for(
            lambda: (
                replica.metric("request_duration_seconds_count") >= goal
                or any(c.done() for c in clients)
            )
        )

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client, name) for name in "abcd"]
        try:
            await_answers(leaving, 20)
            leaving.process.terminate()
            assert leaving.process.wait(120) == 0
            await_answers(staying, 40)
        finally:
            must_stop.set()
        for future in clients:
            future.result()
