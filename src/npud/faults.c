/* Leaving the cause of a failure for the scheduler, and ending the process. */
#include "base/shared_memory.h"
#include "npud/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const int caught_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

static npud_worker *worker;
static _Thread_local npud_core *blamed;

static _Noreturn void fail(const char *cause) {
    npud_control *control = worker->control;
    uint32_t none = 0;
    if (atomic_compare_exchange_strong(&control->failed_core, &none,
                                       blamed ? (uint32_t)(blamed - worker->cores) + 1 : 1)) {
        snprintf(control->cause, sizeof control->cause, "%s", cause);
        _exit(1);
    }
    while (true) { /* another core failed first, and is about to end the process */
        ingot_word_wait(&control->failed_core, none, 0);
    }
}

void npud_check(ingot_status status) {
    if (status != INGOT_OK) {
        fail(ingot_last_error());
    }
}

/* These signals come from a kernel or a copy, never from inside stdio, so formatting is safe. */
static void describe_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    char cause[128];
    bool is_kernel = blamed && blamed->code &&
                     (blamed->report->type == INGOT_NPU_EXECUTE || blamed->data_memory);
    if (number == SIGSYS) {
        snprintf(cause, sizeof cause, "the sandbox forbids system call %d", info->si_syscall);
    } else if (is_kernel && (number == SIGILL || number == SIGFPE)) {
        snprintf(cause, sizeof cause, "%s at .text+0x%zx",
                 number == SIGILL ? "an illegal instruction" : "a division by zero",
                 (size_t)((uintptr_t)info->si_addr - (uintptr_t)blamed->code->text.data));
    } else if (is_kernel && number != SIGTRAP && blamed->data_memory) {
        snprintf(cause, sizeof cause, "a tile's program reached outside its data memory, to %+td",
                 (ptrdiff_t)((uintptr_t)info->si_addr - (uintptr_t)blamed->data_memory));
    } else if (is_kernel && number != SIGTRAP) {
        snprintf(cause, sizeof cause, "the kernel reached outside its scratchpad, to CMX%+td",
                 (ptrdiff_t)((uintptr_t)info->si_addr - (uintptr_t)blamed->cmx));
    } else if (number == SIGBUS) {
        snprintf(cause, sizeof cause, "a mapped file has shrunk, or shared memory has run out");
    } else {
        snprintf(cause, sizeof cause, "signal %d at %p", number, info->si_addr);
    }
    fail(cause);
}

void npud_catch_faults(npud_worker *self) {
    const struct sigaction action = {.sa_sigaction = describe_signal, .sa_flags = SA_SIGINFO};
    worker = self;
    for (size_t i = 0; i < INGOT_COUNT(caught_signals); i++) {
        sigaction(caught_signals[i], &action, NULL);
    }
}

/* A pool's threads start with all signals blocked. */
void npud_blame(npud_core *core) {
    if (!blamed) {
        sigset_t signals;
        sigemptyset(&signals);
        for (size_t i = 0; i < INGOT_COUNT(caught_signals); i++) {
            sigaddset(&signals, caught_signals[i]);
        }
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    }
    blamed = core;
}
