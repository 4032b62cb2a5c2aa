#include "cli/options.c" /* NOLINT(bugprone-suspicious-include): it is not in the library */
#include "support/check.h"

#include <stdio.h>

typedef struct values {
    const char *model;
    const char *second;
    const char *prompt;
    int64_t threads;
    int64_t chunk;
    double temperature;
    bool temperature_given;
    bool no_fuse;
    int cache_type;
    cli_texts stops;
} values;

static values got;
static bool wants_help;

static const char *const cache_types[] = {"f32", "f16", NULL};

static const cli_option own_options[] = {
    {"p", "prompt", "TEXT", "help", .text = &got.prompt, .required = true},
    {NULL, "temp", "T", "help", .real = &got.temperature, .given = &got.temperature_given},
    {NULL, "stop", "TEXT", "help", .texts = &got.stops},
    {0},
};

static const cli_option shared_options[] = {
    {"t", "threads", "N", "help", .integer = &got.threads, .min = 1, .max = 64},
    {"ub", "ubatch-size", "N", "help", .integer = &got.chunk, .min = -1},
    {"ctk", NULL, NULL, "help", .choice = &got.cache_type, .choices = cache_types},
    {NULL, "no-fuse", NULL, "help", .flag = &got.no_fuse},
    {0},
};

static const cli_option_group shared = {"Shared", shared_options};

static const cli_command toy = {
    .operands = {{"MODEL", "help", .text = &got.model},
                 {"SECOND", "help", &got.second, .optional = true}},
    .options = own_options,
    .groups = {&shared},
};

/* Splits `line` at spaces. */
static ingot_status parse(const char *line) {
    static char words[200];
    snprintf(words, sizeof words, "toy %s", line);
    char *argv[32] = {NULL};
    int argc = 0;
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " ")) {
        argv[argc++] = word;
    }
    cli_free_arguments(&toy);
    got = (values){0};
    return cli_parse_arguments(&toy, argc, argv, &wants_help);
}

static void options_go_before_and_after_operands(void **state) {
    (void)state;
    assert_ok(parse("-ub 16 m --stop a -t4 -ctk f16 --temp=0.5 --no_fuse --stop -- -p -x -- -y"));
    assert_true(got.chunk == 16 && got.threads == 4 && got.cache_type == 1 && got.no_fuse);
    assert_true(got.temperature == 0.5 && got.temperature_given);
    assert_int_equal(got.stops.count, 2);
    assert_string_equal(got.stops.items[1], "--");
    assert_string_equal(got.prompt, "-x");
    assert_string_equal(got.model, "m");
    assert_string_equal(got.second, "-y");

    assert_ok(parse("- --prompt x --ubatch_size -1 -t 1 --threads 64 --no-fuse"));
    assert_true(got.chunk == -1 && got.threads == 64 && got.no_fuse && !got.temperature_given);
    assert_string_equal(got.model, "-");
    assert_null(got.second);
}

static void help_needs_no_other_argument(void **state) {
    (void)state;
    assert_ok(parse("-h"));
    assert_true(wants_help);
    assert_ok(parse("m -p --help"));
    assert_false(wants_help);
}

static void wrong_usage_is_explained(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "MODEL is missing"},
        {"m", "option -p is required"},
        {"a b c", "unexpected argument 'c'"},
        {"m --nope=1", "unknown option '--nope'"},
        {"m -z", "unknown option '-z'"},
        {"m --thr 2", "unknown option '--thr'"},
        {"m --thr", "unknown option '--thr'"},
        {"m -ub", "option -ub needs a value"},
        {"m -t", "option -t needs a value"},
        {"m --no-fuse=1", "option --no-fuse takes no value"},
        {"m -t 65", "option -t: expected an integer from 1 to 64, found '65'"},
        {"m -t 2x", "found '2x'"},
        {"m -ub 99999999999999999999", "an integer of at least -1"},
        {"m --temp inf", "a number of at least 0"},
        {"m --temp=", "found ''"},
        {"m -ctk q4", "expected one of f32|f16, found 'q4'"},
    };
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        assert_fails(parse(cases[i][0]), CLI_WRONG_USAGE, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_go_before_and_after_operands),
        cmocka_unit_test(help_needs_no_other_argument),
        cmocka_unit_test(wrong_usage_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
