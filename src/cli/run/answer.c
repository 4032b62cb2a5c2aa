#include "cli/run/answer.h"

#include "cli/signals.h"
#include "cli/terminal.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

typedef struct printer {
    ingot_buffer *transcript;
    bool on_terminal;
    ingot_status status;
} printer;

static bool print_text(void *user, const char *text, size_t size) {
    printer *out = user;
    if (out->on_terminal) {
        cli_print_paragraphs(stdout, (ingot_string){text, size});
    } else {
        fwrite(text, 1, size, stdout);
    }
    out->status = cli_flush_stdout();
    if (out->status == INGOT_OK && out->transcript) {
        out->status = ingot_buffer_append(out->transcript, text, size);
    }
    return out->status == INGOT_OK && !interrupted;
}

static void print_rate(const char *phase, size_t tokens, uint64_t ns) {
    fprintf(stderr, "%s: %zu token%s at %.1f tokens/s", phase, tokens, tokens == 1 ? "" : "s",
            (double)tokens * 1e9 / (double)ns);
}

static void print_report(const ingot_generation_report *report, size_t max_tokens) {
    if (report->generated_tokens > 0) {
        print_rate("prefill", report->prompt_tokens - report->reused_tokens, report->prefill_ns);
        if (report->generated_tokens > 1) {
            print_rate(" | decode", report->generated_tokens - 1, report->decode_ns);
        }
        fputc('\n', stderr);
    }
    if (report->finish == INGOT_FINISH_LENGTH) {
        bool at_limit = max_tokens > 0 && report->generated_tokens == max_tokens;
        cli_report(at_limit ? "the answer reached the length that -n allows"
                            : "the answer reached the end of the context; -c sets its length");
    }
}

ingot_status cli_answer(ingot_session *session, ingot_generation request,
                        ingot_buffer *transcript) {
    printer out = {.transcript = transcript, .on_terminal = isatty(STDOUT_FILENO)};
    request.on_text = print_text;
    request.user = &out;

    interrupted = false;
    struct sigaction previous = cli_catch_once(SIGINT, on_interrupt);
    ingot_status status = ingot_session_generate(session, &request);
    sigaction(SIGINT, &previous, NULL);
    INGOT_TRY(status);
    INGOT_TRY(out.status);

    putchar('\n');
    INGOT_TRY(cli_flush_stdout());
    print_report(ingot_session_report(session), request.max_tokens);
    return INGOT_OK;
}
