/* The `ingot` program: finds the command, runs it, and turns its status into an exit code. */
#include "base/file.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/profile.h"
#include "cli/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* One row a command, in the order of `ingot --help`. Row NAME is cli_NAME_command, in NAME.c. */
/* clang-format off */
#define COMMANDS(ROW) \
    ROW(run) \
    ROW(serve) \
    ROW(pull) \
    ROW(quantize) \
    ROW(tokenize) \
    ROW(logits) \
    ROW(perplexity) \
    ROW(exec) \
    ROW(compile) \
    ROW(compare) \
    ROW(bench) \
    ROW(inspect) \
    ROW(devices) \
    ROW(npu)
/* clang-format on */

#define DECLARE(name) extern const cli_command cli_##name##_command;
#define ADDRESS(name) &cli_##name##_command,

COMMANDS(DECLARE)
static const cli_command *const commands[] = {COMMANDS(ADDRESS) NULL};

enum {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_WRONG_USAGE = 2
};

static ingot_status find_command(const char *name, const cli_command **command) {
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) == 0) {
            *command = commands[i];
            return INGOT_OK;
        }
    }
    return cli_fail_usage("unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

static ingot_status run_command(const cli_command *command, int argc, char **argv) {
    bool wants_help;
    ingot_status status = cli_parse_arguments(command, argc, argv, &wants_help);
    if (status == INGOT_OK) {
        status = wants_help ? cli_print_help(command) : cli_profile_finish(command->run());
    }
    cli_free_arguments(command);
    return status;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Sets `command` as soon as it is known. */
static ingot_status dispatch(int argc, char **argv, const cli_command **command) {
    if (argc < 2) {
        return cli_fail_usage("COMMAND is missing");
    }
    if (strcmp(argv[1], "--version") == 0) {
        ingot_version version = ingot_library_version();
        printf("ingot %u.%u.%u\n", version.major, version.minor, version.patch);
        return INGOT_OK;
    }
    if (!asks_for_help(argv[1])) {
        INGOT_TRY(find_command(argv[1], command));
        return run_command(*command, argc - 1, argv + 1);
    }
    if (argc == 2 || asks_for_help(argv[2])) {
        cli_print_overview(commands);
        return INGOT_OK;
    }
    if (strcmp(argv[2], "--man") == 0) {
        return cli_print_manual(commands);
    }
    if (strcmp(argv[2], "--bash-completion") == 0) {
        cli_print_completion(commands);
        return INGOT_OK;
    }
    INGOT_TRY(find_command(argv[2], command));
    return cli_print_help(*command);
}

/* The next file to be opened would take a closed stream's number, and get what is printed. What
 * takes the number here can be neither read nor written. */
static void reserve_closed_streams(void) {
    int descriptor;
    do {
        descriptor = open("/", O_PATH);
    } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    ingot_close(&descriptor);
}

/* As `head` does once it has enough, which calls for no message. */
static bool has_reader_left(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return ferror(stdout) && poll(&output, 1, 0) == 1 && output.revents & POLLERR;
}

int main(int argc, char **argv) {
    reserve_closed_streams();
    /* The write then fails, so its file is cleaned up and the cause is told. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    const cli_command *command = NULL;
    ingot_status status = dispatch(argc, argv, &command);
    if (status == INGOT_OK) {
        status = cli_flush_stdout();
    }
    if (status == INGOT_OK) {
        return EXIT_OK;
    }
    if (has_reader_left()) {
        return EXIT_FAILED;
    }
    fflush(stdout);
    cli_report(ingot_last_error());
    if (status != CLI_WRONG_USAGE) {
        return EXIT_FAILED;
    }
    fprintf(stderr, "Try `ingot %s%s--help`.\n", command ? command->name : "", command ? " " : "");
    return EXIT_WRONG_USAGE;
}
