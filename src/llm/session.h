#ifndef INGOT_LLM_SESSION_H
#define INGOT_LLM_SESSION_H

#include "llm/model.h"
#include "llm/page_table.h"

struct ingot_session {
    ingot_model *model;
    size_t context;
    ingot_page_table pages;
    ingot_token_list *histories; /* by sequence: the tokens that the cache holds */
    ingot_pages cache;
    int32_t *indices; /* [4, chunk]: one execution's ids, positions, sequences and logit rows */
    ingot_binding *bindings;
    ingot_generation_report report;
};

ingot_status ingot_session_check_sequence(const ingot_session *session, int32_t sequence);

#endif
