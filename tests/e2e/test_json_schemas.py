"""The grammars of JSON schemas, against the validator `jsonschema`."""

import datetime
import enum
import json
import random
import uuid
from typing import Annotated, Literal

import pydantic
import pytest
import tiny_models
from conftest import Program
from jsonschema import Draft202012Validator, FormatChecker
from serving import Server, user


class Color(enum.Enum):
    RED = "red"
    QUOTED = 'a "b"\n'


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    lives: Annotated[int, pydantic.Field(ge=1, le=9)]


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"
    color: Color


class Owner(pydantic.BaseModel):
    name: Annotated[str, pydantic.Field(pattern=r"^[A-Z][a-z]+$", max_length=6)]
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    born: datetime.date
    share: Annotated[float, pydantic.Field(gt=0, lt=1)]
    tags: Annotated[
        list[Annotated[str, pydantic.Field(max_length=3)]], pydantic.Field(max_length=2)
    ]
    key: uuid.UUID | None


def string(**keywords):
    return {"type": "string", **keywords}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tagged(number, required=("tag",)):
    return record(required, tag={"const": number})


INTEGER = {"type": "integer"}
TREE = record(["value"], value=INTEGER, children={"type": "array", "items": {"$ref": "#"}})

# A schema, and values that its grammar must accept.
CASES = [
    ({}, [None, -1.5e-7, 'a"\\\né🧭', [[], {}], {"a": {"b": [1, True]}}]),
    (TREE, [{"value": 1}, {"value": 1, "children": [{"value": 2, "children": []}]}]),
    (
        record(["b", "d"], a=INTEGER, b=INTEGER, c=False),
        [{"b": 1, "d": []}, {"a": 0, "b": 1, "d": 2}],
    ),
    (record(a=INTEGER, b=INTEGER), [{}, {"a": 1}, {"b": 2}, {"a": 1, "b": 2}]),
    (
        {"type": "object", "additionalProperties": INTEGER, "propertyNames": {"maxLength": 2}},
        [{"ab": 1, "": 2}],
    ),
    ({"type": "object", "additionalProperties": False}, [{}]),
    ({"type": "array", "prefixItems": [INTEGER, string()], "items": False}, [[], [1], [1, "a"]]),
    (
        {
            "type": "array",
            "prefixItems": [string()],
            "items": INTEGER,
            "minItems": 2,
            "maxItems": 3,
        },
        [["a", 1, 2]],
    ),
    ({"type": "array", "maxItems": 0}, [[]]),
    ({"type": ["integer", "null"], "minimum": -15, "exclusiveMaximum": 1000}, [None, -15, 0, 999]),
    ({"type": "integer", "minimum": 2**62 + 1, "maximum": 2**63 - 1}, [2**62 + 1, 2**63 - 1]),
    ({"type": "number", "minimum": 0.1, "maximum": 0.3}, [0.1, 0.25, 0.3]),
    ({"type": "number", "exclusiveMinimum": 0}, [0.001, 1, 123456.5]),
    ({"enum": [None, 1, "a", "abc", [1], {"a": 2.5}], "maxLength": 2}, [None, 1, "a"]),
    ({"type": "string", "enum": ["a", 1]}, ["a"]),
    ({"const": None}, [None]),
    (string(minLength=2, maxLength=3), ["é🧭", "a\nb"]),
    (string(pattern=r"^(ab|c)*\d{2,3}[^a-y\"]?$"), ["12", "abc123z", "00\n"]),
    (string(pattern=r"a.c|^x", maxLength=5), ["_abc_", "x1"]),
    (string(pattern=r"^(a*)*(|b)[\]\\\u00e9-\u4e00]+?$", minLength=3), ["ab]", "\\é一"]),
    (string(pattern=r"^(?:\w[^\S\ufeff]){2}[+-]$"), ["a\t_ -"]),
    (string(format="date"), ["2024-02-29", "2000-02-29", "1999-12-31"]),
    (string(format="date-time"), ["2026-01-31T23:59:59.5+01:00"]),
    (string(format="ipv4"), ["10.0.255.1"]),
    (string(format="email"), ["a.b@mail.example.org"]),
    ({"allOf": [record(["a"], a=INTEGER), record(["b"], a={"minimum": 5})]}, [{"a": 5, "b": None}]),
    (
        record(a=INTEGER, b=INTEGER) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"a": 1}, {"b": 1}],
    ),
    ({"oneOf": [INTEGER, string(), {"const": True}]}, [1, "a", True]),
    ({"$defs": {"a/b c": INTEGER}, "$ref": "#/$defs/a~1b%20c", "maximum": 3}, [3]),
    ({"anyOf": [record(["loop"], loop={"$ref": "#/anyOf/0"}), INTEGER]}, [1]),
    (string(pattern="^[a-z]+$", maxLength=2**31 - 1), ["abc"]),
    (record(["a"], a=INTEGER, b=INTEGER) | {"propertyNames": {"enum": ["a"]}}, [{"a": 1}]),
    ({"oneOf": [{"oneOf": [tagged(1), tagged(2)]}, tagged(3)]}, [{"tag": 2}, {"tag": 3}]),
    (
        {"oneOf": [tagged(1, []), tagged(2, [])], "discriminator": {"propertyName": "tag"}},
        [{"tag": 1}],
    ),
    (Owner.model_json_schema(), []),
]


@pytest.fixture(scope="module")
def walk(build_folder):
    program = Program(build_folder / "tests" / "walk_schema")

    def run(schemas, draws=0, texts=None):
        cases = [
            {"schema": schema, "draws": draws, "texts": texts[index] if texts else []}
            for index, schema in enumerate(schemas)
        ]
        return json.loads(program(stdin=json.dumps(cases)).stdout)

    return run


def check_drawn(schema, result):
    """A walk that got too long is empty."""
    validator = Draft202012Validator(schema, format_checker=FormatChecker())
    texts = [bytes(drawn).decode() for drawn in result["drawn"] if drawn]
    assert texts, schema
    for text in texts:
        assert validator.is_valid(json.loads(text)), (schema, text)


def test_what_is_drawn_is_valid_and_what_is_usual_is_accepted(walk):
    styles = [{"separators": (",", ":")}, {}, {"indent": 2}]
    texts = [
        [json.dumps(value, ensure_ascii=False, **style) for value in values for style in styles]
        for _, values in CASES
    ]
    results = walk([schema for schema, _ in CASES], 60, texts)
    for (schema, _), own, result in zip(CASES, texts, results, strict=True):
        assert result["error"] is None, schema
        assert result["accepted"] == [True] * len(own), own
        check_drawn(schema, result)


def random_schema(generator, depth=0):
    def inner():
        return random_schema(generator, depth + 1)

    def some(*values):
        return generator.sample(values, generator.randint(1, len(values)))

    keywords = {
        "type": lambda: some("null", "integer", "number", "string", "array", "object"),
        "enum": lambda: some(None, 1, 2.5, "a", "abc", [], {"a": 1}),
        "minimum": lambda: generator.randint(-3, 3) / 2,
        "exclusiveMaximum": lambda: generator.randint(-3, 30) / 2,
        "minLength": lambda: generator.randint(0, 3),
        "maxLength": lambda: generator.randint(0, 3),
        "pattern": lambda: "^a|c$",
        "minItems": lambda: generator.randint(0, 2),
        "maxItems": lambda: generator.randint(0, 3),
        "required": lambda: some("a", "b"),
    }
    if depth < 2:
        keywords |= dict.fromkeys(["items", "additionalProperties"], inner)
        keywords |= dict.fromkeys(
            ["anyOf", "oneOf", "allOf", "prefixItems"], lambda: [inner(), inner()]
        )
        keywords["properties"] = lambda: {name: inner() for name in some("a", "b", "c")}
    if depth > 0 and generator.random() < 0.1:
        return generator.random() < 0.5
    return {
        name: keywords[name]() for name in generator.sample(list(keywords), generator.randint(1, 4))
    }


def test_random_schemas(walk):
    generator = random.Random(0)
    schemas = [random_schema(generator) for _ in range(300)]
    compiled = [(s, r) for s, r in zip(schemas, walk(schemas, 15), strict=True) if not r["error"]]
    assert len(compiled) > 200
    for schema, result in compiled:
        check_drawn(schema, result)


def test_bounds_admit_exactly_their_numbers(walk):
    generator = random.Random(0)
    numbers = [*range(-120, 121), *(n / 100 for n in range(-130, 131, 7))]
    schemas = [
        {
            "type": generator.choice(["integer", "number"]),
            generator.choice(["minimum", "exclusiveMinimum"]): low,
            generator.choice(["maximum", "exclusiveMaximum"]): high,
        }
        for low, high in (sorted(generator.sample(numbers, 2)) for _ in range(100))
    ]
    results = walk(schemas, texts=[list(map(json.dumps, numbers))] * len(schemas))
    for schema, result in zip(schemas, results, strict=True):
        expected = [Draft202012Validator(schema).is_valid(number) for number in numbers]
        assert result.get("accepted", [False] * len(numbers)) == expected, schema


def test_alternatives_that_begin_alike_are_followed_together(walk):
    sums = [record(["left", name], left={"$ref": "#"}, **{name: INTEGER}) for name in "abcd"]
    nested = '{"left":' * 40 + "1" + ',"c":2}' * 40
    schemas = [{"anyOf": [*sums, INTEGER]}, {"enum": [f"name {i}" for i in range(20000)]}]
    results = walk(schemas, texts=[[nested, nested[:-1]], ['"name 19999"', '"name 20000"']])
    assert [result["accepted"] for result in results] == [[True, False]] * 2


def test_refusals(walk):
    chain = {f"d{i}": record(["a"], a={"$ref": f"#/$defs/d{i + 1}"}) for i in range(200)}
    doubling = {f"d{i}": {"allOf": [{"$ref": f"#/$defs/d{i + 1}"}] * 2} for i in range(40)}
    cases = [
        ({"not": {}}, '"not" cannot be enforced'),
        ({"uniqueItems": True}, '"uniqueItems" cannot be enforced'),
        ({"oneOf": [INTEGER, {"type": "number"}]}, "branches 1 and 2 may overlap"),
        ({"type": "text"}, "names no type"),
        ({"required": "a"}, '"required" has the wrong kind'),
        ({"items": {"properties": {"a": 3}}}, "must be an object"),
        ({"$ref": "#/nothing"}, "no pointer to a part"),
        ({"$ref": "other.json"}, "no pointer to a part"),
        ({"$ref": "#"}, "in a circle"),
        (record(["a"], a={"$ref": "#"}), "no value"),
        ({"type": "integer", "minimum": 0.2, "maximum": 0.8}, "no value"),
        (string(pattern="^aa$", maxLength=1), "no value"),
        *(
            (string(pattern=text), "the pattern")
            for text in [
                "(?=a)",
                "(?<!a)",
                r"\1",
                r"\p{L}",
                "(",
                ")",
                "[a",
                "a{2,1}",
                "*",
                "a^",
                "\\",
            ]
        ),
        (string(pattern="((){999}){9999999}"), "more than 1048576 states"),
        (
            string(pattern="^[^" + r"\S\s" * 1000 + "]$", allOf=[{"anyOf": [{}] * 10}] * 6),
            "too many combinations",
        ),
        (string(minLength=10**12), "more than 1048576 states"),
        ({"$defs": chain, "$ref": "#/$defs/d0"}, "nested deeper"),
        ({"$defs": doubling | {"d40": {}}, "$ref": "#/$defs/d0"}, "too many combinations"),
    ]
    for (schema, message), result in zip(cases, walk([s for s, _ in cases]), strict=True):
        assert message in (result["error"] or ""), schema


def test_long_lists_of_names_are_not_searched_for_each_name(walk):
    """That would pass the limit on work. Each property is a reference, and every other required."""
    names = [f"n{i}" for i in range(10_000)]
    schema = record(names[::2], **{name: {"$ref": f"#/$defs/{name}"} for name in names})
    schema["$defs"] = {name: {"const": i} for i, name in enumerate(names)}
    whole = {name: i for i, name in enumerate(names)}
    without = [{key: whole[key] for key in names if key != name} for name in ("n71", "n70")]
    (result,) = walk([schema], texts=[list(map(json.dumps, [whole, *without, whole | {"n9": 8}]))])
    assert result["error"] is None
    assert result["accepted"] == [True, True, False, False]


def test_a_model_that_knows_nothing_keeps_to_a_schema(ingot, tmp_path):
    """Its tokens span brackets and quotes, and it would rather end or write a control token."""
    pieces = [b'{"', b'":', b'",', b'"}', b'":"', b"},", b"kind", b'"]', b"\xc3", b"20", b"null}"]
    folder = tiny_models.random_model(tmp_path)
    tiny_models.write_tokenizer(folder, [piece for piece in pieces if len(piece) > 1])
    options = {
        "model": "",
        "messages": user("hi"),
        "logit_bias": {tiny_models.EOS: 5, tiny_models.USER: 5},
    }
    with Server(ingot, folder) as server:
        answer = server.client.chat.completions.parse(**options, response_format=Owner, n=8, seed=0)
        assert len({choice.message.parsed.model_dump_json() for choice in answer.choices}) == 8
        options["logit_bias"] |= {ord('"'): 4, ord("}"): 3}
        answer = server.client.chat.completions.create(
            **options, response_format={"type": "json_object"}, seed=0
        )
        assert isinstance(json.loads(answer.choices[0].message.content), dict)
        format_ = {"type": "json_schema", "json_schema": {"schema": {"multipleOf": 2}}}
        error = server.refusal("/v1/completions", {"prompt": "a", "response_format": format_})
        assert error["message"] == 'response_format: "multipleOf" cannot be enforced'


def test_the_demo_model_keeps_to_a_schema(ingot, quantized, demo_folder):
    with Server(ingot, quantized(demo_folder, "nvfp4")) as server:
        options = {"model": "", "messages": user("Describe a cat in JSON."), "temperature": 0}
        answer = server.client.chat.completions.parse(**options, response_format=Cat)
        assert answer.choices[0].message.parsed.kind == "cat"
