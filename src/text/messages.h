/* A client's messages, put in the form that chat templates expect. */
#ifndef INGOT_TEXT_MESSAGES_H
#define INGOT_TEXT_MESSAGES_H

#include "base/json.h"

/* Templates disagree about tools and their calls. These flags depart from the usual form. */
enum {
    INGOT_FORM_FILLS_GAPS =
        1, /* a call has a content and a tool a description, if only empty ones */
    INGOT_FORM_DROPS_REASONING = 2, /* of a call that has content too */
    INGOT_FORM_KEEPS_STRINGS = 4,   /* arguments that came as JSON text are not made objects */
};

/* Start from the first two fields and zeros. The caller frees the arena. */
typedef struct ingot_messages {
    bool template_knows_developer;
    unsigned form;
    ingot_arena arena;
    ingot_json *items; /* whose members are copies too */
    size_t count;
    const ingot_json *tools; /* or NULL */
    bool has_unusual_role;
    unsigned forms_that_matter; /* the flags that would change these messages or tools */
} ingot_messages;

ingot_status ingot_messages_prepare(ingot_messages *chat, const ingot_json *messages,
                                    const ingot_json *tools);

#endif
