#include "npud/server.h"

#include "backends/npu/code/library.h"
#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "npud/scheduler.h"
#include "npud/wakeups.h"

#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CALLERS = 128 /* that have connected and not yet spoken; the oldest makes room */
};

typedef enum event_kind {
    SOURCE,
    SIGNAL,
    CALLER,   /* with its index */
    DOORBELL, /* it only makes the scheduler look */
    HANG_UP,  /* with the context's id */
} event_kind;

typedef struct server {
    npud_settings settings;
    int events;
    int signals;
    bool is_stopping;
    uint64_t started_ns;
    uint32_t contexts_opened;
    size_t callers_seen;
    int callers[MOST_CALLERS];
    ingot_npu_status record; /* its counters are those of the contexts that have ended */
    npud_scheduler scheduler;
} server;

#define FOR_CONTEXTS(self, each)                                                                   \
    for (npud_context *each = (self)->scheduler.contexts; /* NOLINT(bugprone-macro-parentheses) */ \
         (each) < (self)->scheduler.contexts + INGOT_NPU_MAX_CONTEXTS; (each)++)

static ingot_status watch(const server *self, int file, uint32_t flags, event_kind kind,
                          uint32_t number) {
    struct epoll_event event = {flags, {.u64 = (uint64_t)number << 32 | kind}};
    return epoll_ctl(self->events, EPOLL_CTL_ADD, file, &event) == 0
               ? INGOT_OK
               : ingot_fail_errno("a descriptor", "watch");
}

/* Closing is not enough, as other processes hold the same file. */
static void unwatch(const server *self, int file) {
    epoll_ctl(self->events, EPOLL_CTL_DEL, file, NULL);
}

static void add_counters(ingot_npu_counters *total, ingot_npu_counters part) {
    total->jobs += part.jobs;
    total->preemptions += part.preemptions;
    total->tiles += part.tiles;
    total->dma_bytes += part.dma_bytes;
    total->busy_ns += part.busy_ns;
}

static void close_context(server *self, npud_context *context) {
    if (context->control) {
        add_counters(&self->record.counters, npud_context_status(context).counters);
    }
    unwatch(self, context->channel);
    unwatch(self, context->doorbell);
    npud_close_context(context);
}

static void fail_context(server *self, npud_context *context, const char *cause) {
    self->record.failures++;
    npud_fail_context(context, cause, self->record.last_failure);
    close_context(self, context);
}

static void reply(int channel, ingot_status status) {
    ingot_npu_reply message = {status, 0, ""};
    snprintf(message.text, sizeof message.text, "%s", status == INGOT_OK ? "" : ingot_last_error());
    ingot_channel_send(channel, &message, sizeof message, NULL, 0);
}

static void send_status(server *self, int channel) {
    ingot_npu_status status = self->record;
    status.uptime_ns = ingot_clock_ns() - self->started_ns;
    FOR_CONTEXTS(self, context) {
        if (context->id != 0) {
            status.contexts[status.context_count] = npud_context_status(context);
            add_counters(&status.counters, status.contexts[status.context_count++].counters);
        }
    }
    reply(channel, INGOT_OK);
    ingot_channel_send(channel, &status, sizeof status, NULL, 0);
}

/* Takes the channel, unless it fails before it has a context. */
static ingot_status open_context(server *self, int *channel, int client, uint64_t band,
                                 uint64_t columns) {
    if (columns > self->settings.columns) {
        return ingot_fail(INGOT_LIMIT, "the array has %zu columns", self->settings.columns);
    }
    if (band >= INGOT_NPU_BANDS) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the bands are 0 to %d", INGOT_NPU_BANDS - 1);
    }
    FOR_CONTEXTS(self, context) {
        if (context->id != 0) {
            continue;
        }
        uint32_t first = npud_choose_partition(&self->scheduler, self->settings.columns, columns);
        *context = (npud_context){++self->contexts_opened, (uint32_t)band, first, (uint32_t)columns,
                                  .client = client};
        if (npud_open_context(context, *channel, self->settings.cores) != INGOT_OK ||
            watch(self, context->doorbell, EPOLLIN | EPOLLET, DOORBELL, 0) != INGOT_OK ||
            watch(self, context->channel, EPOLLRDHUP, HANG_UP, context->id) != INGOT_OK) {
            reply(*channel, INGOT_IO_ERROR);
            close_context(self, context);
        }
        *channel = -1;
        return INGOT_OK;
    }
    return ingot_fail(INGOT_LIMIT, "the device has its limit of %d contexts",
                      INGOT_NPU_MAX_CONTEXTS);
}

static ingot_status answer(server *self, int *channel) {
    ingot_npu_request request;
    int client;
    bool is_whole = ingot_channel_receive(*channel, &request, sizeof request, NULL, 0);
    INGOT_TRY_WITHIN(ingot_channel_peer(*channel, &client), "the device's socket");
    if (!is_whole || request.protocol != INGOT_NPU_PROTOCOL) {
        return ingot_fail(
            INGOT_UNSUPPORTED,
            "the device speaks version %d of the protocol; restart ingot-npud after an upgrade",
            INGOT_NPU_PROTOCOL);
    }
    if (request.type == INGOT_NPU_STATUS) {
        send_status(self, *channel);
        return INGOT_OK;
    }
    return request.type == INGOT_NPU_OPEN
               ? open_context(self, channel, client, request.value, request.bytes)
               : ingot_fail(INGOT_BAD_ARGUMENT, "request %u needs a context", request.type);
}

static void hear_caller(server *self, int *channel) {
    unwatch(self, *channel);
    ingot_status status = answer(self, channel);
    if (status != INGOT_OK) {
        reply(*channel, status);
    }
    ingot_close(channel);
}

static void admit_caller(server *self) {
    int channel = -1;
    char nothing;
    if (self->settings.is_private) {
        self->is_stopping |=
            !ingot_channel_receive(self->settings.source, &nothing, 1, &channel, 1);
    } else {
        channel = accept4(self->settings.source, NULL, NULL, SOCK_CLOEXEC);
    }
    if (channel < 0) {
        return;
    }
    size_t index = self->callers_seen++ % MOST_CALLERS;
    unwatch(self, self->callers[index]);
    ingot_close(&self->callers[index]);
    self->callers[index] = channel;
    watch(self, channel, EPOLLIN, CALLER, (uint32_t)index);
}

static void bury_workers(server *self) {
    int how;
    for (int worker; (worker = waitpid(-1, &how, WNOHANG)) > 0;) {
        FOR_CONTEXTS(self, context) {
            if (context->worker != worker) {
                continue;
            }
            char cause[64];
            snprintf(cause, sizeof cause, "its process was ended by signal %d", WTERMSIG(how));
            context->worker = 0;
            if (WIFEXITED(how) && WEXITSTATUS(how) == 0) { /* its client has left */
                close_context(self, context);
            } else {
                fail_context(self, context, WIFEXITED(how) ? "its process has exited" : cause);
            }
        }
    }
}

static void handle(server *self, event_kind kind, uint32_t number) {
    struct signalfd_siginfo signal;
    if (kind == SOURCE) {
        admit_caller(self);
    } else if (kind == CALLER && self->callers[number] >= 0) {
        hear_caller(self, &self->callers[number]);
    } else if (kind == SIGNAL && read(self->signals, &signal, sizeof signal) == sizeof signal) {
        self->is_stopping |= signal.ssi_signo != SIGCHLD;
        bury_workers(self);
    }
    FOR_CONTEXTS(self, context) {
        if (kind == HANG_UP && context->id == number) {
            close_context(self, context);
        }
    }
}

/* Returns how many milliseconds it may sleep, or -1. */
static int supervise(server *self) {
    uint64_t now = ingot_clock_ns();
    FOR_CONTEXTS(self, context) {
        if (npud_is_hung(context, now, self->settings.hang_ns)) {
            char cause[64];
            snprintf(cause, sizeof cause, "it hung: no command ended for %.1f s",
                     (double)context->stalled_ns / 1e9);
            fail_context(self, context, cause);
        }
    }
    uint64_t due = npud_schedule(&self->scheduler, now);
    FOR_CONTEXTS(self, context) {
        due = npud_has_turn(context) ? ingot_min(due, now + NPUD_WATCH_NS) : due;
    }
    return due == UINT64_MAX ? -1 : (int)ingot_ceil_div(due - now, 1000000);
}

static sigset_t taken_signals(void) {
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < INGOT_COUNT(numbers); i++) {
        sigaddset(&signals, numbers[i]);
    }
    return signals;
}

void npud_hold_signals(void) {
    sigset_t signals = taken_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static ingot_status start(server *self) {
    sigset_t signals = taken_signals();
    self->events = epoll_create1(EPOLL_CLOEXEC);
    self->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    self->started_ns = ingot_clock_ns();
    self->record = (ingot_npu_status){getpid(), .cores = (uint32_t)self->settings.cores,
                                      .columns = self->settings.columns};
    snprintf(self->record.isa, sizeof self->record.isa, "%s",
             ingot_isa_name(ingot_npu_library_isa(ingot_isa_detect())));
    for (size_t i = 0; i < MOST_CALLERS; i++) {
        self->callers[i] = -1;
    }
    npud_ask_for_prompt_wakeups();
    INGOT_TRY(watch(self, self->signals, EPOLLIN, SIGNAL, 0));
    return watch(self, self->settings.source, EPOLLIN, SOURCE, 0);
}

ingot_status npud_serve(const npud_settings *settings) {
    static server self;
    self.settings = *settings;
    INGOT_TRY(start(&self));
    while (!self.is_stopping) {
        struct epoll_event event; /* one at a time, so that none is for what another has closed */
        if (epoll_wait(self.events, &event, 1, supervise(&self)) == 1) {
            handle(&self, (event_kind)(uint32_t)event.data.u64, (uint32_t)(event.data.u64 >> 32));
        }
    }
    FOR_CONTEXTS(&self, context) {
        if (context->id != 0) {
            close_context(&self, context);
        }
    }
    while (wait(NULL) > 0) {
    }
    return INGOT_OK;
}
