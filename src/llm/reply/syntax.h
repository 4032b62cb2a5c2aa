/* How each family of models marks its reasoning and its calls of tools. A model's chat template
 * tells which family it is of. */
#ifndef INGOT_LLM_REPLY_SYNTAX_H
#define INGOT_LLM_REPLY_SYNTAX_H

#include "base/string.h"
#include "ingot/tokenizer.h"

typedef enum ingot_call_body {
    INGOT_BODY_JSON,  /* objects, or an array of them, with the name and the arguments */
    INGOT_BODY_NAMED, /* the name, and then the arguments as a JSON object */
    INGOT_BODY_XML,   /* <function=NAME>, and a <parameter=KEY> for each argument */
} ingot_call_body;

/* Calls are written as
 *
 *     opening before_name NAME before_arguments ARGUMENTS after_arguments closing
 *
 * and joined by `between`; a NULL is nothing. They are read more leniently. */
typedef struct ingot_call_syntax {
    const char *evidence[2]; /* what the template contains */
    const char *counter_evidence;
    const char *opening; /* without one, only a whole reply can be a call */
    const char *before_name;
    const char *before_arguments;
    const char *after_arguments;
    const char *closing;      /* without one, a call ends with its JSON */
    const char *between;      /* without one, a forced call is the only one */
    const char *other_marker; /* it may follow the name, with an id */
    ingot_call_body body;
    bool has_short_ids;   /* the template insists on nine letters and digits */
    bool is_one_per_turn; /* and it could not write more back into a prompt */
} ingot_call_syntax;

typedef struct ingot_reasoning_tags {
    const char *opening;
    const char *closing;
} ingot_reasoning_tags;

typedef struct ingot_reply_syntax {
    const ingot_call_syntax *calls; /* NULL if the template offers no tools, or in an unknown way */
    ingot_reasoning_tags tags;      /* as a reader sees them */
    bool reasons;                   /* whether the template knows of any */
    bool has_channels;
} ingot_reply_syntax;

ingot_reply_syntax ingot_reply_syntax_of(const ingot_tokenizer *tokenizer);

/* Whether the control token is part of the syntax, and so has to reach the parser. */
bool ingot_reply_syntax_uses(const ingot_reply_syntax *syntax, bool with_calls, ingot_string token);

typedef enum ingot_reasoning_state {
    INGOT_REASONING_UNDECIDED,
    INGOT_REASONING_OPENED,
    INGOT_REASONING_CLOSED,
} ingot_reasoning_state;

/* Some templates end the prompt with one of the tags. */
ingot_reasoning_state ingot_reasoning_after(const ingot_reply_syntax *syntax,
                                            const ingot_tokenizer *tokenizer,
                                            const ingot_token_list *prompt);

#endif
