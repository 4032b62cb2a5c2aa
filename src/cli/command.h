/* What a command declares. Parsing and --help both follow from it.
 *
 *     static struct {
 *         const char *model;
 *         int64_t count;
 *     } settings = {.count = 8};
 *
 *     static const cli_option options[] = {
 *         {"n", "count", "N", "how many (default 8)", .integer = &settings.count, .min = 1},
 *         {0},
 *     };
 *
 *     const cli_command cli_example_command = {
 *         .name = "example",
 *         .summary = "Show the parts of a command",
 *         .operands = {{"MODEL", CLI_MODEL_HELP, &settings.model}},
 *         .options = options,
 *         .example = "ingot example model.gguf -n 3",
 *         .run = run,
 *     };
 *
 * It then takes one row of the table in main.c. */
#ifndef INGOT_CLI_COMMAND_H
#define INGOT_CLI_COMMAND_H

#include "base/status.h"

/* A status of the program's own: exit 2, with a hint at --help. Any other failure is exit 1. */
#define CLI_WRONG_USAGE ((ingot_status)64)
#define cli_fail_usage(...) ingot_fail(CLI_WRONG_USAGE, __VA_ARGS__)

enum {
    CLI_MAX_OPERANDS = 4,
    CLI_MAX_GROUPS = 6
};

/* Every value of a repeatable option, in order. */
typedef struct cli_texts {
    const char **items;
    size_t count;
    size_t capacity;
} cli_texts;

typedef struct cli_option {
    const char *short_name; /* after one dash: "t", "ub"; or NULL */
    const char *long_name;  /* after two: "no-fuse", which also answers to "no_fuse"; or NULL */
    const char *value_name; /* for --help; NULL for a flag, or to show the choices */
    const char *help;

    /* Exactly one of these says where the value goes, and so what its type is. The variable is
     * left alone unless the option is given, so it starts at the default. */
    bool *flag;
    const char **text;
    cli_texts *texts;
    int64_t *integer;
    double *real; /* finite */
    int *choice;  /* an index into `choices` */

    double min;                 /* of an integer or a real, inclusive */
    double max;                 /* inclusive; zero means no upper bound */
    const char *const *choices; /* ends with NULL */
    bool *given;                /* optional: set when the option appears */
    bool required;
} cli_option;

/* Options that several commands share. */
typedef struct cli_option_group {
    const char *title;
    const cli_option *options; /* ends with {0} */
} cli_option_group;

typedef struct cli_operand {
    const char *name;
    const char *help;
    const char **text;
    bool optional;    /* only after all that are not */
    cli_texts *texts; /* in place of `text`, for a last one that may repeat */
} cli_operand;

typedef struct cli_command {
    const char *name;
    const char *summary;     /* one line, without a full stop */
    const char *description; /* optional paragraphs; --help wraps them */
    cli_operand operands[CLI_MAX_OPERANDS];
    const cli_option *options; /* ends with {0}; or NULL */
    const cli_option_group *groups[CLI_MAX_GROUPS];
    const char *example; /* one command line, or several with newlines between */

    /* Results go to stdout, progress to stderr. main() reports a failure and checks stdout. */
    ingot_status (*run)(void);
} cli_command;

#endif
