#include "npud/wakeups.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

void npud_ask_for_prompt_wakeups(void) {
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns;
        uint64_t unused[2];
    } attributes = {0};
    const uint64_t reset_on_fork = 1;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER && attributes.nice >= 0) {
        attributes.flags = reset_on_fork;
        attributes.slice_ns = 100000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
