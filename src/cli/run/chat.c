#include "cli/run/chat.h"

#include "base/memory.h"
#include "cli/run/answer.h"
#include "cli/terminal.h"
#include "llm/channels.h"

#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HINT                                                                                       \
    "/clear starts afresh, /exit or Ctrl-D leaves, Ctrl-C stops an answer, and \\ continues a "    \
    "line."

typedef struct chat {
    ingot_session *session;
    ingot_generation request;
    ingot_sampling sampling;
    ingot_arena texts;
    ingot_chat_message *messages;
    size_t count;
    size_t capacity;
    ingot_buffer question;
    ingot_buffer answer;
} chat;

static ingot_status add_message(chat *c, const char *role, ingot_string text) {
    INGOT_TRY(INGOT_GROW(c->messages, c->capacity, c->count + 1));
    const char *content = ingot_arena_text(&c->texts, text.data, text.size);
    if (!content) {
        return ingot_fail_memory();
    }
    c->messages[c->count++] = (ingot_chat_message){role, content};
    return INGOT_OK;
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

/* Ctrl-C leaves the question empty, as it does a shell's line. */
static ingot_status read_question(ingot_buffer *question, bool *input_ended) {
    question->size = 0;
    for (bool continues = true; continues;) {
        interrupted = false;
        char *line = readline(question->size == 0 ? "> " : ". ");
        if (!line) {
            fputc('\n', rl_outstream);
            question->size = 0;
            *input_ended = !interrupted;
            return INGOT_OK;
        }
        size_t length = strlen(line);
        if (length > 0) {
            add_history(line);
        }
        continues = length > 0 && line[length - 1] == '\\';
        if (continues) {
            line[length - 1] = '\n';
        }
        ingot_status status = ingot_buffer_append(question, line, length);
        free(line);
        INGOT_TRY(status);
    }
    return INGOT_OK;
}

/* Models are trained without the reasoning of earlier turns, and not every template drops it. */
static ingot_string without_reasoning(ingot_string answer) {
    if (!ingot_string_starts_with(answer, INGOT_REASONING_OPENING)) {
        return answer;
    }
    const char *closing = strstr(answer.data, INGOT_REASONING_CLOSING);
    return ingot_string_of(closing ? closing + strlen(INGOT_REASONING_CLOSING) : "");
}

static ingot_status take_turn(chat *c) {
    INGOT_TRY(add_message(c, "user", ingot_buffer_view(&c->question)));
    c->request.messages = c->messages;
    c->request.message_count = c->count;
    c->answer.size = 0;
    ingot_status status = cli_answer(c->session, c->request, &c->answer);
    c->sampling.seed++; /* or every answer would draw the same numbers */
    if (status == INGOT_LIMIT) {
        cli_report(ingot_last_error());
        cli_report("that message was not kept; /clear makes room");
        c->count--;
        return INGOT_OK;
    }
    INGOT_TRY(status);
    return add_message(c, "assistant", without_reasoning(ingot_buffer_view(&c->answer)));
}

static ingot_status converse(chat *c, const char *system) {
    if (system) {
        INGOT_TRY(add_message(c, "system", ingot_string_of(system)));
    }
    size_t opening_count = c->count;
    fputs(HINT "\n", stderr);
    for (;;) {
        bool input_ended = false;
        INGOT_TRY(read_question(&c->question, &input_ended));
        ingot_string question = ingot_buffer_view(&c->question);
        if (input_ended || ingot_string_is(question, "/exit")) {
            return INGOT_OK;
        }
        if (ingot_string_is(question, "/clear")) {
            c->count = opening_count;
        } else if (question.size > 0) {
            INGOT_TRY(take_turn(c));
        }
    }
}

ingot_status cli_chat(ingot_session *session, ingot_generation request, const char *system) {
    /* libedit drops what the locale cannot encode, and the model reads UTF-8 in any case. */
    setlocale(LC_CTYPE, "C.UTF-8");
    rl_inhibit_completion = 1;
    rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr; /* a file gets only the answers */

    /* A Ctrl-C that comes just after its answer has ended must not lose the conversation. */
    struct sigaction action = {.sa_handler = on_interrupt};
    struct sigaction previous;
    sigaction(SIGINT, &action, &previous);

    chat c = {.session = session, .request = request, .sampling = *request.sampling};
    c.request.sampling = &c.sampling;
    ingot_status status = converse(&c, system);
    sigaction(SIGINT, &previous, NULL);
    ingot_buffer_free(&c.answer);
    ingot_buffer_free(&c.question);
    ingot_free(c.messages);
    ingot_arena_free(&c.texts);
    return status;
}
