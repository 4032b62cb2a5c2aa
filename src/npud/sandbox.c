/* What a context's process may ask of Linux: memory, waiting, and the descriptors that it has. It
 * can open nothing, start nothing and signal nobody. */
#include "npud/worker.h"

#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

static int add_rules(scmp_filter_ctx filter, const npud_worker_setup *setup) {
    const int plain[] = {
        SCMP_SYS(futex),
        SCMP_SYS(sched_yield),
        SCMP_SYS(clock_gettime),
        SCMP_SYS(munmap),
        SCMP_SYS(mremap),
        SCMP_SYS(madvise),
        SCMP_SYS(brk),
        SCMP_SYS(close),
        SCMP_SYS(exit_group),
        SCMP_SYS(rt_sigprocmask),
        SCMP_SYS(restart_syscall),
        SCMP_SYS(rseq),
        SCMP_SYS(set_robust_list),
        SCMP_SYS(lseek),
#if defined(INGOT_INSTRUMENTED) /* a sanitizer's start of threads, and its reports */
        SCMP_SYS(sigaltstack),
        SCMP_SYS(gettid),
        SCMP_SYS(sched_getaffinity),
        SCMP_SYS(getpid),
#endif
    };
    const int protections[] = {SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(pkey_mprotect)};
    const struct {
        int call;
        int file;
    } on_files[] = {
        {SCMP_SYS(recvmsg), setup->channel},
        {SCMP_SYS(sendmsg), setup->channel},
        {SCMP_SYS(write), setup->doorbell},
#if defined(INGOT_INSTRUMENTED)
        {SCMP_SYS(write), STDERR_FILENO},
#endif
    };
    int errors = 0;
    for (size_t i = 0; i < INGOT_COUNT(plain); i++) {
        errors |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain[i], 0);
    }
    for (size_t i = 0; i < INGOT_COUNT(protections); i++) { /* writable or executable, not both */
        errors |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, protections[i], 1,
                                   SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
        errors |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, protections[i], 1,
                                   SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_WRITE, 0));
    }
    for (size_t i = 0; i < INGOT_COUNT(on_files); i++) {
        errors |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, on_files[i].call, 1,
                                   SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)on_files[i].file, 0));
    }
    return errors;
}

ingot_status npud_enter_sandbox(const npud_worker_setup *setup) {
#if defined(__SANITIZE_THREAD__) /* its runtime opens files */
    return INGOT_OK;
#endif
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
    bool is_loaded = filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0 &&
                     add_rules(filter, setup) == 0 && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return is_loaded ? INGOT_OK
                     : ingot_fail(INGOT_UNSUPPORTED, "the device cannot make its sandbox: this "
                                                     "system does not allow seccomp filters");
}
