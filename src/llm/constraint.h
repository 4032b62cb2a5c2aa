/* Sampling only the tokens that keep a text within a grammar. */
#ifndef INGOT_LLM_CONSTRAINT_H
#define INGOT_LLM_CONSTRAINT_H

#include "ingot/llm.h"
#include "text/grammar/matcher.h"

/* A model's tokens, sorted so that a common beginning is tried once. It is immutable. */
typedef struct ingot_token_order ingot_token_order;

/* `vocabulary` is the length of a row of logits. */
ingot_status ingot_token_order_create(const ingot_tokenizer *tokenizer, size_t vocabulary,
                                      ingot_token_order **created);
void ingot_token_order_free(ingot_token_order *order);

/* As ingot_sampler_pick, and moves the matcher past the token. It may change the logits. An end
 * token is picked only where the text can end.
 *
 * A model mostly keeps to the grammar by itself, so one free draw is tried first, and all tokens
 * are checked only if that fails. */
ingot_status ingot_sampler_pick_within(ingot_sampler *sampler, const ingot_token_order *order,
                                       ingot_matcher *matcher, float *logits,
                                       const int32_t *history, size_t history_count,
                                       int32_t *token);

#endif
