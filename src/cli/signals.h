#ifndef INGOT_CLI_SIGNALS_H
#define INGOT_CLI_SIGNALS_H

#include <signal.h>

/* Has `handler` take the next such signal; a second one ends the program, should a step take long.
 * An ignored signal stays ignored: that is how a script keeps Ctrl-C from its background jobs.
 * Returns the previous action. */
static inline struct sigaction cli_catch_once(int signal_number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    struct sigaction previous;
    sigaction(signal_number, NULL, &previous);
    if (previous.sa_handler != SIG_IGN) {
        sigaction(signal_number, &action, NULL);
    }
    return previous;
}

#endif
