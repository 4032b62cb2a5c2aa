/* The script for bash's completion, from the same tables as --help. */
#include "cli/help.h"

#include "cli/options.h"

#include <stdio.h>

static void print_name(const cli_option *option) {
    printf(option->long_name ? " --%s" : " -%s",
           option->long_name ? option->long_name : option->short_name);
}

static void print_choices(const cli_command *command, const cli_option *option) {
    const char *const names[] = {option->short_name, option->long_name};
    for (size_t i = 0; option->choices && i < INGOT_COUNT(names); i++) {
        if (!names[i]) {
            continue;
        }
        printf("    '%s -%s%s '*) words='", command->name, i > 0 ? "-" : "", names[i]);
        for (const char *const *choice = option->choices; *choice; choice++) {
            printf(" %s", *choice);
        }
        puts("' ;;");
    }
}

void cli_print_completion(const cli_command *const *commands) {
    printf("# Completion for ingot. What it has no words for is completed as a file's name.\n"
           "_ingot() {\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} words=\n"
           "    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $current\" in\n"
           "    \"$current ${COMP_WORDS[0]} \"* | 'help help '*) words='help");
    for (size_t i = 0; commands[i]; i++) {
        printf(" %s", commands[i]->name);
    }
    puts("' ;;");
    for (size_t i = 0; commands[i]; i++) {
        const cli_option_list options = cli_list_options(commands[i]);
        for (size_t j = 0; j < options.count; j++) {
            print_choices(commands[i], options.items[j]);
        }
        printf("    '%s '*' -'*) [[ $current == -* ]] && words='--help", commands[i]->name);
        for (size_t j = 0; j < options.count; j++) {
            print_name(options.items[j]);
        }
        puts("' ;;");
    }
    puts("    esac\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
         "}\n"
         "complete -o default -F _ingot ingot");
}
