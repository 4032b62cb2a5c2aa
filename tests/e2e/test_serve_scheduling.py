"""Requests side by side. tests/unit/llm/test_scheduler.c has the scheduler's own properties."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import soak
from serving import Server, user, wait_for
from tiny_models import random_ids, scripted_model

CONTEXT = 1 << 20  # which no test waits to see filled
ENDLESS = {"prompt": "a", "max_tokens": CONTEXT}


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return scripted_model(
        tmp_path_factory.mktemp("endless"), [b"la"], endless=True, context=CONTEXT
    )


@pytest.fixture(scope="module")
def one_slot(ingot, endless):
    with Server(ingot, endless, "-np", 1, "--queue", 1, "-ub", 16) as server:
        yield server


def scored(server, prompt):
    request = {
        "prompt": prompt,
        "max_tokens": 24,
        "temperature": 0,
        "logprobs": 3,
        "ignore_eos": True,
    }
    return server.post("/v1/completions", request)["choices"]


def test_results_do_not_depend_on_the_batch(ingot, tiny_nvfp4):
    prompts = [random_ids(count, seed) for seed, count in enumerate([37, 5, 200, 90])]
    with Server(ingot, tiny_nvfp4) as server:
        alone = [scored(server, prompt)[0] for prompt in prompts]
    for chunk in (1, 8, 64):
        with Server(ingot, tiny_nvfp4, "-ub", chunk, threads=2) as server:
            together = scored(server, prompts)
            assert [choice | {"index": 0} for choice in together] == alone
            assert server.metric("steps_total") < server.metric("computed_tokens_total")


def test_prefixes_are_reused_across_turns_and_users(ingot, tiny_nvfp4):
    system = {"role": "system", "content": "Be brief. " * 30}

    def ask(messages):
        request = {"messages": [system, *messages], "max_tokens": 8, "logit_bias": {"97": 100}}
        usage = server.post("/v1/chat/completions", request)["usage"]
        return usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"]

    with Server(ingot, tiny_nvfp4) as server:
        first, cached = ask(user("x" * 100))
        assert cached == 0
        assert ask(user("y" * 100))[1] == 304  # BOS, the system message and the user's tag
        turn = [*user("x" * 100), {"role": "assistant", "content": "a" * 8}, *user("more")]
        assert ask(turn)[1] == first + 7  # an answer's last token is never run
        assert server.metric("cached_prompt_tokens_total") == 304 + first + 7


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("stage", ["queued", "prefill", "decode"])
def test_a_client_that_leaves_frees_its_work(one_slot, stage, stream):
    server = one_slot
    cancelled = server.metric("requests_cancelled_total")
    request = ENDLESS | {
        "stream": stream,
        "prompt": "b" * (CONTEXT // 2 if stage == "prefill" else 1),
    }
    clients = []
    for gauge in ["requests_running", "requests_waiting"][: 2 if stage == "queued" else 1]:
        clients.append(server.send("POST", "/v1/completions", request))
        wait_for(lambda gauge=gauge: server.metric(gauge) == 1)
    for left, gauge in reversed(
        list(enumerate(["requests_running", "requests_waiting"][: len(clients)]))
    ):
        clients.pop().close()
        wait_for(lambda gauge=gauge: server.metric(gauge) == 0)
        assert server.metric("requests_running") == left
        cancelled += 1
    assert server.metric("requests_cancelled_total") == cancelled
    answer = server.post("/v1/completions", {"prompt": "a", "max_tokens": 1})
    assert answer["choices"][0]["text"] == "la"


def test_a_full_queue_answers_429(one_slot):
    clients = [one_slot.send("POST", "/v1/completions", ENDLESS) for _ in range(2)]
    wait_for(
        lambda: one_slot.metric("requests_waiting") == 1 == one_slot.metric("requests_running")
    )
    with pytest.raises(openai.RateLimitError, match="queue is full") as refusal:
        one_slot.client.completions.create(model="", prompt="a")
    assert refusal.value.response.headers["Retry-After"] == "1"
    assert "at most 2 answers" in one_slot.refusal("/v1/completions", ENDLESS | {"n": 3})["message"]
    for client in clients:
        client.close()
    wait_for(lambda: one_slot.metric("requests_running") + one_slot.metric("requests_waiting") == 0)


def test_a_stream_that_is_not_read_is_given_up(one_slot):
    steps = one_slot.metric("steps_total")
    client = one_slot.send("POST", "/v1/completions", ENDLESS | {"stream": True, "logprobs": 20})
    wait_for(lambda: one_slot.metric("steps_total") > steps + 1)
    wait_for(lambda: one_slot.metric("requests_running") == 0)
    assert b"stream unread" in client.getresponse().read()[-300:]


def test_waiting_requests_hold_limited_memory(ingot, endless):
    """Each of these small requests makes a grammar of 25 MB."""
    schema = {"prefixItems": [{"minLength": 100000 + i} for i in range(6)]}
    request = ENDLESS | {"response_format": {"type": "json_object", "schema": schema}}
    with Server(ingot, endless, "-np", 1) as server:
        clients = [server.send("POST", "/v1/completions", ENDLESS)]
        wait_for(lambda: server.metric("requests_running") == 1)
        clients += [server.send("POST", "/v1/completions", request) for _ in range(24)]
        wait_for(
            lambda: (
                server.metric("requests_waiting")
                + server.metric("http_responses_total", status="429")
                == 24
            )
        )
        assert server.metric("requests_waiting") == 21
        for client in clients:
            client.close()


def is_refused(server):
    try:
        server.connect().close()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:
        return False


def test_sigterm_drains(ingot, endless):
    """The endless request holds the one slot until the server is known to be draining."""
    with Server(ingot, endless, "-np", 1) as server:
        blocker = server.send("POST", "/v1/completions", ENDLESS)
        wait_for(lambda: server.metric("requests_running") == 1)
        waiting = server.send("POST", "/v1/completions", {"prompt": "a", "max_tokens": 50})
        wait_for(lambda: server.metric("requests_waiting") == 1)
        server.client.models.list()
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: is_refused(server))
        with pytest.raises(openai.InternalServerError, match="shutting down"):
            server.client.models.list()  # on the connection that it has kept
        blocker.close()
        assert json.load(waiting.getresponse())["choices"][0]["text"] == "la" * 50
        assert server.process.wait(120) == 0


def test_draining_has_a_limit(ingot, endless):
    with Server(ingot, endless, "--drain-timeout", 0) as server, ThreadPoolExecutor() as pool:
        whole = pool.submit(server.refusal, "/v1/completions", ENDLESS, 503)
        stream = server.client.completions.create(model="", **ENDLESS, stream=True)
        wait_for(lambda: server.metric("requests_running") == 2)
        server.process.send_signal(signal.SIGINT)
        with pytest.raises(openai.APIError, match="shut down before"):
            list(stream)
        assert whole.result()["code"] == "shutting_down"
        assert server.process.wait(120) == 0


def test_a_short_soak(ingot, tiny_nvfp4):
    outcome = soak.run(
        ingot, tiny_nvfp4, clients=16, is_over=lambda counts, _: counts["checked"] >= 100
    )
    assert outcome["left"] > 0
