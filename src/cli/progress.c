#include "cli/progress.h"

#include "base/clock.h"
#include "base/size.h"
#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 16,
    LABEL_WIDTH = 24,
    TERMINAL_INTERVAL_MS = 100,
    LOG_INTERVAL_MS = 10000
};

#define ERASE_LINE "\r\033[K"
/* A line that wrapped could not be erased, so a narrow terminal is told to cut it. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

cli_progress cli_progress_start(const char *label, const char *unit, uint64_t done,
                                uint64_t total) {
    const char *terminal = getenv("TERM");
    uint64_t now = ingot_clock_ns();
    return (cli_progress){
        .label = label,
        .unit = unit,
        .total = total,
        .done = done,
        .done_at_start = done,
        .start_ns = now,
        .shown_ns = now,
        .on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
    };
}

static void print_figures(const cli_progress *progress, double fraction) {
    fprintf(stderr, " %3.0f%%  ", floor(100 * fraction));
    if (progress->unit) {
        fprintf(stderr, "%s/%s %s", cli_count_label(progress->done).text,
                cli_count_label(progress->total).text, progress->unit);
    } else {
        fprintf(stderr, "%s/%s", cli_bytes_label(progress->done).text,
                cli_bytes_label(progress->total).text);
    }
    if (progress->done > progress->done_at_start && progress->done < progress->total) {
        double seconds = (double)(progress->shown_ns - progress->start_ns) * 1e-9;
        double rate = (double)(progress->done - progress->done_at_start) / seconds;
        double left = ceil((double)(progress->total - progress->done) / rate);
        fprintf(stderr, "  %.0f:%02.0f left", floor(left / 60), fmod(left, 60));
    }
}

static void show(const cli_progress *progress) {
    double fraction = fmin((double)progress->done / fmax((double)progress->total, 1), 1);
    ingot_string label = ingot_string_of(progress->label);
    if (!progress->on_terminal) {
        cli_print_escaped(stderr, label);
        print_figures(progress, fraction);
        fputc('\n', stderr);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(fraction * BAR_WIDTH));
    fputs(ERASE_LINE WRAP_OFF, stderr);
    cli_print_escaped(stderr, (ingot_string){label.data, ingot_min(label.size, LABEL_WIDTH)});
    fprintf(stderr, " [%-*s]", BAR_WIDTH, bar);
    print_figures(progress, fraction);
    fputs(WRAP_ON, stderr);
}

void cli_progress_update(cli_progress *progress, uint64_t done) {
    progress->done = done;
    uint64_t now = ingot_clock_ns();
    uint64_t interval_ms = progress->on_terminal ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS;
    if (now - progress->shown_ns >= interval_ms * 1000000) {
        progress->shown_ns = now;
        show(progress);
    }
}

void cli_progress_finish(cli_progress *progress) {
    if (progress->on_terminal && progress->shown_ns != progress->start_ns) {
        fputs(ERASE_LINE, stderr);
    }
}
