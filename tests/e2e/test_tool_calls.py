"""Calls of tools in each family's syntax, as the family's own chat template writes them."""

import json
import re

import pytest
import tiny_models
from conftest import Program
from jsonschema import validate
from serving import Server, user
from transformers.utils.chat_template_utils import render_jinja_template

# By template: the control tokens of its calls, and the most calls that it writes in a turn.
FAMILIES = {
    "Qwen-Qwen2.5-7B-Instruct": ([], 2),
    "Qwen-Qwen3-0.6B": ([], 2),
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": (["<tool_call>", "</tool_call>"], 2),
    "Qwen3-Coder": ([], 2),
    "Qwen3.5-4B": ([], 2),
    "meta-llama-Llama-3.1-8B-Instruct": (["<|python_tag|>"], 1),
    "meta-llama-Llama-3.2-3B-Instruct": ([], 1),
    "meetkai-functionary-medium-v3.1": ([], 2),
    "mistralai-Mistral-Nemo-Instruct-2407": (["[TOOL_CALLS]"], 2),
    "Mistral-Small-3.2-24B-Instruct-2506": (["[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"], 2),
    "mistralai-Ministral-3-14B-Reasoning-2512": (
        ["[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"],
        2,
    ),
    "openai-gpt-oss-120b": (
        [
            f"<|{name}|>"
            for name in ("start", "channel", "message", "constrain", "end", "call", "return")
        ],
        1,
    ),
    "NVIDIA-Nemotron-Nano-v2": ([], 2),
}
QUESTION = "Well?"
TURN_END = r"(<\|(im_end|eot_id|eom_id|call)\|>|</s>|<SPECIAL_12>)\s*$"


def tool(name, **properties):
    properties = {key: schema | {"description": key} for key, schema in properties.items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": name, "description": name, "parameters": parameters},
    }


DIGIT = {"type": "integer", "minimum": 0, "maximum": 9}
TOOLS = [
    tool("add", a=DIGIT, b=DIGIT),
    tool(
        "write.file",
        text={"type": "string"},
        code={"type": "string"},
        modes={"type": "array", "items": DIGIT},
    ),
]
CALLS = [
    ("write.file", {"text": 'é "}]\n</tool_call> [TOOL', "code": "007", "modes": [6, 4]}),
    ("add", {"a": 3, "b": 4}),
]


def assistant(calls, **members):
    calls = [
        {
            "id": f"abcdefgh{i}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }
        for i, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls, **members}


def read_template(models, name):
    return (models / "templates" / f"{name}.jinja").read_text()


class Family:
    def __init__(self, name, models, folder, program):
        self.template = read_template(models, name)
        controls, self.most_calls = FAMILIES.get(name, ([], 1))
        self.tokenizer = tiny_models.write_tokenizer(
            folder, template=self.template, controls=controls
        )
        self.program = lambda request: json.loads(program(folder, stdin=json.dumps(request)).stdout)

    def render(self, messages, add_generation_prompt):
        options = {"tools": TOOLS, "bos_token": "<s>", "eos_token": "</s>"}
        options["add_generation_prompt"] = add_generation_prompt
        return render_jinja_template([messages], chat_template=self.template, **options)[0][0]

    def reply_with(self, message):
        """What the model would have generated. Its prompt may have opened the reasoning."""
        prompt = self.render(user(QUESTION), True)
        whole = self.render([*user(QUESTION), message], False)
        opening = prompt[prompt.rindex(QUESTION) :]
        reply = whole[re.search(re.escape(opening.removesuffix("<think>\n")), whole).start() :]
        if not reply.startswith(opening):
            return "</think>" + re.sub(TURN_END, "", reply[len(opening) - len("<think>\n") :])
        return re.sub(TURN_END, "", reply[len(opening) :])

    def parse(self, *replies):
        def encode(text):
            return self.tokenizer.encode(text, add_special_tokens=False).ids

        prompt = encode(self.render(user(QUESTION), True))
        results = self.program(
            {"tools": TOOLS, "prompt": prompt, "replies": list(map(encode, replies))}
        )
        for result in results or []:
            result["calls"] = [(name, json.loads(text)) for name, text in result["calls"]]
        return results


@pytest.fixture
def family(llama_cpp_models, build_folder, tmp_path):
    program = Program(build_folder / "tests" / "parse_reply")
    return lambda name: Family(name, llama_cpp_models, tmp_path, program)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_templates_own_calls_are_read_back(family, name):
    own = family(name)
    calls = CALLS[: own.most_calls]
    (result,) = own.parse(own.reply_with(assistant(calls, reasoning_content="Hm.", thinking="Hm.")))
    assert (result["calls"], result["content"]) == (calls, "")
    reasons = name in ("Qwen-Qwen3-0.6B", "Qwen3.5-4B", "openai-gpt-oss-120b")
    assert result["reasoning"] == ("Hm." if reasons else "")


@pytest.mark.parametrize(
    "name",
    [
        "Qwen-Qwen3-0.6B",
        "Qwen3.5-4B",
        "meta-llama-Llama-3.2-3B-Instruct",
        "mistralai-Ministral-3-14B-Reasoning-2512",
    ],
)
def test_a_forced_call_may_be_written_as_the_template_would(family, name):
    own = family(name)
    good = own.reply_with(assistant(CALLS[1:] * own.most_calls, reasoning_content="Hm </th."))
    results = own.parse(good, good.replace("3", "30"), good.replace("add", "sub"), "Hello")
    assert [result["is_allowed"] for result in results] == [True, False, False, False]


@pytest.mark.parametrize(
    "name",
    [
        "GLM-4.6",
        "MiniMax-M2",
        "unsloth-Apriel-1.5",
        "google-gemma-2-2b-it",
        "microsoft-Phi-3.5-mini-instruct",
    ],
)
def test_another_syntax_is_not_guessed(family, name):
    assert family(name).parse("") is None


ADD = '{"name": "add", "arguments": {"a": 1}}'
ADDED = [("add", {"a": 1})]
BARE = '{"name": "add", "parameters": {"a": 1}}'


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        (
            "Qwen-Qwen2.5-7B-Instruct",
            [
                (f"Sure.\n\n<tool_call>{ADD}</tool_call>\n", "Sure.", ADDED),
                (f"<tool_call>{ADD}", "", ADDED),
                ('<tool_call>{"arguments": "{\\"a\\": 1}", "name": "add"}</tool_call>', "", ADDED),
                ('<tool_call>{"name": "add"}</tool_call>', "", [("add", {})]),
                (
                    '<tool_call>{"x": 1e2, "name": "f", "arguments": {"a": 100000000000000000001}}',
                    "",
                    [("f", {"a": 10**20 + 1})],
                ),
                ("a <tool_ b <tool_cal", "a <tool_ b <tool_cal", []),
                (" text \n", " text \n", []),
                (f"<tool_call>{ADD[:-1]}", f"<tool_call>{ADD[:-1]}", []),
                (
                    f"<tool_call>no</tool_call><tool_call>{ADD}</tool_call>",
                    "<tool_call>no</tool_call>",
                    ADDED,
                ),
            ],
        ),
        (
            "meta-llama-Llama-3.1-8B-Instruct",
            [
                (f"<|python_tag|>{BARE}; {BARE}", "", ADDED * 2),
                ('{"name": "Ada", "parameters": {}}', '{"name": "Ada", "parameters": {}}', []),
                ('{"name": "add", "means": "sum"}', '{"name": "add", "means": "sum"}', []),
                (f"Like {BARE}", f"Like {BARE}", []),
            ],
        ),
        (
            "mistralai-Ministral-3-14B-Reasoning-2512",
            [('[TOOL_CALLS]add[ARGS]{"a": 1}\nDone.', "Done.", ADDED)],
        ),
        (
            "meetkai-functionary-medium-v3.1",
            [('<function=F> so: <function=add>{"a": 1}</function>', "<function=F> so:", ADDED)],
        ),
        (
            "Qwen3-Coder",
            [
                (
                    "<tool_call><function=add><parameter=a>True</parameter>"
                    "<parameter=c>\nx y\n</parameter></function></tool_call>",
                    "",
                    [("add", {"a": True, "c": "x y"})],
                ),
                (
                    "<tool_call><function=write.file><parameter=text>\n12\n\n</parameter></function>",
                    "",
                    [("write.file", {"text": "12\n"})],
                ),
            ],
        ),
        (
            "openai-gpt-oss-120b",
            [
                (
                    '<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a": 1}',
                    "",
                    ADDED,
                ),
                (' to=functions.add<|channel|>commentary json<|message|>{"a": 1}', "", ADDED),
                (
                    "<|channel|>analysis<|message|>Hm<|end|>"
                    "<|start|>assistant<|channel|>final<|message|>Yes",
                    "Yes",
                    [],
                ),
            ],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_models_really_write(family, name, cases):
    results = family(name).parse(*(reply for reply, _, _ in cases))
    assert [(r["content"], r["calls"]) for r in results] == [case[1:] for case in cases]


def test_only_headers_say_what_a_channels_text_is(family):
    messages = [
        ("analysis", "a </think> b"),
        ("commentary", "<think> c"),
        ("analysis", "d"),
        ("final", "e"),
    ]
    written = (f"<|channel|>{channel}<|message|>{text}" for channel, text in messages)
    (result,) = family("openai-gpt-oss-120b").parse("<|end|><|start|>assistant".join(written))
    assert (result["reasoning"], result["content"]) == ("a </think> b\n\nd", "<think> c\n\ne")


def test_openais_helper_reads_streamed_calls(ingot, llama_cpp_models, tmp_path):
    template = read_template(llama_cpp_models, "Qwen-Qwen2.5-7B-Instruct")
    script = [
        b"Let me.\n<tool_",
        b'call>\n{"name": "add", "arg',
        b'uments": {"a": 1, "b": 2}}\n</tool_call>\n',
    ]
    script += [
        b'<tool_call>\n{"name": "add", ',
        b'"arguments": {"a": 3, "b": 4}}\n</tool',
        b"_call>",
    ]
    request = {"model": "", "messages": user(QUESTION), "tools": TOOLS[:1]}
    with Server(ingot, tiny_models.scripted_model(tmp_path, script, template=template)) as server:
        with server.client.chat.completions.stream(**request) as stream:
            done = [event for event in stream if event.type == "tool_calls.function.arguments.done"]
            streamed = stream.get_final_completion()
        assert [event.index for event in done] == [0, 1]
        for answer in (streamed, server.client.chat.completions.create(**request)):
            message = answer.choices[0].message
            assert (answer.choices[0].finish_reason, message.content) == ("tool_calls", "Let me.")
            found = [(call.function.name, call.function.arguments) for call in message.tool_calls]
            assert found == [("add", '{"a": 1, "b": 2}'), ("add", '{"a": 3, "b": 4}')]
            assert len({call.id for call in message.tool_calls}) == 2
        one = server.client.chat.completions.create(**request, parallel_tool_calls=False)
        assert len(one.choices[0].message.tool_calls) == 1
        none = server.client.chat.completions.create(**request, tool_choice="none")
        assert none.choices[0].message.content == b"".join(script).decode()


def test_only_allowed_tools_are_offered_and_called(ingot, llama_cpp_models, tmp_path):
    template = read_template(llama_cpp_models, "Qwen-Qwen2.5-7B-Instruct")
    tools = [tool("first"), tool("second"), tool("third")]

    def allowing(mode, name):
        rule = {"mode": mode, "tools": [{"type": "function", "function": {"name": name}}]}
        choice = {"type": "allowed_tools", "allowed_tools": rule}
        return {"model": "", "messages": user(QUESTION), "tools": tools, "tool_choice": choice}

    with Server(ingot, tiny_models.scripted_model(tmp_path, [b"no"], template=template)) as server:
        alone = {"messages": user(QUESTION), "tools": tools[1:2]}
        assert server.post("/tokenize", allowing("auto", "second")) == server.post(
            "/tokenize", alone
        )
        create = server.client.chat.completions.create
        assert create(**allowing("auto", "second")).choices[0].message.content == "no"
        forced = create(**allowing("required", "second"), parallel_tool_calls=False, seed=1)
        assert [call.function.name for call in forced.choices[0].message.tool_calls] == ["second"]
        error = server.refusal("/v1/chat/completions", allowing("auto", "fourth"))
        assert "no tool 'fourth'" in error["message"]


def test_any_model_can_be_made_to_call_and_to_go_on(ingot, llama_cpp_models, tmp_path):
    """The weights are random. Biases hurry them out of their reasoning."""
    unit = {"anyOf": [{"type": "string", "enum": ["m", "km"]}, {"type": "null"}]}
    tools = [tool("add", a=DIGIT, unit=unit), tool("nothing")]
    del tools[1]["function"]["description"]
    for name, (controls, _) in FAMILIES.items():
        sizes = {
            "num_hidden_layers": 1,
            "hidden_size": 64,
            "num_attention_heads": 2,
            "intermediate_size": 64,
        }
        folder = tiny_models.random_model(tmp_path / name, **sizes, max_position_embeddings=8192)
        template = read_template(llama_cpp_models, name)
        tiny_models.write_tokenizer(folder, [b"</think>"], template, controls=controls)
    with Server(ingot, *tmp_path.iterdir()) as server:
        for name, (controls, _) in FAMILIES.items():
            request = {"model": name, "tools": tools, "seed": 1, "max_tokens": 600}
            closers = [
                i + 1 for i, token in enumerate(controls) if token in ("<|end|>", "[/THINK]")
            ]
            request["logit_bias"] = {tiny_models.FIRST_PIECE + i: 20 for i in [0, *closers]} | {
                tiny_models.EOS: 20
            }
            messages = user(QUESTION)
            for choice in ({"type": "function", "function": {"name": "add"}}, "required"):
                (answer,) = server.client.chat.completions.create(
                    **request, messages=messages, tool_choice=choice
                ).choices
                assert answer.finish_reason == "tool_calls", (name, answer)
                (call,) = answer.message.tool_calls
                schema = tools[call.function.name == "nothing"]["function"]["parameters"]
                validate(json.loads(call.function.arguments), schema)
                assert choice == "required" or call.function.name == "add"
                if choice != "required":
                    answer.message.content, answer.message.reasoning_content = "Let me.", "Hm."
                messages += [
                    answer.message,
                    {"role": "tool", "tool_call_id": call.id, "content": "7"},
                ]


def test_arguments_come_as_text_and_reach_the_template_as_objects(ingot, family, tmp_path):
    own = family("Qwen-Qwen3-0.6B")
    message = assistant([("add", json.dumps({"a": 3}, indent=1))]) | {"content": None}
    request = {"messages": [*user(QUESTION), message], "tools": TOOLS}
    found = ingot("tokenize", tmp_path, "--messages", "-", stdin=json.dumps(request)).stdout
    expected = own.render([*user(QUESTION), assistant([("add", {"a": 3})])], True)
    assert json.loads(found) == own.tokenizer.encode(expected).ids
