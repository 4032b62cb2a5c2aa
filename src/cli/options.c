#include "cli/options.h"

#include "base/memory.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    OPERAND = 1,      /* what getopt returns for one, given the leading '-' in its letters */
    FIRST_NAMED = 256 /* plus its index: what getopt returns for an option given by a name */
};

/* A list of options in getopt's terms. Multi-letter short names count as names. */
typedef struct getopt_tables {
    char letters[2 * CLI_MAX_OPTIONS + 4];
    struct option names[3 * CLI_MAX_OPTIONS + 2];
    size_t name_count;
    ingot_arena arena;
} getopt_tables;

static void add_options(cli_option_list *list, const cli_option *options) {
    for (; options && options->help; options++) {
        assert(list->count < CLI_MAX_OPTIONS);
        list->items[list->count++] = options;
    }
}

cli_option_list cli_list_options(const cli_command *command) {
    cli_option_list list = {0};
    add_options(&list, command->options);
    for (size_t i = 0; i < CLI_MAX_GROUPS && command->groups[i]; i++) {
        add_options(&list, command->groups[i]->options);
    }
    return list;
}

static char letter_of(const cli_option *option) {
    return (char)(option->short_name && !option->short_name[1] ? option->short_name[0] : '\0');
}

static ingot_status build_tables(const cli_option_list *list, getopt_tables *tables) {
    char *letters = stpcpy(tables->letters, "-:h");
    tables->names[tables->name_count++] = (struct option){"help", no_argument, NULL, 'h'};
    for (size_t i = 0; i < list->count; i++) {
        const cli_option *option = list->items[i];
        struct option row = {option->short_name, option->flag ? no_argument : required_argument,
                             NULL, FIRST_NAMED + (int)i};
        if (letter_of(option)) {
            letters = stpcpy(stpcpy(letters, option->short_name), option->flag ? "" : ":");
        } else if (option->short_name) {
            tables->names[tables->name_count++] = row;
        }
        if (!option->long_name) {
            continue;
        }
        char *underscored = ingot_arena_format(&tables->arena, "%s", option->long_name);
        if (!underscored) {
            return ingot_fail_memory();
        }
        for (char *dash = strchr(underscored, '-'); dash; dash = strchr(dash, '-')) {
            *dash = '_';
        }
        row.name = option->long_name;
        tables->names[tables->name_count++] = row;
        row.name = underscored;
        tables->names[tables->name_count++] = row;
    }
    return INGOT_OK;
}

ingot_status cli_format_choices(const cli_option *option, ingot_buffer *out) {
    for (size_t i = 0; option->choices[i]; i++) {
        INGOT_TRY(ingot_buffer_format(out, "%s%s", i > 0 ? "|" : "", option->choices[i]));
    }
    return INGOT_OK;
}

static ingot_status store_choice(const cli_option *option, const char *value) {
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(value, option->choices[i]) == 0) {
            *option->choice = i;
            return INGOT_OK;
        }
    }
    ingot_buffer choices = {0};
    ingot_status status = cli_format_choices(option, &choices);
    if (status == INGOT_OK) {
        status = cli_fail_usage("expected one of %s, found '%s'", choices.data, value);
    }
    ingot_buffer_free(&choices);
    return status;
}

static ingot_status store_number(const cli_option *option, const char *value) {
    char *end;
    double number;
    errno = 0;
    if (option->integer) {
        *option->integer = strtoll(value, &end, 10);
        number = (double)*option->integer;
    } else {
        *option->real = strtod(value, &end);
        number = *option->real;
    }
    bool bounded = option->max != 0;
    if (end != value && *end == '\0' && errno == 0 && isfinite(number) && number >= option->min &&
        (!bounded || number <= option->max)) {
        return INGOT_OK;
    }
    const char *noun = option->integer ? "an integer" : "a number";
    if (bounded) {
        return cli_fail_usage("expected %s from %.15g to %.15g, found '%s'", noun, option->min,
                              option->max, value);
    }
    return cli_fail_usage("expected %s of at least %.15g, found '%s'", noun, option->min, value);
}

static ingot_status add_text(cli_texts *texts, const char *value) {
    INGOT_TRY(INGOT_GROW(texts->items, texts->capacity, texts->count + 1));
    texts->items[texts->count++] = value;
    return INGOT_OK;
}

static ingot_status store(const cli_option *option, const char *value) {
    if (option->given) {
        *option->given = true;
    }
    if (option->flag) {
        *option->flag = true;
    } else if (option->text) {
        *option->text = value;
    } else if (option->texts) {
        return add_text(option->texts, value);
    } else {
        return option->choice ? store_choice(option, value) : store_number(option, value);
    }
    return INGOT_OK;
}

static ingot_status store_operand(const cli_command *command, size_t index, const char *value) {
    for (size_t i = 0; i <= index && i < CLI_MAX_OPERANDS; i++) {
        if (command->operands[i].texts) {
            return add_text(command->operands[i].texts, value);
        }
    }
    if (index == CLI_MAX_OPERANDS || !command->operands[index].name) {
        return cli_fail_usage("unexpected argument '%s'", value);
    }
    *command->operands[index].text = value;
    return INGOT_OK;
}

/* The index of the option that getopt's `code` stands for. */
static size_t find_option(const cli_option_list *list, int code) {
    if (code >= FIRST_NAMED) {
        return (size_t)(code - FIRST_NAMED);
    }
    size_t index = 0;
    while (index < list->count && letter_of(list->items[index]) != code) {
        index++;
    }
    assert(index < list->count);
    return index;
}

/* getopt takes abbreviations, but one that works today would break once an option is added. */
static bool is_spelled_out(const getopt_tables *tables, ingot_string typed) {
    size_t dashes = strspn(typed.data, "-");
    ingot_string name = {typed.data + dashes, typed.size - dashes};
    for (size_t i = 0; i < tables->name_count; i++) {
        if (ingot_string_is(name, tables->names[i].name)) {
            return true;
        }
    }
    return false;
}

static ingot_status check_complete(const cli_command *command, size_t operand_count,
                                   const cli_option_list *list, const bool *seen) {
    if (operand_count < CLI_MAX_OPERANDS) {
        const cli_operand *next = &command->operands[operand_count];
        if (next->name && !next->optional) {
            return cli_fail_usage("%s is missing", next->name);
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        const cli_option *option = list->items[i];
        if (option->required && !seen[i]) {
            return cli_fail_usage("option -%s%s is required", option->short_name ? "" : "-",
                                  option->short_name ? option->short_name : option->long_name);
        }
    }
    return INGOT_OK;
}

static ingot_status read_arguments(const cli_command *command, const cli_option_list *list,
                                   const getopt_tables *tables, int argc, char **argv,
                                   bool *wants_help) {
    bool seen[CLI_MAX_OPTIONS] = {false};
    size_t operand_count = 0;
    optind = 0; /* makes getopt start afresh, at argv[1] */
    for (int next = 1; next < argc; next = optind) {
        const char *word = argv[next];
        int typed = (int)strcspn(word, "="); /* the length of the option in `word` */
        int code = getopt_long_only(argc, argv, tables->letters, tables->names, NULL);
        if (code == -1) {
            break;
        }
        int named = code == '?' || code == ':' ? optopt : code;
        if (named >= FIRST_NAMED && !is_spelled_out(tables, (ingot_string){word, (size_t)typed})) {
            return cli_fail_usage("unknown option '%.*s'", typed, word);
        }
        if (code == '?') {
            return named >= FIRST_NAMED ? cli_fail_usage("option %.*s takes no value", typed, word)
                                        : cli_fail_usage("unknown option '%.*s'", typed, word);
        }
        if (code == ':') {
            return cli_fail_usage("option %s needs a value", word);
        }
        if (code == 'h') {
            *wants_help = true;
            return INGOT_OK;
        }
        if (code == OPERAND) {
            INGOT_TRY(store_operand(command, operand_count++, optarg));
        } else {
            size_t index = find_option(list, code);
            seen[index] = true;
            INGOT_TRY_WITHIN(store(list->items[index], optarg), "option %.*s", typed, word);
        }
    }
    for (; optind > 0 && optind < argc; optind++) { /* what follows "--" */
        INGOT_TRY(store_operand(command, operand_count++, argv[optind]));
    }
    return check_complete(command, operand_count, list, seen);
}

ingot_status cli_parse_arguments(const cli_command *command, int argc, char **argv,
                                 bool *wants_help) {
    *wants_help = false;
    cli_option_list list = cli_list_options(command);
    getopt_tables tables = {0};
    ingot_status status = build_tables(&list, &tables);
    if (status == INGOT_OK) {
        status = read_arguments(command, &list, &tables, argc, argv, wants_help);
    }
    ingot_arena_free(&tables.arena);
    return status;
}

static void free_texts(cli_texts *texts) {
    if (texts) {
        ingot_free(texts->items);
        *texts = (cli_texts){0};
    }
}

void cli_free_arguments(const cli_command *command) {
    cli_option_list list = cli_list_options(command);
    for (size_t i = 0; i < list.count; i++) {
        free_texts(list.items[i]->texts);
    }
    for (size_t i = 0; i < CLI_MAX_OPERANDS; i++) {
        free_texts(command->operands[i].texts);
    }
}
