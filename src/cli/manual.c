/* The manual page, in roff, from the same tables as --help. */
#include "cli/help.h"

#include <stdio.h>

static const char *const environment[][2] = {
    {"INGOT_ISA", "the highest instruction set to use, such as avx2"},
    {"INGOT_API_KEY", "the key that `ingot serve` asks of its clients"},
    {"INGOT_NPU_SOCKET", "where the software NPU, ingot-npud, listens"},
    {"HF_HOME, HF_HUB_CACHE", "where downloaded models are kept"},
    {"HF_TOKEN", "for gated and private models"},
    {"HF_HUB_OFFLINE", "use only what was downloaded before"},
};

/* As one line of text. "\&" keeps a dot at its start from being a request. */
static void print_text(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escaped = *text == '\\'   ? "\\e"
                              : *text == '-'  ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '`'  ? "\\(ga"
                              : *text == '\n' ? "\n.br\n\\&"
                                              : NULL;
        fputs(escaped ? escaped : (char[]){*text, '\0'}, stdout);
    }
    putchar('\n');
}

static void print_row(const char *term, const char *help) {
    fputs(".TP\n.B ", stdout);
    print_text(term);
    print_text(help);
}

static ingot_status print_command(const cli_command *command, ingot_buffer *scratch) {
    printf(".SS ingot %s", command->name);
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        printf(command->operands[i].optional ? " [%s]" : " %s", command->operands[i].name);
    }
    putchar('\n');
    print_text(command->summary);
    if (command->description) {
        puts(".PP");
        print_text(command->description);
    }
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        print_row(command->operands[i].name, command->operands[i].help);
    }
    INGOT_TRY(cli_print_options(command->options, print_row, scratch));
    for (size_t i = 0; i < CLI_MAX_GROUPS && command->groups[i]; i++) {
        printf("%s.br\n", i == 0 ? ".PP\nIt also takes these groups of options:\n" : "");
        print_text(command->groups[i]->title);
    }
    puts(".PP\n.RS\n.EX");
    print_text(command->example);
    puts(".EE\n.RE");
    return INGOT_OK;
}

static bool has_group(const cli_command *command, const cli_option_group *group) {
    bool found = false;
    for (size_t i = 0; i < CLI_MAX_GROUPS; i++) {
        found |= command->groups[i] == group;
    }
    return found;
}

/* Each where a command first takes it. */
static ingot_status print_groups(const cli_command *const *commands, ingot_buffer *scratch) {
    for (size_t i = 0; commands[i]; i++) {
        for (size_t j = 0; j < CLI_MAX_GROUPS && commands[i]->groups[j]; j++) {
            const cli_option_group *group = commands[i]->groups[j];
            size_t first = 0;
            while (!has_group(commands[first], group)) {
                first++;
            }
            if (first == i) {
                printf(".SS %s\n", group->title);
                INGOT_TRY(cli_print_options(group->options, print_row, scratch));
            }
        }
    }
    return INGOT_OK;
}

static ingot_status print_sections(const cli_command *const *commands, ingot_buffer *scratch) {
    printf(".TH INGOT 1 \"\" \"Ingot %d.%d.%d\"\n", INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR,
           INGOT_VERSION_PATCH);
    puts(".nh\n.ad l\n"
         ".SH NAME\ningot \\- run, serve and prepare neural networks\n"
         ".SH SYNOPSIS\n.B ingot\n.I command\n.RI [ arguments ]\n"
         ".SH DESCRIPTION\n"
         "Ingot runs GGUF, safetensors and ONNX models on a CPU, a GPU or a software NPU.\n"
         "Results go to standard output, and progress to standard error.\n"
         ".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++) {
        INGOT_TRY(print_command(commands[i], scratch));
    }
    puts(".SH GROUPS OF OPTIONS");
    INGOT_TRY(print_groups(commands, scratch));
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < INGOT_COUNT(environment); i++) {
        print_row(environment[i][0], environment[i][1]);
    }
    puts(".SH EXIT STATUS\n0 on success, 1 on a failure, and 2 on wrong usage.\n"
         ".SH SEE ALSO\nThe pages under share/doc/ingot/docs, and\n.BR \"ingot\\-npud \\-\\-help\" "
         ".");
    return INGOT_OK;
}

ingot_status cli_print_manual(const cli_command *const *commands) {
    ingot_buffer scratch = {0};
    const ingot_status status = print_sections(commands, &scratch);
    ingot_buffer_free(&scratch);
    return status;
}
