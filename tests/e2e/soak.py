"""Many clients that come and go, with every answer checked against one given in peace."""

import collections
import json
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import Server, user, wait_for

ROUTE = "/v1/chat/completions"
SCHEMA = {"type": "array", "items": {"type": "integer", "maximum": 99}, "maxItems": 6}
WORDS = "river stone cloud seven paper light under green".split()  # noqa: SIM905


def make_requests(count, words):
    """Several share each system message, so that pages are shared, copied and evicted."""
    generator = random.Random(0)

    def text(most):
        return " ".join(generator.choices(WORDS, k=generator.randint(1, most)))

    systems = [{"role": "system", "content": text(words)} for _ in range(count // 4)]
    return [
        {
            "messages": [generator.choice(systems), *user(text(words // 2))],
            "max_tokens": generator.randint(1, 48),
            "seed": seed,
            "logprobs": seed % 3 == 0,
            "response_format": {"type": "json_object", "schema": SCHEMA} if seed % 5 == 0 else None,
        }
        for seed in range(count)
    ]


def summarize(choices, part):
    text = "".join(choice[part].get("content") or "" for choice in choices)
    scores = [s for choice in choices for s in (choice["logprobs"] or {}).get("content", [])]
    return text, scores, choices[-1]["finish_reason"]


def read_answer(response, streams):
    assert response.status == 200, response.read()
    if not streams:
        return summarize(json.load(response)["choices"], "message")
    events = [line[6:] for line in response if line.startswith(b"data: ")]
    assert events.pop() == b"[DONE]\n"
    return summarize([json.loads(event)["choices"][0] for event in events], "delta")


def resident_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000


def visit(server, generator, request, expected, patience):
    """A third of the clients leave: at once, after a while, or in the middle of a stream."""
    streams = generator.random() < 0.5
    connection = server.send("POST", ROUTE, request | {"stream": streams})
    try:
        if generator.random() > 1 / 3:
            assert read_answer(connection.getresponse(), streams) == expected
            return "checked"
        if streams and generator.random() < 0.5:
            with connection.getresponse() as response:
                response.readline()
        else:
            time.sleep(generator.choice([0, generator.random() * patience]))
        return "left"
    finally:
        connection.close()


def run(
    ingot,
    model,
    clients,
    is_over,
    requests=24,
    words=60,
    cache_tokens=1024,
    patience=0.02,
    threads=1,
):
    """`is_over` gets the counts so far and the server, twenty times a second."""
    requests = make_requests(requests, words)
    with Server(ingot, model, "-np", 1, threads=threads) as server:
        answers = [summarize(server.post(ROUTE, r)["choices"], "message") for r in requests]
    counts = collections.Counter()
    lock = threading.Lock()
    must_stop = threading.Event()

    def client(seed):
        generator = random.Random(seed)
        while not must_stop.is_set():
            index = generator.randrange(len(requests))
            outcome = visit(server, generator, requests[index], answers[index], patience)
            with lock:
                counts[outcome] += 1

    options = ["--cache-tokens", cache_tokens, "--queue", 64 * clients]
    with (
        Server(ingot, model, *options, threads=threads) as server,
        ThreadPoolExecutor(clients) as pool,
    ):
        futures = [pool.submit(client, seed) for seed in range(clients)]
        try:
            while not is_over(counts, server) and not any(future.done() for future in futures):
                time.sleep(0.05)
        finally:
            must_stop.set()
        for future in futures:
            future.result()
        wait_for(lambda: server.metric("requests_running") + server.metric("requests_waiting") == 0)
        for name in (
            "preemptions",
            "requests_cancelled",
            "cached_prompt_tokens",
            "generated_tokens",
        ):
            counts[name] = int(server.metric(f"{name}_total"))
    return counts
