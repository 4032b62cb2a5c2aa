"""Who may call the server, its limits, and its start."""

import json
import socket

import openai
import pytest
from serving import HOST, Endpoint, Server, user, wait_for
from tiny_models import scripted_model

BODY_LIMIT = 8 << 20
REQUEST = {"messages": user("hi")}
ROUTE = "/v1/chat/completions"
FRIEND = "https://friend.example"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return scripted_model(tmp_path_factory.mktemp("http") / 'an "odd" name', [b"ok"])


@pytest.fixture(scope="module")
def server(ingot, model):
    with Server(ingot, model, "--allow-origin", FRIEND, "--idle-timeout", 1) as running:
        yield running


def test_the_key(ingot, model):
    with Server(ingot, model, key="secret") as server:
        assert (
            server.client.chat.completions.create(model="", **REQUEST).choices[0].message.content
            == "ok"
        )
        for key in ("secre", "secret2", "SECRET"):
            with pytest.raises(openai.AuthenticationError, match="key is wrong"):
                Endpoint(server.port, key).client.models.list()
        stranger = Endpoint(server.port)
        for path in (
            ROUTE,
            "/v1/completions",
            "/v1/embeddings",
            "/v1/rerank",
            "/tokenize",
            "/detokenize",
        ):
            assert stranger.refusal(path, REQUEST, 401)["code"] == "invalid_api_key"
        statuses = [stranger.call("GET", path).status for path in ("/metrics", "/health", "/")]
        assert statuses == [401, 200, 200]
        assert "secret" not in server.log()


@pytest.mark.parametrize(
    ("origin", "host", "status"),
    [
        ("http://localhost:9", "localhost:9", 200),
        ("http://localhost:8", "localhost:9", 403),
        ("https://other.example", "localhost:9", 403),
        ("null", "localhost:9", 403),
        ("http://rebound.example:9", "rebound.example:9", 403),
        (FRIEND, "localhost:9", 200),
    ],
)
def test_other_sites_pages_are_refused(server, origin, host, status):
    headers = {"Origin": origin, "Host": host, "Access-Control-Request-Headers": "authorization"}
    for response in (
        server.call("POST", ROUTE, REQUEST, headers),
        server.call("OPTIONS", ROUTE, None, headers),
    ):
        assert response.status == status
        shared = [
            response.headers[f"Access-Control-Allow-{name}"] for name in ("Origin", "Headers")
        ]
        assert shared == ([FRIEND, "authorization"] if origin == FRIEND else [None, None])


def test_routes_and_methods(server):
    assert server.refusal("/v1/nothing", {}, 404)["code"] == "unknown_url"
    response = server.call("GET", ROUTE)
    assert (response.status, response.headers["Allow"]) == (405, "POST")
    assert server.call("HEAD", "/health").status == 200
    assert json.loads(server.call("GET", "/health?verbose").text) == {"status": "ok"}
    assert server.refusal("/v1/embeddings", {"input": "a"}, 404)["code"] == "model_not_found"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "invalid JSON"),
        (b'{"messages":\n[}', "invalid JSON at line 2"),
        (b"[]", "no JSON object"),
        (b"[" * 100000, "nested deeper than 64"),
        (b'{"messages": [{"role": "user", "content": "\xc0\x80"}]}', "UTF-8"),
    ],
    ids=range(5),
)
def test_a_bad_body(server, body, message):
    assert message in server.refusal(ROUTE, body)["message"]


def test_a_body_as_an_editor_saves_it(server):
    body = "\ufeff" + json.dumps(REQUEST, indent=2).replace("\n", "\r\n") + "\r\n\r\n"
    assert server.post(ROUTE, body.encode())["choices"][0]["message"]["content"] == "ok"


def test_the_limit_of_a_body(server):
    body = json.dumps(REQUEST).encode().ljust(BODY_LIMIT)
    assert server.call("POST", ROUTE, body).status == 200
    assert server.call("POST", ROUTE, iter([body, b" "])).status == 413  # in chunks
    announced = server.call("POST", ROUTE, None, {"Content-Length": str(BODY_LIMIT + 1)})
    assert (announced.status, json.loads(announced.text)["error"]["code"]) == (
        413,
        "request_too_large",
    )
    assert server.call("GET", "/health", None, {"Padding": "x" * 40000}).status == 431


@pytest.mark.parametrize("start", [b"", b"POST /tokenize HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"])
def test_a_silent_connection_is_closed(server, start):
    with server.connect() as connection:
        connection.sendall(start)
        assert connection.recv(1) == b""


def test_a_waiting_client_is_not_idle(ingot, tmp_path):
    endless = scripted_model(tmp_path, [b"la"], endless=True, context=1 << 20)
    with Server(ingot, endless, "-np", 1, "--idle-timeout", 1) as server:
        blocker = server.send("POST", ROUTE, REQUEST)
        wait_for(lambda: server.metric("requests_running") == 1)
        waiting = [
            server.send("POST", ROUTE, REQUEST | {"max_tokens": 1, "stream": s})
            for s in (False, True)
        ]
        wait_for(lambda: server.metric("requests_waiting") == 2)
        with server.connect() as silent:
            assert silent.recv(1) == b""
        blocker.close()
        assert all(b'"content":"la"' in client.getresponse().read() for client in waiting)


def test_metrics(server, model):
    before = server.metric("generated_tokens_total", model=model.name)
    server.post(ROUTE, REQUEST)
    assert server.metric("generated_tokens_total", model=model.name) == before + 2
    count = server.metric("time_to_first_token_seconds_count")
    assert server.metric("time_to_first_token_seconds_bucket", le="+Inf") == count > 0
    assert wait_for(lambda: server.metric("http_responses_total", status="200"))


def test_a_bad_start(ingot, model, network):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert "Address already in use" in ingot("serve", model, "--port", port, status=1).stderr
    for status, arguments, message in [
        (2, [], "MODEL... is missing"),
        (2, [model, model], "NAME=MODEL renames one"),
        (2, [model, "--api-key", ""], "key is empty"),
        (1, ["name=missing.gguf"], "missing.gguf"),
        (1, [network], "needs a tokenizer.json"),
        (1, [model, "-c", 256, "--cache-tokens", 128], "cannot hold a context of 256"),
    ]:
        assert message in ingot("serve", *arguments, "--port", 0, status=status).stderr
