#include "cli/help.h"

#include "cli/options.h"

#include <stdio.h>
#include <string.h>

enum {
    LINE_WIDTH = 80,
    HELP_COLUMN = 26
};

/* Breaks `text` at spaces and at its own newlines. The cursor is already at `indent`. */
static void print_wrapped(const char *text, int indent) {
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            printf("\n%*s", indent, "");
            column = indent;
        }
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n') {
            printf("\n%*s", indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_row(const char *term, const char *help) {
    int column = printf("  %s", term);
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(help, HELP_COLUMN);
}

/* Appends "-t, --threads N"; or, if `brief`, just the first of the names and the value. */
static ingot_status format_option(const cli_option *option, bool brief, ingot_buffer *out) {
    if (option->short_name) {
        INGOT_TRY(ingot_buffer_format(out, "-%s", option->short_name));
    }
    if (option->long_name && !(brief && option->short_name)) {
        INGOT_TRY(
            ingot_buffer_format(out, "%s--%s", option->short_name ? ", " : "", option->long_name));
    }
    if (option->value_name) {
        return ingot_buffer_format(out, " %s", option->value_name);
    }
    if (option->choices) {
        INGOT_TRY(ingot_buffer_format(out, " "));
        return cli_format_choices(option, out);
    }
    return INGOT_OK;
}

ingot_status cli_print_options(const cli_option *options, cli_row_printer *print,
                               ingot_buffer *scratch) {
    for (; options && options->help; options++) {
        scratch->size = 0;
        INGOT_TRY(format_option(options, false, scratch));
        print(scratch->data, options->help);
    }
    return INGOT_OK;
}

static ingot_status print_usage(const cli_command *command, ingot_buffer *scratch) {
    printf("Usage: ingot %s", command->name);
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        printf(command->operands[i].optional ? " [%s]" : " %s", command->operands[i].name);
    }
    for (const cli_option *option = command->options; option && option->help; option++) {
        if (option->required) {
            scratch->size = 0;
            INGOT_TRY(format_option(option, true, scratch));
            printf(" %s", scratch->data);
        }
    }
    printf(" [OPTIONS]\n");
    return INGOT_OK;
}

static void print_example(const char *lines) {
    printf("\nExample:\n");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        printf("  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static ingot_status print_sections(const cli_command *command, ingot_buffer *scratch) {
    INGOT_TRY(print_usage(command, scratch));
    printf("\n%s.\n", command->summary);
    if (command->description) {
        putchar('\n');
        print_wrapped(command->description, 0);
    }
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        printf("%s", i == 0 ? "\nArguments:\n" : "");
        print_row(command->operands[i].name, command->operands[i].help);
    }
    printf("\nOptions:\n");
    INGOT_TRY(cli_print_options(command->options, print_row, scratch));
    print_row("-h, --help", "show this help");
    for (size_t i = 0; i < CLI_MAX_GROUPS && command->groups[i]; i++) {
        printf("\n%s:\n", command->groups[i]->title);
        INGOT_TRY(cli_print_options(command->groups[i]->options, print_row, scratch));
    }
    print_example(command->example);
    return INGOT_OK;
}

ingot_status cli_print_help(const cli_command *command) {
    ingot_buffer scratch = {0};
    ingot_status status = print_sections(command, &scratch);
    ingot_buffer_free(&scratch);
    return status;
}

void cli_print_overview(const cli_command *const *commands) {
    printf("Usage: ingot COMMAND [ARGUMENTS]\n\n"
           "Runs and prepares neural networks.\n\n"
           "Commands:\n");
    for (; *commands; commands++) {
        printf("  %-12s%s\n", (*commands)->name, (*commands)->summary);
    }
    printf("\n`ingot help COMMAND` gives its options and an example.\n"
           "`ingot help --man` and `ingot help --bash-completion` print those files.\n"
           "`ingot --version` gives the release.\n");
}
