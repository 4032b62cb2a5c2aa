"""The two routes that generate text, driven by OpenAI's client."""

import json

import numpy as np
import openai
import pytest
import tiny_models
from serving import Server, user
from tiny_models import BOS, CHAT_TEMPLATE, EOS, scripted_model

STRICT_TEMPLATE = (
    "{% for m in messages[1:] if m.role == 'system' %}"
    "{{ raise_exception('only one system message') }}{% endfor %}"
) + CHAT_TEMPLATE
THINKING_TEMPLATE = CHAT_TEMPLATE + (
    "<think>{% if enable_thinking is false %}</think>{% endif %}{{ reasoning_effort }}"
)


@pytest.fixture(scope="module")
def models(tiny_folder, tmp_path_factory):
    root = tmp_path_factory.mktemp("served models")
    thoughts = [b"<thi", b"nk>\nHm", b"m.\n</", b"think>\n", b"\nYes"]
    return {
        "random": tiny_folder,
        "colors": scripted_model(root / "colors", [b"red", b", green", b", blue"]),
        "compass": scripted_model(root / "compass", [bytes([byte]) for byte in "🧭".encode()]),
        "endless": scripted_model(root / "endless", [b"la"], endless=True, context=128),
        "bos": scripted_model(root / "bos", [b"ok"], template="{{ bos_token }}" + STRICT_TEMPLATE),
        "no-bos": scripted_model(root / "no-bos", [b"ok"], add_bos=False),
        "thinks": scripted_model(root / "thinks", thoughts),
        "opened": scripted_model(
            root / "opened", [b"So", b"</think>", b"No"], template=THINKING_TEMPLATE
        ),
    }


@pytest.fixture(scope="module")
def server(ingot, models):
    with Server(ingot, *(f"{name}={path}" for name, path in models.items())) as running:
        yield running


def chat(server, model, messages="hi", **options):
    """Asks with and without streaming, and gives the choices once they agree."""
    request = {
        "model": model,
        "messages": user(messages) if isinstance(messages, str) else messages,
    }
    whole = server.client.chat.completions.create(**request, **options)
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    usage = {"stream_options": {"include_usage": True}}
    for chunk in server.client.chat.completions.create(**request, **options, **usage, stream=True):
        state.handle_chunk(chunk)
    streamed = state.current_completion_snapshot
    for a, b in zip(whole.choices, streamed.choices, strict=True):
        assert (a.index, a.finish_reason, a.logprobs) == (b.index, b.finish_reason, b.logprobs)
        assert (a.message.role, a.message.content) == (b.message.role, b.message.content)
        assert a.message.model_extra == b.message.model_extra
    assert whole.usage.total_tokens == streamed.usage.total_tokens
    return whole


def text_and_reason(completion):
    return completion.choices[0].message.content, completion.choices[0].finish_reason


def test_models_are_listed_and_chosen_by_name(server, models):
    assert [model.id for model in server.client.models.list()] == list(models)
    assert server.client.models.retrieve("endless").max_model_len == 128
    answer = chat(server, "colors")
    assert (answer.model, *text_and_reason(answer)) == ("colors", "red, green, blue", "stop")
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (6, 4)
    assert server.post("/v1/completions", {"prompt": "a"})["model"] == "random"
    with pytest.raises(openai.NotFoundError, match="no model 'gpt-4'; this server has 'random', "):
        chat(server, "gpt-4")


def test_a_character_split_across_tokens_arrives_once(server):
    assert text_and_reason(chat(server, "compass")) == ("🧭", "stop")
    assert text_and_reason(chat(server, "compass", max_tokens=2)) == ("\ufffd", "length")


def test_a_stop_string_does_not_leak(server):
    assert text_and_reason(chat(server, "colors", stop="een, b")) == ("red, gr", "stop")
    assert text_and_reason(chat(server, "colors", stop=["red"])) == ("", "stop")
    assert text_and_reason(chat(server, "colors", stop=["blue!"])) == ("red, green, blue", "stop")


def test_a_prompt_is_never_cut(server):
    create = server.client.completions.create
    for count in (129, 128):
        with pytest.raises(openai.BadRequestError, match=f"{count} tokens.*holds 128") as refusal:
            create(model="endless", prompt=[1] * count)
        assert refusal.value.code == "context_length_exceeded"
    answer = chat(server, "endless", "x" * 116)
    assert (answer.usage.prompt_tokens, *text_and_reason(answer)) == (120, "la" * 8, "length")


def test_the_fields_that_clients_send(server):
    request = {
        "model": "endless",
        "messages": user([{"type": "text", "text": "hi"}]),
        "max_completion_tokens": 3,
        "stream": True,
        "stream_options": {"include_usage": True},
        "tools": [],
        "user": "someone",
    }
    response = server.call("POST", "/v1/chat/completions", request)
    assert response.headers["Content-Type"] == "text/event-stream"
    *events, done, nothing = response.text.split("\n\n")
    *chunks, usage = (json.loads(event.removeprefix("data: ")) for event in events)
    assert [chunk["choices"][0]["delta"]["content"] for chunk in chunks] == [None, "la", "la", "la"]
    assert [chunk["choices"][0]["finish_reason"] for chunk in chunks] == [None] * 3 + ["length"]
    assert (usage["choices"], usage["usage"]["completion_tokens"]) == ([], 3)
    assert (done, nothing) == ("data: [DONE]", "")


def test_a_busy_stream_has_no_heartbeats(server):
    request = {"model": "endless", "prompt": "a", "max_tokens": 100, "stream": True}
    for _ in range(30):
        assert ":" not in server.call("POST", "/v1/completions", request).text.split("\n\n")


@pytest.mark.parametrize("model", ["colors", "bos"])
def test_prompts_have_the_command_lines_ids(ingot, server, models, model):
    messages = [{"role": "developer", "content": "Be brief."}, *user("Why </s> and <|user|>?")]
    ids = server.post("/tokenize", {"model": model, "messages": messages})["tokens"]
    printed = ingot("tokenize", models[model], "--messages", "-", stdin=json.dumps(messages))
    assert ids == json.loads(printed.stdout)
    assert (ids[:2], ids.count(BOS), ids.count(EOS)) == ([BOS, tiny_models.SYSTEM], 1, 2)
    assert chat(server, model, messages).usage.prompt_tokens == len(ids)


def test_a_templates_refusal_gives_its_reason(server):
    roles = ["system", "user", "assistant", "system", "user"]
    messages = [{"role": role, "content": "x"} for role in roles]
    assert chat(server, "colors", messages).usage.prompt_tokens == 2 + 3 * len(roles)
    with pytest.raises(openai.BadRequestError, match="bos: chat template: only one system message"):
        chat(server, "bos", messages)


def test_tokenize_and_detokenize(server):
    text = "é\0</s>"
    ids = server.post("/tokenize", {"content": text})["tokens"]
    assert ids == [0xC3, 0xA9, 0, EOS]
    assert server.post("/tokenize", {"prompt": text})["tokens"] == [BOS, *ids]
    assert server.post("/tokenize", {"content": text, "parse_special": False})["count"] == 7
    assert server.post("/detokenize", {"tokens": ids})["content"] == text


def test_reasoning_is_apart_from_content(server):
    message = chat(server, "thinks").choices[0].message
    assert (message.reasoning_content, message.content) == ("Hmm.", "Yes")
    message = chat(server, "thinks", max_tokens=2).choices[0].message
    assert (message.reasoning_content, message.content) == ("Hm", "")
    message = chat(server, "opened").choices[0].message
    assert (message.reasoning_content, message.content) == ("So", "No")


def test_variables_reach_the_template_as_text(server):
    request = {"model": "opened", "messages": user(""), "reasoning_effort": "</s>"}
    request["chat_template_kwargs"] = {"enable_thinking": False}
    assert bytes(server.post("/tokenize", request)["tokens"][4:]) == b"<think></think></s>"


def test_an_effort_of_none_switches_thinking_off(server):
    request = {"model": "opened", "messages": user(""), "reasoning_effort": "none"}
    assert bytes(server.post("/tokenize", request)["tokens"][4:]) == b"<think></think>none"


def test_responses_have_every_required_member(server):
    """The client itself checks nothing, and its types make a member that may be null optional."""
    request = {"model": "colors", "messages": user("hi"), "logprobs": True, "top_logprobs": 2}
    whole = server.post("/v1/chat/completions", request)
    openai.types.chat.ChatCompletion.model_validate(whole, strict=True)
    (choice,) = whole["choices"]
    assert set(choice) == {"index", "message", "logprobs", "finish_reason"}
    assert set(choice["message"]) == {"role", "content", "refusal"}
    assert set(choice["logprobs"]) == {"content", "refusal"}
    request |= {"stream": True, "stream_options": {"include_usage": True}}
    for event in server.call("POST", "/v1/chat/completions", request).text.split("\n\n")[:-2]:
        chunk = json.loads(event.removeprefix("data: "))
        openai.types.chat.ChatCompletionChunk.model_validate(chunk, strict=True)
        assert "usage" in chunk and all("finish_reason" in choice for choice in chunk["choices"])
    whole = server.post("/v1/completions", {"model": "colors", "prompt": "a", "logprobs": 1})
    openai.types.Completion.model_validate(whole, strict=True)
    openai.types.Model.model_validate_json(server.call("GET", "/v1/models/bos").text, strict=True)


def test_every_optional_field_may_be_null(server):
    types = openai.types
    for route, fields, request in [
        ("chat/completions", types.chat.completion_create_params, {"messages": user("hi")}),
        ("completions", types.completion_create_params, {"prompt": "hi"}),
    ]:
        nulls = dict.fromkeys(fields.CompletionCreateParamsStreaming.__annotations__)
        answer = server.post(f"/v1/{route}", nulls | request | {"model": "colors"})
        assert answer["usage"]["completion_tokens"] == 4


@pytest.mark.parametrize(("model", "first"), [("colors", "<s>"), ("no-bos", "</s>")])
@pytest.mark.parametrize("prompt", [None, ""])
def test_an_empty_prompt_starts_a_document(server, model, first, prompt):
    options = {"echo": True, "logprobs": 0, "max_tokens": 0, "best_of": 0}
    answer = server.client.completions.create(model=model, prompt=prompt, **options)
    assert answer.choices[0].logprobs.tokens == [first]


@pytest.mark.parametrize(
    ("message", "content"),
    [
        ({"role": "assistant", "content": None, "refusal": "No."}, "No."),
        ({"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}, "No."),
        ({"role": "assistant", "content": "Yes.", "refusal": None, "function_call": None}, "Yes."),
        ({"role": "function", "name": "f", "content": None}, ""),
    ],
)
def test_openais_forms_of_a_message(server, message, content):
    def ids(middle):
        return server.post("/tokenize", {"messages": [*user("a"), middle, *user("b")]})["tokens"]

    assert ids(message) == ids({"role": message["role"], "content": content})


def test_a_format_without_a_schema_is_any_object(server):
    response_format = {"type": "json_schema", "json_schema": {"name": "anything"}}
    answer = chat(
        server, "random", response_format=response_format, logit_bias={ord("}"): 100}, seed=1
    )
    assert json.loads(answer.choices[0].message.content) == {}


def test_a_seed_repeats_and_choices_differ(server):
    def sample(**options):
        answer = chat(server, "random", max_tokens=12, **options)
        return [choice.message.content for choice in answer.choices]

    three = sample(seed=5, n=3)
    assert len(set(three)) == 3 and sample(seed=5) == three[:1] != sample(seed=9)
    assert sample(temperature=0) == sample(top_p=0) == sample(extra_body={"top_k": 1})


def test_greedy_text_is_that_of_run(ingot, server, models):
    printed = ingot("run", models["random"], "-p", "hi", "-n", 24, "--temp", 0).stdout
    assert printed.startswith(
        chat(server, "random", max_tokens=24, temperature=0).choices[0].message.content
    )


def test_biases_and_penalties(server):
    options = {"max_tokens": 4, "temperature": 0, "logit_bias": {"97": 100}}
    assert text_and_reason(chat(server, "random", **options)) == ("aaaa", "length")
    options["extra_body"] = {"repetition_penalty": 100}
    assert chat(server, "random", **options).choices[0].message.content.count("a") == 1


def log_softmax(logits):
    logits = logits.astype(np.float64)
    return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))


def test_the_scores_of_a_prompt(server, models, logits):
    ids = [BOS, *tiny_models.random_ids(150, vocabulary=128)]
    expected = log_softmax(logits(models["random"], ids))[:-1]
    for _ in range(2):  # the second time, the cache holds the prompt but not its logits
        options = {"prompt": ids, "echo": True, "logprobs": 1, "max_tokens": 0}
        (choice,) = server.client.completions.create(model="random", **options).choices
        scores = choice.logprobs
        assert choice.text.encode() == bytes(ids[1:]) and scores.token_logprobs[0] is None
        assert scores.text_offset == [0, *range(150)]
        assert np.allclose(scores.token_logprobs[1:], expected[range(150), ids[1:]], atol=1e-5)
        assert np.allclose(
            [max(top.values()) for top in scores.top_logprobs[1:]], expected.max(1), atol=1e-5
        )


def test_the_scores_of_an_answer_ignore_its_sampling(server, models, logits):
    options = {"logit_bias": {"97": 100}, "temperature": 0.5, "max_tokens": 3}
    answer = chat(server, "random", logprobs=True, top_logprobs=5, **options)
    prompt = server.post("/tokenize", {"messages": user("hi")})["tokens"]
    expected = log_softmax(logits(models["random"], [*prompt, 97, 97]))[-3:]
    for score, row in zip(answer.choices[0].logprobs.content, expected, strict=True):
        assert (score.token, score.bytes) == ("a", [97])
        assert score.logprob == pytest.approx(row[97], abs=1e-5)
        assert np.allclose(
            [top.logprob for top in score.top_logprobs], np.sort(row)[:-6:-1], atol=1e-5
        )


def test_several_prompts_streamed(server):
    options = {"model": "colors", "prompt": ["a", "b"], "n": 2, "echo": True, "max_tokens": 2}
    texts = [""] * 4
    for chunk in server.client.completions.create(**options, stream=True):
        texts[chunk.choices[0].index] += chunk.choices[0].text
    whole = server.client.completions.create(**options)
    assert texts == [choice.text for choice in whole.choices]
    assert texts == [f"{prompt}red, green" for prompt in "aabb"]
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens) == (4, 8)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("messages", None, "expected an array, found nothing"),
        ("messages", [], "at least one message"),
        ("messages", user([{"type": "image_url"}]), "found 'image_url'"),
        ("model", 3, "expected a string, found a number"),
        ("temperature", -1, "expected a number from 0 to 100"),
        ("top_p", "1", "expected a number from 0 to 1"),
        ("max_tokens", 0, "expected an integer from 1"),
        ("max_tokens", 1.5, "expected an integer"),
        ("n", 129, "from 1 to 128"),
        ("stream", "yes", "expected true or false, found a string"),
        ("stop", ["a", 1], "expected strings"),
        ("stop", ["a"] * 33, "at most 32"),
        ("logit_bias", {"300": 1}, "below 300"),
        ("top_logprobs", 2, 'needs "logprobs"'),
        ("functions", [{}], "obsolete"),
        ("function_call", {"name": "f"}, "obsolete"),
        ("messages", [{"role": "assistant", "content": "", "function_call": {}}], "obsolete"),
        ("modalities", ["text", "audio"], "only 'text'"),
        ("audio", {"voice": "alloy", "format": "wav"}, "not supported"),
        ("moderation", {"model": "any"}, "not supported"),
        ("web_search_options", {}, "not supported"),
        ("tools", [{"type": "custom", "custom": {"name": "f"}}], "only functions"),
        ("tool_choice", {"type": "custom", "custom": {"name": "f"}}, "a function with a name"),
        ("tool_choice", {"allowed_tools": {"mode": "none", "tools": []}}, 'needs the "mode"'),
        ("continue_final_message", True, "not supported"),
        ("tools", [{"function": {"name": "f"}}], "offers no tools"),
        ("tools", [{"function": {"name": "a b"}}], "tool 1 needs"),
        ("tool_choice", "required", "no tools"),
        ("response_format", {"type": "json_schema"}, 'with a "schema"'),
    ],
)
def test_a_bad_field_is_named(server, field, value, message):
    error = server.refusal("/v1/chat/completions", {"messages": user("hi"), field: value})
    assert (error["type"], error["param"]) == ("invalid_request_error", field)
    assert message in error["message"]


@pytest.mark.parametrize("prompt", [3, [], [[]], [300], [-1], ["a", 1], [1, "a"], ["a"] * 129])
def test_a_bad_prompt(server, prompt):
    assert server.refusal("/v1/completions", {"prompt": prompt})["param"] == "prompt"


def test_a_chat_on_the_wrong_route(server):
    assert server.refusal("/v1/completions", {"messages": user("hi")})["param"] == "prompt"
