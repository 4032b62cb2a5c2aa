/* A recording in Chrome's trace-event format, which Perfetto opens. */
#ifndef INGOT_CLI_PROFILE_TRACE_H
#define INGOT_CLI_PROFILE_TRACE_H

#include "cli/profile/recording.h"

/* Each model is a process. Its executions are slices, with their steps nested in them. */
ingot_status profile_write_trace(const profile_recording *recording, const char *path);

#endif
