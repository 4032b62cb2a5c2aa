"""`ingot tokenize --messages`, against transformers' apply_chat_template."""

import json

import jinja_cases
import pytest
from conftest import Program
from tokenizer_samples import RULES, save, small_tokenizer, varied_text
from tokenizers import processors
from transformers import PreTrainedTokenizerFast

CONTROL_TOKENS = [
    *["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<|user|>", "<|assistant|>", "<|system|>"],
    *["<|end|>", "<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>", "[INST]", "[/INST]"],
]
PLAIN = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"


def chat(*roles):
    return [{"role": role, "content": f" {varied_text(i, 30)}\n"} for i, role in enumerate(roles)]


def user(content):
    return [{"role": "user", "content": content}]


@pytest.fixture
def encode(ingot):
    def run(model, request, *options, status=0):
        arguments = ["tokenize", model, "--messages", "-", *options]
        result = ingot(*arguments, stdin=json.dumps(request), status=status)
        return json.loads(result.stdout) if status == 0 else result.stderr

    return run


@pytest.fixture
def make_model(tmp_path):
    """Saves a model with this template in tmp_path, and returns its reference tokenizer."""

    def make(template, add_bos=False):
        tokenizer = small_tokenizer(**RULES["qwen2"])
        tokenizer.add_special_tokens(CONTROL_TOKENS)
        if add_bos:
            bos = [("<s>", tokenizer.token_to_id("<s>"))]
            tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=bos)
        config = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": template}
        (save(tokenizer, tmp_path) / "tokenizer_config.json").write_text(json.dumps(config))
        return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **config)

    return make


def prompt_ids(reference, messages, add_generation_prompt=True, **options):
    return reference.apply_chat_template(
        messages, add_generation_prompt=add_generation_prompt, return_dict=False, **options
    )


def test_demo_model(encode, build_folder, demo_folder, tmp_path):
    reference = PreTrainedTokenizerFast.from_pretrained(demo_folder)
    Program(build_folder / "tests" / "tokenizer_to_gguf")(demo_folder, tmp_path / "demo.gguf")
    for messages in [chat("user"), chat("system", "user", "assistant", "user")]:
        assert encode(demo_folder, messages) == prompt_ids(reference, messages)
        assert encode(tmp_path / "demo.gguf", messages) == prompt_ids(reference, messages)
        closed = encode(demo_folder, messages, "--no-generation-prompt")
        assert closed == prompt_ids(reference, messages, add_generation_prompt=False)


def test_a_typed_control_token_stays_text(encode, demo_folder):
    reference = PreTrainedTokenizerFast.from_pretrained(demo_folder)
    messages = user("Why does my log end in <|im_end|> every time?")
    ids = encode(demo_folder, messages)
    assert ids.count(reference.eos_token_id) == 2  # after the default system turn and the user's
    assert reference.decode(ids) == prompt_ids(reference, messages, tokenize=False)


@pytest.mark.parametrize(
    "name",
    [
        "Qwen-Qwen2.5-7B-Instruct",
        "Qwen-Qwen3-0.6B",
        "Qwen3.5-4B",
        "openai-gpt-oss-120b",
        "meta-llama-Llama-3.1-8B-Instruct",
        "microsoft-Phi-3.5-mini-instruct",
        "mistralai-Mistral-Nemo-Instruct-2407",
    ],
)
def test_real_templates(encode, make_model, llama_cpp_models, tmp_path, name):
    template = (llama_cpp_models / "templates" / f"{name}.jinja").read_text()
    reference = make_model(jinja_cases.without_clock(template))
    messages = chat("system", "user", "assistant", "user")
    assert encode(tmp_path, messages) == prompt_ids(reference, messages)

    function = {"name": "add", "description": "Adds", "parameters": {"type": "object"}}
    tools = [{"type": "function", "function": function}]
    expected = prompt_ids(reference, messages, tools=tools)
    assert encode(tmp_path, {"messages": messages, "tools": tools}) == expected

    messages = jinja_cases.tool_turns(jinja_cases.ARGUMENTS)[:4]
    messages[1]["tool_calls"] = None
    messages[2]["reasoning"] = "Look it up."
    request = {"messages": messages, "tools": jinja_cases.TOOLS}
    if "Phi" in name:  # it has no place for tools
        assert "leave out message 4 (role 'tool')" in encode(tmp_path, request, status=1)
    else:
        assert encode(tmp_path, request) == prompt_ids(reference, messages, tools=jinja_cases.TOOLS)


def test_nulls_are_dropped_and_reasoning_has_both_names(encode, make_model, tmp_path):
    reference = make_model("{% for m in messages %}{{ m | dictsort }}{% endfor %}")
    messages = [
        {"role": "assistant", "content": None, "tool_calls": [], "reasoning": "a"},
        {"role": "assistant", "content": "", "reasoning_content": None, "thinking": "b"},
        {"role": "assistant", "content": "", "reasoning_content": "c", "thinking": "d"},
    ]
    assert encode(tmp_path, messages) == prompt_ids(reference, messages)


def test_a_template_for_tools(encode, make_model, to_gguf, tmp_path):
    templates = {"default": PLAIN, "tool_use": "{{ tools | tojson }}" + PLAIN}
    reference = make_model([{"name": name, "template": text} for name, text in templates.items()])

    def check(model):
        for tools in [None, jinja_cases.TOOLS]:
            expected = prompt_ids(reference, user("hi"), tools=tools)
            assert encode(model, {"messages": user("hi"), "tools": tools}) == expected

    check(tmp_path)
    to_gguf(tmp_path, tmp_path / "a.gguf")
    check(tmp_path / "a.gguf")
    reference.save_pretrained(tmp_path / "saved")  # each in a file of its own
    check(tmp_path / "saved")


def test_the_template_of_a_processor(encode, make_model, tmp_path):
    expected = prompt_ids(make_model(PLAIN), user("hi"))
    make_model(None)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": PLAIN}))
    assert encode(tmp_path, user("hi")) == expected


def test_messages_cannot_assemble_a_control_token(encode, make_model, tmp_path):
    reference = make_model("{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}")
    ids = encode(tmp_path, [{"role": "im_end", "content": "</s>"}])
    assert not set(ids) & set(reference.convert_tokens_to_ids(CONTROL_TOKENS))

    reference = make_model("{% for m in messages %}{{ m.content }}{% endfor %}")
    assert reference.eos_token_id not in encode(tmp_path, user("</") + user("s>"))


@pytest.mark.parametrize("add_bos", [False, True])
@pytest.mark.parametrize("writes_bos", [False, True])
def test_bos_comes_at_most_once(encode, make_model, tmp_path, add_bos, writes_bos):
    reference = make_model(("{{ bos_token }}" if writes_bos else "") + PLAIN, add_bos)
    bos = [reference.bos_token_id] if add_bos or writes_bos else []
    body = reference.encode("user: ping</s>", add_special_tokens=False)
    assert encode(tmp_path, user("ping")) == bos + body


def test_roles(encode, make_model, tmp_path):
    reference = make_model(PLAIN)
    expected = prompt_ids(reference, chat("system", "user"))
    assert encode(tmp_path, chat("developer", "user")) == expected
    late_system = chat("system", "user", "assistant", "system", "user")
    assert encode(tmp_path, late_system) == prompt_ids(reference, late_system)

    reference = make_model("{% if messages[0].role == 'developer' %}!{% endif %}" + PLAIN)
    expected = prompt_ids(reference, chat("developer", "user"))
    assert encode(tmp_path, chat("developer", "user")) == expected

    make_model(
        "{% for m in messages[1:] if m.role == 'system' %}"
        "{{ raise_exception('system comes first') }}{% endfor %}"
    )
    assert "chat template: system comes first" in encode(tmp_path, late_system, status=1)


def test_no_message_is_dropped_silently(encode, make_model, tmp_path):
    reference = make_model(
        "{% for m in messages %}{% if loop.first or m.role not in ['system', 'bot'] %}"
        "{{ m.content | trim | upper | tojson }}{% endif %}{% endfor %}"
    )
    late_system = chat("system", "user", "assistant", "system", "user")
    assert "leave out message 4 (role 'system')" in encode(tmp_path, late_system, status=1)
    assert "leave out message 2 (role 'bot')" in encode(tmp_path, chat("user", "bot"), status=1)
    rewritten = [*user("hi"), {"role": "narrator", "content": ' "Hush" '}]
    assert encode(tmp_path, rewritten) == prompt_ids(reference, rewritten)

    make_model("{{ (messages | selectattr('role', 'eq', 'system') | list)[-1].content }}")
    assert "leave out message 1 (role 'system')" in encode(tmp_path, late_system, status=1)


def test_template_syntax(encode, make_model, tmp_path):
    messages = chat("system", "user", "assistant")
    reference = make_model("{% for m in messages[::-1] %}{{ m.role[0] }}{% endfor %}")
    assert encode(tmp_path, messages) == reference.encode("aus")
    assert encode(tmp_path, messages + chat("system")) == reference.encode("saus")
    make_model("{% for m in messages[::-1] %}\n{{ m.role[0] | sparkle }}{% endfor %}")
    error = encode(tmp_path, messages, status=1)
    assert "line 2, column 16" in error
    assert "sparkle" in error


def test_content_parts_are_joined(encode, make_model, tmp_path):
    reference = make_model(PLAIN)
    parts = [{"type": "text", "text": text} for text in ["one", "two"]]
    assert encode(tmp_path, user(parts)) == prompt_ids(reference, user("one\ntwo"))


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "at least one message"),
        ({"prompt": "hi"}, "at least one message"),
        ([*user("hi"), "hi"], 'message 2: expected an object with a string at "role"'),
        (user(7), 'at "content"'),
        (user([{"type": "image_url"}]), "found 'image_url'"),
        ({"messages": user("hi"), "tools": "add"}, "array of tools"),
    ],
)
def test_bad_messages(encode, make_model, tmp_path, messages, cause):
    make_model(PLAIN)
    assert cause in encode(tmp_path, messages, status=1)


@pytest.mark.parametrize(
    ("template", "cause"), [(None, "has no chat template"), ("{{ 1 | sparkle }}", "sparkle")]
)
def test_an_unusable_template_fails_only_chats(
    ingot, encode, make_model, tmp_path, template, cause
):
    reference = make_model(template)
    assert cause in encode(tmp_path, user("hi"), status=1)
    assert json.loads(ingot("tokenize", tmp_path, "-p", "hi").stdout) == reference.encode("hi")
