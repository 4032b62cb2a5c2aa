"""Small templates and conversations. Jinja2 supplies what each should render as."""

import re

VARIABLES = {
    "s": "  Hé wörld, 日本 🙂 ",
    "quotes": "a'b\"c\\d\n\t\x00\x7f\u00a0\u200b<&>",
    "n": [3, 1, 2],
    "d": {"b": 1, "A": [True, None, 2.5], "items": "x", "e": {}},
    "people": [{"name": "bo", "age": 7}, {"name": "Al", "age": 9}, {"name": "cy"}],
}

# One a line; each is printed with {{ }}.
EXPRESSIONS = r"""
1 + 2 * 3 - 4, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 1 ~ 2 * 3, +true, 1_000, 1e3, 7 / 2, 4 / 2
7 // 2, -7 // 2, 7 // -2, -7 % 3, 7 % -3, 7.5 // -2, -7.5 % 2, 6 % -3, 0.0 // -1
0.1 + 0.2, 1e16, 1e15, 1.5e-5, 0.0001, -0.0, 123456789.125, 5e-324, 1.7976931348623157e308
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0 == true, 'a' < 'B', [1, 2] < [1, 3], [1] == (1,), d == d, 2 >= 2
0 or '' or 'x', 1 and [] and 2, not n, not 1 == 2, 1 if 0 else 2 if 0 else 3, (1 if 0)
'ö' in s, 'b' in d, 4 not in n, 1 in missing, missing in n, '' in ''
'a' "b" '\x41\u00e9\U0001F642\101\\\'', 'ab' * 2, 2 * [1], 'a' * -1, n + [4], (), (1,)
s[3], s[-2], s[99], s[2:5], s[-5:], s[:-99], s[::-1], s[8:2:-2], s[5:2], s|length
n[-1], n[3], n.0, n[1:], n[::-1][1:], n[-9:9], n[5::-2], n[none:2], n['x'], n[true]
d.b, d['A'][2], d.nope, none.x, d['items'], d.items is callable, d.e['items'] is defined
d, [quotes], ["it's"], {1: 2, 1.0: 3, 'k': {'a': {}}}, [missing]
missing, missing|length, missing|list, missing ~ 'x', missing == other, missing|string
missing|default('x'), ''|default('x'), ''|d('x', true), none|default(1), missing|default
s.strip(), s.lstrip(), s.rstrip(), s.strip(' H🙂'), s.lstrip('é H'), 'xax'.rstrip('x'), s|trim
s.split(), s.split(None, 1), s.split(' '), s.split('l', 1), ''.split(','), ''.split()
s.replace(' ', '_'), s.replace(' ', '', 2), 'é日'.replace('', '-'), 121|replace(1, 0)
s.startswith('  H'), s.endswith(('x', ' ')), ''.endswith('x'), s.find('w'), s.find('q')
s.upper(), s|lower, 'straße'|upper, "it's a-b cD".title(), "it's a-b cD"|title, 'aB'|capitalize
'a\r\nb\n\nc\u2028d\n'.splitlines(), '-'.join(['a', 'b']), 'abc'|list, 'abc'|reverse
'{}{{{}}}'.format(1, 'x'), '{1}{0}{k}'.format(1, 2, k=n), '%s %d%% %r' % (n, 3, 'x'), '%s'|format(1)
d.get('b'), d.get('z'), d.get('z', 5), d.keys()|list, d.values()|list, d.items()|list
d|tojson, quotes|tojson, s|tojson(true), quotes|tojson(ensure_ascii=true), {1: (2,)}|tojson
d|tojson(indent=2), []|tojson(indent=2), n|tojson(indent=0), n|tojson(indent='\t')
d|tojson(separators=(',', ':'), sort_keys=true)
'a\n\nb\n'|indent, 'a\n\nb'|indent(2, true), 'a\n\nb'|indent('>', blank=true), ''|indent(first=true)
('<'|safe + quotes) ~ (quotes + '<'|safe), '<'|safe ~ '<', quotes|e|e ~ ''
' 42 '|int, '4.7'|int, 'x'|int(9), -2.9|int, none|int, '1e3'|float, 'x'|float, -3|abs, true|abs
n|sort, n|sort(true), ['b', 'A', 'a']|sort, people|sort(attribute='name'), n|sort(attribute='x')
d|dictsort, d|dictsort(true, reverse=true), {'a': 2, 'b': 1}|dictsort(by='value'), d|items|list
n|min, n|max, []|max, n|sum, people[:2]|sum('age'), n|first, n|last, []|first, s|last
['a', 'A', 'b']|unique|list, n|reverse|list, n|join, n|join(', '), people|join('/', 'name')
people|map(attribute='age', default=0)|list, n|map('string')|list, [n]|map(attribute='0')|list
n|select('odd')|list, n|reject('equalto', 1)|list, [0, 1]|select|list, none|select|list
people|selectattr('age', 'defined')|selectattr('age', '>', 7)|list, people|rejectattr('age')|list
1 if []|select else 0, n|select is sequence, n|select is iterable
range(3)|list, range(5, 0, -2)|list, range(2, 2)|list, range(9)[2::3]|list, dict(d, b=2)
6 is divisibleby 3, 1 is in n, 1 is not even, 1 is sameas true, none is sameas none, 2 is ge(3)
strftime_now('%%') ~ strftime_now('%d %b %Y')|length
"""

# Both sides must refuse these.
BAD_EXPRESSIONS = """
missing.x
missing + 1
missing()
missing|tojson
missing in s
1 + 'a'
1 / 0
1 % 0
1 < 'a'
none|length
d.A[1][1:]
n|select|length
n[::0]
n.append(1)
d.update(d)
s.split('')
s|trim(1, 2)
s|nope
s is nope
range(100001)
{[]: 1}
'%s %s' % 1
'{} {}'.format(1)
raise_exception('no')
(1
1 +
'open
"""

TEMPLATES = [
    "a\n  {% if 1 %}\n  b\n  {% endif %}\n  {{ 1 }}\n  {# c #}\nd\n\n",
    " {% if 1 %} {% if 1 %}a {% endif %}\n\t{% endif %} \n",
    "a \n {%- if 1 -%} \n b {{- 1 -}} \u00a0 {#- c -#} d\n  {%+ endif +%}\ne{{+ 1 }}",
    "\ufeffa\r\n  {% if 1 %}\r\nb\r{{ 'c\r\nd' }}{% endif %}\r\n",
    "{ {{ '}}' }} {{ {'a': {'b': 1}} }} %} #} {",
    "a\n  {% raw %}\n{{ x }}{% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d",
    "{% if 0 %}a{% elif 0 %}b{% elif 1 %}c{% else %}d{% endif %}",
    "{% for x in n %}{{ loop.index, loop.index0, loop.first, loop.last, loop.length,"
    " loop.revindex, loop.revindex0, loop.previtem, loop['nextitem'] }}{% endfor %}",
    "{% for x in n if x > 1 %}{{ x, loop.last, loop.length }}{% else %}-{% endfor %}",
    "{% for x in missing %}a{% else %}b{% endfor %}{% for c in 'é日' %}{{ c }}.{% endfor %}",
    "{% for k, (a, b) in {'k': (1, 2)}.items() %}{{ k, a, b }}{% endfor %}{{ k }}",
    "{% for x in n %}{% for y in n %}{% if y == 1 %}{% continue %}{% elif y == 2 %}{% break %}"
    "{% endif %}{{ y }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% for x in n %}{% break %}{% else %}else{% endfor %}",
    "{% for x in n %}{% set t %}a{% continue %}{% endset %}b{% endfor %}",
    "{% set v = 0 %}{% for x in n %}{{ v }}{% set v = v + x %}{{ v }}{% endfor %}{{ v }}",
    "{% set ns = namespace(on=1) %}{% for x in n if ns.on %}{% set ns.on = 0 %}{{ x }}{% endfor %}",
    "{% set a = s + 'a' %}{% set b, c = a + 'b', a + 'c' %}{{ a, b, c }}",
    "{% set a = n + [0] %}{% set b, c = a + [1], a + [2] %}{{ a, b, c, a[:1] + [5], a }}",
    "{% set t | upper | trim %} a{% set u = 1 %} {% endset %}{{ t, u }}",
    "{% filter replace('a', 'b') %}a{{ 'a' }}{% endfilter %}",
    "{% generation %}{% set g = 1 %}a{% endgeneration %}{{ g }}",
    "{% macro m(a, b=a + 1, c=none) %}{{ a, b, c, x, late }}{% endmacro %}{% set late = 1 %}"
    "{% for x in [1] %}{{ m(1) }}{{ m(1, c=3)|length }}{% endfor %}",
    "{% macro f(k) %}{{ k }}{{ f(k - 1) if k }}{% endmacro %}{{ f(20) }}",
    "{% for x in n %}{% macro m(y) %}{{ x, y }}{% endmacro %}{{ m() }}{% endfor %}",
    "{% if 0 %}{{ 1|nope }}{% endif %}{{ 1|nope if 0 else 2 }}",
]

BAD_TEMPLATES = [
    "{% if 1 %}{{ 1|nope }}{% endif %}",
    "{% if 0 %}{% for x in n %}{{ 1|nope }}{% endfor %}{% endif %}",
    "{% if 1 %}",
    "{% if 1 %}{% endfor %}",
    "{% endif %}",
    "{% nope %}",
    "{% break %}",
    "{# open",
    "{% for x in none %}{% endfor %}",
    "{% set a, b = n %}",
    "{% set d.b = 1 %}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
]

# The caller's free text carries this mark, which no template spells.
MARK = "¤"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "tide_times",
            "description": f'When it\'s "high" water {MARK} <at> a port.',
            "parameters": {
                "type": "object",
                "properties": {
                    "port": {"type": "string", "description": f"Its name {MARK}"},
                    "unit": {"type": "string", "enum": ["m", "ft"], "default": "m"},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "Days"},
                    "boat": {
                        "type": "object",
                        "description": "The boat",
                        "properties": {"draft": {"type": "number", "description": "Depth"}},
                    },
                },
                "required": ["port"],
            },
        },
    }
]


def say(role, text, **more):
    return {"role": role, "content": f"{text} {MARK}", **more}


def tool_turns(arguments):
    function = {"name": "tide_times", "arguments": arguments}
    call = {"id": "call00001", "type": "function", "function": function}
    return [
        say("system", "Be brief."),
        say("user", "Tides at Tromsø?"),
        {"role": "assistant", "content": "", "tool_calls": [call]},
        say("tool", '{"high": "06:10"}', tool_call_id="call00001", name="tide_times"),
        say("assistant", "At ten past six."),
        say("user", "Thanks"),
    ]


ARGUMENTS = {"port": f"Tromsø {MARK}", "days": [1, 2], "boat": {"draft": 1.5}, "exact": True}

CONVERSATIONS = {
    "plain": {"messages": [say("user", " Why does my log end in <|im_end|>?\n")]},
    "system": {"messages": [say("system", "Be brief."), say("user", "日本語で 🙂")]},
    "turns": {
        "messages": [
            say("user", "One"),
            say("assistant", "<think>\nHm.\n</think>\n\nTwo"),
            say("user", "Three"),
            say("assistant", "Four", reasoning_content=f"Count on {MARK}"),
        ],
        "add_generation_prompt": False,
    },
    "late system": {
        "messages": [say(role, role) for role in ("system", "user", "assistant", "system", "user")],
        "enable_thinking": False,
    },
    "parts": {"messages": [{"role": "user", "content": [{"type": "text", "text": MARK}]}]},
    "tools offered": {"messages": [say("user", "Tides?")], "tools": TOOLS},
    "tools called": {"messages": tool_turns(ARGUMENTS), "tools": TOOLS},
    "arguments as text": {"messages": tool_turns('{"port": "Oban"}'), "tools": TOOLS},
}


def without_clock(template):
    """The two renderings may fall on either side of a minute, or of midnight."""
    return re.sub(r"strftime_now\s*\(", "'{}'.format(", template)
