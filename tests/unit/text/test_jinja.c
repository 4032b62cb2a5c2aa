/* Errors, origins and limits. What templates render as is compared with Jinja2 in e2e/. */
#include "base/random.h"
#include "base/size.h"
#include "support/check.h"
#include "text/jinja/jinja.h"

#include <string.h>

static const char trusted_json[] = "{\"eos\": \"</s>\", \"shared\": \"ours\"}";
static const char data_json[] =
    "{\"text\": \" a<b>\\né \", \"shared\": \"theirs\", \"tool\": {\"k\": [\"v\", 1]},"
    " \"odd\": {\"role\": \"x|><|y\"}, \"messages\": [{\"role\": \"system\", \"content\": \"S\"},"
    " {\"role\": \"user\", \"content\": \"U\"}, {\"role\": \"assistant\", \"content\": \"A\"}]}";

static ingot_status render_with(ingot_string source, const char *data, bool trust_plain_roles,
                                ingot_jinja_output *output) {
    ingot_arena arena = {0};
    ingot_jinja_variables variables = {.trust_plain_roles = trust_plain_roles};
    assert_ok(ingot_json_parse(&arena, ingot_string_of(trusted_json), &variables.trusted));
    assert_ok(ingot_json_parse(&arena, ingot_string_of(data), &variables.data));
    *output = (ingot_jinja_output){0};
    ingot_jinja_template *compiled;
    ingot_status status = ingot_jinja_compile(source, &compiled);
    if (status == INGOT_OK) {
        status = ingot_jinja_render(compiled, &variables, output);
    }
    ingot_jinja_free(compiled);
    ingot_arena_free(&arena);
    return status;
}

static ingot_status try_render(const char *source) {
    ingot_jinja_output output;
    ingot_status status = render_with(ingot_string_of(source), data_json, true, &output);
    ingot_jinja_output_free(&output);
    return status;
}

/* `expected` has the caller's data between « and ». */
static void check_marked(const char *source, bool trust_plain_roles, const char *expected) {
    ingot_jinja_output output;
    assert_ok(render_with(ingot_string_of(source), data_json, trust_plain_roles, &output));
    const char *text = output.text.data;
    ingot_buffer marked = {0};
    size_t done = 0;
    for (size_t i = 0; i < output.data_range_count; i++) {
        ingot_jinja_range range = output.data_ranges[i];
        assert_ok(ingot_buffer_format(&marked, "%.*s«%.*s»", (int)(range.start - done), text + done,
                                      (int)(range.end - range.start), text + range.start));
        done = range.end;
    }
    assert_ok(ingot_buffer_format(&marked, "%s", text + done));
    assert_string_equal(marked.data, expected);
    ingot_buffer_free(&marked);
    ingot_jinja_output_free(&output);
}

static const char *const origin_cases[][2] = {
    {"{{ '<' + text + eos ~ shared }}", "<« a<b>\né »</s>ours"},
    {"{{ text[1] }}{{ text[2] }}", "«a<»"},
    {"{{ ('12' + text|trim + '34')[1:-1] }}", "2«a<b>\né»3"},
    {"{{ ('1' + text[1:3])[::-1] }}", "«<a»1"},
    {"{{ (eos + text).split('<')|join('|') }}", "|/s>« a»|«b>\né »"},
    {"{{ text.replace('<b>', eos) }}{{ eos|replace('s', text[1]) }}", "« a»</s>«\né »</«a»>"},
    {"{{ ('x' + text)|upper }}", "X« A<B>\nÉ »"},
    {"{{ tool|tojson }}{{ tool }}", "{\"«k»\": [\"«v»\", 1]}{'«k»': ['«v»', 1]}"},
    {"{{ (text + '\\n')|tojson(true) }}", "\"« a<b>\\n\\u00e9 »\\n\""},
    {"{{ '<'|safe + text[2] }}", "<«&lt;»"},
    {"{{ text|indent(1) }}", "« a<b>»\n «é »"},
    {"{{ '<{}>'.format(text[1]) }}{{ '<%s>' % text[1] }}", "<«a»><«a»>"},
    {"{{ text[:2].format() }}{{ eos }}{{ strftime_now(text[1]) }}", "« a»</s>«a»"},
    {"{% macro m(x) %}({{ x }}){% endmacro %}{{ m(m(text[1])) * 2 }}", "((«a»))((«a»))"},
    {"{% set t %}[{{ text[1] }}]{% endset %}{% for c in t %}{{ c }}.{% endfor %}", "[.«a».]."},
    {"{% for k, v in tool|dictsort if k %}{{ k }}={{ v|map('string')|first }}{% endfor %}",
     "«k»=«v»"},
    {"{% set ns = namespace(t='') %}{% for m in messages|rejectattr('role', 'eq', 'user') %}"
     "{% set ns.t = ns.t + '-' + m.get('content') %}{% endfor %}{{ ns.t }}",
     "-«S»-«A»"},
};

static void origins_survive_every_operation(void **state) {
    (void)state;
    for (size_t i = 0; i < INGOT_COUNT(origin_cases); i++) {
        check_marked(origin_cases[i][0], true, origin_cases[i][1]);
    }
}

static void only_plain_roles_are_trusted_and_only_on_request(void **state) {
    (void)state;
    check_marked("<|{{ messages[1].role }}|>", true, "<|user|>");
    check_marked("<|{{ messages[1].role }}|>", false, "<|«user»|>");
    check_marked("<|{{ odd.role }}|>", true, "<|«x|><|y»|>");
}

static void reversed_roles_and_an_unknown_filter(void **state) {
    (void)state;
    check_marked("{% for m in messages[::-1] %}{{ m.role[0] }}{% endfor %}", true, "aus");
    assert_fails(try_render("{% for m in messages[::-1] %}\né{{ m.role[0]|shout }}{% endfor %}"),
                 INGOT_UNSUPPORTED, "line 2, column 15: unknown filter 'shout'");
}

static void line_ends_and_a_byte_order_mark_change_nothing(void **state) {
    (void)state;
    check_marked("\xEF\xBB\xBF  {% if eos %}\r\na\r\n  {% endif %}\r\nb\r\n", true, "a\nb");
    check_marked("", true, "");
}

static void errors_give_the_place_and_the_cause(void **state) {
    (void)state;
    assert_fails(try_render("\n{% include 'x' %}"), INGOT_UNSUPPORTED,
                 "line 2, column 4: unknown tag 'include'");
    assert_fails(try_render("{% if 1 is big %}{% endif %}"), INGOT_UNSUPPORTED,
                 "line 1, column 12: unknown test 'big'");
    assert_fails(try_render("{% if 1 %}"), INGOT_BAD_FILE, "expected 'endif', found the end");
    assert_fails(try_render("{{ 'a }}"), INGOT_BAD_FILE, "column 4: a string is never closed");
    assert_fails(try_render("\n\n{{ tool.name.x }}"), INGOT_BAD_FILE,
                 "line 3, column 14: expected a value to look into, but 'name' is undefined");
    assert_fails(try_render("{{ 1|length }}"), INGOT_BAD_FILE, "length: expected something");
}

static void raise_exception_gives_its_reason_alone(void **state) {
    (void)state;
    assert_int_equal(try_render("{{ raise_exception('no ' + messages[0].role) }}"),
                     INGOT_BAD_ARGUMENT);
    assert_string_equal(ingot_last_error(), "no system");
}

static ingot_status try_repeated(const char *prefix, const char *piece, size_t count,
                                 const char *suffix) {
    ingot_buffer source = {0};
    assert_ok(ingot_buffer_format(&source, "%s", prefix));
    for (size_t i = 0; i < count; i++) {
        assert_ok(ingot_buffer_append(&source, piece, strlen(piece)));
    }
    assert_ok(ingot_buffer_format(&source, "%s", suffix));
    ingot_status status = try_render(source.data);
    ingot_buffer_free(&source);
    return status;
}

static void the_source_is_limited(void **state) {
    (void)state;
    assert_ok(try_repeated("", "x", INGOT_JINJA_MAX_SOURCE_BYTES, ""));
    assert_fails(try_repeated("x", "x", INGOT_JINJA_MAX_SOURCE_BYTES, ""), INGOT_LIMIT, "exceeds");
    static const char *const openers[] = {"(", "[", "-", "not ", "f(", "1 if 1 else "};
    for (size_t i = 0; i < INGOT_COUNT(openers); i++) {
        assert_fails(try_repeated("{{ ", openers[i], 20000, "1 }}"), INGOT_LIMIT, "nested");
    }
    assert_fails(try_repeated("", "{% if 1 %}", 20000, ""), INGOT_LIMIT, "nested");
    assert_fails(try_repeated("{{ 1", "+1", 20000, " }}"), INGOT_LIMIT, "recurses");
    assert_fails(try_repeated("{{ dict(", "1,", 20000, ") }}"), INGOT_LIMIT, "arguments");
}

static void a_rendering_is_limited(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recurses"},
        {"{{ 'x' * 10 ** 15 }}", "a text of more than"},
        {"{{ [1] * 10 ** 15 }}", "memory"},
        {"{{ 2 ** 63 }}", "64 bits"},
        {"{{ range(10 ** 9) }}", "range"},
        {"{% set s = 'x' * 10 ** 6 %}{% for i in range(9999) if 'y' in s %}{% endfor %}", "steps"},
        {"{% set ns = namespace(v=1) %}{% for i in range(999) %}{% set ns.v = [ns.v] %}"
         "{% endfor %}{{ ns.v|tojson }}",
         "nested"},
    };
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        assert_fails(try_render(cases[i][0]), INGOT_LIMIT, cases[i][1]);
    }
}

/* Copying what has been gathered at each turn would take far more memory than the limit. */
static void accumulating_a_long_conversation_is_linear(void **state) {
    (void)state;
    const size_t count = 20000;
    ingot_buffer data = {0};
    assert_ok(ingot_buffer_format(&data, "{\"messages\": ["));
    for (size_t i = 0; i < count; i++) {
        assert_ok(ingot_buffer_format(&data, "{\"content\": \"%0200zu\"}%s", i,
                                      i + 1 < count ? "," : "]}"));
    }
    const char *source = "{% set ns = namespace(text='', seen=[]) %}{% for m in messages %}"
                         "{% set ns.text = ns.text + '<' + messages[loop.index0:][0].content %}"
                         "{% set ns.seen = ns.seen + [m] %}{% endfor %}{{ ns.text }}";
    ingot_jinja_output output;
    assert_ok(render_with(ingot_string_of(source), data.data, true, &output));
    assert_int_equal(output.text.size, count * 201);
    assert_int_equal(output.data_range_count, count);
    ingot_jinja_output_free(&output);
    ingot_buffer_free(&data);
}

/* Replaces a few bytes with a piece of another case, or with one arbitrary byte. */
static void mutate(ingot_random *random, ingot_buffer *source) {
    const char *donor = origin_cases[ingot_random_below(random, INGOT_COUNT(origin_cases))][0];
    donor += ingot_random_below(random, strlen(donor));
    ingot_string piece = {donor, ingot_min(strlen(donor), ingot_random_below(random, 12))};
    char byte = (char)ingot_random_next(random);
    if (ingot_random_below(random, 4) == 0) {
        piece = (ingot_string){&byte, 1};
    }
    size_t start = ingot_random_below(random, source->size + 1);
    size_t end = ingot_min(source->size, start + ingot_random_below(random, 4));
    ingot_buffer mutant = {0};
    assert_ok(ingot_buffer_append(&mutant, source->data, start));
    assert_ok(ingot_buffer_append(&mutant, piece.data, piece.size));
    assert_ok(ingot_buffer_append(&mutant, source->data + end, source->size - end));
    ingot_buffer_free(source);
    *source = mutant;
}

static void mutated_templates_render_or_fail_with_a_place(void **state) {
    (void)state;
    size_t rendered = 0;
    for (uint64_t seed = 0; seed < 10000; seed++) {
        ingot_random random = {seed};
        ingot_buffer source = {0};
        assert_ok(
            ingot_buffer_format(&source, "%s", origin_cases[seed % INGOT_COUNT(origin_cases)][0]));
        for (uint64_t i = 0; i <= seed % 3; i++) {
            mutate(&random, &source);
        }
        ingot_jinja_output output;
        if (render_with(ingot_buffer_view(&source), data_json, true, &output) == INGOT_OK) {
            rendered++;
        } else {
            require(strncmp(ingot_last_error(), "line ", 5) == 0 && output.text.size == 0, "%s: %s",
                    source.data, ingot_last_error());
        }
        for (size_t i = 0; i < output.data_range_count; i++) {
            ingot_jinja_range range = output.data_ranges[i];
            require(range.start < range.end && range.end <= output.text.size &&
                        (i == 0 || output.data_ranges[i - 1].end < range.start),
                    "%s: bad range", source.data);
        }
        ingot_jinja_output_free(&output);
        ingot_buffer_free(&source);
    }
    assert_true(rendered > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(origins_survive_every_operation),
        cmocka_unit_test(only_plain_roles_are_trusted_and_only_on_request),
        cmocka_unit_test(reversed_roles_and_an_unknown_filter),
        cmocka_unit_test(line_ends_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(errors_give_the_place_and_the_cause),
        cmocka_unit_test(raise_exception_gives_its_reason_alone),
        cmocka_unit_test(the_source_is_limited),
        cmocka_unit_test(a_rendering_is_limited),
        cmocka_unit_test(accumulating_a_long_conversation_is_linear),
        cmocka_unit_test(mutated_templates_render_or_fail_with_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
