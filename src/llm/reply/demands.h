/* The grammar of a reply that must be JSON, or must call a tool in its family's syntax. A model
 * that reasons may do so first, freely. */
#ifndef INGOT_LLM_REPLY_DEMANDS_H
#define INGOT_LLM_REPLY_DEMANDS_H

#include "llm/reply/reply.h"
#include "text/grammar/grammar.h"

typedef struct ingot_reply_demands {
    bool allows_json;
    const ingot_json *schema;    /* of that; NULL for any object */
    bool allows_calls;           /* of the reply's tools */
    const ingot_json *only_tool; /* a "function" among them, or NULL */
    bool allows_several_calls;
} ingot_reply_demands;

/* The caller frees the grammar, after a failure too. */
ingot_status ingot_reply_grammar(const ingot_reply_options *reply,
                                 const ingot_reply_demands *demands, ingot_grammar *grammar);

#endif
