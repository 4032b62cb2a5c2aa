/* One answer, streamed to stdout. */
#ifndef INGOT_CLI_RUN_ANSWER_H
#define INGOT_CLI_RUN_ANSWER_H

#include "base/string.h"
#include "ingot/llm.h"

/* Generates, ends the line, and prints the rates to stderr. Ctrl-C ends the answer early, which the
 * session's report shows. The text is also appended to `transcript`, unless that is NULL. */
ingot_status cli_answer(ingot_session *session, ingot_generation request, ingot_buffer *transcript);

#endif
