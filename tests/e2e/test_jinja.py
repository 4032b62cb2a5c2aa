"""The template engine against Jinja2, as transformers configures it."""

import json
import random
import subprocess
from dataclasses import dataclass

import jinja_cases as cases
import pytest
from transformers.utils.chat_template_utils import _compile_jinja_template


@dataclass
class Rendering:
    text: str | None  # None after a failure
    error: str = ""
    own_text: str = ""  # what is left without the caller's data


def parse_line(line):
    status, digits, *ranges = line.split(",")
    text = bytes.fromhex(digits)
    if status != "0":
        return Rendering(None, error=text.decode(errors="replace"))
    own = bytearray(text)
    for ends in reversed(ranges):
        del own[slice(*map(int, ends.split(":")))]
    return Rendering(text.decode(), own_text=own.decode())


@pytest.fixture
def render(build_folder, tmp_path):
    """Renders (template, variables) pairs in one run of the driver."""

    def run(jobs):
        path = tmp_path / "jobs.json"
        path.write_text(json.dumps([{"template": t, "variables": v} for t, v in jobs]))
        driver = build_folder / "tests" / "render_template"
        lines = subprocess.check_output([driver, path], text=True, timeout=600).splitlines()
        assert len(lines) == len(jobs)
        return [parse_line(line) for line in lines]

    return run


def reference(template, variables):
    try:
        return _compile_jinja_template(template.removeprefix("\ufeff")).render(**variables)
    except Exception:  # a template can provoke any of Python's errors
        return None


def differences(render, templates):
    ours = render([(template, cases.VARIABLES) for template in templates])
    theirs = [reference(template, cases.VARIABLES) for template in templates]
    return [row for row in zip(templates, ours, theirs, strict=True) if row[1].text != row[2]]


def printed(lines):
    return ["{{ " + line + " }}" for line in lines.strip().splitlines()]


def test_small_templates_render_alike(render):
    templates = printed(cases.EXPRESSIONS) + cases.TEMPLATES
    assert [t for t in templates if reference(t, cases.VARIABLES) is None] == []
    assert differences(render, templates) == []


def test_bad_templates_fail_alike(render):
    templates = printed(cases.BAD_EXPRESSIONS) + cases.BAD_TEMPLATES
    assert [t for t in templates if reference(t, cases.VARIABLES) is not None] == []
    assert differences(render, templates) == []


def test_every_test_on_every_kind(render):
    tests = "defined undefined none boolean true false integer float number string mapping"
    tests += " sequence iterable callable"
    verdicts = ", ".join(f"x is {test}" for test in tests.split())
    values = "missing, none, true, false, 0, 1, 1.0, s, n, (1,), d, namespace(), range"
    template = f"{{% for x in [{values}] %}}{{{{ {verdicts} }}}}{{% endfor %}}"
    assert reference(template, cases.VARIABLES)
    assert differences(render, [template]) == []


def test_random_whitespace_control(render):
    rng = random.Random(1)

    def piece():
        left, right = rng.choices(["", "", "-", "+"], k=2)
        tags = [f"{{%{left} set a = 1 {right}%}}", f"{{#{left} c {right}#}}"]
        tags.append("{{" + left + " 1 " + right.strip("+") + "}}")
        return rng.choice([*tags, " ", "\t", "\n", "\n", "\r\n", "x"])

    assert differences(render, ["".join(piece() for _ in range(9)) for _ in range(400)]) == []


def test_random_slices_and_arithmetic(render):
    rng = random.Random(2)

    def bound():
        return rng.choice(["", str(rng.randint(-20, 20)), str(rng.randint(-3, 3))])

    def number():
        real = rng.uniform(-9, 9) * 10.0 ** rng.randint(-8, 8)
        return f"({rng.choice([rng.randint(-9, 9), real])})"

    lines = []
    for _ in range(300):
        lines.append(f"{rng.choice(['s', '(s|list)'])}[{bound()}:{bound()}:{bound()}]")
        lines.append(number() + rng.choice(["+", "-", "*", "/", "//", "%"]) + number())
    assert differences(render, printed("\n".join(lines))) == []


@pytest.mark.parametrize("conversation", cases.CONVERSATIONS)
def test_real_templates_render_alike(render, llama_cpp_models, conversation):
    variables = {"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": True}
    variables |= cases.CONVERSATIONS[conversation]
    paths = sorted((llama_cpp_models / "templates").glob("*.jinja"))
    jobs = [(cases.without_clock(path.read_text(encoding="utf-8")), variables) for path in paths]
    renderings = render(jobs)
    for path, job, ours in zip(paths, jobs, renderings, strict=True):
        assert ours.text == reference(*job), f"{path.name}: {ours.error}"
        assert cases.MARK not in ours.own_text, path.name
    assert sum(ours.text is not None for ours in renderings) > len(paths) / 2
